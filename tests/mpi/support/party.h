/* Runs each case on 1, 2, 3 and 4 ranks, on each back end. cmocka leaves a failed test by a jump,
 * and the other ranks would wait for ever, so here a failed check ends the whole launch. */
#ifndef KINHOP_TESTS_MPI_PARTY_H
#define KINHOP_TESTS_MPI_PARTY_H

#include "core/memory.h"

#include <kinhop/mpi.h>

#include <stdatomic.h>
#include <string.h>

typedef struct party {
    MPI_Comm communicator;
    int rank, size;
    kinhop_device device;
    bool is_slow;            /* the GPU is pretended or sanitized */
    kinhop_context *context; /* on `device`; all that it allocates must be freed by the end */
    kinhop_context *alone;   /* on the CPU, for the answers of one process */
    kh_pool memory;          /* released when the case ends */
    const char *folder;      /* empty at first, and the same on all ranks */
    int warnings;
    char warning[KH_SENTENCE_BYTES]; /* the last */

    /* So many allocations, or progress calls, pass before one fails; negative for all. */
    atomic_int allocations_left, reports_left;
    atomic_int live_blocks;
} party;

typedef struct party_case {
    const char *name;
    void (*run)(party *on);
    bool on_gpu_too;
    bool mixes; /* of three ranks on the GPU, the middle one is on the CPU instead */
} party_case;
#define ON_THE_CPU(test)                                                                           \
    { #test, test, false, false }
#define ON_EACH_DEVICE(test)                                                                       \
    { #test, test, true, false }
#define ON_MIXED_DEVICES_TOO(test)                                                                 \
    { #test, test, true, true }

/* main's body. An argument is a glob that picks cases. */
int run_party(int argc, char **argv, const party_case *cases, size_t count);
#define PARTY_MAIN(...)                                                                            \
    int main(int argc, char **argv) {                                                              \
        const party_case cases[] = {__VA_ARGS__};                                                  \
        return run_party(argc, argv, cases, sizeof cases / sizeof *cases);                         \
    }

_Noreturn void give_up_at(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define CHECK_THAT(condition, ...)                                                                 \
    ((condition) ? (void)0 : give_up_at(__FILE__, __LINE__, __VA_ARGS__))
#define CHECK(condition) CHECK_THAT(condition, "%s", #condition)
#define CHECK_OK(context, call) CHECK_THAT((call) == KINHOP_OK, "%s", kinhop_error(context))
#define CHECK_FAILS(context, call, status, words)                                                  \
    CHECK_THAT((call) == (status) && strstr(kinhop_error(context), words), "it said \"%s\"",       \
               kinhop_error(context))

void *room_for(party *on, uint64_t count, size_t size);
#define ROOM(on, type, count) ((type *)room_for(on, count, sizeof(type)))

/* The path of a file in the folder. Unless `bytes` is NULL, rank 0 writes it and all wait. */
const char *shared_file(party *on, const char *name, const void *bytes, size_t size);

/* Repeats `attempt` while one rank's first allocation fails, then its second, and so on, until it
 * succeeds; then the same for progress calls. All ranks must fail alike, and leak nothing. */
void sabotage_in_turn(party *on, kinhop_status (*attempt)(party *on, void *user), void *user);

#endif
