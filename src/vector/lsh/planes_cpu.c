/* Products on the CPU. A thread takes a block of rows past each panel in turn. */
#include "vector/lsh/planes.h"

#include "vector/answers.h"
#include "vector/distance_loops.h"

enum {
    BLOCK_ROWS = 8 * KH_PRODUCT_ROWS, /* enough to pay for bringing a panel into the cache */
    MIN_SHARED_TERMS = 1 << 19        /* fewer are summed before threads would wake */
};

typedef struct multiplication {
    const kh_planes *planes;
    const kh_matrix *rows;
    const kh_projected *chunk;
    float *inputs;
    kh_distance_loops loops;
    kh_panel_loop *multiply;
} multiplication;

static void multiply_panel(const kh_planes *planes, const float *inputs, const float *panel,
                           float *products) {
    for (size_t row = 0; row < KH_PRODUCT_ROWS; row++) {
        float sums[KH_PANEL_PLANES] = {0};
        for (size_t i = 0; i < planes->depth; i++)
            for (size_t lane = 0; lane < KH_PANEL_PLANES; lane++)
                sums[lane] = fmaf(inputs[row * planes->depth + i],
                                  panel[i * KH_PANEL_PLANES + lane], sums[lane]);
        memcpy(products + row * planes->stride, sums, sizeof sums);
    }
}

static kh_panel_loop *pick_panel_loop(kh_instructions instructions) {
#if KH_X86
    if (instructions >= KH_AVX2)
        return kh_multiply_panel_avx2;
#endif
    (void)instructions;
    return multiply_panel;
}

/* Returns the row's flaw. */
static uint64_t make_input(const multiplication *job, uint64_t row) {
    const kh_planes *planes = job->planes;
    float *input = job->inputs + row * planes->depth;
    kh_operand vector = kh_make_operand(&job->loops, job->rows, row, input);
    double gain = kh_input_gain(planes->metric, vector.squares);
#pragma omp simd
    for (size_t i = 0; i < planes->dimensions; i++)
        input[i] = kh_input_of(planes, vector.values[i], i, gain);
    for (size_t i = planes->dimensions; i < planes->depth; i++)
        input[i] = 0;
    return kh_flaw(planes->metric, vector.squares, false, job->chunk->first + row);
}

/* Returns the least flaw of its rows. */
static uint64_t project_block(const multiplication *job, size_t first, size_t end) {
    const kh_planes *planes = job->planes;
    size_t depth = planes->depth;
    uint64_t flaw = KH_NO_FLAW;
    for (size_t row = first; row < end; row++)
        flaw = kh_min(flaw, make_input(job, row));
    size_t padding = kh_round_up(end, KH_PRODUCT_ROWS) - end;
    memset(job->inputs + end * depth, 0, padding * depth * sizeof(float));
    for (size_t plane = 0; plane < planes->stride; plane += KH_PANEL_PLANES)
        for (size_t row = first; row < end; row += KH_PRODUCT_ROWS)
            job->multiply(planes, job->inputs + row * depth, planes->entries + plane * depth,
                          job->chunk->products + row * planes->stride + plane);
    return flaw;
}

void kh_project_cpu(const kinhop_context *context, const kh_planes *planes, const kh_matrix *rows,
                    float *inputs, const kh_projected *chunk) {
    kh_instructions instructions = kh_cpu_instructions();
    multiplication job = {.planes = planes,
                          .rows = rows,
                          .chunk = chunk,
                          .loops = kh_pick_distance_loops(instructions),
                          .multiply = pick_panel_loop(instructions)};
    job.inputs = inputs;
    uint64_t flaw = KH_NO_FLAW;
    bool is_large = (uint64_t)rows->rows * planes->stride * planes->depth >= MIN_SHARED_TERMS;
#pragma omp parallel for num_threads(context->threads) reduction(min : flaw) if (is_large)
    for (size_t first = 0; first < rows->rows; first += BLOCK_ROWS)
        flaw = kh_min(flaw, project_block(&job, first, kh_min(first + BLOCK_ROWS, rows->rows)));
    if (chunk->flaw)
        *chunk->flaw = kh_min(*chunk->flaw, flaw);
}
