/* Walks a plan on the GPU. A warp is a worker: it goes down its stack one image at a time, and its
 * lanes share each intersection. At the last level the lanes take many images at once, so that sets
 * of a few patches still keep them all busy. Warps share nothing but the round's signals. */
#include "graph/match/walk/gpu/choices.cuh"
#include "graph/match/walk/gpu/shift.cuh"

enum {
    BLOCK_WARPS = 4,
    PROCESSOR_BLOCKS = 6,        /* 8 and 10 spill registers, and were up to a quarter slower */
    TASKS_A_WARP = 4,            /* with 1, hubs took two or three times as long */
    SHARED_STATE_BYTES = 6 << 10 /* a larger one lies in the warp's scratch */
};

/* One level of a warp's stack. Lanes read it, meet, and then lane 0 writes it. */
struct walk_frame {
    kh_set_cursor cursor;
    uint64_t weight;     /* of the levels above */
    uint32_t used_cells; /* by their cuts */
    uint32_t first;      /* the position of waiting[0] */
    uint32_t admitted;   /* which of `waiting` are still to be tried */
    uint32_t waiting[KH_WARP];
};

struct walk_notes {
    kh_shift_report report;
    kh_shift_watch watch;
    uint32_t path_count;
};

/* A warp's state is its notes and frames, and then these, at so many bytes from its start. */
struct state_layout {
    uint32_t cuts;
    uint32_t path;
    uint32_t sizes;
    uint32_t bytes;
};

static state_layout lay_out_state(const kh_plan *plan) {
    const kh_match_level &ends = plan->levels[plan->level_count];
    state_layout layout;
    layout.cuts = sizeof(walk_notes) + plan->level_count * sizeof(walk_frame);
    layout.path = layout.cuts + ends.first_cut * sizeof(kh_set);
    layout.sizes = layout.path + plan->level_count * sizeof(uint32_t);
    layout.bytes = (uint32_t)kh_round_up(layout.sizes + ends.first_tally * sizeof(uint32_t), 16);
    return layout;
}

enum step_outcome {
    GO_DOWN,
    STAY,
    GO_UP,
    STOP
};

template <bool SHARED_STATE>
struct warp_walk {
    const kh_shift &shift;
    const state_layout &layout;
    char *state;
    uint64_t count; /* the lane's */
    uint32_t last_tick;

    __device__ static uint32_t worker() {
        return blockIdx.x * BLOCK_WARPS + kh_warp_in_block();
    }
    __device__ walk_notes &notes() const {
        return *(walk_notes *)state;
    }
    __device__ walk_frame &frame(uint32_t level) const {
        return ((walk_frame *)(state + sizeof(walk_notes)))[level];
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

    /* Room in the warp's scratch, after the state if that is there, or NULL. */
    __device__ uint64_t *cells(uint32_t used, uint32_t more) const {
        uint64_t start = (SHARED_STATE ? 0 : layout.bytes) + used * sizeof(uint64_t);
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

    /* Takes positions from a cursor, and leaves KINHOP_NONE for the ids that the level refuses. */
    __device__ kh_id_batch take_images(uint32_t level, kh_set_cursor *cursor, bool spread) const {
        const kh_match_level &own = shift.plan.levels[level];
        kh_id_batch batch = kh_take_ids(place(level), own.choice, cursor, KH_WARP, spread);
        kh_place at = place(level, batch.id);
        if (batch.id != KINHOP_NONE &&
            !(kh_admits_image(&at, &own.choice) &&
              (!shift.plan.looks_ahead || kh_has_outlook(&at, own.outlook))))
            batch.id = KINHOP_NONE;
        return batch;
    }

    /* Multiplies in a level's factors. `size_of` gives a tally. */
    template <typename SizeOf>
    __device__ uint64_t weigh(uint32_t level, SizeOf size_of) const {
        const kh_match_level *own = &shift.plan.levels[level];
        uint64_t weight = frame(level).weight;
        for (uint32_t index = own[0].first_factor; index < own[1].first_factor; index++) {
            kh_factor factor = shift.plan.factors[index];
            uint32_t first = 0, second = 0, shared = 0;
#pragma unroll 1
            for (int part = factor.twins[1] ? 2 : 0; part >= 0; part--) {
                shared = second, second = first;
                first = size_of(part == 0   ? factor.sizes[0]
                                : part == 1 ? factor.sizes[1]
                                            : factor.shared);
            }
            weight = kh_multiply_counts(weight, kh_factor_ways(&factor, first, second, shared));
        }
        return weight;
    }

    /* Maps a level that is not the last, and opens the next. */
    __device__ step_outcome map(uint32_t level, uint32_t image) {
        const kh_match_level *own = &shift.plan.levels[level];
        kh_place at = place(level, image);
        uint32_t used = frame(level).used_cells;
        for (uint32_t index = own[0].first_cut; index < own[1].first_cut; index++) {
            const kh_choice &choice = shift.plan.cuts[index];
            kh_crossing crossing = kh_open_crossing(at, choice);
            uint32_t more = (3 * kh_most_patches(crossing) + 1) / 2;
            uint64_t *room = cells(used, more);
            kh_set cut;
            if (!room) {
                write([&] { notes().report.cramped = true; });
                return STOP;
            }
            if (!kh_store_cut(at, choice, crossing, room, &cut))
                return STAY;
            used += more;
            write([&] { cuts()[index] = cut; });
        }
        for (uint32_t index = own[0].first_tally; index < own[1].first_tally; index++) {
            uint32_t size = kh_take_tally(at, shift.plan.tallies[index], sizes(), KH_WARP);
            if (size < shift.plan.tallies[index].choice.least)
                return STAY;
            write([&] { sizes()[index] = size; });
        }
        uint64_t weight = weigh(level, [&](uint32_t tally) { return sizes()[tally]; });
        write([&] {
            path()[level] = image;
            walk_frame &next = frame(level + 1);
            next.cursor = {0, UINT32_MAX, 0, 0};
            next.weight = weight;
            next.used_cells = used;
            next.admitted = 0;
        });
        return weight > 0 ? GO_DOWN : STAY;
    }

    __device__ step_outcome refill(uint32_t level) {
        walk_frame &own = frame(level);
        kh_set_cursor cursor = own.cursor;
        uint32_t first = cursor.next;
        if (first >= cursor.end)
            return GO_UP;
        uint32_t image = take_images(level, &cursor, false).id;
        uint32_t admitted = __ballot_sync(KH_ALL_LANES, image != KINHOP_NONE);
        own.waiting[kh_lane()] = image;
        write([&] { own.cursor = cursor, own.first = first, own.admitted = admitted; });
        return STAY;
    }

    __device__ bool has_room_to_list() {
        if (notes().path_count + KH_WARP <= shift.room)
            return true;
        write([&] { notes().report.filled = true, shift.signals->ended = true; });
        return false;
    }

    /* The lanes write the new paths' ids in turn, so that they cross the bus in whole lines. */
    __device__ void list(uint32_t level, uint32_t image) {
        unsigned found = __ballot_sync(KH_ALL_LANES, image != KINHOP_NONE);
        uint32_t *images = frame(level).waiting, width = level + 1, before = notes().path_count;
        if (image != KINHOP_NONE)
            images[kh_lanes_before(found)] = image;
        write([&] { notes().path_count += __popc(found); });
        uint32_t *to = shift.paths + ((uint64_t)worker() * shift.room + before) * width;
        for (uint32_t i = kh_lane(); i < __popc(found) * width; i += KH_WARP)
            to[i] = i % width == level ? images[i / width] : path()[i % width];
    }

    __device__ step_outcome finish_paths(uint32_t level) {
        kh_set_cursor cursor = frame(level).cursor;
        if (cursor.next >= cursor.end)
            return GO_UP;
        if (shift.room > 0 && !has_room_to_list())
            return STOP;
        kh_id_batch batch = take_images(level, &cursor, shift.room == 0);
        write([&] { frame(level).cursor = cursor; });
        step_outcome outcome = cursor.next < cursor.end ? STAY : GO_UP;
        if (shift.room > 0) {
            list(level, batch.id);
            return outcome;
        }
        kh_place at = place(level, batch.id);
        uint64_t weight = weigh(level, [&](uint32_t tally) {
            return tally < shift.plan.levels[level].first_tally
                       ? sizes()[tally]
                       : kh_take_tally(at, shift.plan.tallies[tally], sizes(), batch.group_lanes);
        });
        if (batch.id != KINHOP_NONE && (kh_lane() & (batch.group_lanes - 1)) == 0)
            count = kh_add_counts(count, weight);
        return outcome;
    }

    __device__ void save(kh_stack *task, uint32_t depth) const {
        for (uint32_t level = 0; level <= depth; level++) {
            const walk_frame &own = frame(level);
            uint32_t next = own.admitted ? own.first + __ffs(own.admitted) - 1 : own.cursor.next;
            uint32_t end = kh_find_end(place(level), shift.plan.levels[level].choice, own.cursor);
            if (kh_lane() == 0)
                task->frames[level] = {level < depth ? path()[level] : 0, next, end};
        }
        if (kh_lane() == 0)
            task->depth = depth;
    }

    __device__ void resume(const kh_stack *task, uint32_t level) {
        write([&] {
            frame(level).cursor = {task->frames[level].next, task->frames[level].end, 0, 0};
            frame(level).admitted = 0;
            path()[level] = task->frames[level].image;
        });
    }

    /* Returns whether it finished. It first maps the task's own images again, by the same call as
     * any other, which halves the kernel's code. */
    __device__ bool run(kh_stack *task) {
        uint32_t given = kh_uniform(task->depth), level = 0;
        resume(task, 0);
        for (;;) {
            step_outcome outcome;
            uint32_t admitted = frame(level).admitted;
            if (level < given || admitted) {
                outcome = map(level, level < given ? path()[level]
                                                   : frame(level).waiting[__ffs(admitted) - 1]);
                if (level < given && outcome == STOP)
                    return false;
                if (level < given && outcome == GO_DOWN) {
                    resume(task, ++level);
                    continue;
                }
                if (outcome != STOP)
                    write([&] { frame(level).admitted = admitted & (admitted - 1); });
            } else if (level + 1 == shift.plan.level_count) {
                outcome = finish_paths(level);
            } else if ((outcome = refill(level)) == STAY && frame(level).admitted) {
                continue; /* a stop would give these back, and the task might never advance */
            }
            given = 0;
            if (outcome == GO_UP && level == 0)
                return true;
            level += (outcome == GO_DOWN) - (outcome == GO_UP);
            if (outcome == STOP || is_time_to_stop()) {
                save(task, level);
                return false;
            }
        }
    }

    __device__ void work() {
        write([&] {
            notes() = {};
            frame(0).weight = 1;
            frame(0).used_cells = 0;
        });
        for (bool finished = true; finished; finished = finished && !is_time_to_stop()) {
            uint32_t index =
                kh_uniform(kh_lane() == 0 ? atomicAdd(&shift.signals->next_task, 1u) : 0);
            if (index >= shift.task_count)
                break;
            kh_stack *task = kh_task_of_shift(shift, index);
            uint32_t before = notes().path_count;
            finished = run(task);
            write([&] {
                notes().report.begun = index + 1;
                if (!finished)
                    task->unfinished = true;
                if (notes().path_count > before) {
                    task->first_path = worker() * shift.room + before;
                    task->path_count = notes().path_count - before;
                }
            });
        }
        uint64_t total = kh_add_warp_counts(count);
        write([&] {
            notes().report.count = total;
            shift.reports[worker()] = notes().report;
            atomicAdd(&shift.signals->idle, 1u);
        });
    }
};

template <bool SHARED_STATE>
static __global__ void KH_LAUNCH_BOUNDS(BLOCK_WARPS *KH_WARP, PROCESSOR_BLOCKS)
    walk_tasks(const kh_shift shift, const state_layout layout) {
    uint32_t worker = warp_walk<SHARED_STATE>::worker();
    if (worker >= shift.workers)
        return;
    char *state = SHARED_STATE ? (char *)kh_shared_memory() + kh_warp_in_block() * layout.bytes
                               : shift.scratch + worker * shift.scratch_bytes;
    warp_walk<SHARED_STATE> walk = {shift, layout, state, 0, kh_uniform(kh_cycles())};
    walk.work();
}

static kinhop_status launch(kinhop_context *context, const kh_shift &shift, const kh_plan *plan) {
    state_layout layout = lay_out_state(plan);
    bool shared = layout.bytes <= SHARED_STATE_BYTES;
    kh_grid grid = {kh_divide_up(shift.workers, BLOCK_WARPS), BLOCK_WARPS * KH_WARP,
                    shared ? BLOCK_WARPS * layout.bytes : 0};
    return kh_launch(context, shared ? walk_tasks<true> : walk_tasks<false>, grid, shift, layout);
}

/* Few cuts come near their bounds, so scratch starts as a warp's share of the cache. */
kh_shift_needs kh_needs_of_walk(const kh_gpu *gpu, const kh_plan *plan) {
    uint32_t warps =
        (uint32_t)kh_min(BLOCK_WARPS * PROCESSOR_BLOCKS, gpu->processor_threads / KH_WARP);
    uint32_t workers = gpu->multiprocessors * warps;
    uint64_t bytes = lay_out_state(plan).bytes + gpu->cache_bytes / workers;
    return {workers, TASKS_A_WARP, kh_round_up(bytes, 256), launch};
}
