/* FLOYD on the GPU: the rounds that floyd.h defines, with a launch a phase and a block a tile. A
 * thread keeps its cells in registers, and reads the factors from shared memory 16 bytes at a time.
 */
#include "graph/paths/pairs/gpu/engine.cuh"

/* About a tenth of a second on an H100. The host waits after so many, to report and to be stopped.
 */
#define CELLS_A_BURST 0x1p39

enum {
    TILE = KH_FLOYD_TILE,
    THREADS_ACROSS = 16,
    THREADS_DOWN = 8,
    THREADS = THREADS_ACROSS * THREADS_DOWN,
    HELD_ROWS = TILE / THREADS_DOWN,
    /* Of each row of the left factor, at a time: with the right one's, 16 KiB of shared memory. */
    SLAB_PACKS = 8,
    CLOSING_THREADS = 512
};

template <typename Cell>
struct alignas(16) pack {
    static constexpr int SIZE = 16 / sizeof(Cell);
    Cell at[SIZE];
};

/* For uint32, one instruction from sm_90 on. */
template <typename Cell>
static __device__ Cell relax(Cell best, Cell left, Cell right) {
    Cell sum = left + right;
    return sum < best ? sum : best;
}

template <typename Cell>
static __device__ pack<Cell> *tile_at(kh_floyd floyd, uint64_t row, uint64_t column) {
    return (pack<Cell> *)((Cell *)floyd.cells + (row * floyd.tiles + column) * KH_FLOYD_TILE_CELLS);
}

/* A step changes nothing in the row and the column that it reads, since no cell is negative. */
template <typename Cell>
static __global__ void __launch_bounds__(CLOSING_THREADS)
    close_pivot(kh_floyd floyd, uint32_t pivot) {
    __shared__ Cell cells[TILE][TILE];
    const unsigned step = CLOSING_THREADS / TILE;
    Cell *tile = (Cell *)tile_at<Cell>(floyd, pivot, pivot);
    unsigned top = threadIdx.x / TILE;
    unsigned column = threadIdx.x % TILE;
    Cell held[TILE / step];
#pragma unroll
    for (unsigned i = 0; i < TILE / step; i++)
        cells[top + i * step][column] = held[i] = tile[threadIdx.x + i * CLOSING_THREADS];
    for (unsigned via = 0; via < TILE; via++) {
        __syncthreads();
        Cell right = cells[via][column];
#pragma unroll
        for (unsigned i = 0; i < TILE / step; i++) {
            Cell sum = cells[top + i * step][via] + right;
            if (sum < held[i])
                cells[top + i * step][column] = held[i] = sum;
        }
    }
#pragma unroll
    for (unsigned i = 0; i < TILE / step; i++)
        tile[threadIdx.x + i * CLOSING_THREADS] = held[i];
}

/* The block lets a tile take the product of two, of which it may be one: it is written last. */
template <typename Cell>
static __device__ void multiply(pack<Cell> *to, const pack<Cell> *left, const pack<Cell> *right) {
    const int size = pack<Cell>::SIZE;
    const int across = TILE / size;
    const int held_packs = across / THREADS_ACROSS;
    __shared__ pack<Cell> lefts[TILE * SLAB_PACKS];
    __shared__ pack<Cell> rights[SLAB_PACKS * size * across];
    unsigned top = threadIdx.x / THREADS_ACROSS * HELD_ROWS;
    unsigned first = threadIdx.x % THREADS_ACROSS;
    pack<Cell> best[HELD_ROWS][held_packs];
#pragma unroll
    for (int i = 0; i < HELD_ROWS * held_packs; i++)
        best[i / held_packs][i % held_packs] = to[top * across + first + i * THREADS_ACROSS];

    for (int slab = 0; slab < across; slab += SLAB_PACKS) {
        __syncthreads();
#pragma unroll
        for (int done = 0; done < TILE * SLAB_PACKS; done += THREADS) {
            unsigned i = done + threadIdx.x;
            lefts[i] = left[i / SLAB_PACKS * across + slab + i % SLAB_PACKS];
            rights[i] = right[slab * TILE + i];
        }
        __syncthreads();
#pragma unroll 2
        for (int via = 0; via < SLAB_PACKS; via++) {
            pack<Cell> onward[size][held_packs];
#pragma unroll
            for (int i = 0; i < size * held_packs; i++)
                onward[i / held_packs][i % held_packs] =
                    rights[via * TILE + first + i * THREADS_ACROSS];
#pragma unroll
            for (int row = 0; row < HELD_ROWS; row++) {
                pack<Cell> start = lefts[(top + row) * SLAB_PACKS + via];
#pragma unroll
                for (int step = 0; step < size; step++)
#pragma unroll
                    for (int i = 0; i < held_packs * size; i++) {
                        Cell &cell = best[row][i / size].at[i % size];
                        cell = relax(cell, start.at[step], onward[step][i / size].at[i % size]);
                    }
            }
        }
    }
#pragma unroll
    for (int i = 0; i < HELD_ROWS * held_packs; i++)
        to[top * across + first + i * THREADS_ACROSS] = best[i / held_packs][i % held_packs];
}

/* The second phase if `cross`, and else the third. */
template <typename Cell>
static __global__ void KH_LAUNCH_BOUNDS(THREADS, 4)
    pass_through_pivot(kh_floyd floyd, uint32_t pivot, bool cross) {
    uint32_t row = blockIdx.x / (floyd.tiles - 1);
    uint32_t column = blockIdx.x % (floyd.tiles - 1);
    column += column >= pivot;
    if (cross) {
        bool outward = row == 0;
        row = outward ? pivot : column;
        column = outward ? column : pivot;
    } else {
        row += row >= pivot;
    }
    multiply(tile_at<Cell>(floyd, row, column), tile_at<Cell>(floyd, row, pivot),
             tile_at<Cell>(floyd, pivot, column));
}

template <typename Cell>
static kinhop_status run_rounds(kinhop_context *context, kh_floyd floyd) {
    uint64_t others = floyd.tiles - 1;
    uint64_t burst = (uint64_t)(CELLS_A_BURST / TILE / TILE / TILE / floyd.tiles / floyd.tiles) + 1;
    for (uint32_t pivot = 0; pivot < floyd.tiles; pivot++) {
        if (pivot % burst == 0) {
            KH_TRY(kh_wait(context, KINHOP_GPU));
            KH_TRY(kh_progress(context, pivot, floyd.tiles));
        }
        KH_TRY(kh_launch(context, close_pivot<Cell>, {1, CLOSING_THREADS, 0}, floyd, pivot));
        KH_TRY(kh_launch(context, pass_through_pivot<Cell>, {2 * others, THREADS, 0}, floyd, pivot,
                         true));
        KH_TRY(kh_launch(context, pass_through_pivot<Cell>, {others * others, THREADS, 0}, floyd,
                         pivot, false));
    }
    return kh_wait(context, KINHOP_GPU);
}

static __global__ void clear_cells(kh_floyd floyd, uint64_t side) {
    KH_FOR_EACH (index, side * side)
        kh_floyd_clear(&floyd, index / side, index % side);
}

static __global__ void load_arcs(kh_floyd floyd, kh_rows rows) {
    KH_FOR_EACH (arc, rows.arc_count)
        kh_floyd_load(&floyd, &rows,
                      (uint32_t)kh_last_at_most(rows.offsets, rows.vertex_count, arc), arc);
}

kinhop_status kh_solve_floyd_gpu(kinhop_context *context, const kh_rows *rows, kh_floyd floyd) {
    uint64_t side = (uint64_t)floyd.tiles * TILE;
    KH_TRY(kh_launch(context, clear_cells, kh_grid_for(context, side * side), floyd, side));
    KH_TRY(kh_launch(context, load_arcs, kh_grid_for(context, rows->arc_count), floyd, *rows));
    return floyd.scale == KH_NARROW ? run_rounds<uint32_t>(context, floyd)
                                    : run_rounds<double>(context, floyd);
}

static __global__ void read_rows(kh_floyd floyd, const uint32_t *sources, uint32_t columns,
                                 uint64_t count, void *lengths) {
    KH_FOR_EACH (index, count)
        kh_floyd_read(&floyd, kh_floyd_cell(&floyd, sources[index / columns], index % columns),
                      lengths, index);
}

kinhop_status kh_fill_floyd_gpu(kinhop_context *context, kh_floyd floyd, const kh_row_batch *batch,
                                void *lengths) {
    uint64_t count = (uint64_t)batch->rows * batch->columns;
    return kh_launch(context, read_rows, kh_grid_for(context, count), floyd, batch->sources,
                     batch->columns, count, lengths);
}
