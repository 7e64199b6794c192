/* Settles a batch whose keys have their slots. Which of several equal keys won the slot was chance,
 * so the losers hold a contest of their ranks in the batch, and the winner then compares itself
 * with the best of them. A key that was there before has no winner, and so an insert leaves it
 * alone. */
#include "hash/gpu/open/open.cuh"

#include "gpu/marks.cuh"
#include "hash/gpu/contests.cuh"

enum {
    SUM_THREADS = 1024 /* and the sums that their block keeps */
};

static __global__ void count_wins(kh_claims claims, kh_counter counter) {
    unsigned own = 0;
    KH_FOR_EACH (word, kh_divide_up(claims.count, KH_WARP))
        own += __popc(claims.won[word]);
    kh_publish_count(counter, own);
}

kinhop_status kh_count_winners(kinhop_context *context, const kh_open *open, uint64_t *total,
                               kh_claims *claims) {
    const unsigned thread_keys = 4 * KH_WARP;
    kh_counter counter = {open->running, total};
    KH_TRY(kh_launch(context, count_wins,
                     kh_grid_for(context, kh_divide_up(claims->count, thread_keys)), *claims,
                     counter));
    return kh_await_count(context, counter, &claims->winners);
}

template <typename Word>
static __global__ void empty_claimed(kh_buckets buckets, kh_claims claims) {
    uint32_t i = kh_own_row();
    if (i < claims.count && kh_has_won(claims, i))
        *kh_slot_at<Word>(buckets, claims.slots[i]) = {};
}

kinhop_status kh_undo_claims(kinhop_context *context, const kh_open *open,
                             const kh_claims &claims) {
    return kh_with_word(open, [&](auto word) {
        return kh_launch(context, empty_claimed<decltype(word)>, kh_row_grid(claims.count),
                         open->buckets, claims);
    });
}

/* ---- The first or the last occurrence ---- */

struct ranking {
    kh_contests contests; /* with no entries if there were no losers */
    bool last_wins;
};

/* Turns a place in the caller's batch into a rank, and back. */
static __device__ uint32_t flip(const ranking &rule, const kh_claims &claims, uint32_t place) {
    return rule.last_wins ? claims.count - 1 - place : place;
}

static __device__ uint32_t rank_of(const ranking &rule, const kh_claims &claims, uint32_t key) {
    return flip(rule, claims, claims.places ? claims.origins[key] : key);
}

/* The likely best go first, so that the others only read. */
static __global__ void enter_losers(kh_claims claims, ranking rule) {
    if (kh_own_row() >= claims.count)
        return;
    uint32_t i = flip(rule, claims, kh_own_row());
    if (!kh_has_won(claims, i))
        kh_enter_contest(rule.contests, claims.slots[i], rank_of(rule, claims, i));
}

static __global__ void invert_places(kh_claims claims) {
    if (kh_own_row() < claims.count)
        claims.origins[claims.places[kh_own_row()]] = kh_own_row();
}

static kinhop_status hold_contests(kinhop_context *context, kh_pool *work, const kh_open *open,
                                   const kh_claims &claims, ranking *rule) {
    uint64_t most = kh_min(claims.count - claims.winners, open->store.keys + claims.winners);
    if (claims.places)
        KH_TRY(kh_launch(context, invert_places, kh_row_grid(claims.count), claims));
    if (most == 0)
        return KINHOP_OK;
    kh_contests *contests = &rule->contests;
    *contests = kh_plan_contests(most, open->store.slots + kh_bucket_slots<kh_narrow>);
    contests->entries = claims.spare;
    if (contests->size > claims.spare_count)
        KH_TRY(kh_gpu_new(context, work, contests->size, &contests->entries));
    KH_TRY(kh_gpu_fill(context, contests->entries, 0xff, contests->size * sizeof(kh_wide)));
    return kh_launch(context, enter_losers, kh_row_grid(claims.count), claims, *rule);
}

template <typename Word>
static __global__ void write_best_losers(kh_buckets buckets, kh_claims claims, ranking rule) {
    uint32_t i = kh_own_row();
    if (i < claims.count && !kh_has_won(claims, i) &&
        kh_winning_rank(rule.contests, claims.slots[i]) == rank_of(rule, claims, i))
        kh_slot_at<Word>(buckets, claims.slots[i])->value = ((const Word *)claims.values)[i];
}

/* The slot of a winner whom nobody met holds the right value already. */
template <typename Word>
static __global__ void write_best_of_new(kh_buckets buckets, kh_claims claims, ranking rule,
                                         const Word *given) {
    uint32_t i = kh_own_row();
    if (i >= claims.count || !kh_has_won(claims, i))
        return;
    uint32_t rival = kh_winning_rank(rule.contests, claims.slots[i]);
    if (rival != KINHOP_NONE)
        kh_slot_at<Word>(buckets, claims.slots[i])->value =
            given[flip(rule, claims, min(rival, rank_of(rule, claims, i)))];
}

template <typename Word>
static __global__ void zero_values(kh_buckets buckets, kh_claims claims) {
    if (kh_own_row() >= claims.count)
        return;
    Word *value = &kh_slot_at<Word>(buckets, claims.slots[kh_own_row()])->value;
    if (*value != 0)
        *value = 0;
}

template <typename Word>
static kinhop_status choose_values(kinhop_context *context, kh_pool *work, const kh_open *open,
                                   const kh_change *change, const kh_claims &claims) {
    ranking rule = {{}, change->kind == KH_ASSIGN};
    kh_grid grid = kh_row_grid(claims.count);
    if (claims.winners == claims.count || (!rule.last_wins && (!claims.winners || !claims.values)))
        return KINHOP_OK;
    if (!claims.values)
        return kh_launch(context, zero_values<Word>, grid, open->buckets, claims);
    KH_TRY(hold_contests(context, work, open, claims, &rule));
    if (rule.last_wins)
        KH_TRY(kh_launch(context, write_best_losers<Word>, grid, open->buckets, claims, rule));
    if (claims.winners == 0)
        return KINHOP_OK;
    return kh_launch(context, write_best_of_new<Word>, grid, open->buckets, claims, rule,
                     (const Word *)change->values);
}

/* ---- Ids ---- */

static __device__ uint32_t first_place(const ranking &rule, const kh_claims &claims, uint32_t key) {
    uint32_t own = rank_of(rule, claims, key);
    return rule.contests.entries ? min(own, kh_winning_rank(rule.contests, claims.slots[key]))
                                 : own;
}

static __global__ void mark_first_places(kh_claims claims, ranking rule, kh_marks firsts) {
    uint32_t i = kh_own_row();
    if (i >= claims.count || !kh_has_won(claims, i))
        return;
    uint32_t place = first_place(rule, claims, i);
    atomicOr(&firsts.bits[place / KH_WARP], 1u << place % KH_WARP);
}

static __global__ void count_first_places(kh_marks firsts) {
    KH_FOR_EACH (word, firsts.word_count)
        firsts.before[word] = __popc(firsts.bits[word]);
}

template <typename Word>
static __global__ void write_new_ids(kh_buckets buckets, kh_claims claims, ranking rule,
                                     kh_marks firsts, uint64_t next_id) {
    uint32_t i = kh_own_row();
    if (i < claims.count && kh_has_won(claims, i))
        kh_slot_at<Word>(buckets, claims.slots[i])->value =
            (Word)(next_id + kh_marks_before(firsts, first_place(rule, claims, i)));
}

template <typename Word>
static kinhop_status number_new_keys(kinhop_context *context, kh_pool *work, const kh_open *open,
                                     uint64_t next_id, const kh_claims &claims) {
    ranking rule = {};
    kh_marks firsts;
    kh_grid grid = kh_row_grid(claims.count);
    KH_TRY(hold_contests(context, work, open, claims, &rule));
    KH_TRY(kh_make_marks(context, work, claims.count, &firsts));
    KH_TRY(kh_launch(context, mark_first_places, grid, claims, rule, firsts));
    KH_TRY(kh_launch(context, count_first_places, kh_grid_for(context, firsts.word_count), firsts));
    KH_TRY(kh_count_marks(context, work, &firsts));
    return kh_launch(context, write_new_ids<Word>, grid, open->buckets, claims, rule, firsts,
                     next_id);
}

template <typename Word>
static __global__ void read_ids(kh_buckets buckets, kh_claims claims, Word *ids) {
    uint32_t i = kh_own_row();
    if (i < claims.count)
        ids[i] = kh_slot_at<Word>(buckets, claims.slots[i])->value;
}

/* ---- Sums ---- */

/* In two halves, since only 32-bit atomics are quick in shared memory. */
struct slot_sum {
    unsigned slot, low, high;
};

/* A block first adds up in shared memory what it can, so that a frequent key is no hot spot. */
template <typename Word>
static __global__ void __launch_bounds__(SUM_THREADS)
    add_losers(kh_buckets buckets, kh_claims claims) {
    slot_sum *sums = kh_shared_array<slot_sum, SUM_THREADS>();
    sums[threadIdx.x] = {KINHOP_NONE, 0, 0};
    __syncthreads();
    uint32_t i = kh_own_row();
    if (i < claims.count && !kh_has_won(claims, i)) {
        uint32_t slot = claims.slots[i];
        uint64_t amount = claims.values ? ((const Word *)claims.values)[i] : 1;
        slot_sum *sum = &sums[slot % SUM_THREADS];
        unsigned owner = atomicCAS(&sum->slot, KINHOP_NONE, slot);
        if (owner == KINHOP_NONE || owner == slot) {
            unsigned high = (unsigned)((amount + atomicAdd(&sum->low, (unsigned)amount)) >> 32);
            if (high != 0)
                atomicAdd(&sum->high, high);
        } else {
            atomicAdd(&kh_slot_at<Word>(buckets, slot)->value, (Word)amount);
        }
    }
    __syncthreads();
    slot_sum sum = sums[threadIdx.x];
    if (sum.slot != KINHOP_NONE)
        atomicAdd(&kh_slot_at<Word>(buckets, sum.slot)->value,
                  (Word)((uint64_t)sum.high << 32 | sum.low));
}

template <typename Word>
static kinhop_status settle(kinhop_context *context, kh_pool *work, const kh_open *open,
                            const kh_change *change, const kh_claims &claims) {
    if (change->kind == KH_ADD)
        return kh_launch(context, add_losers<Word>,
                         kh_row_grid(claims.winners < claims.count ? claims.count : 0, SUM_THREADS),
                         open->buckets, claims);
    if (change->kind != KH_NUMBER)
        return choose_values<Word>(context, work, open, change, claims);
    if (claims.winners > 0)
        KH_TRY(number_new_keys<Word>(context, work, open, change->next_id, claims));
    if (!change->ids)
        return KINHOP_OK;
    kh_lookup ordered = {change->keys, 0, claims.places ? claims.keys : change->ids, NULL};
    kh_lookup wanted = {change->keys, 0, change->ids, NULL};
    KH_TRY(kh_launch(context, read_ids<Word>, kh_row_grid(claims.count), open->buckets, claims,
                     (Word *)ordered.values));
    return claims.places ? kh_restore_order(context, open, claims.places, &ordered, &wanted)
                         : KINHOP_OK;
}

kinhop_status kh_settle(kinhop_context *context, kh_pool *work, kh_open *open,
                        const kh_change *change, const kh_claims &claims) {
    kinhop_status status = kh_with_word(open, [&](auto word) {
        return settle<decltype(word)>(context, work, open, change, claims);
    });
    if (status == KINHOP_OK)
        open->store.values = open->store.keys += claims.winners;
    else
        kh_undo_claims(context, open, claims);
    return status;
}
