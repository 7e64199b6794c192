/* Reading through the C API: names, origins, and a failure or a cancellation at every step. */
#include <kinhop/kinhop.h>

#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include <cmocka.h>

typedef struct saved_file {
    char path[32];
} saved_file;

/* The format takes a row's number twice. */
static saved_file save(const char *top, const char *format, int rows) {
    saved_file saved = {"/tmp/kinhop-read-XXXXXX"};
    FILE *file = fdopen(mkstemp(saved.path), "w");
    assert_non_null(file);
    assert_true(fputs(top, file) >= 0);
    for (int row = 0; row < rows; row++)
        assert_true(fprintf(file, format, row, row) > 0);
    assert_int_equal(fclose(file), 0);
    return saved;
}

static void names_lead_back_to_their_vertices(void **state) {
    (void)state;
    const char *const formats[] = {"1%d,1%d\n", "1%d000000000,7%d1\n", "a long name, %d;b%d\n"};
    const char *const tops[] = {"to,from\n", "to,from\n", "to;from\n"};
    kinhop_context *context;
    assert_int_equal(kinhop_context_create(NULL, &context), KINHOP_OK);
    for (int i = 0; i < 3; i++) {
        saved_file saved = save(tops[i], formats[i], i == 0 ? 10 : 20000);
        kinhop_graph *graph;
        assert_int_equal(kinhop_graph_read(context, saved.path, NULL, &graph), KINHOP_OK);
        unlink(saved.path);
        kinhop_graph_origin origin = {.size = sizeof origin};
        kinhop_graph_get_origin(graph, &origin);
        assert_int_equal(origin.columns[0], 2);
        assert_string_equal(origin.column_names[0], "from");

        uint32_t count = kinhop_graph_vertex_count(graph);
        assert_int_equal(count, i == 0 ? 10 : 40000);
        kinhop_name_buffer buffer;
        uint32_t found;
        for (uint32_t vertex = 0; vertex < count; vertex++) {
            size_t length;
            const char *name = kinhop_graph_name(graph, vertex, &buffer, &length);
            assert_int_equal(strlen(name), length);
            assert_int_equal(kinhop_graph_find(context, graph, name, length, &found), KINHOP_OK);
            assert_int_equal(found, vertex);
        }
        assert_null(kinhop_graph_name(graph, count, &buffer, NULL));
        assert_int_equal(kinhop_graph_find(context, graph, "010", 3, &found), KINHOP_OK);
        assert_int_equal(found, KINHOP_NONE);
        kinhop_graph_free(graph);
    }
    kinhop_context_free(context);
}

/* Allocations, or else reports of progress, succeed until `steps_left` runs out. */
typedef struct budget {
    bool cancels;
    atomic_long steps_left;
    atomic_long blocks;
} budget;

static void *allocate(void *user, size_t bytes, kinhop_location location) {
    (void)location;
    budget *limit = user;
    if (!limit->cancels && limit->steps_left-- == 0)
        return NULL;
    limit->blocks++;
    return aligned_alloc(64, (bytes + 63) / 64 * 64);
}

static void release(void *user, void *memory, size_t bytes, kinhop_location location) {
    (void)bytes;
    (void)location;
    ((budget *)user)->blocks--;
    free(memory);
}

static bool progress(void *user, const char *phase, uint64_t done, uint64_t total) {
    (void)phase;
    budget *limit = user;
    assert_true(total == 0 || done <= total);
    return !limit->cancels || limit->steps_left-- != 0;
}

static void stop_at_each_step(const char *path, const kinhop_read_options *reading, bool cancels) {
    for (long steps = 0;; steps++) {
        budget limit = {cancels, steps, 0};
        kinhop_context_options options;
        kinhop_context_options_init(&options, sizeof options);
        options.device = KINHOP_DEVICE_CPU;
        options.threads = 2;
        options.allocator = (kinhop_allocator){allocate, release, &limit};
        options.progress = progress;
        options.user = &limit;
        kinhop_context *context;
        assert_int_equal(kinhop_context_create(&options, &context), KINHOP_OK);
        kinhop_graph *graph;
        kinhop_vectors *vectors;
        kinhop_status status = kinhop_read(context, path, reading, &graph, &vectors);
        bool was_stopped = limit.steps_left < 0;
        assert_int_equal(status, !was_stopped ? KINHOP_OK
                                 : cancels    ? KINHOP_CANCELLED
                                              : KINHOP_NO_MEMORY);
        assert_int_equal(!graph + !vectors, 1 + was_stopped);
        kinhop_vectors_free(vectors);
        kinhop_graph_free(graph);
        kinhop_context_free(context);
        assert_int_equal(limit.blocks, 0);
        if (!was_stopped) {
            assert_true(steps > 0);
            return;
        }
    }
}

static void any_step_may_fail(void **state) {
    (void)state;
    const saved_file files[] = {
        save("source,target,type,weight\n1,2,directed,1\n", "%d,%d,undirected,x\n", 9),
        save("", "%d 1%d0000000000\n", 9),
        save("", "a-name-that-is-too-long-for-a-slot-%d and-another-like-it-%d\n", 6000),
        save("%%MatrixMarket matrix array real skew-symmetric\n3 3\n", "%d.%d\n", 3),
        save("t # 0\n", "v %d a\ne 0 %d b\n", 9),
        save("p sp 99 9\n", "a 1%d 1 %d\n", 9),
        save("", "word-%d 0.5 0.5 0.5 %d.5\n", 15000),
    };
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        stop_at_each_step(files[i].path, NULL, false);
        stop_at_each_step(files[i].path, NULL, true);
        unlink(files[i].path);
    }
}

static void any_step_of_labelling_may_fail(void **state) {
    (void)state;
    saved_file edges = save("source,target,weight,label\n", "%d,20,1,kind%d\n", 9);
    const saved_file lists[] = {save("", "%d a%d\n", 12), save("0,a\n", "x%d,a%d\n", 3)};
    kinhop_read_options options;
    kinhop_read_options_init(&options, sizeof options);
    options.edge_labels = "auto";
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        options.label_file = lists[i].path;
        stop_at_each_step(edges.path, &options, false);
        stop_at_each_step(edges.path, &options, true);
        unlink(lists[i].path);
    }
    unlink(edges.path);
}

static void any_step_of_gzip_parts_may_fail(void **state) {
    (void)state;
    enum {
        PARTS = 3
    };
    char folder[] = "/tmp/kinhop-parts-XXXXXX";
    char paths[PARTS][64];
    assert_non_null(mkdtemp(folder));
    for (int part = 0; part < PARTS; part++) {
        (void)snprintf(paths[part], sizeof *paths, "%s/%d.gz", folder, part);
        gzFile file = gzopen(paths[part], "wb");
        assert_true(gzprintf(file, "source,target\na,b%d\n", part) > 0);
        assert_int_equal(gzclose(file), Z_OK);
    }
    stop_at_each_step(folder, NULL, false);
    stop_at_each_step(folder, NULL, true);
    for (int part = 0; part < PARTS; part++)
        unlink(paths[part]);
    rmdir(folder);
}

static void vectors_have_their_names(void **state) {
    (void)state;
    kinhop_context *context;
    assert_int_equal(kinhop_context_create(NULL, &context), KINHOP_OK);
    saved_file saved = save("x;word\n", "%d,5;w%d\n", 3);
    kinhop_vectors *vectors;
    assert_int_equal(kinhop_vectors_read(context, saved.path, NULL, &vectors), KINHOP_OK);
    unlink(saved.path);
    kinhop_context_free(context);
    kinhop_array array = kinhop_vectors_array(vectors);
    assert_true(array.type == KINHOP_FLOAT32 && array.rows == 3 && array.columns == 1);
    assert_true(((const float *)array.data)[2] == 2.5F);
    assert_string_equal(kinhop_vectors_name(vectors, 2), "w2");
    assert_null(kinhop_vectors_name(vectors, 3));
    kinhop_vectors_free(vectors);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_lead_back_to_their_vertices),
        cmocka_unit_test(vectors_have_their_names),
        cmocka_unit_test(any_step_may_fail),
        cmocka_unit_test(any_step_of_labelling_may_fail),
        cmocka_unit_test(any_step_of_gzip_parts_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
