/* What a warp keeps while it walks: its stack, the cuts and tallies along it, and its notes on the
 * round. All 32 lanes make every call. */
#ifndef KH_GRAPH_MATCH_WALK_GPU_STATE_CUH
#define KH_GRAPH_MATCH_WALK_GPU_STATE_CUH

#include "graph/match/walk/gpu/choices.cuh"
#include "graph/match/walk/gpu/shift.cuh"

#define KH_WALKING_WARPS 4 /* in a block */

struct kh_warp_frame {
    kh_set_cursor cursor;
    uint64_t weight;     /* of the levels above */
    uint64_t blame;      /* for all that the level has tried */
    uint32_t used_cells; /* by the cuts above */
    uint32_t first;      /* the position of waiting[0] */
    uint32_t admitted;   /* which of `waiting` are still to be tried */
    uint32_t spared;     /* how many more it may pass over */
    uint32_t waiting[KH_WARP];
};

struct kh_warp_notes {
    kh_shift_report report;
    kh_shift_watch watch;
    uint32_t path_count;
};

/* The state is the notes and frames, and then these, at so many bytes from its start. */
struct kh_state_layout {
    uint32_t cuts;
    uint32_t path;
    uint32_t sizes;
    uint32_t bytes;
};

static inline kh_state_layout kh_lay_out_state(const kh_plan *plan) {
    const kh_match_level &ends = plan->levels[plan->level_count];
    kh_state_layout layout;
    layout.cuts = sizeof(kh_warp_notes) + plan->level_count * sizeof(kh_warp_frame);
    layout.path = layout.cuts + ends.first_cut * sizeof(kh_set);
    layout.sizes = layout.path + plan->level_count * sizeof(uint32_t);
    layout.bytes = (uint32_t)kh_round_up(layout.sizes + ends.first_tally * sizeof(uint32_t), 16);
    return layout;
}

struct kh_warp_state {
    const kh_shift &shift;
    const kh_state_layout &layout;
    char *state; /* in shared memory, or else at the start of the warp's scratch */
    uint32_t last_tick;

    __device__ static uint32_t worker() {
        return blockIdx.x * KH_WALKING_WARPS + kh_warp_in_block();
    }
    __device__ kh_warp_notes &notes() const {
        return *(kh_warp_notes *)state;
    }
    __device__ kh_warp_frame &frame(uint32_t level) const {
        return ((kh_warp_frame *)(state + sizeof(kh_warp_notes)))[level];
    }
    __device__ kh_set *cuts() const {
        return (kh_set *)(state + layout.cuts);
    }
    __device__ uint32_t *path() const {
        return (uint32_t *)(state + layout.path);
    }
    __device__ uint32_t *sizes() const {
        return (uint32_t *)(state + layout.sizes);
    }
    __device__ kh_place place(uint32_t level, uint32_t image = KINHOP_NONE) const {
        return {&shift.ground, &shift.plan, path(), cuts(), level, image};
    }

    /* Room for a cut in the warp's scratch, or NULL. */
    __device__ uint64_t *cells(uint32_t used, uint32_t more) const {
        uint64_t start = layout.bytes + used * sizeof(uint64_t);
        if (start + more * sizeof(uint64_t) > shift.scratch_bytes)
            return NULL;
        return (uint64_t *)(shift.scratch + worker() * shift.scratch_bytes + start);
    }

    /* Lane 0 changes the state once all have read it, and before any reads it again. */
    template <typename Change>
    __device__ static void write(Change change) {
        __syncwarp();
        if (kh_lane() == 0)
            change();
        __syncwarp();
    }

    __device__ bool is_time_to_stop() {
        uint32_t now = kh_uniform(kh_cycles());
        if (now - last_tick < KH_TICK_CYCLES)
            return false;
        uint32_t missed = (now - last_tick) / KH_TICK_CYCLES - 1;
        last_tick = now;
        bool over = false;
        if (kh_lane() == 0) {
            notes().watch.ticks += missed;
            over = kh_shift_is_over(shift, &notes().watch);
        }
        return kh_uniform(over);
    }

    /* Each lane gives its own. */
    __device__ void add_blame(uint32_t level, uint64_t blame) const {
        blame = kh_warp_union((uint32_t)blame) | (uint64_t)kh_warp_union(blame >> 32) << 32;
        write([&] { frame(level).blame |= blame; });
    }

    /* Takes note of how the level's image fared, and gives up the rest if that was not to blame. */
    __device__ void pass_blame(uint32_t level, uint64_t blame) const {
        write([&] {
            kh_warp_frame &own = frame(level);
            if (blame & kh_bit(level)) {
                own.blame |= blame;
            } else {
                own.blame = blame;
                own.admitted = 0;
                own.cursor.end = own.cursor.next;
            }
        });
    }

    __device__ void save(kh_stack *task, uint32_t depth) const {
        for (uint32_t level = 0; level <= depth; level++) {
            const kh_warp_frame &own = frame(level);
            uint32_t next = own.admitted ? own.first + __ffs(own.admitted) - 1 : own.cursor.next;
            uint32_t end = kh_find_end(place(level), shift.plan.levels[level].choice, own.cursor);
            if (kh_lane() == 0)
                task->frames[level] = {level < depth ? path()[level] : 0, next, end};
        }
        if (kh_lane() == 0)
            task->depth = depth;
    }

    /* What the level tried before is unknown, so that cannot be blamed on anything. */
    __device__ void resume(const kh_stack *task, uint32_t level) const {
        write([&] {
            frame(level).cursor = {task->frames[level].next, task->frames[level].end, 0, 0};
            frame(level).blame = KH_BLAMELESS;
            frame(level).admitted = frame(level).spared = 0;
            path()[level] = task->frames[level].image;
        });
    }
};

#endif
