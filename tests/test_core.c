/* Contexts, pools and copies. */
#include "graph/graph.h"
#include "support/backend.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void bad_options_leave_a_sentence(void **state) {
    (void)state;
    kinhop_context_options options;
    kinhop_context_options_init(&options, sizeof options);
    options.threads = -3;
    kinhop_context *context = NULL;
    ASSERT_FAILS(context, kinhop_context_create(&options, &context), KINHOP_BAD_ARGUMENT, "-3");
    kinhop_context_free(context);
    options.size = 0;
    ASSERT_FAILS(context, kinhop_context_create(&options, &context), KINHOP_BAD_ARGUMENT, "_init");
    kinhop_context_free(context);
}

/* A program built when the struct ended at `threads` neither overflows it nor is misread. */
static void shorter_options_get_defaults(void **state) {
    (void)state;
    size_t size = offsetof(kinhop_context_options, stream);
    kinhop_context_options options;
    memset(&options, 0xff, sizeof options);
    kinhop_context_options_init(&options, size);
    assert_int_equal(((const unsigned char *)&options)[size], 0xff);
    options.threads = 3;
    kinhop_context *context = NULL;
    assert_int_equal(kinhop_context_create(&options, &context), KINHOP_OK);
    assert_int_equal(kinhop_context_threads(context), 3);
    assert_null(context->options.progress);
    kinhop_context_free(context);
}

static void a_missing_gpu_is_never_replaced(void **state) {
    (void)state;
    kinhop_context_options options;
    kinhop_context_options_init(&options, sizeof options);
    options.device = KINHOP_DEVICE_GPU;
    options.gpu = 999;
    kinhop_context *context = NULL;
    kinhop_graph *graph = NULL;
    kinhop_array ids = kinhop_vector((uint32_t[]){0}, KINHOP_UINT32, 1, KINHOP_HOST);
    assert_int_equal(kinhop_context_create(&options, &context), KINHOP_OK);
    assert_int_equal(kinhop_graph_from_edges(context, &ids, &ids, NULL, &graph), KINHOP_NO_GPU);
    kinhop_context_free(context);
}

static void auto_takes_the_gpu_only_when_it_pays(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = NULL;
    assert_int_equal(kinhop_context_create(NULL, &context), KINHOP_OK);
    context->options.user = on;
    context->options.warning = on->context->options.warning;
    const kh_job_cost costs[] = {{.cpu_seconds = 0.1},
                                 {.cpu_seconds = 1e6},
                                 {.cpu_seconds = 1e6, .gpu_bytes = UINT64_MAX},
                                 {.input_on_gpu = true}};
    for (size_t i = 0; i < KH_COUNT_OF(costs); i++) {
        kinhop_location location = KINHOP_HOST;
        kh_anticipate_job(context, &costs[i]);
        ASSERT_OK(context, kh_choose_location(context, &costs[i], &location));
        assert_int_equal(location, i % 2 ? KINHOP_GPU : KINHOP_HOST);
        assert_int_equal(on->warnings, i >= 2);
    }
    kinhop_context_free(context);
}

static kinhop_location home_of_edges(kinhop_context *context, bool in_order, bool one_pass) {
    enum {
        EDGES = 200000 /* the GPU's fixed cost is between those of copying and of sorting them */
    };
    char path[] = "/tmp/kinhop-test-XXXXXX";
    FILE *file = fdopen(mkstemp(path), "w");
    assert_non_null(file);
    for (int edge = 0; edge < EDGES; edge++)
        assert_true(fprintf(file, "%d %d\n", in_order ? edge / 2000 : edge % 100, edge % 7) > 0);
    assert_int_equal(fclose(file), 0);
    kinhop_read_options options;
    kinhop_read_options_init(&options, sizeof options);
    options.one_pass = one_pass;
    kinhop_graph *graph = NULL;
    ASSERT_OK(context, kinhop_graph_read(context, path, &options, &graph));
    assert_int_equal(remove(path), 0);
    kinhop_location home = kh_graph_location(graph);
    kinhop_graph_free(graph);
    return home;
}

static void one_pass_over_ordered_edges_is_not_worth_the_gpu(void **state) {
    backend_of(state);
    kinhop_context *context = open_context(KINHOP_DEVICE_AUTO, 1);
    ASSERT_OK(context, kh_gpu_start(context));
    assert_int_equal(home_of_edges(context, true, true), KINHOP_HOST);
    assert_int_equal(home_of_edges(context, false, true), KINHOP_GPU);
    assert_int_equal(home_of_edges(context, true, false), KINHOP_GPU);
    kinhop_context_free(context);
}

static void host_memory_is_not_taken_for_the_gpus(void **state) {
    backend *on = backend_of(state);
    kinhop_array ids = kinhop_vector((uint32_t[]){0}, KINHOP_UINT32, 1, KINHOP_GPU);
    kinhop_graph *graph = NULL;
    ASSERT_FAILS(on->context, kinhop_graph_from_edges(on->context, &ids, &ids, NULL, &graph),
                 KINHOP_BAD_ARGUMENT, "is on the host");
}

/* Long enough to pass through the pinned buffers, and not a multiple of their size. */
static void large_copies_arrive_whole(void **state) {
    backend *on = backend_of(state);
    uint64_t count = 9000001;
    uint32_t *values = ALLOCATE(on, uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        values[i] = i;
    kinhop_array copy = place(on, values, KINHOP_UINT32, count);
    assert_int_equal(memcmp(fetch(on, &copy), values, count * sizeof *values), 0);
}

static void pools_find_their_blocks(void **state) {
    backend *on = backend_of(state);
    kh_pool pool = {0};
    char *blocks[3000];
    for (int i = 0; i < 3000; i++)
        blocks[i] = KH_NEW(on->context, &pool, char, 1 + i % 50);
    for (int i = 0; i < 3000; i += 3) {
        kh_free(&pool, blocks[i]);
        kh_move(&pool, &on->memory, blocks[i + 1]);
        kh_free(&pool, blocks[i + 1]);
        kh_free(&pool, blocks[i + 2] + 1);
    }
    assert_int_equal(pool.count, 1000);
    assert_int_equal(on->memory.count, 1000);
    kh_pool_release(&pool);
    assert_null(kh_allocate(on->context, &pool, UINT64_MAX / 2, 4));
    assert_sentence_has(kinhop_error(on->context), "Out of memory");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_options_leave_a_sentence),
        cmocka_unit_test(shorter_options_get_defaults),
        cmocka_unit_test(a_missing_gpu_is_never_replaced),
        cmocka_unit_test_setup_teardown(auto_takes_the_gpu_only_when_it_pays, open_gpu,
                                        close_backend),
        cmocka_unit_test_setup_teardown(one_pass_over_ordered_edges_is_not_worth_the_gpu, open_gpu,
                                        close_backend),
        cmocka_unit_test_setup_teardown(host_memory_is_not_taken_for_the_gpus, open_gpu,
                                        close_backend),
        cmocka_unit_test_setup_teardown(large_copies_arrive_whole, open_gpu, close_backend),
        cmocka_unit_test_setup_teardown(pools_find_their_blocks, open_cpu, close_backend),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
