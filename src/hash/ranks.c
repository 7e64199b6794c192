/* Threads mark ids in bitmaps of their own, where memory allows, since a shared one would bounce
 * between their caches. The bitmaps are then merged and counted, a stripe at a time. */
#include "hash/ranks.h"

#include "core/cpu.h"

#include <omp.h>

enum {
    BOUND_PER_ID = 8,       /* keeps the words under two bytes for each id given */
    ALWAYS_DENSE = 1 << 20, /* a bitmap this small beats hashing, however few the ids */
    STRIPE_WORDS = 1 << 10,
    FEW_IDS = 1 << 18 /* numbered sooner than threads wake */
};

typedef struct ranking {
    const kh_id_run *runs;
    size_t run_count;
    int threads;
    uint64_t stripes;
    uint32_t *bitmaps; /* `copies` of them, end to end */
    int copies;
    kh_rank_word *words;
    uint64_t *stripe_starts;
} ranking;

bool kh_ids_are_dense(uint64_t count, uint64_t bound) {
    return bound <= ALWAYS_DENSE || bound / BOUND_PER_ID <= count;
}

static void mark_alone(uint32_t *restrict bitmap, kh_id_run run) {
    /* Sorted ids fall in one word again and again; two at a time, half a run apart, overlap. */
    uint64_t half = (run.count + 1) / 2;
    const uint32_t *late = run.ids + run.count - half;
    for (uint64_t i = 0; i < half; i++) {
        bitmap[run.ids[i] / 32] |= 1U << run.ids[i] % 32;
        bitmap[late[i] / 32] |= 1U << late[i] % 32;
    }
}

static void mark_together(uint32_t *bitmap, kh_id_run run) {
    for (uint64_t i = 0; i < run.count; i++) {
        uint32_t *word = &bitmap[run.ids[i] / 32];
        uint32_t bit = 1U << run.ids[i] % 32;
        if (!(__atomic_load_n(word, __ATOMIC_RELAXED) & bit))
            __atomic_fetch_or(word, bit, __ATOMIC_RELAXED);
    }
}

static void mark_ids(const ranking *job) {
#pragma omp parallel for num_threads(job->threads) schedule(dynamic, 4)
    for (size_t run = 0; run < job->run_count; run++) {
        uint64_t copy = (uint64_t)(omp_get_thread_num() * job->copies / omp_get_num_threads());
        uint32_t *bitmap = job->bitmaps + copy * job->stripes * STRIPE_WORDS;
        if (job->copies == job->threads)
            mark_alone(bitmap, job->runs[run]);
        else
            mark_together(bitmap, job->runs[run]);
    }
}

/* Leaves the union in the first bitmap, and returns how many bits it has. */
static uint64_t merge_bitmaps(const ranking *job) {
#pragma omp parallel for num_threads(job->threads)
    for (uint64_t stripe = 0; stripe < job->stripes; stripe++) {
        uint32_t *merged = job->bitmaps + stripe * STRIPE_WORDS;
        for (int copy = 1; copy < job->copies; copy++)
            for (int i = 0; i < STRIPE_WORDS; i++)
                merged[i] |= merged[(uint64_t)copy * job->stripes * STRIPE_WORDS + i];
        uint64_t count = 0;
        for (int i = 0; i < STRIPE_WORDS; i++)
            count += (uint64_t)__builtin_popcount(merged[i]);
        job->stripe_starts[stripe] = count;
    }
    uint64_t total = 0;
    for (uint64_t stripe = 0; stripe < job->stripes; stripe++) {
        total += job->stripe_starts[stripe];
        job->stripe_starts[stripe] = total - job->stripe_starts[stripe];
    }
    return total;
}

static void list_ids(const ranking *job, uint64_t *values) {
#pragma omp parallel for num_threads(job->threads)
    for (uint64_t stripe = 0; stripe < job->stripes; stripe++) {
        uint64_t next = job->stripe_starts[stripe];
        for (uint64_t word = stripe * STRIPE_WORDS; word < (stripe + 1) * STRIPE_WORDS; word++) {
            job->words[word] = (kh_rank_word){job->bitmaps[word], (uint32_t)next};
            for (uint32_t bits = job->bitmaps[word]; bits; bits &= bits - 1)
                values[next++] = word * 32 + (uint64_t)__builtin_ctz(bits);
        }
    }
}

static void replace_ids(const ranking *job) {
    void (*rank_run)(const kh_rank_word *, kh_id_run) = kh_rank_run;
#if KH_X86
    if (kh_cpu_instructions() >= KH_AVX2)
        rank_run = kh_rank_run_avx2;
#endif
#pragma omp parallel for num_threads(job->threads) schedule(dynamic, 4)
    for (size_t run = 0; run < job->run_count; run++)
        rank_run(job->words, job->runs[run]);
}

kinhop_status kh_rank_ids(kinhop_context *context, kh_pool *pool, const kh_id_run *runs,
                          size_t run_count, uint64_t bound, uint64_t **values, uint64_t *distinct) {
    uint64_t count = 0;
    for (size_t run = 0; run < run_count; run++)
        count += runs[run].count;
    ranking job = {.runs = runs,
                   .run_count = run_count,
                   .threads = count > FEW_IDS ? context->threads : 1,
                   .stripes = kh_divide_up(kh_max(bound, 1), 32ULL * STRIPE_WORDS)};
    uint64_t words = job.stripes * STRIPE_WORDS;
    job.copies = 1 + (int)kh_min(count / (words * sizeof(uint32_t)), (uint64_t)job.threads - 1);
    job.bitmaps = KH_NEW_ZEROED(context, pool, uint32_t, words * (uint64_t)job.copies);
    job.words = KH_NEW(context, pool, kh_rank_word, words);
    job.stripe_starts = KH_NEW(context, pool, uint64_t, job.stripes);
    if (!job.bitmaps || !job.words || !job.stripe_starts)
        return KINHOP_NO_MEMORY;

    mark_ids(&job);
    KH_TRY(kh_progress(context, 1, 2));
    *distinct = merge_bitmaps(&job);
    *values = KH_NEW(context, pool, uint64_t, *distinct);
    if (!*values)
        return KINHOP_NO_MEMORY;
    list_ids(&job, *values);
    bool ids_are_their_numbers = *distinct == 0 || (*values)[*distinct - 1] == *distinct - 1;
    if (!ids_are_their_numbers)
        replace_ids(&job);
    kh_free(pool, job.bitmaps);
    kh_free(pool, job.words);
    kh_free(pool, job.stripe_starts);
    return KINHOP_OK;
}
