/* All pairs, against the textbook's Floyd-Warshall in long doubles, which hold every int64. */
#include "gpu/matrix.h"
#include "support/saboteur.h"
#include "support/samples.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum weighing {
    HOPS,
    SMALL,    /* a quarter are zero, so there are cycles of no length */
    LARGE,    /* int32, but a few add up to more */
    VAST,     /* a float64 would round them */
    QUARTERS, /* floats that add without rounding, and some that are infinite */
    SEVENTHS, /* floats that round */
    WEIGHING_COUNT
} weighing;

typedef struct problem {
    kinhop_graph *graph;
    uint32_t count;
    bool real;
    long double tolerance;
    long double *expected; /* count by count */
} problem;

/* Where one call's outputs went, and what its callback saw. */
typedef struct answer {
    backend *on;
    kinhop_array matrix;
    kinhop_array streamed; /* on the host */
    kinhop_array summaries[4];
    kinhop_apsp_output output;
    kinhop_apsp_result result;
    uint64_t rows_seen;
    int batches;
} answer;

enum {
    MATRIX = 1,
    CALLBACK = 2,
    SUMMARIES = 4,
    EVERYTHING = 7,
    PADDING = 0x5a
};

static kinhop_apsp_options options_for(kinhop_apsp_method method) {
    kinhop_apsp_options options;
    kinhop_apsp_options_init(&options, sizeof options);
    options.method = method;
    return options;
}

static long double *floyd_warshall(backend *on, const sample *edges, const long double *weights) {
    size_t count = edges->vertex_count;
    long double *d = ALLOCATE(on, long double, count *count);
    for (size_t i = 0; i < count * count; i++)
        d[i] = i % (count + 1) == 0 ? 0 : INFINITY;
    for (uint64_t edge = 0; edge < edges->edge_count; edge++) {
        size_t from = edges->sources[edge];
        size_t to = edges->targets[edge];
        d[from * count + to] = fminl(d[from * count + to], weights ? weights[edge] : 1);
        if (!edges->directed)
            d[to * count + from] = d[from * count + to];
    }
    for (size_t via = 0; via < count; via++)
        for (size_t from = 0; from < count; from++)
            for (size_t to = 0; to < count && isfinite(d[from * count + via]); to++)
                if (isfinite(d[via * count + to]) &&
                    d[from * count + via] + d[via * count + to] < d[from * count + to])
                    d[from * count + to] = d[from * count + via] + d[via * count + to];
    return d;
}

static kinhop_graph *build(backend *on, const sample *edges, const long double *weights,
                           bool real) {
    double *reals = ALLOCATE(on, double, edges->edge_count);
    int64_t *wholes = ALLOCATE(on, int64_t, edges->edge_count);
    for (uint64_t edge = 0; weights && edge < edges->edge_count; edge++)
        if (real)
            reals[edge] = (double)weights[edge];
        else
            wholes[edge] = (int64_t)weights[edge];
    kinhop_array sources = place(on, edges->sources, KINHOP_UINT32, edges->edge_count);
    kinhop_array targets = place(on, edges->targets, KINHOP_UINT32, edges->edge_count);
    kinhop_array placed = real ? place(on, reals, KINHOP_FLOAT64, edges->edge_count)
                               : place(on, wholes, KINHOP_INT64, edges->edge_count);
    kinhop_graph_options options;
    kinhop_graph_options_init(&options, sizeof options);
    options.directed = edges->directed;
    options.vertex_count = edges->vertex_count;
    options.weights = weights ? &placed : NULL;
    kinhop_graph *graph = NULL;
    ASSERT_OK(on->context,
              kinhop_graph_from_edges(on->context, &sources, &targets, &options, &graph));
    return graph;
}

static long double draw_weight(weighing kind, uint64_t *seed) {
    long double small = draw(seed, 4) ? draw(seed, 300) : 0;
    if (kind == LARGE)
        return draw(seed, 1U << 30);
    if (kind == VAST)
        return small * 0x1p47L + draw(seed, 9);
    if (kind == QUARTERS)
        return draw(seed, 10) ? small / 4 : INFINITY;
    return kind == SEVENTHS ? (double)((small + 1) / 7) : small;
}

/* Weights turn negative by the difference of their ends' heights, which leaves cycles as they are.
 */
static problem pose(backend *on, const sample *edges, weighing kind, bool negative, uint64_t seed) {
    long double *heights = ALLOCATE(on, long double, edges->vertex_count);
    for (uint32_t vertex = 0; negative && vertex < edges->vertex_count; vertex++)
        heights[vertex] = draw_weight(kind == QUARTERS ? SMALL : kind, &seed);
    long double *weights = kind == HOPS ? NULL : ALLOCATE(on, long double, edges->edge_count);
    for (uint64_t edge = 0; weights && edge < edges->edge_count; edge++)
        weights[edge] = draw_weight(kind, &seed) + heights[edges->sources[edge]] -
                        heights[edges->targets[edge]];
    return (problem){build(on, edges, weights, kind >= QUARTERS), edges->vertex_count,
                     kind >= QUARTERS, kind == SEVENTHS ? 1e-10 : 0,
                     floyd_warshall(on, edges, weights)};
}

/* Vertex i leads to i + 1. */
static sample make_chain(backend *on, uint32_t edge_count) {
    sample edges = make_sample(on, UNIFORM, edge_count + 1, edge_count, 1);
    for (uint32_t edge = 0; edge < edge_count; edge++) {
        edges.sources[edge] = edge;
        edges.targets[edge] = edge + 1;
    }
    return edges;
}

/* ---- Asking ---- */

static kinhop_array make_output(backend *on, kinhop_type type, uint64_t rows, uint64_t columns,
                                uint64_t padding, kinhop_location location) {
    uint64_t stride = (columns + padding) * kh_type_size(type);
    void *data = kh_allocate_at(on->context, &on->memory, location, rows, stride);
    assert_non_null(data);
    ASSERT_OK(on->context, kh_fill(on->context, data, location, PADDING, rows * stride));
    return (kinhop_array){data, type, location, rows, columns, padding ? (int64_t)stride : 0};
}

static bool keep_rows(void *user, uint64_t first_row, const kinhop_array *batch) {
    answer *got = user;
    assert_int_equal(first_row, got->rows_seen);
    assert_in_range(batch->rows, 1, got->streamed.rows - first_row);
    assert_int_equal(batch->columns, got->streamed.columns);
    assert_int_equal(batch->type, got->streamed.type);
    assert_int_equal(batch->location, got->output.batch_location);
    kinhop_array to = got->streamed;
    to.data = (char *)to.data + first_row * kh_row_bytes(&to);
    to.rows = batch->rows;
    kinhop_context *own = open_context(got->on->device, 1);
    ASSERT_OK(own, kh_copy_matrix(own, &to, batch));
    kinhop_context_free(own);
    got->rows_seen += batch->rows;
    got->batches++;
    return true;
}

/* The seed picks each output's location and stride. */
static answer *ask_for(backend *on, int wanted, kinhop_type type, uint64_t rows, uint64_t columns,
                       uint64_t seed) {
    answer *got = ALLOCATE(on, answer, 1);
    *got = (answer){.on = on, .output.size = sizeof got->output, .result.size = sizeof got->result};
    const kinhop_location places[] = {on->location, on->location, KINHOP_HOST};
    if (wanted & MATRIX) {
        uint64_t padding = draw(&seed, 3) ? 0 : 3;
        got->matrix = make_output(on, type, rows, columns, padding, places[draw(&seed, 3)]);
        got->output.matrix = &got->matrix;
    }
    if (wanted & CALLBACK) {
        kinhop_type own = type == KINHOP_INT32 && draw(&seed, 2) ? KINHOP_INT64 : type;
        got->streamed = make_output(on, own, rows, columns, 0, KINHOP_HOST);
        got->output.rows = keep_rows;
        got->output.user = got;
        got->output.batch_type = own == KINHOP_INT64 ? KINHOP_NO_TYPE : own;
        got->output.batch_location = places[1 + draw(&seed, 2)];
    }
    const kinhop_type types[] = {KINHOP_INT32, type, KINHOP_FLOAT64, KINHOP_FLOAT64};
    const kinhop_array **slots[] = {&got->output.reach, &got->output.eccentricity,
                                    &got->output.mean_distance, &got->output.closeness};
    for (int i = 0; i < 4 && wanted & SUMMARIES; i++) {
        uint64_t padding = draw(&seed, 2);
        got->summaries[i] = make_output(on, types[i], rows, 1, padding, places[draw(&seed, 3)]);
        *slots[i] = &got->summaries[i];
    }
    return got;
}

static kinhop_status call(kinhop_context *context, const kinhop_graph *graph,
                          const kinhop_apsp_options *options, answer *got) {
    return kinhop_apsp(context, graph, options, &got->output, &got->result);
}

/* ---- Checking ---- */

/* Also checks that the padding is untouched. */
static long double *values_of(backend *on, const kinhop_array *array) {
    uint64_t stride = kh_row_stride(array);
    kinhop_array raw =
        kinhop_vector(array->data, KINHOP_UINT8, array->rows * stride, array->location);
    const char *row = fetch(on, &raw);
    long double *values = ALLOCATE(on, long double, array->rows * array->columns);
    long double none = array->type == KINHOP_INT32 ? INT32_MAX : (long double)INT64_MAX;
    for (long double *to = values; to < values + array->rows * array->columns; row += stride) {
        for (uint64_t i = 0; i < array->columns; i++, to++)
            if (array->type == KINHOP_FLOAT64)
                *to = kh_double_at(row, array->type, i);
            else if ((*to = kh_integer_at(row, array->type, i)) == none)
                *to = INFINITY;
        for (uint64_t i = kh_row_bytes(array); i < stride; i++)
            assert_int_equal(row[i], PADDING);
    }
    return values;
}

static void assert_near(long double got, long double expected, long double tolerance) {
    if (!(got == expected || fabsl(got - expected) <= tolerance))
        fail_msg("%.21Lg is not %.21Lg", got, expected);
}

static void assert_rows(backend *on, const kinhop_array *array, const long double *expected,
                        long double tolerance) {
    const long double *values = array->data ? values_of(on, array) : NULL;
    for (uint64_t i = 0; values && i < array->rows * array->columns; i++)
        assert_near(values[i], expected[i], tolerance);
}

static void assert_summary(const problem *posed, const long double *row, uint32_t source,
                           long double *const *summaries, uint64_t index) {
    long double reach = 0;
    long double greatest = -INFINITY;
    long double sum = 0;
    for (uint32_t vertex = 0; vertex < posed->count; vertex++)
        if (vertex != source && isfinite(row[vertex])) {
            reach++;
            greatest = fmaxl(greatest, row[vertex]);
            sum += row[vertex];
        }
    long double mean = reach > 0 ? sum / reach : 0;
    assert_near(summaries[0][index], reach, 0);
    assert_near(summaries[1][index], reach > 0 ? greatest : 0, posed->tolerance);
    assert_near(summaries[2][index], mean, posed->tolerance + 1e-13 * fabsl(mean));
    long double closeness = sum > 0 ? reach / sum * reach / (posed->count - 1) : 0;
    if (fabsl(mean) >= 1e6 * posed->tolerance)
        assert_near(summaries[3][index], closeness, 1e-6 * closeness);
}

static void assert_answer(backend *on, const problem *posed, const uint32_t *sources, uint64_t rows,
                          long double cutoff, const answer *got) {
    uint64_t count = posed->count;
    long double *expected = ALLOCATE(on, long double, rows *count);
    uint64_t pairs = 0;
    for (uint64_t i = 0; i < rows * count; i++) {
        long double distance =
            posed->expected[sources ? sources[i / count] * count + i % count : i];
        expected[i] = distance <= cutoff ? distance : INFINITY;
        pairs += isfinite(expected[i]) != 0;
    }
    assert_int_equal(got->result.pairs, pairs);
    assert_int_equal(got->rows_seen, got->streamed.rows);
    assert_rows(on, &got->matrix, expected, posed->tolerance);
    assert_rows(on, &got->streamed, expected, posed->tolerance);
    const long double *matrix = got->matrix.data ? values_of(on, &got->matrix) : NULL;
    for (uint64_t row = 0; matrix && cutoff >= 0 && row < rows; row++)
        assert_near(matrix[row * count + (sources ? sources[row] : row)], 0, 0);
    if (!got->output.reach)
        return;
    long double *summaries[4];
    for (int i = 0; i < 4; i++)
        summaries[i] = values_of(on, &got->summaries[i]);
    for (uint32_t row = 0; row < rows; row++)
        assert_summary(posed, expected + row * count, sources ? sources[row] : row, summaries, row);
}

static void assert_same_bits(backend *on, const answer *got, const answer *other) {
    assert_rows(on, &got->matrix, values_of(on, &other->matrix), 0);
    for (int i = 0; i < 4; i++)
        assert_rows(on, &got->summaries[i], values_of(on, &other->summaries[i]), 0);
}

static uint32_t *draw_sources(backend *on, uint32_t rows, uint32_t count, uint64_t *seed) {
    uint32_t *sources = ALLOCATE(on, uint32_t, rows);
    for (uint32_t row = 0; row < rows; row++)
        sources[row] = draw(seed, count);
    return sources;
}

/* ---- Tests ---- */

static void ask_at_random(backend *on, const problem *posed, weighing kind,
                          kinhop_apsp_method method, uint64_t *seed) {
    kinhop_apsp_options options = options_for(method);
    bool listed = draw(seed, 2) || (on->fibres && posed->count > 20);
    uint32_t rows = listed ? 1 + draw(seed, on->fibres ? 5 : 2 * posed->count) : posed->count;
    uint32_t *sources = listed ? draw_sources(on, rows, posed->count, seed) : NULL;
    kinhop_array placed = place(on, sources, KINHOP_UINT32, listed ? rows : 0);
    options.sources = listed ? &placed : NULL;

    long double cutoff = INFINITY;
    if (kind != SEVENTHS && draw(seed, 3) == 0)
        cutoff = posed->expected[draw(seed, posed->count * posed->count)] - draw(seed, 2);
    if (kind == VAST && isfinite(cutoff))
        options.whole_cutoff = (int64_t)cutoff;
    else
        options.cutoff = (double)cutoff;

    const kinhop_type types[] = {KINHOP_INT64, KINHOP_FLOAT64, KINHOP_INT32};
    kinhop_type type = types[posed->real ? 1
                                         : draw(seed, kind == VAST    ? 1
                                                      : kind == LARGE ? 2
                                                                      : 3)];
    int wanted = 1 + (int)draw(seed, EVERYTHING);
    answer *got = ask_for(on, wanted, type, rows, posed->count, next_random(seed));
    ASSERT_OK(on->context, call(on->context, posed->graph, &options, got));
    assert_answer(on, posed, sources, rows, cutoff, got);
    assert_int_equal(got->result.location, on->location);
    if (method == KINHOP_APSP_BITS && kind != HOPS)
        assert_int_equal(got->result.method, KINHOP_APSP_SEARCH);
    else if (method != KINHOP_APSP_AUTO && kind != VAST)
        assert_int_equal(got->result.method, method);
}

static void random_graphs_match_the_textbook(void **state) {
    backend *on = backend_of(state);
    for (uint64_t trial = 0; trial < (on->fibres ? 24 : 180); trial++) {
        uint64_t seed = trial;
        weighing kind = trial % WEIGHING_COUNT;
        bool negative = kind != HOPS && trial / WEIGHING_COUNT % 2;
        uint32_t count = 1 + draw(&seed, draw(&seed, 4) ? 20 : 150);
        sample edges = make_sample(on, draw(&seed, SHAPE_COUNT + 3) % SHAPE_COUNT, count,
                                   draw(&seed, 6 * count), seed);
        edges.directed = negative || draw(&seed, 2);
        problem posed = pose(on, &edges, kind, negative, seed);
        for (int method = KINHOP_APSP_AUTO; method <= KINHOP_APSP_FLOYD; method++)
            ask_at_random(on, &posed, kind, method, &seed);
        kinhop_graph_free(posed.graph);
        kh_pool_release(&on->memory);
    }
}

/* Only the last rows reach the heavy arcs, so narrow lengths give out after some batches. */
static void rows_come_in_batches_and_widen_midway(void **state) {
    backend *on = backend_of(state);
    sample edges = make_chain(on, 5);
    const long double weights[] = {INT32_MAX, INT32_MAX - 1, INT32_MAX, 2, 1};
    uint32_t rows = is_real_gpu(on) ? 40000 : on->fibres ? 300 : 1500;
    uint32_t *sources = ALLOCATE(on, uint32_t, rows);
    for (uint32_t row = 0; row < rows; row++)
        sources[row] = row < rows - 9 ? 3 + row % 3 : row % 6;
    kinhop_array placed = place(on, sources, KINHOP_UINT32, rows);
    kinhop_context *context = open_context(on->device, 2);
    for (int method = KINHOP_APSP_SEARCH; method <= KINHOP_APSP_FLOYD; method++) {
        kinhop_apsp_options options = options_for(method);
        options.sources = &placed;
        options.unweighted = method == KINHOP_APSP_BITS;
        problem posed = {build(on, &edges, weights, false), 6, false, 0,
                         floyd_warshall(on, &edges, options.unweighted ? NULL : weights)};
        answer *got = ask_for(on, EVERYTHING, KINHOP_INT64, rows, 6, method);
        ASSERT_OK(context, call(context, posed.graph, &options, got));
        assert_answer(on, &posed, sources, rows, INFINITY, got);
        assert_true(got->batches > 1);
        assert_int_equal(got->result.method, method);
        kinhop_graph_free(posed.graph);
    }
    kinhop_context_free(context);
}

static void floats_have_the_same_bits_everywhere(void **state) {
    backend *on = backend_of(state);
    const char *const instructions[] = {"portable", "avx2", "avx512"};
    uint64_t seed = 1;
    uint32_t rows = on->fibres ? 3 : 40;
    kinhop_array sources = place(on, draw_sources(on, rows, 140, &seed), KINHOP_UINT32, rows);
    sample edges = make_sample(on, UNIFORM, 140, 600, seed);
    for (int trial = 0; trial < 9; trial++) {
        problem posed = pose(on, &edges, trial < 3 ? HOPS : SEVENTHS, trial >= 6, seed);
        kinhop_apsp_options options = options_for(KINHOP_APSP_SEARCH + trial % 3);
        options.sources = &sources;
        answer *got = ask_for(on, MATRIX | SUMMARIES, KINHOP_FLOAT64, rows, 140, trial);
        ASSERT_OK(on->context, call(on->context, posed.graph, &options, got));
        for (int i = 0; i < 3; i++) {
            setenv("KINHOP_CPU", instructions[i], 1);
            kinhop_context *context = open_context(KINHOP_DEVICE_CPU, 1 + i);
            answer *other = ask_for(on, MATRIX | SUMMARIES, KINHOP_FLOAT64, rows, 140, i);
            ASSERT_OK(context, call(context, posed.graph, &options, other));
            assert_same_bits(on, got, other);
            kinhop_context_free(context);
        }
        unsetenv("KINHOP_CPU");
        kinhop_graph_free(posed.graph);
    }
}

/* Rows of several pieces, and on the CPU searches that all threads share. */
static void long_rows_match_single_searches(void **state) {
    backend *on = backend_of(state);
    uint32_t count = on->fibres ? 9000 : 70000;
    sample edges = make_sample(on, SKEWED, count, on->fibres ? 3000 : 3 * count, 1);
    add_weights(on, &edges, 1);
    kinhop_graph *graph = build_sample(on, &edges);
    const uint32_t sources[] = {0, count - 1, 7919};
    kinhop_array listed = kinhop_vector(sources, KINHOP_UINT32, 3, KINHOP_HOST);
    kinhop_context *serial = open_context(KINHOP_DEVICE_CPU, 1);
    kinhop_context *context = open_context(on->device, 4);
    for (int trial = 0; trial < 3; trial++) {
        kinhop_apsp_options options =
            options_for(trial < 2 ? KINHOP_APSP_SEARCH : KINHOP_APSP_BITS);
        options.sources = &listed;
        options.unweighted = trial > 0;
        answer *got = ask_for(on, MATRIX | SUMMARIES, KINHOP_FLOAT64, 3, count, trial);
        answer *other = ask_for(on, MATRIX | SUMMARIES, KINHOP_FLOAT64, 3, count, trial);
        ASSERT_OK(context, call(context, graph, &options, got));
        ASSERT_OK(serial, call(serial, graph, &options, other));
        assert_same_bits(on, got, other);
        const long double *rows = values_of(on, &got->matrix);
        long double *summaries[4];
        for (int i = 0; i < 4; i++)
            summaries[i] = values_of(on, &got->summaries[i]);
        for (int row = 0; row < 3; row++) {
            kinhop_array source = kinhop_vector(&sources[row], KINHOP_UINT32, 1, KINHOP_HOST);
            kinhop_array alone = make_output(on, KINHOP_FLOAT64, count, 1, 0, KINHOP_HOST);
            ASSERT_OK(serial, (trial ? kinhop_bfs : kinhop_sssp)(serial, graph, &source, NULL,
                                                                 &alone, NULL, NULL));
            assert_rows(on, &alone, rows + row * count, 0);
            assert_summary(&(problem){.count = count, .tolerance = 1e-10}, rows + row * count,
                           sources[row], summaries, row);
        }
    }
    kinhop_context_free(serial);
    kinhop_context_free(context);
    kinhop_graph_free(graph);
}

/* On the GPU the lengths lie in the matrix that they become, and on the CPU a group of bits spans
 * two batches. */
static void a_deep_chain_among_many_vertices(void **state) {
    backend *on = backend_of(state);
    sample edges = make_chain(on, 70);
    edges.vertex_count = on->fibres ? 2000 : 66000;
    kinhop_graph *graph = build_sample(on, &edges);
    kinhop_array sources = place(on, edges.sources, KINHOP_UINT32, 70);
    for (int method = KINHOP_APSP_SEARCH; method <= KINHOP_APSP_BITS; method++) {
        kinhop_apsp_options options = options_for(method);
        options.sources = &sources;
        bool streams = on->location == KINHOP_HOST;
        answer *got = ask_for(on, streams ? CALLBACK : 0, KINHOP_INT64, 70, edges.vertex_count, 1);
        got->matrix = make_output(on, KINHOP_INT64, 70, edges.vertex_count, 0, on->location);
        got->output.matrix = &got->matrix;
        ASSERT_OK(on->context, call(on->context, graph, &options, got));
        assert_int_equal(got->result.method, method);
        kinhop_array all =
            kinhop_vector(got->matrix.data, KINHOP_INT64, 70 * got->matrix.columns, on->location);
        const int64_t *distance = fetch(on, &all);
        for (uint32_t from = 0; from < 70; from++)
            for (uint32_t to = 0; to < edges.vertex_count; to++)
                assert_true(*distance++ == (from <= to && to <= 70 ? to - from : INT64_MAX));
        assert_true(!streams || memcmp(all.data, got->streamed.data, 8 * all.rows) == 0);
    }
    kinhop_graph_free(graph);
}

static void assert_auto_takes(backend *on, const sample *edges, weighing kind,
                              kinhop_apsp_method method) {
    problem posed = pose(on, edges, kind, false, 1);
    answer *got = ask_for(on, MATRIX, KINHOP_INT64, posed.count, posed.count, 1);
    ASSERT_OK(on->context, call(on->context, posed.graph, NULL, got));
    assert_answer(on, &posed, NULL, posed.count, INFINITY, got);
    assert_int_equal(got->result.method, method);
    kinhop_graph_free(posed.graph);
}

static void auto_follows_the_shape_of_the_graph(void **state) {
    backend *on = backend_of(state);
    sample dense = make_sample(on, UNIFORM, 70, 2000, 1);
    assert_auto_takes(on, &dense, HOPS, KINHOP_APSP_BITS);
    assert_auto_takes(on, &dense, SMALL, KINHOP_APSP_FLOYD);
    sample deep = make_chain(on, 70);
    deep.targets[0] = 0; /* the first source tells nothing of the depth */
    assert_auto_takes(on, &deep, HOPS, KINHOP_APSP_SEARCH);
    if (!on->fibres) {
        sample sparse = make_sample(on, OUT_STAR, 1500, 1500, 1);
        assert_auto_takes(on, &sparse, SMALL, KINHOP_APSP_SEARCH);
    }
}

typedef struct edge_case {
    long double weights[3]; /* along a chain */
    kinhop_type type;       /* float64 also makes the weights floats, if the first is not whole */
    double cutoff;
    const char *refusal;
} edge_case;

static void distances_are_exact_or_refused(void **state) {
    backend *on = backend_of(state);
    const edge_case cases[] = {
        {{INT32_MAX - 3, 1, 1}, KINHOP_INT32, INFINITY, NULL},
        {{INT32_MAX - 2, 1, 1}, KINHOP_INT32, INFINITY, "to 3 is 2147483647, which int32"},
        {{INT32_MAX, INT32_MAX, 1}, KINHOP_INT64, 0x1p32 - 2, NULL},
        {{INT32_MIN, INT32_MAX, INT32_MAX}, KINHOP_INT64, INFINITY, NULL},
        {{INT32_MIN, -1, 0}, KINHOP_INT32, INFINITY, "to 2 is -2147483649, which int32"},
        {{0x1p53L - 1, 1, 1}, KINHOP_INT64, INFINITY, NULL},
        {{0x1p53L - 1, 1, 1}, KINHOP_FLOAT64, INFINITY, "which float64"},
        {{0x1p62L, 0x1p62L - 3, 0}, KINHOP_INT64, INFINITY, NULL},
        {{0x1p62L, 0x1p62L, 0}, KINHOP_INT64, INFINITY, "to 2 is past the range of int64"},
        {{0x1p62L, 0x1p62L, 0}, KINHOP_INT64, 0x1p62, NULL},
        {{-0x1p62L, -0x1p62L, -1}, KINHOP_INT64, INFINITY, "to 2 is past the range of int64"},
        {{-0x1p62L, 0x1p62L, 0x1p62L}, KINHOP_INT64, INFINITY, "to 3 is past the range of int64"},
        {{0.5, 1e308, 1e308}, KINHOP_FLOAT64, INFINITY, "to 3 is past the range of float64"},
        {{0.5, 1e308, 0}, KINHOP_FLOAT64, INFINITY, "sum of the distances from 0"},
        {{0.5, 1e308, 1e308}, KINHOP_FLOAT64, 1, NULL},
    };
    sample edges = make_chain(on, 3);
    for (const edge_case *one = cases; one < cases + KH_COUNT_OF(cases); one++) {
        bool real = one->weights[0] == 0.5;
        problem posed = {build(on, &edges, one->weights, real), 4, real, 0,
                         floyd_warshall(on, &edges, one->weights)};
        for (int method = KINHOP_APSP_SEARCH; method <= KINHOP_APSP_FLOYD; method += 2) {
            kinhop_apsp_options options = options_for(method);
            options.cutoff = one->cutoff;
            answer *got = ask_for(on, EVERYTHING, one->type, 4, 4, one - cases);
            kinhop_status status = call(on->context, posed.graph, &options, got);
            if (one->refusal) {
                ASSERT_FAILS(on->context, status, KINHOP_TOO_LARGE, one->refusal);
            } else {
                ASSERT_OK(on->context, status);
                assert_answer(on, &posed, NULL, 4, one->cutoff, got);
            }
        }
        kinhop_graph_free(posed.graph);
    }
}

/* Both distances fit, but one vertex's potential cannot serve both. */
static void what_reweighting_cannot_hold_is_refused(void **state) {
    backend *on = backend_of(state);
    sample edges = {3, 2, true, (uint32_t[]){0, 1}, (uint32_t[]){2, 2}, NULL};
    for (int trial = 0; trial < 4; trial++) {
        bool real = trial % 2;
        long double weight = real ? 0x1p1023L : 0x1p62L;
        kinhop_graph *graph = build(on, &edges, (long double[]){-weight, weight}, real);
        kinhop_apsp_options options =
            options_for(trial < 2 ? KINHOP_APSP_SEARCH : KINHOP_APSP_FLOYD);
        ASSERT_FAILS(on->context, call(on->context, graph, &options, ask_for(on, 0, 0, 0, 0, 1)),
                     KINHOP_TOO_LARGE, "negative weights taken out");
        kinhop_graph_free(graph);
    }
}

static void only_cycles_that_a_source_reaches_are_errors(void **state) {
    backend *on = backend_of(state);
    sample edges = {5, 5, true, (uint32_t[]){0, 1, 1, 2, 3}, (uint32_t[]){1, 0, 2, 3, 4}, NULL};
    kinhop_graph *graph = build(on, &edges, (long double[]){1, -2, 5, -3, 7}, false);
    kinhop_array cycle = make_output(on, KINHOP_UINT32, 2, 1, 0, on->location);
    kinhop_array source = place(on, (int64_t[]){2}, KINHOP_INT64, 1);
    for (int method = KINHOP_APSP_SEARCH; method <= KINHOP_APSP_FLOYD; method++) {
        kinhop_apsp_options options = options_for(method);
        options.cycle = &cycle;
        answer *got = ask_for(on, MATRIX, KINHOP_INT64, 5, 5, method);
        ASSERT_FAILS(on->context, call(on->context, graph, &options, got), KINHOP_NEGATIVE_CYCLE,
                     "cycle");
        const uint32_t *vertices = fetch(on, &cycle);
        assert_int_equal(got->result.cycle_length, 2);
        assert_int_equal(vertices[0] + vertices[1], 1);

        options.sources = &source;
        got = ask_for(on, MATRIX, KINHOP_INT64, 1, 5, method);
        ASSERT_OK(on->context, call(on->context, graph, &options, got));
        assert_rows(on, &got->matrix, (long double[]){INFINITY, INFINITY, 0, -3, 4}, 0);
    }
    kinhop_graph_free(graph);
}

static void no_vertices_or_no_sources_give_no_rows(void **state) {
    backend *on = backend_of(state);
    kinhop_array none = kinhop_vector(NULL, KINHOP_UINT32, 0, KINHOP_HOST);
    for (uint32_t count = 0; count < 2; count++) {
        sample edges = make_sample(on, UNIFORM, count, 0, 1);
        kinhop_graph *graph = build_sample(on, &edges);
        kinhop_apsp_options options = options_for(KINHOP_APSP_FLOYD);
        options.sources = count ? &none : NULL;
        answer *got = ask_for(on, EVERYTHING, KINHOP_INT64, 0, count, 1);
        got->result.pairs = 1;
        ASSERT_OK(on->context, call(on->context, graph, &options, got));
        assert_int_equal(got->result.pairs + got->batches, 0);
        kinhop_graph_free(graph);
    }
}

static bool stop(void *user, uint64_t first_row, const kinhop_array *batch) {
    (void)user, (void)first_row, (void)batch;
    return false;
}

static void bad_arguments_are_refused(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = on->context;
    sample edges = make_chain(on, 2);
    kinhop_graph *graph = build(on, &edges, (long double[]){0.5, 1}, true);
    kinhop_array wholes = make_output(on, KINHOP_INT64, 3, 1, 0, on->location);
    kinhop_array reals = make_output(on, KINHOP_FLOAT64, 3, 1, 0, on->location);
    kinhop_array square = make_output(on, KINHOP_INT64, 3, 3, 0, on->location);
    const size_t size = sizeof(kinhop_apsp_output);
    const kinhop_apsp_output outputs[] = {{0},
                                          {size, .matrix = &reals},
                                          {size, .matrix = &square},
                                          {size, .rows = stop, .batch_type = KINHOP_FLOAT32},
                                          {size, .rows = stop, .batch_location = 2},
                                          {size, .reach = &reals},
                                          {size, .eccentricity = &wholes},
                                          {size, .closeness = &wholes}};
    const char *words[] = {
        "size",   "3 rows and 3 columns", "float64", "float64", "location", "integers", "float64",
        "float64"};
    for (size_t i = 0; i < KH_COUNT_OF(outputs); i++)
        ASSERT_FAILS(context, kinhop_apsp(context, graph, NULL, &outputs[i], NULL),
                     KINHOP_BAD_ARGUMENT, words[i]);

    kinhop_apsp_output output = {size, .rows = stop};
    ASSERT_FAILS(context, kinhop_apsp(context, graph, NULL, &output, NULL), KINHOP_CANCELLED,
                 "cancelled");
    ASSERT_FAILS(context, kinhop_apsp(context, NULL, NULL, &output, NULL), KINHOP_BAD_ARGUMENT,
                 "graph");
    ASSERT_FAILS(context, kinhop_apsp(context, graph, NULL, NULL, NULL), KINHOP_BAD_ARGUMENT,
                 "output");
    kinhop_array stranger = place(on, (uint32_t[]){3}, KINHOP_UINT32, 1);
    kinhop_apsp_options bad[] = {options_for(9), options_for(0), options_for(0)};
    bad[1].cutoff = NAN;
    bad[2].sources = &stranger;
    const char *causes[] = {"method 9", "cutoff", "source 3"};
    for (size_t i = 0; i < KH_COUNT_OF(bad); i++)
        ASSERT_FAILS(context, kinhop_apsp(context, graph, &bad[i], &output, NULL),
                     KINHOP_BAD_ARGUMENT, causes[i]);
    kinhop_graph_free(graph);
}

static void a_matrix_that_cannot_fit_is_refused(void **state) {
    backend *on = backend_of(state);
    sample edges = make_sample(on, UNIFORM, 2000000, 1, 1);
    backend host = {.context = open_context(KINHOP_DEVICE_CPU, 1)};
    kinhop_graph *graph = build_sample(&host, &edges);
    kinhop_apsp_options options = options_for(KINHOP_APSP_FLOYD);
    ASSERT_FAILS(on->context, call(on->context, graph, &options, ask_for(on, 0, 0, 0, 0, 1)),
                 KINHOP_NO_MEMORY, "--method search");
    kinhop_graph_free(graph);
    kh_pool_release(&host.memory);
    kinhop_context_free(host.context);
}

static void fail_in_turn(backend *on, const problem *posed, kinhop_apsp_method method,
                         bool cancels) {
    kinhop_apsp_options options = options_for(method);
    for (int countdown = 0;; countdown++) {
        saboteur fault = {.on = on, .cancels = cancels, .countdown = countdown};
        kinhop_context *context = sabotaged_context(&fault);
        answer *got = ask_for(on, EVERYTHING, KINHOP_INT64, posed->count, posed->count, method);
        kinhop_status status = call(context, posed->graph, &options, got);
        bool struck = fault.countdown < 0;
        if (struck)
            assert_sabotaged(&fault, context, status);
        else
            assert_answer(on, posed, NULL, posed->count, INFINITY, got);
        kinhop_context_free(context);
        kinhop_graph_trim(posed->graph);
        assert_int_equal(fault.live_blocks, 0);
        if (!struck) {
            assert_true(countdown > 0 && status == KINHOP_OK);
            return;
        }
    }
}

static void every_allocation_and_progress_call_may_fail(void **state) {
    backend *on = backend_of(state);
    sample edges = make_chain(on, 7);
    for (int method = KINHOP_APSP_SEARCH; method <= KINHOP_APSP_FLOYD; method++) {
        problem posed = pose(on, &edges, method == KINHOP_APSP_BITS ? HOPS : LARGE, true, 1);
        fail_in_turn(on, &posed, method, false);
        fail_in_turn(on, &posed, method, true);
        kinhop_graph_free(posed.graph);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(random_graphs_match_the_textbook),
        ON_EVERY_BACKEND(rows_come_in_batches_and_widen_midway),
        ON_EVERY_BACKEND(floats_have_the_same_bits_everywhere),
        ON_EVERY_BACKEND(long_rows_match_single_searches),
        ON_EVERY_BACKEND(a_deep_chain_among_many_vertices),
        ON_EVERY_BACKEND(auto_follows_the_shape_of_the_graph),
        ON_EVERY_BACKEND(distances_are_exact_or_refused),
        ON_EVERY_BACKEND(what_reweighting_cannot_hold_is_refused),
        ON_EVERY_BACKEND(only_cycles_that_a_source_reaches_are_errors),
        ON_EVERY_BACKEND(no_vertices_or_no_sources_give_no_rows),
        ON_EVERY_BACKEND(bad_arguments_are_refused),
        ON_EVERY_BACKEND(a_matrix_that_cannot_fit_is_refused),
        ON_EVERY_BACKEND(every_allocation_and_progress_call_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
