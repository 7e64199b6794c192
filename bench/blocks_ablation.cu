/* Measures what each idea of the method `blocks` gains, on a ladder of plain kernels. Each rung
 * sweeps the whole graph, with a launch a sweep, until no distance changes:
 *
 *   1. A thread a vertex pushes along its arcs, with atomicMin.
 *   2. A thread a row does, and every row has the same degree.
 *   3. The rows are stored transposed.
 *   4. Rows pull, and each writes only its own length. The rows of a vertex can then not share one,
 *      so they form a heap as the library's do, and that takes more sweeps.
 *
 * The last rung is a whole call of the library, which also relaxes a block until it is stable and
 * visits only the blocks that are awake. All start from the workload's first source, and laying the
 * rows out is not timed. It prints one JSON object, or gives up if any distance is wrong. */
extern "C" {
#include "buffers.h"
#include "proof.h"
}

#include <kinhop/kinhop.h>

#include <cuda_runtime.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEGREE = 4, /* as in the library */
    WARP = 32,
    BLOCK_THREADS = 256,
    MAX_REPEATS = 5,
    SAMPLING_MS = 300
};

constexpr int32_t UNREACHED = INT32_MAX;

/* On the GPU. The graph is symmetric, so the arcs out of a vertex are also those into it. */
struct csr {
    uint32_t vertex_count;
    const uint64_t *offsets;
    const uint32_t *targets;
    const int32_t *weights;
};

/* Row v is vertex v, and the extra rows follow. An unused slot leads to the row's own length. */
struct rows {
    uint32_t count;
    uint32_t *owners; /* a row: whose length it pushes */
    uint32_t *ends;   /* a slot */
    int32_t *weights; /* a slot */
};

struct sweep_state {
    int32_t *lengths;
    int *changed;
};

/* ---- The kernels ---- */

static __device__ uint64_t thread_number() {
    return (uint64_t)blockIdx.x * blockDim.x + threadIdx.x;
}

static __device__ uint64_t slot_of(uint64_t row, unsigned column, bool transposed) {
    return transposed ? (row / WARP * DEGREE + column) * WARP + row % WARP : row * DEGREE + column;
}

/* Reading first spares most atomics, as any such kernel would. */
static __device__ void push(sweep_state state, uint32_t end, int32_t offer) {
    if (offer < state.lengths[end] && offer < atomicMin(&state.lengths[end], offer))
        *state.changed = 1;
}

static __global__ void push_from_vertices(csr graph, sweep_state state) {
    uint64_t vertex = thread_number();
    int32_t length = vertex < graph.vertex_count ? state.lengths[vertex] : UNREACHED;
    if (length == UNREACHED)
        return;
    for (uint64_t arc = graph.offsets[vertex], end = graph.offsets[vertex + 1]; arc < end; arc++)
        push(state, graph.targets[arc], length + graph.weights[arc]);
}

template <bool transposed>
static __global__ void push_from_rows(rows layout, sweep_state state) {
    uint64_t row = thread_number();
    int32_t length = row < layout.count ? state.lengths[layout.owners[row]] : UNREACHED;
    if (length == UNREACHED)
        return;
    for (unsigned column = 0; column < DEGREE; column++) {
        uint64_t slot = slot_of(row, column, transposed);
        push(state, layout.ends[slot], length + layout.weights[slot]);
    }
}

/* From the end, as in the library, so that a vertex hears from its extra rows in the same sweep. */
static __global__ void pull_into_rows(rows layout, sweep_state state) {
    uint64_t row = (uint64_t)(gridDim.x - 1 - blockIdx.x) * blockDim.x + threadIdx.x;
    if (row >= layout.count)
        return;
    int32_t old = state.lengths[row];
    int32_t best = old;
    for (unsigned column = 0; column < DEGREE; column++) {
        uint64_t slot = slot_of(row, column, true);
        int32_t length = state.lengths[layout.ends[slot]];
        int32_t weight = layout.weights[slot];
        if (length != UNREACHED && length + weight < best)
            best = length + weight;
    }
    if (best < old) {
        state.lengths[row] = best;
        *state.changed = 1;
    }
}

static __global__ void start_from(uint32_t source, uint32_t count, int32_t *lengths) {
    if (thread_number() < count)
        lengths[thread_number()] = thread_number() == source ? 0 : UNREACHED;
}

/* A thread a vertex. In a heap, its first slots lead to its extra rows. */
static __global__ void fill_rows(csr graph, const uint32_t *first_extras, bool transposed,
                                 bool heap, rows layout) {
    uint64_t vertex = thread_number();
    if (vertex >= graph.vertex_count)
        return;
    uint32_t first_extra = first_extras[vertex];
    uint64_t extras = first_extras[vertex + 1] - first_extra;
    uint64_t links = heap ? extras : 0;
    for (uint64_t i = 0; i < (1 + extras) * DEGREE; i++) {
        uint32_t row = i < DEGREE ? vertex : first_extra + i / DEGREE - 1;
        uint64_t slot = slot_of(row, i % DEGREE, transposed);
        uint64_t arc = graph.offsets[vertex] + i - links;
        bool is_arc = i >= links && arc < graph.offsets[vertex + 1];
        uint32_t owner = heap ? row : vertex;
        layout.owners[row] = owner;
        layout.ends[slot] = is_arc ? graph.targets[arc] : i < links ? first_extra + i : owner;
        layout.weights[slot] = is_arc ? graph.weights[arc] : 0;
    }
}

/* ---- Running them ---- */

struct bench {
    workload input;
    csr graph;
    int64_t *proved; /* the first distances that were found, once they have passed the proof */
    uint64_t sweeps; /* of the last search */
    const char *separator;
};

static void check(cudaError_t error) {
    if (error != cudaSuccess)
        give_up("CUDA failed: %s.", cudaGetErrorString(error));
}

template <typename... Parameters, typename... Arguments>
static void launch(void (*kernel)(Parameters...), uint64_t threads, Arguments... arguments) {
    cudaLaunchConfig_t config = {};
    config.gridDim = {(unsigned)((threads + BLOCK_THREADS - 1) / BLOCK_THREADS), 1, 1};
    config.blockDim = {BLOCK_THREADS, 1, 1};
    check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

template <typename Value>
static Value *new_on_gpu(uint64_t count) {
    return (Value *)new_buffer(count * sizeof(Value), KINHOP_GPU);
}

template <typename Value>
static Value *upload(const Value *values, uint64_t count) {
    return (Value *)copy_to_gpu(values, count * sizeof(Value));
}

static rows lay_out(const bench *run, bool transposed, bool heap) {
    uint32_t vertex_count = run->graph.vertex_count;
    uint32_t *first_extras = (uint32_t *)allocate((vertex_count + 1) * sizeof *first_extras);
    uint64_t gain = heap ? DEGREE - 1 : DEGREE;
    first_extras[0] = vertex_count;
    for (uint32_t vertex = 0; vertex < vertex_count; vertex++) {
        uint64_t degree = degree_of(&run->input, vertex);
        first_extras[vertex + 1] =
            first_extras[vertex] + (degree > DEGREE ? (degree - DEGREE + gain - 1) / gain : 0);
    }
    uint32_t count = first_extras[vertex_count];
    uint64_t slots = ((uint64_t)count + WARP) * DEGREE;
    rows layout = {count, new_on_gpu<uint32_t>(count), new_on_gpu<uint32_t>(slots),
                   new_on_gpu<int32_t>(slots)};
    uint32_t *on_gpu = upload(first_extras, vertex_count + 1);
    launch(fill_rows, vertex_count, run->graph, on_gpu, transposed, heap, layout);
    check(cudaDeviceSynchronize());
    free_buffer(on_gpu, KINHOP_GPU);
    free(first_extras);
    return layout;
}

static void check_lengths(bench *run, const char *name, const int32_t *on_gpu) {
    uint32_t count = run->graph.vertex_count;
    int32_t *lengths = (int32_t *)allocate(count * sizeof *lengths);
    copy_to_host(lengths, on_gpu, count * sizeof *lengths, KINHOP_GPU);
    auto distance = [&](uint32_t v) { return lengths[v] == UNREACHED ? NOT_REACHED : lengths[v]; };
    if (!run->proved) {
        run->proved = (int64_t *)allocate(count * sizeof *run->proved);
        for (uint32_t vertex = 0; vertex < count; vertex++)
            run->proved[vertex] = distance(vertex);
        prove_distances(&run->input, true, run->input.sources[0], run->proved);
    }
    for (uint32_t vertex = 0; vertex < count; vertex++)
        if (distance(vertex) != run->proved[vertex])
            give_up("The rung \"%s\" got the distance to %u wrong.", name, vertex);
    free(lengths);
}

/* `search` writes the lengths, and sets the sweeps. */
template <typename Search>
static void time_rung(bench *run, const char *name, int32_t *lengths, Search search) {
    samples timings = {};
    while (timings.count < MAX_REPEATS && wants_more_within(&timings, SAMPLING_MS)) {
        spoil_buffer(lengths, run->graph.vertex_count * sizeof *lengths, KINHOP_GPU);
        double start = now_ms();
        search();
        add_sample(&timings, now_ms() - start);
        check_lengths(run, name, lengths);
    }
    printf("%s{\"name\": \"%s\", \"ms\": %.5g, \"sweeps\": %" PRIu64 "}", run->separator, name,
           median(&timings), run->sweeps);
    run->separator = ", ";
}

template <typename Layout>
static void time_sweeps(bench *run, const char *name, void (*sweep)(Layout, sweep_state),
                        Layout layout, uint32_t threads, uint32_t length_count) {
    sweep_state state = {new_on_gpu<int32_t>(length_count), new_on_gpu<int>(1)};
    time_rung(run, name, state.lengths, [&] {
        launch(start_from, length_count, (uint32_t)run->input.sources[0], length_count,
               state.lengths);
        run->sweeps = 0;
        for (int changed = 1; changed; run->sweeps++) {
            check(cudaMemsetAsync(state.changed, 0, sizeof changed, NULL));
            launch(sweep, threads, layout, state);
            copy_to_host(&changed, state.changed, sizeof changed, KINHOP_GPU);
        }
    });
    free_buffer(state.lengths, KINHOP_GPU);
    free_buffer(state.changed, KINHOP_GPU);
}

static void time_rows(bench *run, const char *name, bool transposed, bool pulls) {
    rows layout = lay_out(run, transposed, pulls);
    auto push_kernel = transposed ? push_from_rows<true> : push_from_rows<false>;
    time_sweeps(run, name, pulls ? pull_into_rows : push_kernel, layout, layout.count,
                pulls ? layout.count : run->graph.vertex_count);
    free_buffer(layout.owners, KINHOP_GPU);
    free_buffer(layout.ends, KINHOP_GPU);
    free_buffer(layout.weights, KINHOP_GPU);
}

/* ---- The library ---- */

/* The method reports its sweeps as its progress. */
static bool note_sweeps(void *user, const char *phase, uint64_t done, uint64_t) {
    if (strcmp(phase, "search") == 0)
        ((bench *)user)->sweeps = done;
    return true;
}

static void check(const kinhop_context *context, kinhop_status status) {
    if (status != KINHOP_OK)
        give_up("%s", kinhop_error(context));
}

static kinhop_graph *build_graph(const bench *run, kinhop_context *context) {
    uint64_t arcs = run->input.arc_count;
    kinhop_array offsets =
        kinhop_vector(run->graph.offsets, KINHOP_UINT64, run->input.vertex_count + 1, KINHOP_GPU);
    kinhop_array targets = kinhop_vector(run->graph.targets, KINHOP_UINT32, arcs, KINHOP_GPU);
    kinhop_array weights = kinhop_vector(run->graph.weights, KINHOP_INT32, arcs, KINHOP_GPU);
    kinhop_graph_options options;
    kinhop_graph_options_init(&options, sizeof options);
    options.weights = &weights;
    kinhop_graph *graph = NULL;
    check(context, kinhop_graph_from_csr(context, &offsets, &targets, &options, &graph));
    return graph;
}

static void time_library(bench *run, const char *name) {
    kinhop_context_options settings;
    kinhop_context_options_init(&settings, sizeof settings);
    settings.device = KINHOP_DEVICE_GPU;
    settings.user = run;
    settings.progress = note_sweeps;
    kinhop_context *context = NULL;
    kinhop_status status = kinhop_context_create(&settings, &context);
    check(context, status);
    kinhop_graph *graph = build_graph(run, context);

    kinhop_path_options options;
    kinhop_path_options_init(&options, sizeof options);
    options.method = KINHOP_PATHS_BLOCKS;
    int32_t *lengths = new_on_gpu<int32_t>(run->graph.vertex_count);
    kinhop_array source = kinhop_vector(run->input.sources, KINHOP_INT64, 1, KINHOP_HOST);
    kinhop_array out = kinhop_vector(lengths, KINHOP_INT32, run->graph.vertex_count, KINHOP_GPU);
    auto search = [&] {
        check(context, kinhop_sssp(context, graph, &source, &options, &out, NULL, NULL));
    };
    options.cutoff = 0; /* only lays the rows out */
    search();
    options.cutoff = UNREACHED;
    time_rung(run, name, lengths, search);
    free_buffer(lengths, KINHOP_GPU);
    kinhop_graph_free(graph);
    kinhop_context_free(context);
}

int main(int argc, char **argv) {
    if (argc != 2)
        give_up("Usage: bench_blocks_ablation GRAPH.csr");
    workload input = open_workload(argv[1]);
    if (!input.symmetric || input.sources[0] < 0)
        give_up("%s must be symmetric, and have a source.", argv[1]);
    csr graph = {(uint32_t)input.vertex_count, upload(input.offsets, input.vertex_count + 1),
                 upload(input.targets, input.arc_count), upload(input.weights, input.arc_count)};
    bench run = {input, graph, NULL, 0, ""};

    printf("{\"rungs\": [");
    time_sweeps(&run, "a thread a vertex, atomicMin", push_from_vertices, graph, graph.vertex_count,
                graph.vertex_count);
    time_rows(&run, "+ equal degree", false, false);
    time_rows(&run, "+ transposed", true, false);
    time_rows(&run, "+ no atomics", true, true);
    time_library(&run, "kinhop blocks");
    printf("]}\n");

    free(run.proved);
    free_buffer((void *)graph.offsets, KINHOP_GPU);
    free_buffer((void *)graph.targets, KINHOP_GPU);
    free_buffer((void *)graph.weights, KINHOP_GPU);
    return 0;
}
