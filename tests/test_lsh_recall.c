/* LSH reaches the recall that it is asked for, with full and sound lists, whatever the data. */
#include "support/real_sets.h"
#include "support/trial.h"
#include "vector/index/hashed/hashing.h"
#include "vector/index/search.h"

#include <math.h>

enum {
    ASKED = 3,
    MOST_K = 100,
    FIBRE_ROWS = 200, /* with many fewer, the search is exact */
    FIBRE_QUERIES = 8,
    ALL = INT32_MAX
};

static const double RECALLS[ASKED] = {0.8, 0.9, 0.99};
static const uint32_t KS[ASKED] = {1, 10, MOST_K};

typedef struct lists {
    kinhop_array neighbours;
    kinhop_array distances;
    kinhop_knn_result result;
} lists;

/* What is searched, with the answers of exact search on the CPU. */
typedef struct exam {
    backend *on;
    vector_set set;
    bool every_row; /* is a query, and not its own neighbour */
    const float *row_values;
    const float *query_values;
    lists truth;
} exam;

static lists new_lists(const exam *paper, uint32_t k) {
    uint64_t count = paper->set.queries.rows;
    uint64_t values = count * k;
    return (lists){
        kinhop_matrix(ALLOCATE(paper->on, uint32_t, values), KINHOP_UINT32, count, k, KINHOP_HOST),
        kinhop_matrix(ALLOCATE(paper->on, double, values), KINHOP_FLOAT64, count, k, KINHOP_HOST),
        {.size = sizeof(kinhop_knn_result)}};
}

static lists by_knn(const exam *paper, kinhop_context *context, kinhop_knn_method method,
                    uint32_t k, double recall) {
    kinhop_knn_options options;
    kinhop_knn_options_init(&options, sizeof options);
    options.metric = paper->set.metric;
    options.method = method;
    options.recall = recall;
    lists got = new_lists(paper, k);
    ASSERT_OK(context,
              kinhop_knn(context, &paper->set.rows, paper->every_row ? NULL : &paper->set.queries,
                         &options, &got.neighbours, &got.distances, &got.result));
    return got;
}

static exam set_exam(backend *on, vector_set set, bool every_row) {
    set.queries = every_row ? set.rows : set.queries;
    exam paper = {.on = on,
                  .set = set,
                  .every_row = every_row,
                  .row_values = widen_vectors(on, &set.rows),
                  .query_values = widen_vectors(on, &set.queries)};
    kinhop_context *cpu = open_context(KINHOP_DEVICE_CPU, 0);
    paper.truth = by_knn(&paper, cpu, KINHOP_KNN_EXACT, MOST_K, 1);
    kinhop_context_free(cpu);
    return paper;
}

static bool has_distance(const exam *paper, uint64_t query, uint64_t row, double distance) {
    uint64_t dimensions = paper->set.rows.columns;
    measure right = measure_between(paper->set.metric, paper->query_values + query * dimensions,
                                    paper->row_values + row * dimensions, dimensions);
    return fabs(distance - right.distance) <= right.rounding;
}

/* Checks a query's list and returns its recall, with ties counted as found. A true neighbour must
 * have exact search's very bits, and only the others are measured again. */
static double grade_list(const exam *paper, const lists *got, uint64_t query, uint64_t *seen_by) {
    const uint32_t *rows = (uint32_t *)got->neighbours.data + query * got->neighbours.columns;
    const double *distances = (double *)got->distances.data + query * got->neighbours.columns;
    const uint32_t *true_rows = (uint32_t *)paper->truth.neighbours.data + query * MOST_K;
    const double *true_distances = (double *)paper->truth.distances.data + query * MOST_K;
    uint32_t hits = 0;
    for (uint32_t i = 0, place = 0; i < got->result.found; i++) {
        assert_true(rows[i] < paper->set.rows.rows && seen_by[rows[i]] != query + 1);
        assert_false(paper->every_row && rows[i] == query);
        seen_by[rows[i]] = query + 1;
        assert_true(i == 0 || distances[i - 1] <= distances[i]);
        while (place + 1 < paper->truth.result.found && true_rows[place] != rows[i])
            place++;
        assert_true(true_rows[place] == rows[i]
                        ? distances[i] == true_distances[place]
                        : has_distance(paper, query, rows[i], distances[i]));
        hits += distances[i] <= true_distances[got->result.found - 1];
    }
    return (double)hits / got->result.found;
}

static double grade(const exam *paper, const lists *got, double wanted) {
    findings marks = {.queries = paper->set.queries.rows,
                      .k = (uint32_t)got->neighbours.columns,
                      .result = got->result};
    assert_int_equal(got->result.location, paper->on->location);
    assert_int_equal(got->result.found, kh_min(marks.k, paper->truth.result.found));
    uint64_t *seen_by = ALLOCATE(paper->on, uint64_t, paper->set.rows.rows);
    double count = (double)marks.queries;
    double squares = 0;
    for (uint64_t query = 0; query < marks.queries; query++) {
        double recall = grade_list(paper, got, query, seen_by);
        marks.recall += recall / count;
        squares += recall * recall / count;
    }
    marks.error = sqrt(fmax(squares - marks.recall * marks.recall, 0) / (count - 1));
    if (marks.recall < wanted)
        print_message("%s, k %u: recall %.3f +- %.3f for %g\n", paper->set.name, marks.k,
                      marks.recall, marks.error, wanted);
    assert_recall(&marks, wanted);
    return marks.recall;
}

static double check_knn(const exam *paper, uint32_t k, double recall) {
    lists got = by_knn(paper, paper->on->context, KINHOP_KNN_LSH, k, recall);
    assert_int_equal(got.result.method, KINHOP_KNN_LSH);
    return grade(paper, &got, recall);
}

/* The fibres are too slow to build one, and search the CPU's. `sample` may be NULL. */
static kinhop_index *build_index(const exam *paper, double recall, const kinhop_array *sample) {
    kinhop_context *context =
        open_context(paper->on->is_slow ? KINHOP_DEVICE_CPU : paper->on->device, 0);
    kinhop_index_options options;
    kinhop_index_options_init(&options, sizeof options);
    options.metric = paper->set.metric;
    options.method = KINHOP_KNN_LSH;
    options.recall = recall;
    kinhop_index *index = NULL;
    ASSERT_OK(context, kinhop_index_build(context, &paper->set.rows, NULL, &options, &index));
    if (sample)
        ASSERT_OK(context, kinhop_index_calibrate(context, index, sample));
    kinhop_context_free(context);
    return index;
}

static lists by_index(const exam *paper, const kinhop_index *index, kinhop_knn_method method,
                      uint32_t k, double recall) {
    kinhop_context *context = paper->on->context;
    kinhop_search_options options;
    kinhop_search_options_init(&options, sizeof options);
    options.method = method;
    options.recall = recall;
    lists got = new_lists(paper, k);
    ASSERT_OK(context, kinhop_index_search(context, index, &paper->set.queries, &options,
                                           &got.neighbours, &got.distances, &got.result));
    return got;
}

/* One index serves every k. */
static void check_index(const exam *paper, double recall, const kinhop_array *sample) {
    kinhop_index *index = build_index(paper, recall, sample);
    for (int i = 0; i < (paper->on->is_slow ? ASKED - 1 : ASKED); i++) {
        lists got = by_index(paper, index, KINHOP_KNN_LSH, KS[i], recall);
        assert_int_equal(got.result.method, KINHOP_KNN_LSH);
        grade(paper, &got, recall);
    }
    kinhop_index_free(index);
}

/* A real GPU has time for every recall, and the others take them in turn. */
static bool is_due(const backend *on, int recall, int turn) {
    return is_quick_gpu(on) || recall == turn % ASKED;
}

static void check_each_k(const exam *paper, int turn) {
    for (int i = 0; i < ASKED; i++)
        for (int j = 0; j < ASKED; j++)
            if (is_due(paper->on, j, i + turn))
                check_knn(paper, KS[i], RECALLS[j]);
}

/* With no more than so many rows and queries. */
static vector_set read_part_of(backend *on, int which, uint32_t rows, uint32_t queries) {
    vector_set set = read_real_set(on, which);
    set.rows.rows = kh_min(set.rows.rows, rows);
    set.queries.rows = kh_min(set.queries.rows, queries);
    return set;
}

/* sift5k's queries are from other pictures than its rows, and lie much farther from them. Its index
 * is calibrated on half of them, and searched for the rest. */
static void an_index_of_a_real_set_reaches_the_recall(void **state) {
    backend *on = backend_of(state);
    for (int which = 0; which < REAL_SET_COUNT; which++) {
        vector_set set = read_part_of(on, which, sized(on, FIBRE_ROWS, ALL, ALL), ALL);
        kinhop_array sample = rows_of(set.queries, 0, which == SIFT5K ? set.queries.rows / 2 : 0);
        set.queries = rows_of(set.queries, sample.rows,
                              on->is_slow ? FIBRE_QUERIES : set.queries.rows - sample.rows);
        exam paper = set_exam(on, set, false);
        for (int i = 0; i < ASKED; i++)
            if (is_due(on, i, which + 1))
                check_index(&paper, RECALLS[i], which == SIFT5K ? &sample : NULL);
    }
}

static void queries_of_another_kind_are_warned_of_and_answered(void **state) {
    backend *on = backend_of(state);
    exam paper = set_exam(
        on, read_part_of(on, SIFT5K, sized(on, 1000, 2000, ALL), sized(on, 16, ALL, ALL)), false);
    kinhop_index *index = build_index(&paper, 0.9, NULL);
    lists got = by_index(&paper, index, KINHOP_KNN_AUTO, 10, 0.9);
    assert_true(on->warnings > 0);
    grade(&paper, &got, 0.9);
    if (on->location == KINHOP_HOST) /* so many probes would cost more */
        assert_int_equal(got.result.method, KINHOP_KNN_EXACT);
    on->warnings = 0;
    if (!on->is_slow) {
        by_index(&paper, index, KINHOP_KNN_AUTO, MOST_K + 1, 0.9); /* past the last curve */
        assert_true(on->warnings > 0);
    }
    kinhop_index_free(index);
}

static void knn_reaches_the_recall_on_a_real_set(void **state) {
    backend *on = backend_of(state);
    if (on->is_slow)
        skip(); /* they are too slow to build */
    for (int which = 0; which < REAL_SET_COUNT; which++) {
        vector_set set = read_part_of(on, which, sized(on, 0, 400, ALL), ALL);
        exam paper = set_exam(on, set, true);
        check_each_k(&paper, which);
        if (which == SIFT5K || is_quick_gpu(on)) {
            paper = set_exam(on, set, false);
            check_each_k(&paper, which + 1);
        }
    }
}

static vector_set draw_set(backend *on, const char *name, cloud from, kinhop_metric metric,
                           uint32_t rows) {
    return (vector_set){name, metric, draw_vectors(on, from, rows, 0),
                        draw_vectors(on, from, sized(on, FIBRE_QUERIES, 200, 1000), 1)};
}

/* Reading every row would reach any recall, so a low one must also miss some. */
static void clouds_reach_the_recall_without_reading_every_row(void **state) {
    backend *on = backend_of(state);
    for (kinhop_metric metric = KINHOP_METRIC_L2; metric <= KINHOP_METRIC_COSINE; metric++) {
        cloud from = {SMOOTH, KINHOP_FLOAT32, 24};
        vector_set set = draw_set(on, "smooth", from, metric, sized(on, FIBRE_ROWS, 3000, 200000));
        exam paper = set_exam(on, set, false);
        for (int i = 0; i < ASKED; i++)
            if (is_due(on, i, 1 + (int)metric))
                check_index(&paper, RECALLS[i], NULL);
        assert_true(on->is_slow || check_knn(&paper, 10, 0.8) < 0.95);
    }
}

static void check_hard_data(void **state, const char *name, cloud from, kinhop_metric metric) {
    backend *on = backend_of(state);
    vector_set set = draw_set(on, name, from, metric, sized(on, FIBRE_ROWS, 600, 30000));
    exam paper = set_exam(on, set, !on->is_slow);
    if (on->is_slow)
        check_index(&paper, 0.9, NULL);
    else
        check_knn(&paper, 10, 0.9);
}

#define HARD_DATA(name, kind, type, metric)                                                        \
    static void name(void **state) {                                                               \
        check_hard_data(state, #name, (cloud){kind, type, 20}, metric);                            \
    }

HARD_DATA(noise, NOISE, KINHOP_INT8, KINHOP_METRIC_L2)
HARD_DATA(masses_of_copies, COPIES, KINHOP_FLOAT16, KINHOP_METRIC_L2)
HARD_DATA(masses_of_copies_under_cosine, COPIES, KINHOP_UINT8, KINHOP_METRIC_COSINE)
HARD_DATA(far_outliers, STRAYS, KINHOP_FLOAT32, KINHOP_METRIC_L2)
HARD_DATA(tight_clusters_far_apart, ISLANDS, KINHOP_FLOAT32, KINHOP_METRIC_L2)
HARD_DATA(tight_clusters_under_cosine, ISLANDS, KINHOP_FLOAT32, KINHOP_METRIC_COSINE)
HARD_DATA(sorted_rows, SORTED, KINHOP_FLOAT32, KINHOP_METRIC_L2)
HARD_DATA(a_column_that_dwarfs_the_rest, LOUD_COLUMN, KINHOP_FLOAT32, KINHOP_METRIC_L2)
HARD_DATA(rows_far_from_the_origin, REMOTE, KINHOP_FLOAT32, KINHOP_METRIC_L2)
HARD_DATA(varied_lengths, VARIED_LENGTHS, KINHOP_FLOAT32, KINHOP_METRIC_L2)
HARD_DATA(extreme_lengths_under_cosine, EXTREME_LENGTHS, KINHOP_FLOAT32, KINHOP_METRIC_COSINE)

/* All of their buckets are empty. */
static void queries_far_from_every_row_get_full_lists(void **state) {
    backend *on = backend_of(state);
    cloud from = {SMOOTH, KINHOP_FLOAT32, 20};
    vector_set set =
        draw_set(on, "far queries", from, KINHOP_METRIC_L2, sized(on, FIBRE_ROWS, 2000, 50000));
    for (uint64_t i = 0; i < set.queries.rows * from.dimensions; i++)
        ((float *)set.queries.data)[i] *= 1e6F;
    exam paper = set_exam(on, set, false);
    check_index(&paper, 0.9, NULL);
}

static void rows_that_are_all_the_same(void **state) {
    backend *on = backend_of(state);
    for (kinhop_metric metric = KINHOP_METRIC_L2; metric <= KINHOP_METRIC_COSINE; metric++) {
        cloud from = {SMOOTH, KINHOP_FLOAT32, 5};
        vector_set set = draw_set(on, "one point", from, metric, sized(on, FIBRE_ROWS, 600, 10000));
        for (uint64_t i = 0; i < set.rows.rows * from.dimensions; i++)
            ((float *)set.rows.data)[i] = 3;
        exam paper = set_exam(on, set, false);
        check_index(&paper, 0.9, NULL);
        if (!on->is_slow) {
            paper = set_exam(on, set, true);
            check_knn(&paper, MOST_K, 0.9);
        }
    }
}

/* With a hash or two a bucket holds most rows, and the search is quadratic. */
static void one_mass_of_copies_leaves_cosine_keys_long(void **state) {
    backend *on = backend_of(state);
    cloud from = {SMOOTH, KINHOP_FLOAT32, 20};
    exam paper = {.on = on, .set = draw_set(on, "one mass", from, KINHOP_METRIC_COSINE, 3000)};
    float *values = paper.set.rows.data;
    for (uint64_t i = 0; i < paper.set.rows.rows * 3 / 4 * from.dimensions; i++)
        values[i] = values[i % from.dimensions];
    kinhop_index *index = build_index(&paper, 0.9, NULL);
    assert_in_range(index->hashing.shape.hashes, 4, KH_MAX_LSH_HASHES);
    kinhop_index_free(index);
}

/* ---- Crowds ---- */

typedef struct crowding {
    kinhop_metric metric;
    uint32_t fifths; /* of the rows, that are in crowds */
    uint32_t crowds; /* each ten times as tight as the last */
    double noise;    /* of the first; with none, its rows are multiples of one vector */
} crowding;

static bool is_crowded(crowding how, uint64_t row) {
    return row % 5 < how.fifths;
}

/* The queries are the first rows. */
static vector_set draw_crowds(backend *on, crowding how, uint32_t rows, uint32_t queries) {
    enum {
        DIMENSIONS = 20
    };
    kinhop_array vectors = draw_vectors(on, (cloud){SMOOTH, KINHOP_FLOAT32, DIMENSIONS}, rows, 0);
    kinhop_array noise = draw_vectors(on, (cloud){NOISE, KINHOP_FLOAT32, DIMENSIONS}, rows, 1);
    float(*values)[DIMENSIONS] = vectors.data;
    float(*offsets)[DIMENSIONS] = noise.data;
    for (uint32_t row = 0; row < rows; row++) {
        uint32_t crowd = row / 5 % how.crowds;
        double length = how.noise > 0 ? 1 : 2 + sin(row);
        for (int i = 0; is_crowded(how, row) && i < DIMENSIONS; i++)
            values[row][i] = (float)(length * values[5 * crowd + 4][i] +
                                     how.noise * pow(0.1, crowd) * offsets[row][i]);
    }
    return (vector_set){"crowds", how.metric, vectors, rows_of(vectors, 0, queries)};
}

/* The rows that the average query reads: of its buckets, and all if it is then searched exactly. */
static double count_work(backend *on, const kinhop_index *index, uint32_t queries,
                         uint32_t probes) {
    kinhop_context *cpu = open_context(KINHOP_DEVICE_CPU, 0);
    const kh_replica *on_host = NULL; /* the index may have been built on a GPU */
    ASSERT_OK(cpu, kh_index_replica(cpu, index, KINHOP_HOST, 0, &on_host));
    ASSERT_OK(cpu, kh_provide_buckets(cpu, index, on_host));
    kh_inquiry inquiry = {.queries = kh_matrix_rows(&on_host->vectors, 0, queries),
                          .beam = probes,
                          .found = 10,
                          .selection.count = index->roster.rows,
                          .neighbours =
                              kinhop_matrix(ALLOCATE(on, uint32_t, 10 * (uint64_t)queries),
                                            KINHOP_UINT32, queries, 10, KINHOP_HOST)};
    uint8_t *outcomes = ALLOCATE(on, uint8_t, queries);
    ASSERT_OK(cpu, kh_walk_index(cpu, index, on_host, &inquiry, outcomes));
    kh_pool pool = {0};
    kh_lsh_prober *prober = NULL;
    const kh_bucket_span *spans = NULL;
    ASSERT_OK(cpu, kh_make_lsh_prober(cpu, &pool, on_host->buckets, queries, probes, &prober));
    ASSERT_OK(cpu, kh_probe_lsh(cpu, prober, &inquiry.queries, &spans));
    double work = 0;
    for (uint64_t i = 0; i < (uint64_t)queries * probes; i++)
        work += 1 + kh_members_read(spans[i], index->hashing.most_members);
    for (uint32_t query = 0; query < queries; query++)
        work += outcomes[query] == KH_UNSURE ? index->roster.rows : 0;
    kh_pool_release(&pool);
    kinhop_context_free(cpu);
    return work / queries;
}

/* Rows outside crowds get the recall. Those in one get rows of it, and a warning if too few are the
 * nearest. Exact search would read every row. */
static void check_crowds(backend *on, crowding how) {
    enum {
        MOST_WORK = 5000 /* it is 2,300 to 4,200 at any of these sizes */
    };
    uint32_t rows = sized(on, 4000, 6000 * how.crowds, 16000);
    uint32_t queries = sized(on, 10, 200, 1000);
    exam paper = set_exam(on, draw_crowds(on, how, rows, queries), false);
    kinhop_index *index = build_index(&paper, 0.9, NULL);
    on->warnings = 0;
    lists got = by_index(&paper, index, KINHOP_KNN_LSH, 10, 0.9);
    assert_int_equal(got.result.found, 10);
    uint64_t *seen_by = ALLOCATE(on, uint64_t, rows);
    double recall[2] = {0};
    for (uint64_t query = 0; query < queries; query++) {
        recall[is_crowded(how, query)] += grade_list(&paper, &got, query, seen_by) / queries;
        if (is_crowded(how, query))
            assert_true(((double *)got.distances.data)[query * 10 + 9] < 1e-14 + 10 * how.noise);
    }
    assert_int_equal(on->warnings > 0, got.result.recall < 0.9);
    if (!on->is_slow) {
        assert_true(recall[false] > 0.85 * (5 - how.fifths) / 5);
        assert_true(how.noise > 0 ? fabs(recall[false] + recall[true] - got.result.recall) < 0.1
                                  : on->warnings == 0);
        assert_in_range(count_work(on, index, queries, got.result.beam), 10, MOST_WORK);
    }
    kinhop_index_free(index);
}

static void crowds_of_near_copies_are_not_read_whole(void **state) {
    static const crowding cases[] = {{KINHOP_METRIC_L2, 4, 1, 1e-3},
                                     {KINHOP_METRIC_COSINE, 4, 1, 1e-3},
                                     {KINHOP_METRIC_COSINE, 4, 1, 0},
                                     {KINHOP_METRIC_L2, 3, 2, 1e-3}};
    backend *on = backend_of(state);
    for (size_t i = 0; i < (on->is_slow ? 1 : KH_COUNT_OF(cases)); i++)
        check_crowds(on, cases[i]);
}

int main(int argc, char **argv) {
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(an_index_of_a_real_set_reaches_the_recall),
        ON_EVERY_BACKEND(queries_of_another_kind_are_warned_of_and_answered),
        ON_EVERY_BACKEND(knn_reaches_the_recall_on_a_real_set),
        ON_EVERY_BACKEND(clouds_reach_the_recall_without_reading_every_row),
        ON_EVERY_BACKEND(noise),
        ON_EVERY_BACKEND(masses_of_copies),
        ON_EVERY_BACKEND(masses_of_copies_under_cosine),
        ON_EVERY_BACKEND(far_outliers),
        ON_EVERY_BACKEND(tight_clusters_far_apart),
        ON_EVERY_BACKEND(tight_clusters_under_cosine),
        ON_EVERY_BACKEND(sorted_rows),
        ON_EVERY_BACKEND(a_column_that_dwarfs_the_rest),
        ON_EVERY_BACKEND(rows_far_from_the_origin),
        ON_EVERY_BACKEND(varied_lengths),
        ON_EVERY_BACKEND(extreme_lengths_under_cosine),
        ON_EVERY_BACKEND(queries_far_from_every_row_get_full_lists),
        ON_EVERY_BACKEND(rows_that_are_all_the_same),
        ON_EVERY_BACKEND(one_mass_of_copies_leaves_cosine_keys_long),
        ON_EVERY_BACKEND(crowds_of_near_copies_are_not_read_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
