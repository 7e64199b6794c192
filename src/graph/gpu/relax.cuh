/* Lowers a length for each vertex along arcs until no arc offers less: near-far stepping (Davidson,
 * Baxter, Garland and Owens, 2014), in rounds of one resident kernel.
 *
 * A round takes the waiting vertices within a step of the nearest. A wide round relaxes each of
 * their arcs once. A narrow one would be all barrier and latency, so its warps *chase*: each goes
 * straight on from the vertices that it has just improved, for many hops and with no barrier.
 *
 * A longer step means fewer rounds, but more rows that are relaxed too early and so again. The
 * kernel counts that waste, and keeps it near what an idle GPU does for nothing.
 *
 * A rule says what the arcs offer. It has a type `Length`, with its greatest value `UNREACHED`, and
 *   leave(vertex, length)       what the vertex's arcs need to know of it
 *   fetch<Team>(arc)            what is read of an arc beside its target
 *   offer(note, fetched, end)   the length offered, which a smaller length never makes greater
 *   raise(length, step)         the length that is so much farther */
#ifndef KH_GRAPH_GPU_RELAX_CUH
#define KH_GRAPH_GPU_RELAX_CUH

#include "graph/gpu/frontier.cuh"

/* Measured on an H100, on R-MAT, random and road graphs. Halving or doubling any one costs under a
 * sixth. Those for a warp scale with the team. */
enum {
    KH_CHASE_STEPS = 32,        /* warps that have run out wait for the longest chase */
    KH_SPARE_ARCS_A_WARP = 128, /* take no longer than a round's two meetings */
    KH_WIDE_ARCS_A_WARP = 1024, /* make those meetings a small part of a round */
    KH_WIDE_ROUNDS = 16         /* fewer take too much of a graph's core too early */
};
#define KH_WASTE_A_USEFUL_ARC 0.25f
#define KH_STEP_GROWTH 1.5
#define KH_STEP_SHRINKAGE 0.6

/* A start for rules whose lengths are whole numbers of 32 bits. */
struct kh_narrow_lengths {
    using Length = int32_t;
    static constexpr Length UNREACHED = INT32_MAX;

    static __device__ int64_t raise(int64_t length, double step) {
        return length + (int64_t)fmin(step, (double)UNREACHED);
    }
};

/* What a block steers by. It outlives a launch. */
struct kh_course {
    /* Set before the first launch. */
    int64_t least; /* no waiting vertex is nearer */
    int64_t bound; /* greater lengths are not kept */
    double step;   /* infinity stays so, which is Bellman-Ford */
    double least_step;
    /* Set before each. */
    uint32_t rounds_left;
    float arcs_left;

    int64_t threshold; /* of this round */
    bool chase;
    bool has_room;  /* the round could have had twice the arcs */
    bool left_some; /* that a longer step would have taken */
    bool finished;
    kh_round round;
};

template <typename Rule>
struct kh_relaxation {
    Rule rule;
    kh_frontier frontier;
    typename Rule::Length *lengths;
    uint32_t *relaxed; /* a bit for each vertex whose row has been */
    float arc_count;
    uint32_t target; /* whose length bounds the others, or KINHOP_NONE */
};

/* A warp's part in the second half of a round. */
template <typename Team, typename Rule>
struct kh_relaxer {
    using Length = typename Rule::Length;

    const kh_relaxation<Rule> &job;
    Length threshold;
    Length bound;
    Length least = Rule::UNREACHED; /* of those that it has made wait */
    float arcs = 0;
    float wasted = 0;
    /* The vertices to chase are a ring in the warp's list. */
    unsigned head = 0;
    unsigned tail = 0;

    __device__ void make_wait(uint32_t vertex, Length length) {
        kh_set_bit(job.frontier.waiting, vertex);
        least = length < least ? length : least;
    }

    /* Past the L1 cache, since other processors lower it meanwhile. */
    __device__ Length fresh_length(uint32_t vertex) const {
        return ((const volatile Length *)job.lengths)[vertex];
    }

    /* Most offers lose, and a read is cheaper than an atomic. A stale one lets a loser through,
     * whose vertex then waits, as the winner makes it anyway. */
    template <int WIDTH>
    __device__ void lower(const uint32_t (&ends)[WIDTH], const Length (&offers)[WIDTH]) {
        Length known[WIDTH];
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            known[i] = job.lengths[ends[i]];
#pragma unroll
        for (int i = 0; i < WIDTH; i++) {
            if (offers[i] < known[i]) {
                kh_atomic_min(&job.lengths[ends[i]], offers[i]);
                make_wait(ends[i], offers[i]);
            }
        }
    }

    /* Here only latency counts, so it asks at once, and the row's start is fetched meanwhile. */
    template <int WIDTH>
    __device__ void lower_and_follow(const uint32_t (&ends)[WIDTH], const Length (&offers)[WIDTH]) {
        Length known[WIDTH];
#pragma unroll
        for (int i = 0; i < WIDTH; i++) {
            known[i] = offers[i];
            if (offers[i] != Rule::UNREACHED) {
                known[i] = kh_atomic_min(&job.lengths[ends[i]], offers[i]);
                if (Team::IS_GRID)
                    kh_prefetch_line(job.frontier.offsets + ends[i]);
            }
        }
#pragma unroll
        for (int i = 0; i < WIDTH; i++) {
            bool won = offers[i] < known[i];
            unsigned near = __ballot_sync(KH_ALL_LANES, won && offers[i] <= threshold);
            unsigned place = tail + kh_lanes_before(near);
            if ((near >> kh_lane() & 1) && place - head < KH_LIST_VERTICES)
                kh_warp_list<Team>()[place % KH_LIST_VERTICES] = ends[i];
            else if (won)
                make_wait(ends[i], offers[i]);
            tail = head + min(tail - head + __popc(near), KH_LIST_VERTICES);
        }
    }

    /* A lane a piece. `whole` says that it stands for its row, which must wait if that is longer.
     * So must one that the step has shrunk past since it was taken. Returns the arcs relaxed. */
    template <bool CHASE>
    __device__ unsigned relax(kh_piece piece, bool present, bool whole) {
        constexpr int WIDTH = CHASE ? 2 : 4;
        Length length = present ? fresh_length(piece.vertex) : 0;
        kh_span span = kh_open_piece(job.frontier, piece, present);
        auto note = job.rule.leave(piece.vertex, length);
        if (present && (length > threshold || (whole && span.count < span.degree))) {
            make_wait(piece.vertex, length);
            span.count = 0;
        }
        uint32_t relaxed_before = 0;
        if (span.count > 0 && piece.index == 0)
            relaxed_before = kh_set_bit(job.relaxed, piece.vertex);

        unsigned total =
            kh_visit_arcs<Team, WIDTH>(span.first, span.count, note, [&](const auto &batch) {
                uint32_t ends[WIDTH];
                decltype(job.rule.template fetch<Team>(0)) fetched[WIDTH];
                Length offers[WIDTH];
#pragma unroll
                for (int i = 0; i < WIDTH; i++) {
                    ends[i] = kh_read_arc<Team>(job.frontier.targets + batch.arc[i]);
                    fetched[i] = job.rule.template fetch<Team>(batch.arc[i]);
                }
#pragma unroll
                for (int i = 0; i < WIDTH; i++) {
                    Length offer = job.rule.offer(batch.note[i], fetched[i], ends[i]);
                    offers[i] = batch.real[i] && offer <= bound ? offer : Rule::UNREACHED;
                }
                if constexpr (CHASE)
                    lower_and_follow(ends, offers);
                else
                    lower(ends, offers);
            });
        arcs += (float)span.count;
        wasted += relaxed_before >> piece.vertex % KH_WARP & 1 ? (float)span.degree : 0;
        return total;
    }

    /* Goes on until nothing near is left or its steps are spent; what is left then waits. */
    __device__ void chase(kh_piece piece, bool present) {
        for (unsigned steps = 0;;) {
            if (steps < KH_CHASE_STEPS)
                steps += 1 + relax<true>(piece, present, steps > 0) / (4 * KH_WARP);
            else if (present)
                make_wait(piece.vertex, fresh_length(piece.vertex));
            if (head == tail)
                return;
            present = kh_lane() < tail - head;
            piece = {present ? kh_warp_list<Team>()[(head + kh_lane()) % KH_LIST_VERTICES] : 0, 0};
            head += min(tail - head, KH_WARP);
            __syncwarp();
        }
    }
};

/* ---- Steering ---- */

template <typename Rule>
static __device__ void kh_set_step(const Rule &rule, kh_course *course, double factor) {
    const double LONGEST = 1e300;
    if (!isinf(course->step))
        course->step = fmin(fmax(course->step * factor, course->least_step), LONGEST);
    int64_t raised = rule.raise(course->least, course->step);
    course->threshold = raised < course->bound ? raised : course->bound;
}

/* When a step meets a graph's core it takes most of the arcs at once, nearly all too early. That
 * shows before any is relaxed, so the step is cut at once. */
template <typename Rule>
static __device__ void kh_plan_round(const kh_relaxation<Rule> &job, unsigned warps,
                                     const kh_tally &taken, kh_course *course) {
    float arcs = taken.sums[0];
    float most = fmaxf(job.arc_count / KH_WIDE_ROUNDS, KH_WIDE_ARCS_A_WARP * warps);
    kh_count_pieces(job.frontier, &course->round);
    course->chase = kh_is_narrow(arcs, warps);
    course->has_room = 2 * arcs < most;
    course->left_some = taken.least != INT64_MAX;
    if (arcs > most)
        kh_set_step(job.rule, course, most / arcs);
    course->least = taken.least;
}

template <typename Rule>
static __device__ void kh_review_round(const kh_relaxation<Rule> &job, unsigned warps,
                                       const kh_tally &relaxed, kh_course *course) {
    float arcs = relaxed.sums[0];
    float wasted = relaxed.sums[1];
    float allowed = KH_SPARE_ARCS_A_WARP * warps + KH_WASTE_A_USEFUL_ARC * (arcs - wasted);
    course->least = relaxed.least < course->least ? relaxed.least : course->least;
    course->finished = course->least > course->bound;
    course->rounds_left--;
    course->arcs_left -= arcs;
    bool held_back = course->left_some || course->least > course->threshold;
    bool grow = held_back && course->has_room && 2 * wasted < allowed;
    if (!course->finished)
        kh_set_step(job.rule, course,
                    wasted > allowed ? KH_STEP_SHRINKAGE
                    : grow           ? KH_STEP_GROWTH
                                     : 1);
}

/* ---- Rounds ---- */

template <typename Rule>
static __device__ int64_t kh_tally_length(typename Rule::Length length) {
    return length == Rule::UNREACHED ? INT64_MAX : length;
}

template <typename Team, typename Rule>
static __device__ void kh_take_near(Team &team, const kh_relaxation<Rule> &job, kh_course *course) {
    using Length = typename Rule::Length;
    Length threshold = (Length)course->threshold;
    Length least = Rule::UNREACHED;
    float arcs = kh_take(team, job.frontier, course->round, [&](uint32_t word, uint32_t bits) {
        auto read = [&](uint32_t vertex) { return job.lengths[vertex]; };
        return kh_sift(word, bits, read, [&](Length length, bool present) {
            least = present && length > threshold && length < least ? length : least;
            return length <= threshold;
        });
    });
    /* Lengths stand still in this half, so every block reads the same. */
    int64_t reached = job.target == KINHOP_NONE ? INT64_MAX : job.lengths[job.target];
    kh_meet(team, {kh_tally_length<Rule>(least), {arcs, 0}}, [&](const kh_tally &taken) {
        course->bound = reached < course->bound ? reached : course->bound;
        kh_plan_round(job, team.warps(), taken, course);
    });
}

template <typename Team, typename Rule>
static __device__ void kh_relax_taken(Team &team, const kh_relaxation<Rule> &job,
                                      kh_course *course) {
    using Length = typename Rule::Length;
    kh_relaxer<Team, Rule> warp = {job, (Length)course->threshold, (Length)course->bound};
    if (kh_uniform(course->chase))
        kh_deal(team, job.frontier, course->round.count,
                [&](kh_piece piece, bool present) { warp.chase(piece, present); });
    else
        kh_deal(team, job.frontier, course->round.count, [&](kh_piece piece, bool present) {
            warp.template relax<false>(piece, present, false);
        });
    kh_meet(team, {kh_tally_length<Rule>(warp.least), {warp.arcs, warp.wasted}},
            [&](const kh_tally &relaxed) { kh_review_round(job, team.warps(), relaxed, course); });
}

/* Runs rounds until it is finished or has none left, and returns the course as it then stands. */
template <typename Team, typename Rule>
static __device__ const kh_course *kh_relax(Team &team, const kh_relaxation<Rule> &job,
                                            const kh_course &start) {
    kh_course *course = kh_shared_array<kh_course, 1>();
    if (threadIdx.x == 0) {
        *course = start;
        kh_count_pieces(job.frontier, &course->round);
    }
    kh_meet(team, {}, [&](const kh_tally &) { kh_set_step(job.rule, course, 1); });
    do {
        kh_take_near(team, job, course);
        kh_relax_taken(team, job, course);
    } while (kh_uniform(!course->finished && course->rounds_left > 0 && course->arcs_left > 0));
    return course;
}

template <typename Rule>
static __global__ void __launch_bounds__(KH_RESIDENT_THREADS, 1)
    kh_relax_on_grid(kh_grid_team team, kh_relaxation<Rule> job, kh_course start, kh_course *end) {
    const kh_course *course = kh_relax(team, job, start);
    if (blockIdx.x == 0 && threadIdx.x == 0)
        *end = *course;
}

/* Runs at most so many rounds, and for no more than about a tenth of a second. `course` is in
 * pinned memory. */
template <typename Rule>
static kinhop_status kh_relax_awhile(kinhop_context *context, kh_grid_team team,
                                     const kh_relaxation<Rule> &job, uint32_t rounds,
                                     kh_course *course) {
    const uint32_t MOST_ROUNDS = 2048;
    const float MOST_ARCS_A_PROCESSOR = 5e7f;
    course->rounds_left = (uint32_t)kh_min(rounds, MOST_ROUNDS);
    course->arcs_left = MOST_ARCS_A_PROCESSOR * (float)context->gpu->multiprocessors;
    KH_TRY(kh_launch_resident(context, kh_relax_on_grid<Rule>, kh_resident_grid(context), team, job,
                              *course, course));
    KH_TRY(kh_gpu_wait(context));
    return course->finished ? KINHOP_OK : kh_progress(context, 0, 0);
}

#endif
