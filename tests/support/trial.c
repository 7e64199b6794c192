#include "support/trial.h"

#include <math.h>
#include <string.h>

trial open_trial(backend *on, cloud from, kinhop_metric metric, uint32_t rows) {
    trial run = {.on = on,
                 .from = from,
                 .vectors = draw_vectors(on, from, rows, 0),
                 .context = on->context,
                 .arrivals = ALLOCATE(on, uint32_t, rows)};
    kinhop_index_options_init(&run.options, sizeof run.options);
    run.options.metric = metric;
    run.options.beam = on->is_slow ? 16 : 0;
    kinhop_search_options_init(&run.search, sizeof run.search);
    run.search.method = KINHOP_KNN_GRAPH;
    on->warnings = 0;
    return run;
}

void use_lsh(trial *run) {
    run->options.method = run->search.method = KINHOP_KNN_LSH;
    run->options.beam = 0;
}

void close_trial(trial *run) {
    kinhop_index_free(run->index);
    kh_pool_release(&run->on->memory);
}

uint64_t label_of(const trial *run, uint32_t vector) {
    return run->first_label + vector * kh_max(run->label_step, 1);
}

static kinhop_array as_given(const trial *run, kinhop_array array) {
    return run->placed ? place_with_gaps(run->on, &array) : array;
}

static kinhop_array list_labels(const trial *run, uint32_t first, uint32_t count, uint32_t step) {
    uint64_t *labels = ALLOCATE(run->on, uint64_t, count);
    for (uint32_t i = 0; i < count; i++)
        labels[i] = label_of(run, first + i * step);
    return as_given(run, kinhop_vector(labels, KINHOP_UINT64, count, KINHOP_HOST));
}

static kinhop_status put_rows(trial *run, uint32_t first, uint32_t count, bool builds) {
    kinhop_array vectors = as_given(run, rows_of(run->vectors, first, count));
    kinhop_array listed = list_labels(run, first, count, 1);
    const kinhop_array *labels = run->label_step ? &listed : NULL;
    KH_TRY(builds ? kinhop_index_build(run->context, &vectors, labels, &run->options, &run->index)
                  : kinhop_index_add(run->context, run->index, &vectors, labels));
    /* The index must have kept no pointer to them. */
    kh_free(&run->on->memory, listed.data);
    if (run->placed && !run->options.borrow)
        kh_free(&run->on->memory, vectors.data);
    for (uint32_t i = 0; i < count; i++)
        run->arrivals[first + i] = ++run->clock;
    return KINHOP_OK;
}

kinhop_status build_rows(trial *run, uint32_t count) {
    kinhop_index_free(run->index);
    run->index = NULL;
    memset(run->arrivals, 0, run->vectors.rows * sizeof *run->arrivals);
    return put_rows(run, 0, count, true);
}

void build_on_cpu(trial *run, uint32_t count) {
    kinhop_context *own = run->context;
    run->context = open_context(KINHOP_DEVICE_CPU, 0);
    ASSERT_OK(run->context, build_rows(run, count));
    kinhop_context_free(run->context);
    run->context = own;
}

kinhop_status add_rows(trial *run, uint32_t first, uint32_t count) {
    return put_rows(run, first, count, false);
}

kinhop_status remove_rows(trial *run, uint32_t first, uint32_t count, uint32_t step) {
    kinhop_array labels = list_labels(run, first, count, step);
    KH_TRY(kinhop_index_remove(run->context, run->index, &labels));
    for (uint32_t i = 0; i < count; i++)
        run->arrivals[first + i * step] = 0;
    return KINHOP_OK;
}

kinhop_index_summary summary_of(const trial *run) {
    kinhop_index_summary summary = {.size = sizeof summary};
    kinhop_index_summarize(run->index, &summary);
    return summary;
}

static void check_summary(const trial *run) {
    kinhop_index_summary summary = summary_of(run);
    uint64_t present = 0;
    for (uint64_t i = 0; i < run->vectors.rows; i++)
        present += run->arrivals[i] > 0;
    assert_int_equal(summary.rows, present);
    assert_true(3 * summary.removed_rows <= summary.rows);
    assert_int_equal(summary.dimensions, run->from.dimensions);
    assert_int_equal(summary.type, run->from.type);
    assert_int_equal(summary.metric, run->options.metric);
    assert_int_equal(summary.method, run->options.method ? run->options.method : KINHOP_KNN_GRAPH);
    assert_true(run->options.degree == 0 || summary.degree == run->options.degree);
}

findings search_for(trial *run, const kinhop_array *queries, uint32_t k) {
    backend *on = run->on;
    uint64_t count = queries->rows;
    kinhop_array given = as_given(run, *queries);
    kinhop_array labels = as_given(run, kinhop_matrix(ALLOCATE(on, uint64_t, count * k),
                                                      KINHOP_UINT64, count, k, KINHOP_HOST));
    kinhop_array distances = as_given(
        run, kinhop_matrix(ALLOCATE(on, double, count *k), KINHOP_FLOAT64, count, k, KINHOP_HOST));
    findings got = {.queries = count, .k = k, .result = {.size = sizeof got.result}};
    ASSERT_OK(run->context, kinhop_index_search(run->context, run->index, &given, &run->search,
                                                &labels, &distances, &got.result));
    got.labels = fetch_without_gaps(on, &labels);
    got.distances = fetch_without_gaps(on, &distances);
    audit_answers(run, queries, &got);
    check_summary(run);
    audit_graph(run);
    return got;
}

findings search_fresh(trial *run, uint32_t queries, uint32_t k) {
    kinhop_array fresh = draw_vectors(run->on, run->from, queries, 1);
    return search_for(run, &fresh, k);
}

void assert_recall(const findings *got, double wanted) {
    /* Were the recall as wanted, no spread among the queries could give a larger error. */
    double most_error = sqrt(wanted * (1 - wanted) / (double)got->queries);
    if (!(got->recall >= wanted - 3 * fmin(got->error, most_error)))
        fail_msg(
            "The recall is %.3f +- %.3f, not %.3f, with k %u and beam %u; the estimate is %.3f",
            got->recall, got->error, wanted, got->k, got->result.beam, got->result.recall);
}

void assert_same_findings(const findings *one, const findings *other) {
    uint64_t count = one->queries * one->k;
    assert_int_equal(memcmp(one->labels, other->labels, count * sizeof(uint64_t)), 0);
    assert_int_equal(memcmp(one->distances, other->distances, count * sizeof(double)), 0);
}
