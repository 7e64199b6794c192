/* Each kind of code has its own loops and kernels. Codes are stored in .khi files, so their bits
 * may never change, and are the same on each device. */
#include "support/trial.h"

#include "vector/index/cpu/loops.h"

#include <math.h>
#include <zlib.h>

enum {
    ROWS = 6,
    DIMENSIONS = 150
};

/* Some coordinates are far enough out to be cut off. */
static kh_net encode_rows(backend *on, kinhop_metric metric, uint32_t bits) {
    float values[ROWS * DIMENSIONS];
    double centre[DIMENSIONS];
    for (size_t i = 0; i < KH_COUNT_OF(values); i++)
        values[i] = (float)(i * i * 7919 % 1009) / 64 - 7;
    for (size_t i = 0; i < DIMENSIONS; i++)
        centre[i] = metric == KINHOP_METRIC_IP ? 0 : (double)(i % 5) / 128;
    kh_net net = {.coding = {metric, DIMENSIONS, bits, metric == KINHOP_METRIC_COSINE ? 80 : 1.5,
                             place(on, centre, KINHOP_FLOAT64, DIMENSIONS).data}};
    net.code_bytes = kh_code_bytes(&net.coding);
    net.codes = kh_allocate_at(on->context, &on->memory, on->location, ROWS, net.code_bytes);
    kh_matrix vectors = {
        (const char *)values, sizeof(float[DIMENSIONS]), ROWS, DIMENSIONS, KINHOP_FLOAT32,
        KINHOP_HOST};
    kh_encoded encoded;
    ASSERT_OK(
        on->context,
        on->location == KINHOP_HOST
            ? kh_encode_cpu(on->context, &on->memory, &net, &vectors, 0, &encoded)
            : KH_ON_GPU(kh_encode_gpu(on->context, &on->memory, &net, &vectors, 0, &encoded)));
    kinhop_array codes =
        kinhop_vector(net.codes, KINHOP_UINT8, (uint64_t)ROWS * net.code_bytes, on->location);
    net.codes = (uint8_t *)fetch(on, &codes);
    return net;
}

static const uint32_t widths[] = {4, 8, 32};

static void codes_are_those_of_version_1(void **state) {
    backend *on = backend_of(state);
    const uint32_t checksums[][KH_COUNT_OF(widths)] = {{0x7344faf9, 0x8d30004c, 0x6e2cdd8e},
                                                       {0x8c163019, 0x54bab9fc, 0x5dd367a3},
                                                       {0x84f24de6, 0x91ca69c8, 0xd2603aca}};
    for (kinhop_metric metric = KINHOP_METRIC_L2; metric <= KINHOP_METRIC_IP; metric++)
        for (size_t i = 0; i < KH_COUNT_OF(widths); i++) {
            kh_net net = encode_rows(on, metric, widths[i]);
            assert_int_equal(crc32(0, net.codes, ROWS * net.code_bytes), checksums[metric][i]);
        }
}

static void every_instruction_set_gives_the_same_gaps(void **state) {
    backend *on = backend_of(state);
    const uint32_t rows[] = {2, 3, 4, 5};
    for (size_t round = 0; round < 3 * KH_COUNT_OF(widths); round++) {
        kh_net net = encode_rows(on, round % 3, widths[round / 3]);
        for (kh_lines part = {0, net.code_bytes / KH_LINE_BYTES}; part.begin < part.end;
             part.begin++) {
            uint32_t gaps[2][KH_COUNT_OF(rows)];
            kh_pick_gap_loop(KH_PORTABLE)(&net, net.codes, part, rows, KH_COUNT_OF(rows), gaps[0]);
            assert_int_not_equal(gaps[0][0], gaps[0][1]);
            for (kh_instructions set = KH_AVX2; set <= kh_cpu_instructions(); set++) {
                kh_pick_gap_loop(set)(&net, net.codes, part, rows, KH_COUNT_OF(rows), gaps[1]);
                assert_memory_equal(gaps[0], gaps[1], sizeof gaps[0]);
            }
        }
    }
}

/* Pulls the odd rows away from the even ones, until an index of the first `rows` needs the bits. */
static void widen_codes(trial *run, uint32_t rows, uint32_t bits) {
    float *values = run->vectors.data;
    uint64_t columns = run->vectors.columns;
    build_on_cpu(run, rows);
    for (int pull = 0; pull < 16 && summary_of(run).code_bits < bits; pull++) {
        for (uint64_t i = 0; i < run->vectors.rows * columns; i++)
            values[i] += (i / columns % 2 ? 1 : -1) * exp2f((float)pull / 2);
        build_on_cpu(run, rows);
    }
}

typedef struct code_kind {
    kinhop_metric metric;
    uint32_t dimensions;
    uint32_t bits;
} code_kind;

static void check_method(backend *on, code_kind kind, kinhop_knn_method method) {
    bool is_hashed = method == KINHOP_KNN_LSH;
    uint32_t rows = sized(on, is_hashed ? 300 : 96, 500, 5000);
    uint32_t query_count = sized(on, 10, 50, 300);
    trial run = open_trial(on, (cloud){SMOOTH, KINHOP_FLOAT32, kind.dimensions}, kind.metric,
                           rows + query_count);
    run.options.method = method;
    if (is_hashed)
        use_lsh(&run);
    else
        run.options.degree = run.options.beam = 16;
    widen_codes(&run, rows, kind.bits);
    ASSERT_OK(on->context, build_rows(&run, rows));
    assert_int_equal(summary_of(&run).code_bits, kind.bits);
    kinhop_array queries = rows_of(run.vectors, rows, query_count);
    findings got = search_for(&run, &queries, 5);
    assert_int_not_equal(got.result.method, KINHOP_KNN_EXACT);
    assert_recall(&got, 0.95);
    close_trial(&run);
}

static void every_method_works_with_every_kind_of_code(void **state) {
    backend *on = backend_of(state);
    const code_kind kinds[] = {{KINHOP_METRIC_L2, 100, 4}, {KINHOP_METRIC_L2, 200, 4},
                               {KINHOP_METRIC_L2, 100, 8}, {KINHOP_METRIC_L2, 100, 32},
                               {KINHOP_METRIC_IP, 100, 4}, {KINHOP_METRIC_IP, 100, 8},
                               {KINHOP_METRIC_IP, 100, 32}};
    for (size_t i = 0; i < KH_COUNT_OF(kinds); i++) {
        check_method(on, kinds[i], KINHOP_KNN_GRAPH);
        check_method(on, kinds[i], KINHOP_KNN_NSW);
        if (kinds[i].metric != KINHOP_METRIC_IP)
            check_method(on, kinds[i], KINHOP_KNN_LSH);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(codes_are_those_of_version_1),
        ON_EVERY_BACKEND(every_method_works_with_every_kind_of_code),
        cmocka_unit_test_setup_teardown(every_instruction_set_gives_the_same_gaps, open_cpu,
                                        close_backend)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
