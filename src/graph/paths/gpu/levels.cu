/* Breadth-first search that pushes or pulls (Beamer, Asanovic and Patterson, 2012), in one resident
 * kernel.
 *
 * A level first settles the waiting vertices: they get their length and count as visited. A small
 * level then pushes along its arcs. For a large one, each vertex not yet visited looks for a
 * visited one among its arcs in, and stops at the first. A graph that proves deep goes on by steps,
 * whose warps run many levels ahead between barriers. */
#include "graph/paths/gpu/hints.cuh"
#include "graph/paths/gpu/room.cuh"

struct level_job {
    kh_frontier frontier;
    kh_hints hints;
    int32_t *lengths;
    uint32_t *visited;
    uint32_t target;
    int32_t bound;
    float mean_degree;
};

enum level_outcome {
    UNDER_WAY,
    FINISHED,
    DEEP
};

/* What a block steers by. It outlives a launch. */
struct level_plan {
    int32_t level;     /* of the waiting vertices */
    double unexplored; /* the most arcs that a pull could read */
    unsigned narrow_levels;
    bool pull;
    level_outcome outcome;
    kh_round round;
};

/* Measured on an H100, on R-MAT and random graphs; from half to twice these, little changes. */
enum {
    PULL_GAIN = 24,      /* a pull reads so small a part of the arcs that it might */
    PULL_AGAIN_GAIN = 4, /* the same for a level whose arcs are only guessed */
    FIRST_ARCS_PULLED = 4,
    DEEP_LEVELS = 16, /* narrow ones in a row; a small world has a few at either end */
    LEVELS_A_LAUNCH = 64
};

static __device__ void settle(const level_job &job, int32_t level, uint32_t word, uint32_t bits) {
    if (bits)
        job.visited[word] |= bits;
    for (unsigned left = __ballot_sync(KH_ALL_LANES, bits != 0); left; left &= left - 1) {
        unsigned holder = __ffs(left) - 1;
        if (__shfl_sync(KH_ALL_LANES, bits, holder) >> kh_lane() & 1)
            job.lengths[(word - kh_lane() + holder) * KH_WARP + kh_lane()] = level;
    }
}

/* For when no pieces are wanted. The vertices go on waiting if `keep`. */
static __device__ void settle_all(const kh_grid_team &team, const level_job &job, int32_t level,
                                  bool keep) {
    for (uint32_t chunk = team.warp(); chunk < job.frontier.chunks; chunk += team.warps()) {
        uint32_t word = chunk * KH_WARP + kh_lane();
        uint32_t bits = job.frontier.waiting[word];
        if (bits && !keep)
            job.frontier.waiting[word] = 0;
        settle(job, level, word, bits);
    }
}

static __device__ void push(const kh_grid_team &team, const level_job &job, uint64_t pieces) {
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
static __device__ void pull_rows(const level_job &job, uint32_t vertex, bool present,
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
static __device__ kh_tally pull(const kh_grid_team &team, const level_job &job) {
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

static __device__ bool has_arrived(const level_job &job, const level_plan *plan) {
    return plan->level >= job.bound ||
           (job.target != KINHOP_NONE && kh_has_bit(job.visited, job.target));
}

static __device__ void settle_and_plan(kh_grid_team &team, const level_job &job, level_plan *plan) {
    int32_t level = plan->level;
    if (kh_uniform(plan->pull)) {
        settle_all(team, job, level, false);
        kh_meet(team, {}, [&](const kh_tally &) {
            plan->outcome = has_arrived(job, plan) ? FINISHED : UNDER_WAY;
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
        plan->outcome = arcs == 0 || has_arrived(job, plan) ? FINISHED : UNDER_WAY;
        plan->pull = arcs * PULL_GAIN > plan->unexplored;
        plan->unexplored -= arcs;
        plan->narrow_levels = kh_is_narrow(arcs, team.warps()) ? plan->narrow_levels + 1 : 0;
    });
}

static __device__ void advance(kh_grid_team &team, const level_job &job, level_plan *plan) {
    kh_tally tally;
    if (kh_uniform(plan->pull))
        tally = pull(team, job);
    else
        push(team, job, plan->round.count);
    kh_meet(team, tally, [&](const kh_tally &total) {
        plan->level++;
        if (plan->pull) {
            plan->unexplored = total.sums[1];
            plan->pull = total.sums[0] * job.mean_degree * PULL_AGAIN_GAIN > total.sums[1];
        }
        if (plan->narrow_levels >= DEEP_LEVELS)
            plan->outcome = DEEP;
    });
}

static __global__ void __launch_bounds__(KH_RESIDENT_THREADS, 1)
    search_levels(kh_grid_team team, level_job job, level_plan start, level_plan *end) {
    level_plan *plan = kh_shared_array<level_plan, 1>();
    if (threadIdx.x == 0)
        *plan = start;
    __syncthreads();
    for (int level = 0; level < LEVELS_A_LAUNCH && kh_uniform(plan->outcome == UNDER_WAY);
         level++) {
        settle_and_plan(team, job, plan);
        if (kh_uniform(plan->outcome == UNDER_WAY))
            advance(team, job, plan);
    }
    if (kh_uniform(plan->outcome == DEEP))
        settle_all(team, job, plan->level, true);
    if (blockIdx.x == 0 && threadIdx.x == 0)
        *end = *plan;
}

kinhop_status kh_search_levels_gpu(kinhop_context *context, kh_search *search) {
    const kh_hints *hints = NULL;
    kh_room room;
    KH_TRY(kh_graph_hints(context, search->graph, &hints));
    KH_TRY(kh_start_search(context, search, &room));
    const kh_rows *rows = &search->rows;
    level_job job = {room.search.frontier,
                     *hints,
                     (int32_t *)search->lengths,
                     room.search.visited,
                     search->target,
                     kh_narrow_bound(search->bound),
                     (float)rows->arc_count / (float)rows->vertex_count};
    level_plan *plan = (level_plan *)room.mailbox->answer;
    *plan = {};
    plan->unexplored = (double)rows->arc_count;
    while (true) {
        KH_TRY(kh_launch_resident(context, search_levels, kh_resident_grid(context), room.team, job,
                                  *plan, plan));
        KH_TRY(kh_gpu_wait(context));
        if (plan->outcome != UNDER_WAY)
            break;
        KH_TRY(kh_progress(context, 0, 0));
    }
    if (plan->outcome == FINISHED)
        return KINHOP_OK;
    room.search.course->least = plan->level;
    room.search.course->step = KH_CHASE_STEPS;
    return kh_finish_by_steps(context, search, &room);
}
