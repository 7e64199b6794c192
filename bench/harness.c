/* See harness.h. */
#include "harness.h"

#include "buffers.h"

#include <string.h>

int find_word(const char *word, size_t length, const char *const *words, int count,
              const char *usage) {
    for (int i = 0; i < count; i++)
        if (strlen(words[i]) == length && memcmp(words[i], word, length) == 0)
            return i;
    give_up("%s", usage);
}

void check(const kinhop_context *context, kinhop_status status) {
    if (status != KINHOP_OK)
        give_up("%s", kinhop_error(context));
}

static void note_phase(void *prepare_ms, const kinhop_phase *phase) {
    if (strcmp(phase->name, "prepare") == 0 || strcmp(phase->name, "transpose") == 0)
        *(double *)prepare_ms += 1000 * phase->seconds;
}

kinhop_context *open_context(kinhop_location location, kinhop_allocator allocator,
                             double *prepare_ms) {
    kinhop_context_options options;
    kinhop_context_options_init(&options, sizeof options);
    options.device = location == KINHOP_GPU ? KINHOP_DEVICE_GPU : KINHOP_DEVICE_CPU;
    options.allocator = allocator;
    options.user = prepare_ms;
    options.phase_done = note_phase;
    kinhop_context *context = NULL;
    kinhop_status status = kinhop_context_create(&options, &context);
    check(context, status);
    return context;
}

/* The offsets of the edges: of every arc or, in a symmetric graph, of those to a greater id. */
static uint64_t *count_edges(const workload *input) {
    uint64_t *offsets = allocate((input->vertex_count + 1) * sizeof *offsets);
#pragma omp parallel for schedule(dynamic, 16384)
    for (uint64_t vertex = 0; vertex < input->vertex_count; vertex++) {
        uint64_t count = 0;
        for (uint64_t arc = input->offsets[vertex]; arc < input->offsets[vertex + 1]; arc++)
            count += !input->symmetric || input->targets[arc] > vertex;
        offsets[vertex + 1] = count;
    }
    offsets[0] = 0;
    for (uint64_t vertex = 0; vertex < input->vertex_count; vertex++)
        offsets[vertex + 1] += offsets[vertex];
    return offsets;
}

/* Takes the edges' values from the arcs'. Rows are in order, so the edges are the end of each. */
static kinhop_array gather_edges(const workload *input, const uint64_t *offsets,
                                 const int32_t *of_arcs) {
    uint64_t count = offsets[input->vertex_count];
    int32_t *values = allocate(count * sizeof *values);
#pragma omp parallel for schedule(dynamic, 16384)
    for (uint64_t vertex = 0; vertex < input->vertex_count; vertex++) {
        uint64_t kept = offsets[vertex + 1] - offsets[vertex];
        memcpy(values + offsets[vertex], of_arcs + input->offsets[vertex + 1] - kept,
               kept * sizeof *values);
    }
    return kinhop_vector(values, KINHOP_INT32, count, KINHOP_HOST);
}

static void move_array(kinhop_array *array, size_t value_bytes, kinhop_location location) {
    array->data = move_to(location, array->data, array->rows * value_bytes);
    array->location = location;
}

kinhop_graph *build_graph(kinhop_context *context, const workload *input, kinhop_location location,
                          bool weighted) {
    return build_labelled_graph(context, input, location, weighted, NULL);
}

kinhop_graph *build_labelled_graph(kinhop_context *context, const workload *input,
                                   kinhop_location location, bool weighted,
                                   const kinhop_labelling *labels) {
    kinhop_graph_options options;
    kinhop_graph_options_init(&options, sizeof options);
    options.directed = !input->symmetric;
    options.vertex_labels = labels;

    kinhop_array offsets =
        kinhop_vector(count_edges(input), KINHOP_UINT64, input->vertex_count + 1, KINHOP_HOST);
    kinhop_array targets = gather_edges(input, offsets.data, (const int32_t *)input->targets);
    kinhop_array weights = {0};
    if (weighted) {
        weights = gather_edges(input, offsets.data, input->weights);
        move_array(&weights, sizeof(int32_t), location);
        options.weights = &weights;
    }
    move_array(&offsets, sizeof(uint64_t), location);
    move_array(&targets, sizeof(int32_t), location);
    kinhop_graph *graph = NULL;
    check(context, kinhop_graph_from_csr(context, &offsets, &targets, &options, &graph));
    free_buffer(offsets.data, offsets.location);
    free_buffer(targets.data, targets.location);
    free_buffer(weights.data, weights.location);
    return graph;
}
