/* Searches over ranks, against those of one process. */
#include "support/vectors.h"

#include <math.h>

static kinhop_knn_options knn_options(kinhop_metric metric, kinhop_knn_method method) {
    return (kinhop_knn_options){sizeof(kinhop_knn_options), metric, method, .recall = 0.95};
}

static answers exact_alone(party *on, kinhop_array rows, const kinhop_array *queries, uint32_t k,
                           kinhop_metric metric) {
    uint64_t count = queries ? queries->rows : rows.rows;
    answers right = room_of(on, count, k);
    uint32_t *narrow = ROOM(on, uint32_t, count * k);
    kinhop_array nearest = kinhop_matrix(narrow, KINHOP_UINT32, count, k, KINHOP_HOST);
    kinhop_knn_options options = knn_options(metric, KINHOP_KNN_EXACT);
    kinhop_knn_result result = {.size = sizeof result};
    CHECK_OK(on->alone,
             kinhop_knn(on->alone, &rows, queries, &options, &nearest, &right.distances, &result));
    for (uint64_t i = 0; i < count * k; i++)
        ((uint64_t *)right.labels.data)[i] = narrow[i] == KINHOP_NONE ? KINHOP_NO_LABEL : narrow[i];
    right.found = result.found;
    return right;
}

static answers knn(party *on, kinhop_array rows, const kinhop_array *queries, uint32_t k,
                   kinhop_knn_options options, kinhop_mpi_knn_result *result) {
    kinhop_array own = share_of(on, rows), asked = share_of(on, queries ? *queries : rows);
    answers got = room_of(on, asked.rows, k);
    result->size = sizeof *result;
    CHECK_OK(on->context,
             kinhop_mpi_knn(on->context, on->communicator, &own, queries ? &asked : NULL, &options,
                            &got.labels, &got.distances, result));
    got.found = result->found;
    return got;
}

static double recall_of(const party *on, answers got, answers right) {
    uint64_t k = got.labels.columns, hits = 0;
    const uint64_t *labels = got.labels.data, *truth = share_of(on, right.labels).data;
    for (uint64_t i = 0; i < got.labels.rows * k; i++)
        for (uint64_t j = 0; j < k; j++)
            hits += labels[i] == truth[i / k * k + j];
    MPI_Allreduce(MPI_IN_PLACE, &hits, 1, MPI_UINT64_T, MPI_SUM, on->communicator);
    return (double)hits / (double)(right.labels.rows * k);
}

static void exact_search_gives_the_bits_of_one_process(party *on) {
    static const struct {
        uint32_t rows, queries, k;
    } shapes[] = {{1, 3, 2}, {3, 1, 5}, {40, 9, 7}, {23, 4, 30}};
    for (unsigned i = 0; i < (on->is_slow && on->device == KINHOP_DEVICE_GPU ? 3 : 12); i++) {
        kinhop_metric metric = (kinhop_metric)(i % 3);
        kinhop_array rows = draw(on, shapes[i % 4].rows, 3, 3, i);
        kinhop_array queries = draw(on, shapes[i % 4].queries, 3, 3, i + 100);
        uint32_t k = shapes[i % 4].k;
        kinhop_mpi_knn_result result;
        kinhop_knn_options options = knn_options(metric, KINHOP_KNN_EXACT);
        check_same(on, knn(on, rows, &queries, k, options, &result),
                   exact_alone(on, rows, &queries, k, metric));
        check_same(on, knn(on, rows, NULL, k, options, &result),
                   exact_alone(on, rows, NULL, k, metric));
        CHECK(result.method == KINHOP_KNN_EXACT && result.recall == 1);
    }
}

static void equal_roots_are_ordered_by_their_squares(party *on) {
    float data[] = {1, 0x1p-26F, 5, 5, 6, 6, 1, 0}, origin[] = {0, 0};
    kinhop_array rows = kinhop_matrix(data, KINHOP_FLOAT32, 4, 2, KINHOP_HOST);
    kinhop_array query = kinhop_matrix(origin, KINHOP_FLOAT32, 1, 2, KINHOP_HOST);
    answers right = exact_alone(on, rows, &query, 2, KINHOP_METRIC_L2);
    CHECK(*(uint64_t *)right.labels.data == 3 && ((double *)right.distances.data)[1] == 1);
    kinhop_mpi_knn_result result;
    check_same(on, knn(on, rows, &query, 2, knn_options(0, KINHOP_KNN_EXACT), &result), right);
}

static void queries_go_round_in_several_batches(party *on) {
    if (on->size != 3)
        return;
    kinhop_array rows = draw(on, 6, KINHOP_MAX_DIMENSIONS, 9, 1);
    kinhop_array queries = draw(on, 600, KINHOP_MAX_DIMENSIONS, 9, 2);
    kinhop_mpi_knn_result result;
    check_same(on, knn(on, rows, &queries, 3, knn_options(0, KINHOP_KNN_EXACT), &result),
               exact_alone(on, rows, &queries, 3, KINHOP_METRIC_L2));
    CHECK(result.rounds >= 3 && result.bytes_sent > 0);
}

static void each_method_reaches_its_recall(party *on) {
    static const kinhop_knn_method methods[] = {KINHOP_KNN_GRAPH, KINHOP_KNN_NSW, KINHOP_KNN_LSH,
                                                KINHOP_KNN_GRAPH};
    static const kinhop_metric metrics[] = {KINHOP_METRIC_L2, KINHOP_METRIC_COSINE,
                                            KINHOP_METRIC_L2, KINHOP_METRIC_IP};
    kinhop_array rows = draw(on, 600, 6, 1000, 3), queries = draw(on, 100, 6, 1000, 4);
    size_t turn = (on->size - 1) % KH_COUNT_OF(methods);
    kinhop_knn_options options = knn_options(metrics[turn], methods[turn]);
    for (int asks = 0; asks < 2; asks++) {
        kinhop_mpi_knn_result result;
        answers got = knn(on, rows, asks ? &queries : NULL, 5, options, &result);
        answers right = exact_alone(on, rows, asks ? &queries : NULL, 5, options.metric);
        CHECK(result.method == options.method && result.beam > 0 && result.recall >= 0.95);
        CHECK(recall_of(on, got, right) >= 0.95);
    }
}

/* Each rank's rows lie far from those of the others. */
static void sorted_rows_reach_the_recall_without_a_warning(party *on) {
    if (on->size != 2)
        return;
    kinhop_array rows = draw(on, 400, 4, 1000, 5);
    for (uint64_t row = 0; row < rows.rows; row++)
        ((float *)rows.data)[row * rows.columns] += 10 * (float)row;
    answers right = exact_alone(on, rows, NULL, 5, KINHOP_METRIC_L2);
    for (kinhop_knn_method method = KINHOP_KNN_GRAPH; method <= KINHOP_KNN_LSH; method++) {
        kinhop_mpi_knn_result result;
        CHECK(recall_of(on, knn(on, rows, NULL, 5, knn_options(0, method), &result), right) >=
              0.95);
        CHECK_THAT(on->warnings == 0, "%s", on->warning);
    }
}

static void a_flaw_is_told_by_its_row_in_the_whole(party *on) {
    kinhop_array rows = draw(on, 30, 2, 9, 5), flawed = draw(on, 30, 2, 9, 6);
    ((float *)flawed.data)[2 * 28] = NAN;
    rows = share_of(on, rows);
    flawed = share_of(on, flawed);
    answers got = room_of(on, rows.rows, 1);
    CHECK_FAILS(on->context,
                kinhop_mpi_knn(on->context, on->communicator, &rows, &flawed, NULL, &got.labels,
                               NULL, NULL),
                KINHOP_BAD_INPUT, "Row 28 of the queries has NaN");
    kinhop_mpi_index *index = NULL;
    CHECK_FAILS(on->context,
                kinhop_mpi_index_build(on->context, on->communicator, &flawed, NULL, NULL, &index),
                KINHOP_BAD_INPUT, "Row 28 of the vectors has NaN");
    rows.columns -= on->rank == 1;
    if (on->size > 1)
        CHECK_FAILS(on->context,
                    kinhop_mpi_knn(on->context, on->communicator, &rows, NULL, NULL, &got.labels,
                                   NULL, NULL),
                    KINHOP_BAD_ARGUMENT, "must be the same on all ranks");
}

static kinhop_status try_knn(party *on, void *user) {
    const kinhop_array *rows = user;
    uint64_t nearest[8][2];
    kinhop_array labels = kinhop_matrix(nearest, KINHOP_UINT64, rows->rows, 2, KINHOP_HOST);
    return kinhop_mpi_knn(on->context, on->communicator, rows, NULL, NULL, &labels, NULL, NULL);
}

static void any_rank_may_fail_anywhere(party *on) {
    kinhop_array rows = share_of(on, draw(on, 8, 2, 9, 1));
    if (on->size == 3)
        sabotage_in_turn(on, try_knn, &rows);
}

PARTY_MAIN(ON_EACH_DEVICE(exact_search_gives_the_bits_of_one_process),
           ON_EACH_DEVICE(equal_roots_are_ordered_by_their_squares),
           ON_THE_CPU(queries_go_round_in_several_batches),
           ON_THE_CPU(each_method_reaches_its_recall),
           ON_THE_CPU(sorted_rows_reach_the_recall_without_a_warning),
           ON_THE_CPU(a_flaw_is_told_by_its_row_in_the_whole),
           ON_THE_CPU(any_rank_may_fail_anywhere))
