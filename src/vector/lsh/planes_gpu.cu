/* Products on the GPU, in plain float32: the tensor cores would round otherwise than the CPU. */
#include "vector/lsh/planes.h"

#include "gpu/warp.cuh"
#include "vector/answers.h"

enum {
    QUAD = 4,
    TILE_SIDE = 128, /* rows, and planes, of a block */
    TILE_QUADS = TILE_SIDE / QUAD,
    SIDE_THREADS = 16,
    OWN_SIDE = TILE_SIDE / SIDE_THREADS /* of a thread: a quad in each half of the tile's side */
};

/* A warp a row. */
static __global__ void make_inputs(kh_planes planes, kh_matrix rows, float *inputs,
                                   kh_projected chunk) {
    KH_FOR_EACH (thread, (uint64_t)rows.rows * KH_WARP) {
        uint64_t row = thread / KH_WARP;
        kh_point point = kh_point_at(&rows, row);
        double squares = 0;
        for (uint32_t i = kh_lane(); i < planes.dimensions; i += KH_WARP)
            squares += (double)kh_coordinate(point, i) * kh_coordinate(point, i);
        squares = kh_warp_sum(squares);
        double gain = kh_input_gain(planes.metric, squares);
        for (uint32_t i = kh_lane(); i < planes.depth; i += KH_WARP)
            inputs[row * planes.depth + i] =
                i < planes.dimensions ? kh_input_of(&planes, kh_coordinate(point, i), i, gain) : 0;
        uint64_t flaw = kh_flaw(planes.metric, squares, false, chunk.first + row);
        if (chunk.flaw && flaw != KH_NO_FLAW && kh_lane() == 0)
            atomicMin((unsigned long long *)chunk.flaw, (unsigned long long)flaw);
    }
}

struct tile_corner {
    uint32_t plane, row;
};

/* One step of a tile's inputs or planes, by coordinate. The spare quad spreads stores over banks.
 */
struct tile_step {
    float4 at[KH_DEPTH_STEP][TILE_QUADS + 1];
};

static __device__ void read_own_side(const float4 *side, unsigned thread, float (&own)[OWN_SIDE]) {
#pragma unroll
    for (unsigned half = 0; half < 2; half++) {
        float4 quad = side[half * SIDE_THREADS + thread];
        own[half * QUAD] = quad.x;
        own[half * QUAD + 1] = quad.y;
        own[half * QUAD + 2] = quad.z;
        own[half * QUAD + 3] = quad.w;
    }
}

static __device__ unsigned place_on_side(unsigned thread, unsigned nth) {
    return (nth / QUAD * SIDE_THREADS + thread) * QUAD + nth % QUAD;
}

static __device__ void add_step(const tile_step &inputs, const tile_step &entries,
                                float (&sums)[OWN_SIDE][OWN_SIDE]) {
#pragma unroll
    for (unsigned i = 0; i < KH_DEPTH_STEP; i++) {
        float down[OWN_SIDE], across[OWN_SIDE];
        read_own_side(inputs.at[i], threadIdx.x / SIDE_THREADS, down);
        read_own_side(entries.at[i], threadIdx.x % SIDE_THREADS, across);
#pragma unroll
        for (unsigned row = 0; row < OWN_SIDE; row++)
#pragma unroll
            for (unsigned plane = 0; plane < OWN_SIDE; plane++)
                sums[row][plane] = fmaf(down[row], across[plane], sums[row][plane]);
    }
}

static __device__ void store_sums(const kh_planes &planes, const kh_projected &chunk,
                                  tile_corner corner, const float (&sums)[OWN_SIDE][OWN_SIDE]) {
#pragma unroll
    for (unsigned down = 0; down < OWN_SIDE; down++)
#pragma unroll
        for (unsigned across = 0; across < OWN_SIDE; across += QUAD) {
            uint64_t row = corner.row + place_on_side(threadIdx.x / SIDE_THREADS, down);
            uint32_t plane = corner.plane + place_on_side(threadIdx.x % SIDE_THREADS, across);
            const float *quad = &sums[down][across];
            if (row < chunk.count && plane < planes.stride)
                *(float4 *)(chunk.products + row * planes.stride + plane) = {quad[0], quad[1],
                                                                             quad[2], quad[3]};
        }
}

/* A block a tile. Each thread fetches a quad of the next step's inputs and one of its planes while
 * this step is summed. Past the last row or plane it fetches the last again. */
static __global__ KH_LAUNCH_BOUNDS(KH_BLOCK_THREADS, 2) void multiply_tiles(kh_planes planes,
                                                                            const float *inputs,
                                                                            kh_projected chunk) {
    __shared__ tile_step input_step, entry_step;
    unsigned tiles_across = (planes.stride + TILE_SIDE - 1) / TILE_SIDE;
    tile_corner corner = {blockIdx.x % tiles_across * TILE_SIDE,
                          blockIdx.x / tiles_across * TILE_SIDE};

    unsigned input_row = threadIdx.x / 2, input_index = threadIdx.x % 2 * QUAD;
    unsigned entry_quad = threadIdx.x % TILE_QUADS, entry_index = threadIdx.x / TILE_QUADS;
    uint64_t row = min(corner.row + input_row, chunk.count - 1);
    uint64_t plane = min(corner.plane + entry_quad * QUAD, planes.stride - QUAD);
    uint64_t lane = plane % KH_PANEL_PLANES;
    const float *next_inputs = inputs + row * planes.depth + input_index;
    const float *next_entries =
        planes.entries + (plane - lane) * planes.depth + entry_index * KH_PANEL_PLANES + lane;

    float sums[OWN_SIDE][OWN_SIDE] = {};
    float4 input = *(const float4 *)next_inputs;
    float4 entry = *(const float4 *)next_entries;
    for (uint32_t done = KH_DEPTH_STEP; done <= planes.depth; done += KH_DEPTH_STEP) {
        ((float *)input_step.at[input_index])[input_row] = input.x;
        ((float *)input_step.at[input_index + 1])[input_row] = input.y;
        ((float *)input_step.at[input_index + 2])[input_row] = input.z;
        ((float *)input_step.at[input_index + 3])[input_row] = input.w;
        entry_step.at[entry_index][entry_quad] = entry;
        __syncthreads();
        if (done < planes.depth) {
            input = *(const float4 *)(next_inputs + done);
            entry = *(const float4 *)(next_entries + done * KH_PANEL_PLANES);
        }
        add_step(input_step, entry_step, sums);
        __syncthreads();
    }
    store_sums(planes, chunk, corner, sums);
}

kinhop_status kh_project_gpu(kinhop_context *context, const kh_planes *planes,
                             const kh_matrix *rows, float *inputs, const kh_projected *chunk) {
    KH_TRY(kh_launch(context, make_inputs, kh_grid_for(context, (uint64_t)rows->rows * KH_WARP),
                     *planes, *rows, inputs, *chunk));
    uint64_t tiles = kh_divide_up(rows->rows, TILE_SIDE) * kh_divide_up(planes->stride, TILE_SIDE);
    return kh_launch(context, multiply_tiles, {tiles, KH_BLOCK_THREADS, 0}, *planes,
                     (const float *)inputs, *chunk);
}
