#include "graph/team.h"

#include "core/cpu.h"

#include <float.h>
#include <math.h>
#include <omp.h>
#include <sched.h>
#include <time.h>

enum {
    SHARED_WORK = 768,       /* less is done in about the time that handing it out takes */
    REPORTED_WORK = 1 << 20, /* some milliseconds' worth */
    SPINS = 1 << 10,         /* tens of microseconds, which most waits are within */
    YIELDS = 1 << 12, /* a millisecond or two: a thread that naps misses the start of a round */
    NAP_NANOSECONDS = 100000
};

#define ADJUSTMENT (1.0 / 16) /* of a share, at most: one round's times are mostly chance */
#define LEAST_SHARE (1.0 / 8) /* of an equal one, from which it can soon grow again */

#define DISMISSED UINT64_MAX

typedef struct kh_seat {
    /* Twice the last round whose part is finished, and one more once the next is begun. */
    alignas(KH_APART / 2) _Atomic uint64_t stage;
    double seconds;
    char apart[KH_APART - sizeof(uint64_t) - sizeof(double)];
} kh_seat;

kinhop_status kh_team_create(kinhop_context *context, kh_pool *pool, int size, kh_team *team) {
    *team = (kh_team){.context = context, .size = size, .parts = 1};
    team->seats = KH_NEW_ZEROED(context, pool, kh_seat, size);
    team->cuts = KH_NEW(context, pool, double, size + 1);
    if (!team->seats || !team->cuts)
        return KINHOP_NO_MEMORY;
    for (int part = 0; part <= size; part++)
        team->cuts[part] = (double)part / size;
    return KINHOP_OK;
}

static inline void spin(void) {
#if KH_X86
    __builtin_ia32_pause();
#endif
}

static void wait_a_little(uint64_t waits) {
    if (waits < SPINS)
        spin();
    else if (waits < SPINS + YIELDS)
        sched_yield();
    else
        nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
}

static void try_part(kh_team *team, int part, uint64_t round) {
    _Atomic uint64_t *stage = &team->seats[part].stage;
    uint64_t unbegun = 2 * round - 2;
    if (!atomic_compare_exchange_strong(stage, &unbegun, unbegun + 1))
        return;
    team->task(team->job, part);
    atomic_store_explicit(stage, 2 * round, memory_order_release);
}

static void follow(kh_team *team, int part) {
    uint64_t last = 0;
    for (uint64_t waits = 0;; waits++) {
        uint64_t round = atomic_load_explicit(&team->round, memory_order_acquire);
        if (round == DISMISSED)
            return;
        if (round == last) {
            wait_a_little(waits);
        } else {
            try_part(team, part, round);
            last = round;
            waits = 0;
        }
    }
}

kinhop_status kh_team_lead(kh_team *team, void (*lead)(void *job), void *job) {
    KH_TRY(kh_progress(team->context, team->done, team->total));
    if (team->size == 1) {
        lead(job);
        return team->status;
    }
#pragma omp parallel num_threads(team->size)
    if (omp_get_thread_num() == 0) {
        lead(job);
        team->round = DISMISSED;
    } else {
        follow(team, omp_get_thread_num());
    }
    return team->status;
}

/* It looks at every seat in each sweep, so that the cache misses overlap. */
static void finish_round(kh_team *team, uint64_t round) {
    for (uint64_t waits = 0;; waits++) {
        uint64_t least = 2 * round;
        for (int part = 1; part < team->size; part++)
            least =
                kh_min(least, atomic_load_explicit(&team->seats[part].stage, memory_order_acquire));
        if (least == 2 * round)
            return;
        for (int part = 1; part < team->size && least == 2 * round - 2; part++)
            if (team->seats[part].stage == least)
                try_part(team, part, round);
        wait_a_little(waits);
    }
}

void kh_team_run(kh_team *team, kh_task *task, void *job, uint64_t work) {
    int parts = work < SHARED_WORK ? 1 : team->size;
    if (team->parts != parts) /* waiting threads are reading this cache line */
        team->parts = parts;
    atomic_store_explicit(&team->claimed, 0, memory_order_relaxed);
    if (parts == 1) {
        task(job, 0);
        return;
    }
    uint64_t round = atomic_load_explicit(&team->round, memory_order_relaxed) + 1;
    team->task = task;
    team->job = job;
    atomic_store_explicit(&team->round, round, memory_order_release);
    task(job, 0);
    finish_round(team, round);
}

void kh_team_tick(kh_team *team, int part, uint64_t work) {
    if (part != 0)
        return;
    team->unreported_work += work;
    if (team->unreported_work < REPORTED_WORK || kh_team_cancelled(team))
        return;
    team->unreported_work = 0;
    team->status = kh_progress(team->context, kh_min(team->done, team->total), team->total);
}

/* ---- Paced shares ---- */

kh_range kh_team_paced_share(const kh_team *team, int part, uint64_t count) {
    if (team->parts == 1)
        return (kh_range){0, count};
    return (kh_range){(uint64_t)(team->cuts[part] * (double)count),
                      (uint64_t)(team->cuts[part + 1] * (double)count)};
}

double kh_team_clock(const kh_team *team) {
    return team->parts > 1 ? omp_get_wtime() : 0;
}

void kh_team_note_time(kh_team *team, int part, double began) {
    team->seats[part].seconds = kh_team_clock(team) - began;
}

void kh_team_adjust_shares(kh_team *team) {
    if (team->parts == 1)
        return;
    double total = DBL_MIN; /* a coarse clock may not have moved */
    for (int part = 0; part < team->size; part++)
        total += team->seats[part].seconds;
    double begin = 0;
    for (int part = 0; part < team->size; part++) {
        double lateness = fmin(team->seats[part].seconds / total * team->size - 1, 1);
        double share = (team->cuts[part + 1] - begin) * (1 - ADJUSTMENT * lateness);
        begin = team->cuts[part + 1];
        team->cuts[part + 1] = team->cuts[part] + fmax(share, LEAST_SHARE / team->size);
    }
    for (int part = 1; part <= team->size; part++)
        team->cuts[part] /= team->cuts[team->size];
}
