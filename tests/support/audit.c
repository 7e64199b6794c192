/* Checks of an index's answers, by brute force, and of its arrays, by reading them. */
#include "support/trial.h"

#include "core/order.h"
#include "vector/index/index.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

/* ---- Answers ---- */

enum {
    BIT_QUERIES = 2 /* so many have their distances compared with exact search's */
};

measure measure_between(kinhop_metric metric, const float *query, const float *row,
                        uint32_t dimensions) {
    double gaps = 0;
    double dot = 0;
    double query_squares = 0;
    double row_squares = 0;
    for (uint32_t i = 0; i < dimensions; i++) {
        double a = query[i];
        double b = row[i];
        gaps += (a - b) * (a - b);
        dot += a * b;
        query_squares += a * a;
        row_squares += b * b;
    }
    double lengths = sqrt(query_squares * row_squares);
    if (metric == KINHOP_METRIC_L2)
        return (measure){sqrt(gaps), 1e-12 * sqrt(gaps)};
    return metric == KINHOP_METRIC_IP ? (measure){-dot, 1e-12 * lengths}
                                      : (measure){1 - dot / lengths, 1e-12};
}

static bool is_eligible(const trial *run, uint64_t vector) {
    return run->arrivals[vector] > 0 && (!run->passes || run->passes[vector]);
}

static uint32_t vector_with(const trial *run, uint64_t label) {
    uint64_t vector = (label - run->first_label) / kh_max(run->label_step, 1);
    assert_true(vector < run->vectors.rows && label_of(run, (uint32_t)vector) == label);
    assert_true(is_eligible(run, vector));
    return (uint32_t)vector;
}

/* `measures` has the query's distance to each vector. */
static void check_list(const trial *run, const findings *got, uint64_t query,
                       const measure *measures, uint64_t *listed_for) {
    const uint64_t *labels = got->labels + query * got->k;
    const double *distances = got->distances + query * got->k;
    for (uint32_t i = 0, before = 0; i < got->result.found; i++) {
        uint32_t vector = vector_with(run, labels[i]);
        assert_true(listed_for[vector] != query + 1);
        listed_for[vector] = query + 1;
        assert_true(fabs(distances[i] - measures[vector].distance) <= measures[vector].rounding);
        assert_true(i == 0 || distances[i - 1] <= distances[i]);
        if (i > 0 && memcmp(rows_of(run->vectors, before, 1).data,
                            rows_of(run->vectors, vector, 1).data, run->vectors.row_stride) == 0)
            assert_true(run->arrivals[before] < run->arrivals[vector]);
        before = vector;
    }
    for (uint32_t i = got->result.found; i < got->k; i++)
        assert_true(labels[i] == KINHOP_NO_LABEL && distances[i] == INFINITY);
}

/* The share of the answers that are no farther than the last true neighbour. */
static double recall_of(const trial *run, const findings *got, uint64_t query,
                        const measure *measures, double *room) {
    const double *distances = got->distances + query * got->k;
    uint32_t found = got->result.found;
    if (found == 0)
        return 1;
    size_t rivals = 0;
    for (uint64_t i = 0; i < run->vectors.rows; i++)
        if (is_eligible(run, i) &&
            measures[i].distance - measures[i].rounding <= distances[found - 1])
            room[rivals++] = measures[i].distance + measures[i].rounding;
    qsort(room, rivals, sizeof *room, kh_compare_doubles);
    uint32_t hits = 0;
    while (hits < found && distances[hits] <= room[found - 1])
        hits++;
    return (double)hits / found;
}

static void check_bits(const trial *run, const kinhop_array *queries, const findings *got) {
    backend *on = run->on;
    kinhop_array few = rows_of(*queries, 0, kh_min(queries->rows, BIT_QUERIES));
    uint64_t rows = run->vectors.rows;
    uint32_t *order = ALLOCATE(on, uint32_t, few.rows * rows);
    double *exact = ALLOCATE(on, double, few.rows *rows);
    double *by_vector = ALLOCATE(on, double, rows);
    kinhop_array neighbours = kinhop_matrix(order, KINHOP_UINT32, few.rows, rows, KINHOP_HOST);
    kinhop_array distances = kinhop_matrix(exact, KINHOP_FLOAT64, few.rows, rows, KINHOP_HOST);
    kinhop_knn_options options;
    kinhop_knn_options_init(&options, sizeof options);
    options.metric = run->options.metric;
    options.method = KINHOP_KNN_EXACT;
    kinhop_context *cpu = open_context(KINHOP_DEVICE_CPU, 1);
    ASSERT_OK(cpu, kinhop_knn(cpu, &run->vectors, &few, &options, &neighbours, &distances, NULL));
    kinhop_context_free(cpu);
    for (uint64_t query = 0; query < few.rows; query++) {
        for (uint64_t i = query * rows; i < (query + 1) * rows; i++)
            by_vector[order[i]] = exact[i];
        for (uint64_t i = query * got->k; i < query * got->k + got->result.found; i++)
            assert_memory_equal(&got->distances[i], &by_vector[vector_with(run, got->labels[i])],
                                sizeof(double));
    }
}

void audit_answers(const trial *run, const kinhop_array *queries, findings *got) {
    backend *on = run->on;
    uint64_t rows = run->vectors.rows;
    uint32_t dimensions = run->from.dimensions;
    uint64_t eligible = 0;
    for (uint64_t i = 0; i < rows; i++)
        eligible += is_eligible(run, i);
    assert_int_equal(got->result.found, kh_min(got->k, eligible));

    const float *row_values = widen_vectors(on, &run->vectors);
    const float *query_values = widen_vectors(on, queries);
    measure *measures = ALLOCATE(on, measure, rows);
    uint64_t *listed_for = ALLOCATE(on, uint64_t, rows);
    double *room = ALLOCATE(on, double, rows);
    double sum = 0;
    double squares = 0;
    for (uint64_t query = 0; query < queries->rows; query++) {
#pragma omp parallel for if (is_quick_gpu(on))
        for (uint64_t i = 0; i < rows; i++)
            if (is_eligible(run, i))
                measures[i] =
                    measure_between(run->options.metric, query_values + query * dimensions,
                                    row_values + i * dimensions, dimensions);
        check_list(run, got, query, measures, listed_for);
        double recall = recall_of(run, got, query, measures, room);
        sum += recall;
        squares += recall * recall;
    }
    double count = (double)queries->rows;
    got->recall = sum / count;
    got->error = sqrt(fmax(squares / count - got->recall * got->recall, 0) / fmax(count - 1, 1));
    if (got->result.method == KINHOP_KNN_EXACT)
        assert_true(got->recall == 1 && got->result.recall == 1 && got->result.beam == 0);
    check_bits(run, queries, got);
    kh_free(&on->memory, row_values);
}

/* ---- Arrays ---- */

/* They are read where they are, since a copy that the index kept might hide a change. */
static const void *fetch_array(const trial *run, const void *array, uint64_t bytes) {
    kinhop_location location = run->index->home.device == KH_ON_HOST ? KINHOP_HOST : KINHOP_GPU;
    kinhop_array all = kinhop_vector(array, KINHOP_UINT8, bytes, location);
    return fetch(run->on, &all);
}

/* The layer's places that have their row. */
static uint64_t filled_places(uint32_t rows, uint32_t layer) {
    uint64_t places = kh_layer_places(rows, layer);
    return places - (places > 0 && kh_row_at(places - 1, layer) >= rows);
}

static const uint32_t *fetch_links(const trial *run, uint32_t layer) {
    const kinhop_index *index = run->index;
    uint64_t count = filled_places(index->roster.rows, layer) * index->degree;
    return fetch_array(run, index->home.links[layer], count * sizeof(uint32_t));
}

static void audit_layer(const trial *run, uint32_t layer) {
    uint32_t rows = run->index->roster.rows;
    uint32_t degree = run->index->degree;
    uint64_t places = filled_places(rows, layer);
    const uint32_t *links = fetch_links(run, layer);
    bool *seen = ALLOCATE(run->on, bool, places);
    uint64_t *queue = ALLOCATE(run->on, uint64_t, places);
    uint64_t reached = 1;
    seen[0] = true;
    for (uint64_t next = 0; next < reached; next++) {
        for (uint32_t i = 0; i < degree; i++) {
            uint32_t row = links[queue[next] * degree + i];
            if (row == KINHOP_NONE)
                continue;
            if (row >= rows || !kh_is_in_layer(row, layer))
                fail_msg("A link in layer %u leads to row %u", layer, row);
            if (!seen[kh_place_of(row, layer)])
                queue[reached++] = kh_place_of(row, layer);
            seen[kh_place_of(row, layer)] = true;
        }
    }
    assert_int_equal(reached, places);
}

void audit_graph(const trial *run) {
    uint32_t rows = run->index->roster.rows;
    for (uint32_t layer = 0; rows > 0 && layer < kh_linked_layers(run->index, rows); layer++)
        audit_layer(run, layer);
}

static void mix(uint64_t *hash, const void *bytes, uint64_t count) {
    if (bytes)
        *hash = crc32_z(*hash, bytes, count);
}

uint64_t fingerprint(const trial *run) {
    const kinhop_index *index = run->index;
    const kh_roster *roster = &index->roster;
    uint64_t hash = 1;
    const uint64_t counts[] = {
        roster->rows,        roster->removed_count, roster->next_label,
        index->coding.bits,  index->built_rows,     index->unsuited_rows,
        index->hashing.rows, index->hashing.probes, index->hashing.most_members};
    mix(&hash, counts, sizeof counts);
    mix(&hash, roster->labels, roster->rows * sizeof *roster->labels);
    if (roster->removed_count > 0)
        mix(&hash, roster->removed, kh_words_for(roster->rows) * sizeof *roster->removed);
    for (const kh_curve *curve = index->curves; curve < index->curves + KH_CURVES; curve++)
        mix(&hash, curve->points, curve->count * sizeof *curve->points);
    uint64_t code_bytes = (uint64_t)roster->rows * kh_code_bytes(&index->coding);
    mix(&hash, fetch_array(run, index->home.codes, code_bytes), code_bytes);
    for (uint32_t layer = 0; layer < kh_linked_layers(index, roster->rows); layer++)
        mix(&hash, fetch_links(run, layer),
            filled_places(roster->rows, layer) * index->degree * sizeof(uint32_t));
    return hash;
}
