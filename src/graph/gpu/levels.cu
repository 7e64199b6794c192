/* Breadth-first search that pushes or pulls (Beamer, Asanovic and Patterson, 2012), in one resident
 * kernel.
 *
 * A level first settles the waiting vertices: they get their length and count as visited. A small
 * level then pushes along its arcs. For a large one, each vertex not yet visited looks for a
 * visited one among its arcs in, and stops at the first. */
#include "graph/gpu/levels.cuh"

/* Measured on an H100, on R-MAT and random graphs; from half to twice these, little changes. */
enum {
    PULL_GAIN = 24,      /* a pull reads so small a part of the arcs that it might */
    PULL_AGAIN_GAIN = 4, /* the same for a level whose arcs are only guessed */
    FIRST_ARCS_PULLED = 4,
    DEEP_LEVELS = 16, /* narrow ones in a row; a small world has a few at either end */
    LEVELS_A_LAUNCH = 64
};

static __device__ void settle(const kh_levels &job, int32_t level, uint32_t word, uint32_t bits) {
    if (bits)
        job.visited[word] |= bits;
    if (!job.lengths)
        return;
    for (unsigned left = __ballot_sync(KH_ALL_LANES, bits != 0); left; left &= left - 1) {
        unsigned holder = __ffs(left) - 1;
        if (__shfl_sync(KH_ALL_LANES, bits, holder) >> kh_lane() & 1)
            job.lengths[(word - kh_lane() + holder) * KH_WARP + kh_lane()] = level;
    }
}

/* For when no pieces are wanted. The vertices go on waiting if `keep`. */
static __device__ void settle_all(const kh_grid_team &team, const kh_levels &job, int32_t level,
                                  bool keep) {
    for (uint32_t chunk = team.warp(); chunk < job.frontier.chunks; chunk += team.warps()) {
        uint32_t word = chunk * KH_WARP + kh_lane();
        uint32_t bits = job.frontier.waiting[word];
        if (bits && !keep)
            job.frontier.waiting[word] = 0;
        settle(job, level, word, bits);
    }
}

static __device__ void push(const kh_grid_team &team, const kh_levels &job, uint64_t pieces) {
    const int WIDTH = 4;
    kh_deal(team, job.frontier, pieces, [&](kh_piece piece, bool present) {
        kh_span span = kh_open_piece(job.frontier, piece, present);
        kh_visit_arcs<kh_grid_team, WIDTH>(span.first, span.count, 0u, [&](const auto &batch) {
            uint32_t ends[WIDTH];
            bool visited[WIDTH];
#pragma unroll
            for (int i = 0; i < WIDTH; i++)
                ends[i] = __ldcs(job.frontier.targets + batch.arc[i]);
#pragma unroll
            for (int i = 0; i < WIDTH; i++)
                visited[i] = kh_has_bit(job.visited, ends[i]);
#pragma unroll
            for (int i = 0; i < WIDTH; i++)
                if (batch.real[i] && !visited[i])
                    kh_set_bit(job.frontier.waiting, ends[i]);
        });
    });
}

/* A lane a row. The warp reads the first few arcs of each, then twice as many of those that are
 * still looking, and so on. */
static __device__ void pull_rows(const kh_levels &job, uint32_t vertex, bool present,
                                 kh_tally *tally) {
    const int WIDTH = 4;
    uint64_t next = job.hints.offsets[vertex];
    uint64_t degree = job.hints.offsets[vertex + present] - next;
    uint64_t left = degree;
    bool found = false;
    for (unsigned most = FIRST_ARCS_PULLED; __any_sync(KH_ALL_LANES, left > 0);
         most = min(2 * most, 1u << KH_MOST_PIECE_BITS)) {
        unsigned count = (unsigned)kh_min(left, most);
        unsigned finders = 0;
        kh_visit_arcs<kh_grid_team, WIDTH>(next, count, 1u << kh_lane(), [&](const auto &batch) {
            uint32_t sources[WIDTH];
#pragma unroll
            for (int i = 0; i < WIDTH; i++)
                sources[i] = __ldg(job.hints.sources + batch.arc[i]);
#pragma unroll
            for (int i = 0; i < WIDTH; i++)
                finders |= kh_has_bit(job.visited, sources[i]) ? batch.note[i] : 0;
        });
        found |= kh_warp_union(finders) >> kh_lane() & 1;
        next += count;
        left = found ? 0 : left - count;
    }
    if (found)
        kh_set_bit(job.frontier.waiting, vertex);
    tally->sums[0] += found;
    tally->sums[1] += found ? 0 : (float)degree;
}

/* Tallies the vertices found, and the arcs into those that are not. */
static __device__ kh_tally pull(const kh_grid_team &team, const kh_levels &job) {
    kh_tally tally;
    auto ask_hints = [&](uint32_t word) {
        uint32_t sought = job.hints.with_arcs[word] & ~job.visited[word];
        uint32_t with_more = job.hints.with_more[word];
        auto read = [&](uint32_t vertex) { return job.hints.of_vertices[vertex]; };
        uint32_t found = kh_sift(word, sought, read, [&](kh_hint hint, bool) {
            bool first = kh_has_bit(job.visited, hint.first);
            return first | kh_has_bit(job.visited, first ? 0 : hint.second);
        });
        if (found)
            atomicOr(&job.frontier.waiting[word], found);
        tally.sums[0] += (float)__popc(found);
        tally.sums[1] += (float)__popc(sought & ~found & ~with_more);
        return sought & ~found & with_more;
    };
    kh_gather(team, job.frontier.chunks, ask_hints,
              [&](const uint32_t *list, unsigned count, bool) {
                  for (unsigned first = 0; first < count; first += KH_WARP) {
                      bool present = first + kh_lane() < count;
                      pull_rows(job, present ? list[first + kh_lane()] : 0, present, &tally);
                  }
              });
    return tally;
}

static __device__ bool has_arrived(const kh_levels &job, const kh_level_plan *plan) {
    return plan->level >= job.bound ||
           (job.target != KINHOP_NONE && kh_has_bit(job.visited, job.target));
}

static __device__ void settle_and_plan(kh_grid_team &team, const kh_levels &job,
                                       kh_level_plan *plan) {
    int32_t level = plan->level;
    if (kh_uniform(plan->pull)) {
        settle_all(team, job, level, false);
        kh_meet(team, {}, [&](const kh_tally &) {
            plan->outcome = has_arrived(job, plan) ? KH_LEVELS_FINISHED : KH_LEVELS_UNDER_WAY;
        });
        return;
    }
    kh_tally taken;
    taken.sums[0] = kh_take(team, job.frontier, plan->round, [&](uint32_t word, uint32_t bits) {
        settle(job, level, word, bits);
        return bits;
    });
    kh_meet(team, taken, [&](const kh_tally &total) {
        float arcs = total.sums[0];
        kh_count_pieces(job.frontier, &plan->round);
        plan->outcome =
            arcs == 0 || has_arrived(job, plan) ? KH_LEVELS_FINISHED : KH_LEVELS_UNDER_WAY;
        plan->pull = arcs * PULL_GAIN > plan->unexplored;
        plan->unexplored -= arcs;
        plan->narrow_levels = kh_is_narrow(arcs, team.warps()) ? plan->narrow_levels + 1 : 0;
    });
}

static __device__ void advance(kh_grid_team &team, const kh_levels &job, kh_level_plan *plan) {
    kh_tally tally;
    if (kh_uniform(plan->pull))
        tally = pull(team, job);
    else
        push(team, job, plan->round.count);
    kh_meet(team, tally, [&](const kh_tally &total) {
        plan->level++;
        if (plan->pull) {
            plan->unexplored = total.sums[1];
            plan->pull = total.sums[0] * plan->mean_degree * PULL_AGAIN_GAIN > total.sums[1];
        }
        if (plan->narrow_levels >= DEEP_LEVELS)
            plan->outcome = KH_LEVELS_DEEP;
    });
}

static __global__ void __launch_bounds__(KH_RESIDENT_THREADS, 1)
    search_levels(kh_grid_team team, kh_levels job, kh_level_plan start, kh_level_plan *end) {
    kh_level_plan *plan = kh_shared_array<kh_level_plan, 1>();
    if (threadIdx.x == 0)
        *plan = start;
    __syncthreads();
    for (int level = 0; level < LEVELS_A_LAUNCH && kh_uniform(plan->outcome == KH_LEVELS_UNDER_WAY);
         level++) {
        settle_and_plan(team, job, plan);
        if (kh_uniform(plan->outcome == KH_LEVELS_UNDER_WAY))
            advance(team, job, plan);
    }
    if (kh_uniform(plan->outcome == KH_LEVELS_DEEP))
        settle_all(team, job, plan->level, true);
    if (blockIdx.x == 0 && threadIdx.x == 0)
        *end = *plan;
}

kinhop_status kh_run_levels(kinhop_context *context, kh_grid_team team, const kh_rows *rows,
                            const kh_levels &job, kh_level_plan *plan) {
    *plan = {};
    plan->mean_degree = (float)rows->arc_count / (float)rows->vertex_count;
    plan->unexplored = (double)rows->arc_count;
    while (true) {
        KH_TRY(kh_launch_resident(context, search_levels, kh_resident_grid(context), team, job,
                                  *plan, plan));
        KH_TRY(kh_gpu_wait(context));
        if (plan->outcome != KH_LEVELS_UNDER_WAY)
            return KINHOP_OK;
        KH_TRY(kh_progress(context, 0, 0));
    }
}
