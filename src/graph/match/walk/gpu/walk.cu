/* Walks a plan on the GPU. A warp is a worker: it goes down its stack one image at a time, and its
 * lanes share each intersection. At the last level the lanes take many images at once, so that sets
 * of a few patches still keep them all busy. Warps share nothing but the round's signals. */
#include "graph/match/walk/gpu/state.cuh"

enum {
    PROCESSOR_BLOCKS = 6,        /* 8 and 10 spill registers, and were up to a quarter slower */
    TASKS_A_WARP = 4,            /* with 1, hubs took two or three times as long */
    SHARED_STATE_BYTES = 6 << 10 /* a larger one lies in the warp's scratch */
};

enum step_outcome {
    GO_DOWN,
    STAY,
    GO_UP,
    STOP
};

/* A weight and, if it is 0, the factor that made it so. */
struct path_weight {
    uint64_t value;
    uint32_t factor;
};

struct warp_walk : kh_warp_state {
    uint64_t count; /* the lane's */

    /* Takes positions from a cursor, and leaves KINHOP_NONE for the ids that the level refuses. */
    __device__ kh_id_batch take_images(uint32_t level, kh_set_cursor *cursor, bool spread) const {
        const kh_match_level &own = shift.plan.levels[level];
        kh_id_batch batch = kh_take_ids(place(level), own.choice, cursor, spread);
        kh_place at = place(level, batch.id);
        uint64_t blame = 0;
        if (batch.id != KINHOP_NONE &&
            kh_pass_tests(&at, &own.choice, batch.id / KH_PATCH, kh_bit(batch.id % KH_PATCH))) {
            KH_FOR_EACH_BIT (earlier, own.choice.distinct)
                blame |= (uint64_t)(path()[earlier] == batch.id) << earlier;
            if (!blame && shift.plan.looks_ahead && !kh_has_outlook(&at, own.outlook))
                blame = KH_BLAMELESS;
        } else {
            batch.id = KINHOP_NONE;
        }
        if (__any_sync(KH_ALL_LANES, blame != 0))
            add_blame(level, blame);
        return {blame ? KINHOP_NONE : batch.id, batch.group_lanes};
    }

    /* Multiplies in a level's factors. `size_of` gives a tally, and is called from one place, since
     * it may be most of the kernel. */
    template <typename SizeOf>
    __device__ path_weight weigh(uint32_t level, SizeOf size_of) const {
        const kh_match_level *own = &shift.plan.levels[level];
        path_weight weight = {frame(level).weight, 0};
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
            if (weight.value > 0)
                weight = {kh_multiply_counts(weight.value,
                                             kh_factor_ways(&factor, first, second, shared)),
                          index};
        }
        return weight;
    }

    /* The shared tally reads nothing that the other two do not. */
    __device__ uint64_t blame_weight(const kh_place &at, path_weight weight) const {
        if (weight.value > 0)
            return KH_BLAMELESS;
        const kh_factor &factor = shift.plan.factors[weight.factor];
        uint64_t blame = 0;
        for (int group = 0; group < (factor.twins[1] ? 2 : 1); group++)
            blame |= kh_blame_tally(&at, &shift.reads, factor.sizes[group]);
        return blame;
    }

    __device__ step_outcome fail(uint32_t level, uint64_t blame) const {
        pass_blame(level, blame);
        return STAY;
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
                return fail(level, shift.reads.cuts[index]);
            used += more;
            write([&] { cuts()[index] = cut; });
        }
        for (uint32_t index = own[0].first_tally; index < own[1].first_tally; index++) {
            uint32_t size = kh_take_tally(at, shift.plan.tallies[index], sizes(), KH_WARP);
            if (size < shift.plan.tallies[index].choice.least)
                return fail(level, kh_blame_tally(&at, &shift.reads, index));
            write([&] { sizes()[index] = size; });
        }
        path_weight weight = weigh(level, [&](uint32_t tally) { return sizes()[tally]; });
        if (weight.value == 0)
            return fail(level, blame_weight(at, weight));
        write([&] {
            path()[level] = image;
            kh_warp_frame &next = frame(level + 1);
            next.cursor = {0, UINT32_MAX, 0, 0};
            next.weight = weight.value;
            next.blame = shift.reads.levels[level + 1];
            next.used_cells = used;
            next.admitted = 0;
            next.spared = own[1].spared;
        });
        return GO_DOWN;
    }

    __device__ step_outcome refill(uint32_t level) {
        kh_warp_frame &own = frame(level);
        kh_set_cursor cursor = own.cursor;
        uint32_t first = cursor.next;
        if (first >= cursor.end)
            return GO_UP;
        uint32_t image = take_images(level, &cursor, false).id;
        uint32_t admitted = __ballot_sync(KH_ALL_LANES, image != KINHOP_NONE);
        own.waiting[kh_lane()] = image;
        write([&] {
            for (; own.spared > 0 && admitted; own.spared--)
                admitted &= admitted - 1;
            own.cursor = cursor, own.first = first, own.admitted = admitted;
        });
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
        if (shift.room > 0)
            list(level, batch.id);
        kh_place at = place(level, batch.id);
        path_weight weight = weigh(level, [&](uint32_t tally) {
            return tally < shift.plan.levels[level].first_tally
                       ? sizes()[tally]
                       : kh_take_tally(at, shift.plan.tallies[tally], sizes(), batch.group_lanes);
        });
        if (batch.id != KINHOP_NONE && (kh_lane() & (batch.group_lanes - 1)) == 0)
            count = kh_add_counts(count, weight.value);
        if (frame(level).blame != KH_BLAMELESS)
            add_blame(level, batch.id != KINHOP_NONE ? blame_weight(at, weight) : 0);
        return outcome;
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
                    write([&] { frame(level).admitted &= admitted - 1; });
            } else if (level + 1 == shift.plan.level_count) {
                outcome = finish_paths(level);
            } else if ((outcome = refill(level)) == STAY && frame(level).admitted) {
                continue; /* a stop would give these back, and the task might never advance */
            }
            given = 0;
            if (outcome == GO_UP && level == 0)
                return true;
            if (outcome == GO_UP)
                pass_blame(level - 1, frame(level).blame);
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
static __global__ void KH_LAUNCH_BOUNDS(KH_WALKING_WARPS *KH_WARP, PROCESSOR_BLOCKS)
    walk_tasks(const kh_shift shift, const kh_state_layout layout) {
    uint32_t worker = warp_walk::worker();
    if (worker >= shift.workers)
        return;
    char *state = SHARED_STATE ? (char *)kh_shared_memory() + kh_warp_in_block() * layout.bytes
                               : shift.scratch + worker * shift.scratch_bytes;
    warp_walk walk = {{shift, layout, state, kh_uniform(kh_cycles())}, 0};
    walk.work();
}

static kinhop_status launch(kinhop_context *context, const kh_shift &shift, const kh_plan *plan) {
    kh_state_layout layout = kh_lay_out_state(plan);
    bool shared = layout.bytes <= SHARED_STATE_BYTES;
    kh_grid grid = {kh_divide_up(shift.workers, KH_WALKING_WARPS), KH_WALKING_WARPS * KH_WARP,
                    shared ? KH_WALKING_WARPS * layout.bytes : 0};
    return kh_launch(context, shared ? walk_tasks<true> : walk_tasks<false>, grid, shift, layout);
}

/* Few cuts come near their bounds, so scratch starts as a warp's share of the cache. */
kh_shift_needs kh_needs_of_walk(const kh_gpu *gpu, const kh_plan *plan) {
    uint32_t warps =
        (uint32_t)kh_min(KH_WALKING_WARPS * PROCESSOR_BLOCKS, gpu->processor_threads / KH_WARP);
    uint32_t workers = gpu->multiprocessors * warps;
    uint64_t bytes = kh_lay_out_state(plan).bytes + gpu->cache_bytes / workers;
    return {workers, TASKS_A_WARP, kh_round_up(bytes, 256), launch};
}
