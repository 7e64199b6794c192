/* The layer under LSH search: its buckets, its probes and its choice of shape. */
#include "support/clouds.h"
#include "support/saboteur.h"
#include "vector/lsh/lsh.h"
#include "vector/lsh/templates.h"

#include <stdlib.h>

static const double ORIGIN[KINHOP_MAX_DIMENSIONS];

typedef struct hashing_trial {
    cloud from;
    uint32_t rows;
    kinhop_metric metric;
    uint32_t tables, hashes, probes;
    double width;
} hashing_trial;

/* Between them they end tiles, panels and steps at odd places, and reach each limit. */
static const hashing_trial TRIALS[] = {
    {{SMOOTH, KINHOP_FLOAT32, 37}, 301, KINHOP_METRIC_L2, 11, 13, 60, 20},
    {{NOISE, KINHOP_FLOAT16, 9}, 257, KINHOP_METRIC_COSINE, 3, 5, 96, 1},
    {{COPIES, KINHOP_UINT8, 16}, 200, KINHOP_METRIC_L2, 4, 32, 3, 300},
    {{NOISE, KINHOP_INT8, 1}, 50, KINHOP_METRIC_L2, KH_MAX_LSH_TABLES, 1, 384, 10},
    {{EXTREME_LENGTHS, KINHOP_FLOAT32, 5}, 130, KINHOP_METRIC_COSINE, 2, 32, 40, 1},
    {{EXTREME_LENGTHS, KINHOP_FLOAT32, 5}, 130, KINHOP_METRIC_L2, 2, 3, 54, 1e-20},
    {{NOISE, KINHOP_FLOAT32, KINHOP_MAX_DIMENSIONS}, 1, KINHOP_METRIC_L2, 1, 2, 9, 100},
};

static kh_matrix matrix_of(backend *on, const kinhop_array *vectors) {
    kh_matrix matrix;
    ASSERT_OK(on->context, kh_import_matrix(on->context, vectors, "vectors", &matrix));
    return matrix;
}

static kh_lsh_shape shape_of(const hashing_trial *test) {
    return (kh_lsh_shape){.metric = test->metric,
                          .dimensions = test->from.dimensions,
                          .tables = test->tables,
                          .hashes = test->hashes,
                          .width = test->width,
                          .seed = 7,
                          .centre = ORIGIN};
}

/* On the host. */
typedef struct probed {
    const uint32_t *members;
    const kh_bucket_span *spans;
} probed;

typedef struct probing {
    kh_lsh_shape shape;
    kh_matrix rows, queries;
    uint32_t probes;
    kinhop_location location;
} probing;

static kinhop_status build_and_probe(kinhop_context *context, kh_pool *pool, probing job,
                                     probed *found) {
    kh_lsh lsh;
    kh_lsh_prober *prober;
    const kh_bucket_span *spans;
    KH_TRY(kh_build_lsh(context, pool, &job.shape, &job.rows, job.location, &lsh));
    KH_TRY(kh_bring_matrix(context, pool, job.location, &job.queries));
    KH_TRY(kh_make_lsh_prober(context, pool, &lsh, job.queries.rows, job.probes, &prober));
    KH_TRY(kh_probe_lsh(context, prober, &job.queries, &spans));
    KH_TRY(kh_duplicate(context, pool, lsh.members, job.location,
                        sizeof(uint32_t) * lsh.rows * job.shape.tables, KINHOP_HOST,
                        (const void **)&found->members));
    return kh_duplicate(context, pool, spans, job.location,
                        sizeof *spans * job.queries.rows * job.probes, KINHOP_HOST,
                        (const void **)&found->spans);
}

static probed run(backend *on, kinhop_context *context, probing job) {
    probed found = {0};
    ASSERT_OK(context, build_and_probe(context, &on->memory, job, &found));
    return found;
}

/* The rows are their own queries. */
static probing job_of(backend *on, const hashing_trial *test) {
    kinhop_array vectors = draw_vectors(on, test->from, test->rows, 1);
    kh_matrix rows = matrix_of(on, &vectors);
    return (probing){shape_of(test), rows, rows, test->probes, on->location};
}

static bool holds(const probed *found, kh_bucket_span span, uint32_t row) {
    for (uint32_t i = 0; i < kh_member_count(span); i++)
        if (found->members[kh_first_member(span) + i] == row)
            return true;
    return false;
}

static void assert_same(const probing *job, probed found, probed right) {
    assert_memory_equal(found.members, right.members,
                        sizeof(uint32_t) * job->rows.rows * job->shape.tables);
    assert_memory_equal(found.spans, right.spans,
                        sizeof(kh_bucket_span) * job->queries.rows * job->probes);
}

static void assert_rows_find_themselves(const probing *job, const probed *found) {
    uint64_t tables = job->shape.tables;
    for (uint32_t row = 0; row < job->queries.rows; row++)
        for (uint64_t probe = 0; probe < job->probes; probe++) {
            kh_bucket_span span = found->spans[(uint64_t)row * job->probes + probe];
            assert_int_equal(holds(found, span, row), probe < tables);
            assert_true(span == 0 || kh_first_member(span) / job->rows.rows == probe % tables);
        }
}

static void finds_each_row_in_its_first_probes_and_as_the_portable_code_does(void **state) {
    backend *on = backend_of(state);
    kinhop_context *serial = open_context(KINHOP_DEVICE_CPU, 1);
    for (size_t i = 0; i < KH_COUNT_OF(TRIALS); i++) {
        probing job = job_of(on, &TRIALS[i]);
        probing plain = job;
        plain.location = KINHOP_HOST;
        if (i % 2) {
            kinhop_array vectors = draw_vectors(on, TRIALS[i].from, TRIALS[i].rows, 1);
            kinhop_array placed = place_with_gaps(on, &vectors);
            job.rows = job.queries = matrix_of(on, &placed);
        }
        probed found = run(on, on->context, job);
        assert_rows_find_themselves(&job, &found);
        setenv("KINHOP_CPU", "portable", 1);
        assert_same(&job, found, run(on, serial, plain));
        unsetenv("KINHOP_CPU");
    }
    kinhop_context_free(serial);
}

/* A real GPU gets enough for several chunks, sorts and slices. */
static void gives_many_rows_the_same_buckets_with_any_threads(void **state) {
    backend *on = backend_of(state);
    if (on->is_slow && on->location == KINHOP_GPU)
        skip();
    uint32_t rows = is_quick_gpu(on) ? 600000 : 9000;
    hashing_trial test = {{NOISE, KINHOP_FLOAT32, 24}, rows, KINHOP_METRIC_COSINE, 11, 20, 70, 1};
    probing job = job_of(on, &test);
    kinhop_context *threaded = open_context(on->device, 3);
    kinhop_context *serial = open_context(KINHOP_DEVICE_CPU, 1);
    probed found = run(on, threaded, job);
    job.location = KINHOP_HOST;
    assert_same(&job, found, run(on, serial, job));
    job.queries.rows = 500;
    assert_rows_find_themselves(&job, &found);
    kinhop_context_free(serial);
    kinhop_context_free(threaded);
}

static void makes_fewer_probes_a_prefix_of_more(void **state) {
    backend *on = backend_of(state);
    for (size_t i = 0; i < 2; i++) {
        probing job = job_of(on, &TRIALS[i]);
        job.rows.rows = job.queries.rows = 100;
        size_t most = job.probes;
        probed all = run(on, on->context, job);
        for (job.probes = 1; job.probes < most; job.probes = 4 * job.probes + 1) {
            probed some = run(on, on->context, job);
            for (size_t row = 0; row < job.queries.rows; row++)
                assert_memory_equal(some.spans + row * job.probes, all.spans + row * most,
                                    job.probes * sizeof(kh_bucket_span));
        }
    }
}

/* With signs, all probes are all buckets; so they are with slots that are wider than the data. */
static void meets_every_row_once_a_table_with_all_probes(void **state) {
    backend *on = backend_of(state);
    for (kinhop_metric metric = KINHOP_METRIC_L2; metric <= KINHOP_METRIC_COSINE; metric++) {
        hashing_trial test = {{NOISE, KINHOP_INT8, 3}, 90, metric, 2, 5, 0, 2000};
        probing job = job_of(on, &test);
        job.probes = kh_most_probes(&job.shape);
        assert_int_equal(job.probes, metric == KINHOP_METRIC_L2 ? 2 * 243 : 2 * 32);
        probed found = run(on, on->context, job);
        for (size_t row = 0; row < test.rows; row++) {
            uint32_t met = 0;
            for (size_t probe = 0; probe < job.probes; probe++)
                met += kh_member_count(found.spans[row * job.probes + probe]);
            assert_int_equal(met, 2 * test.rows);
        }
        job.probes++;
        ASSERT_FAILS(on->context, build_and_probe(on->context, &on->memory, job, &found),
                     KINHOP_BAD_ARGUMENT, "probes");
        kh_recover(on->context);
    }
}

static void shows_other_rows_of_a_crowd_first_in_each_table(void **state) {
    backend *on = backend_of(state);
    hashing_trial test = {{NOISE, KINHOP_FLOAT32, 4}, 200, KINHOP_METRIC_L2, 5, 3, 5, 1};
    probing job = job_of(on, &test);
    job.rows.data = job.queries.data = kh_allocate_zeroed(on->context, &on->memory, 200, 16);
    probed found = run(on, on->context, job);
    bool shown[200] = {0};
    for (uint32_t row = 0; row < test.rows; row++)
        assert_int_equal(found.members[row], row);
    for (uint32_t table = 1; table < test.tables; table++) {
        assert_int_equal(kh_member_count(found.spans[table]), test.rows);
        for (uint32_t i = 0; i < 30; i++) {
            uint32_t row = found.members[kh_first_member(found.spans[table]) + i];
            assert_false(shown[row]);
            shown[row] = true;
        }
    }
}

/* Doubling rounds nothing, so the buckets are the very same. */
static void widens_the_slots_from_table_to_table(void **state) {
    backend *on = backend_of(state);
    hashing_trial test = {{NOISE, KINHOP_INT8, 6}, 100, KINHOP_METRIC_L2, 4, 3, 4, 50};
    probing even = job_of(on, &test);
    probing widening = even;
    widening.shape.widening = 1;
    probed found = run(on, on->context, widening);
    for (size_t table = 0; table < test.tables; table++) {
        assert_memory_equal(found.members + table * test.rows,
                            run(on, on->context, even).members + table * test.rows,
                            test.rows * sizeof *found.members);
        even.shape.width *= 2;
    }
}

static void lists_distinct_templates_from_the_least_margin(void **state) {
    backend *on = backend_of(state);
    for (kinhop_metric metric = KINHOP_METRIC_L2; metric <= KINHOP_METRIC_COSINE; metric++) {
        kh_probe_template *list;
        ASSERT_OK(on->context, kh_list_templates(on->context, &on->memory, metric, 32, 500, &list));
        assert_true(list[0].near == 0 && list[1].near == 1 && list[2].near == 2);
        for (size_t i = 0; i < 500; i++) {
            assert_int_equal(list[i].near & list[i].far, 0);
            for (size_t j = 0; j < i; j++)
                assert_true(list[i].near != list[j].near || list[i].far != list[j].far);
        }
    }
}

/* ---- Choosing ---- */

enum {
    QUERIES = 200,
    K = 5
};

/* Also finds the true neighbours of the queries. */
static kh_lsh_demand demand_for(backend *on, kinhop_metric metric, const kinhop_array *vectors,
                                const kinhop_array *queries, uint32_t *neighbours) {
    double *distances = ALLOCATE(on, double, queries->rows *K);
    kinhop_array rows = kinhop_matrix(neighbours, KINHOP_UINT32, queries->rows, K, KINHOP_HOST);
    kinhop_array near = kinhop_matrix(distances, KINHOP_FLOAT64, queries->rows, K, KINHOP_HOST);
    kinhop_knn_options options;
    kinhop_knn_options_init(&options, sizeof options);
    options.metric = metric;
    options.method = KINHOP_KNN_EXACT;
    ASSERT_OK(on->context, kinhop_knn(on->context, vectors, queries, &options, &rows, &near, NULL));
    return (kh_lsh_demand){
        metric, matrix_of(on, vectors), distances, (uint32_t)queries->rows * K, 0.8, 100000, 32, 0};
}

static void assert_valid(const probing *job, const kh_lsh_demand *demand) {
    const kh_lsh_shape *shape = &job->shape;
    assert_in_range(shape->tables, 1, demand->most_tables);
    assert_in_range(shape->hashes, 1, KH_MAX_LSH_HASHES);
    assert_in_range(job->probes, 1, kh_most_probes(shape));
    assert_true(isnormal(shape->width) && shape->width > 0);
    for (uint32_t i = 0; i < shape->dimensions; i++)
        assert_true(isfinite(shape->centre[i]));
}

static probing choose(backend *on, const kh_lsh_demand *demand, const kinhop_array *queries) {
    probing job = {.rows = demand->rows, .queries = matrix_of(on, queries)};
    ASSERT_OK(on->context,
              kh_choose_lsh(on->context, &on->memory, demand, &job.shape, &job.probes));
    assert_valid(&job, demand);
    return job;
}

static void chooses_a_shape_that_finds_about_the_recall_among_few_rows(void **state) {
    backend *on = backend_of(state);
    static const cloud_kind kinds[] = {SMOOTH, REMOTE, STRAYS, ISLANDS};
    for (size_t i = 0; i < 2 * KH_COUNT_OF(kinds); i++) {
        cloud from = {kinds[i / 2], KINHOP_FLOAT32, 24};
        kinhop_array vectors = draw_vectors(on, from, 3000, 1);
        kinhop_array queries = draw_vectors(on, from, QUERIES, 2);
        uint32_t truth[QUERIES * K];
        kh_lsh_demand demand = demand_for(on, i % 2, &vectors, &queries, truth);
        probing job = choose(on, &demand, &queries);
        probed found = run(on, on->context, job);
        double hits = 0;
        double candidates = 0;
        for (size_t nth = 0; nth < KH_COUNT_OF(truth); nth++) {
            bool is_found = false;
            for (size_t probe = 0; probe < job.probes; probe++) {
                kh_bucket_span span = found.spans[nth / K * job.probes + probe];
                is_found |= holds(&found, span, truth[nth]);
                candidates += kh_member_count(span);
            }
            hits += is_found;
        }
        double recall = hits / (QUERIES * K);
        double share = candidates / (QUERIES * K) / (double)vectors.rows;
        bool is_least = job.probes == 1; /* and so may find more */
        if (!(recall > demand.recall - 0.07 && (is_least || recall < demand.recall + 0.07) &&
              share < 0.15))
            fail_msg("Case %zu finds %g by reading %g of the rows.", i, recall, share);
    }
}

static void chooses_a_valid_shape_for_degenerate_rows(void **state) {
    backend *on = backend_of(state);
    float equal[40];
    for (size_t i = 0; i < KH_COUNT_OF(equal); i++)
        equal[i] = 3e38F;
    kinhop_array sets[] = {
        kinhop_matrix(equal, KINHOP_FLOAT32, 20, 2, KINHOP_HOST),
        kinhop_matrix(equal, KINHOP_FLOAT32, 1, 40, KINHOP_HOST),
        draw_vectors(on, (cloud){NOISE, KINHOP_FLOAT32, 1}, QUERIES, 1),
        draw_vectors(on, (cloud){COPIES, KINHOP_UINT8, 6}, QUERIES, 1),
        draw_vectors(on, (cloud){EXTREME_LENGTHS, KINHOP_FLOAT32, 6}, QUERIES, 1)};
    for (size_t i = 0; i < 4 * KH_COUNT_OF(sets); i++) {
        const kinhop_array *vectors = &sets[i / 4];
        uint32_t truth[QUERIES * K];
        kh_lsh_demand demand = demand_for(on, i % 2, vectors, vectors, truth);
        if (i / 2 % 2) {
            demand.near_count = i / 4 % 2;
            demand.recall = 1;
            demand.queries = 0;
            demand.most_tables = 1;
        }
        probing job = choose(on, &demand, vectors);
        probed found = run(on, on->context, job);
        assert_rows_find_themselves(&job, &found);
    }
}

static void survives_each_failure(void **state) {
    backend *on = backend_of(state);
    hashing_trial test = {{NOISE, KINHOP_FLOAT32, 4}, 40, KINHOP_METRIC_COSINE, 2, 4, 6, 1};
    probing job = job_of(on, &test);
    kh_lsh_demand demand = {test.metric, job.rows, (double[]){0.1}, 1, 0.9, 10, 2, 0};
    probed right = run(on, on->context, job);
    for (saboteur fault = {.on = on}; next_fault(&fault);) {
        kinhop_context *context = fault.context;
        kh_begin_phase(context, "hash", on->location);
        kh_pool pool = {0};
        probed found = {0};
        probing chosen;
        while (FAILS(&fault, build_and_probe(context, &pool, job, &found)))
            kh_recover(context);
        assert_same(&job, found, right);
        while (on->location == KINHOP_HOST &&
               FAILS(&fault, kh_choose_lsh(context, &pool, &demand, &chosen.shape, &chosen.probes)))
            kh_recover(context);
        kh_pool_release(&pool);
    }
}

#define ON_THE_CPU(test) cmocka_unit_test_setup_teardown(test, open_cpu, close_backend)

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(finds_each_row_in_its_first_probes_and_as_the_portable_code_does),
        ON_EVERY_BACKEND(gives_many_rows_the_same_buckets_with_any_threads),
        ON_EVERY_BACKEND(makes_fewer_probes_a_prefix_of_more),
        ON_EVERY_BACKEND(meets_every_row_once_a_table_with_all_probes),
        ON_EVERY_BACKEND(shows_other_rows_of_a_crowd_first_in_each_table),
        ON_EVERY_BACKEND(widens_the_slots_from_table_to_table),
        ON_THE_CPU(lists_distinct_templates_from_the_least_margin),
        ON_THE_CPU(chooses_a_shape_that_finds_about_the_recall_among_few_rows),
        ON_THE_CPU(chooses_a_valid_shape_for_degenerate_rows),
        ON_EVERY_BACKEND(survives_each_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
