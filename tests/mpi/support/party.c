#include "mpi/support/party.h"

#include "gpu/device.h"
#include "support/fault_log.h"
#include "support/sanitizer.h"

#include <fnmatch.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    THREADS = 2, /* a rank */
    NEVER = -1
};

static char current_case[256];

void give_up_at(const char *file, int line, const char *format, ...) {
    char cause[2 * KH_SENTENCE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    (void)fprintf(stderr, "FAILED %s\n%s:%d: %s\n", current_case, file, line, cause);
    _exit(EXIT_FAILURE);
}

void *room_for(party *on, uint64_t count, size_t size) {
    void *room = kh_allocate_zeroed(on->alone, &on->memory, count, size);
    CHECK(room);
    return room;
}

const char *shared_file(party *on, const char *name, const void *bytes, size_t size) {
    size_t length = strlen(on->folder) + strlen(name) + 2;
    char *path = ROOM(on, char, length);
    (void)snprintf(path, length, "%s/%s", on->folder, name);
    if (!bytes)
        return path;
    MPI_Barrier(on->communicator); /* others may still be reading an earlier one */
    if (on->rank == 0) {
        FILE *file = fopen(path, "wb");
        CHECK(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    }
    MPI_Barrier(on->communicator);
    return path;
}

/* ---- The context ---- */

static bool is_due(party *on, bool cancels) {
    atomic_int *left = cancels ? &on->reports_left : &on->allocations_left;
    if (*left < 0 || (*left)-- != 0)
        return false;
    log_fault(cancels);
    return true;
}

static void *allocate(void *user, size_t bytes, kinhop_location location) {
    party *on = user;
    if (is_due(on, false))
        return NULL;
    on->live_blocks++;
    return kh_allocate_at(on->alone, &on->memory, location, bytes, 1);
}

static void release(void *user, void *memory, size_t bytes, kinhop_location location) {
    (void)bytes;
    (void)location;
    party *on = user;
    on->live_blocks--;
    kh_free(&on->memory, memory);
}

static bool hear_progress(void *user, const char *phase, uint64_t done, uint64_t total) {
    CHECK(phase[0] && (total == 0 || done <= total));
    return !is_due(user, true);
}

static void hear_warning(void *user, const char *sentence) {
    party *on = user;
    on->warnings++;
    (void)snprintf(on->warning, sizeof on->warning, "%s", sentence);
}

static void open_contexts(party *on) {
    kinhop_context_options options;
    kinhop_context_options_init(&options, sizeof options);
    options.threads = THREADS;
    options.device = KINHOP_DEVICE_CPU;
    CHECK_OK(on->alone, kinhop_context_create(&options, &on->alone));
    options.device = on->device;
    options.allocator = (kinhop_allocator){allocate, release, on};
    options.user = on;
    options.progress = hear_progress;
    options.warning = hear_warning;
    CHECK_OK(on->context, kinhop_context_create(&options, &on->context));
}

/* ---- Sabotage ---- */

static void check_same_sentence(const party *on) {
    char first[KH_SENTENCE_BYTES];
    (void)snprintf(first, sizeof first, "%s", kinhop_error(on->context));
    MPI_Bcast(first, sizeof first, MPI_CHAR, 0, on->communicator);
    CHECK_THAT(strcmp(first, kinhop_error(on->context)) == 0, "rank 0 said \"%s\", and this \"%s\"",
               first, kinhop_error(on->context));
}

void sabotage_in_turn(party *on, kinhop_status (*attempt)(party *on, void *user), void *user) {
    CHECK_OK(on->context, attempt(on, user)); /* which may cache forms on a handle */
    kinhop_context_trim(on->context);
    int blocks = on->live_blocks;
    for (int cancels = 0; cancels <= 1; cancels++) {
        atomic_int *left = cancels ? &on->reports_left : &on->allocations_left;
        for (int passed = 0, struck = true; struck; passed++) {
            bool is_victim = on->rank == passed % on->size;
            *left = is_victim ? passed : NEVER;
            kinhop_status status = attempt(on, user);
            struck = is_victim && *left < 0;
            *left = NEVER;
            MPI_Allreduce(MPI_IN_PLACE, &struck, 1, MPI_INT, MPI_LOR, on->communicator);
            CHECK_THAT(status == KINHOP_OK ||
                           (struck && status == (cancels ? KINHOP_CANCELLED : KINHOP_NO_MEMORY)),
                       "after %d, it said \"%s\"", passed, kinhop_error(on->context));
            check_same_sentence(on);
            kinhop_context_trim(on->context);
            CHECK_THAT(on->live_blocks == blocks, "a leak after %d", passed);
        }
    }
}

/* ---- Running cases ---- */

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

static void run_case(const party_case *chosen, party on) {
    char folder[] = "/tmp/kinhop-test-XXXXXX";
    MPI_Comm_rank(on.communicator, &on.rank);
    MPI_Comm_size(on.communicator, &on.size);
    if (chosen->mixes && on.size == 3 && on.rank == 1)
        on.device = KINHOP_DEVICE_CPU;
    (void)snprintf(current_case, sizeof current_case, "%s on the %s, rank %d of %d", chosen->name,
                   on.device == KINHOP_DEVICE_GPU ? "GPU" : "CPU", on.rank, on.size);
    CHECK(on.rank > 0 || mkdtemp(folder));
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, on.communicator);
    on.folder = folder;
    on.allocations_left = on.reports_left = NEVER;
    open_contexts(&on);
    chosen->run(&on);
    kinhop_context_free(on.context);
    CHECK_THAT(on.live_blocks == 0, "%d blocks have leaked", on.live_blocks);
    kh_pool_release(&on.memory);
    kinhop_context_free(on.alone);
    MPI_Barrier(on.communicator);
    CHECK(on.rank > 0 || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
}

static void run_on_each_size(const party_case *chosen, party on) {
    int rank = 0;
    int ranks = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    double start = MPI_Wtime();
    for (int size = 1; size <= ranks; size++) {
        MPI_Comm_split(MPI_COMM_WORLD, rank < size, -rank, &on.communicator);
        if (rank < size)
            run_case(chosen, on);
        MPI_Comm_free(&on.communicator);
        /* Ranks that sit out sleep, since MPI's own waiting would take the others' cores. */
        MPI_Request all_done;
        MPI_Ibarrier(MPI_COMM_WORLD, &all_done);
        for (int is_done = 0; MPI_Test(&all_done, &is_done, MPI_STATUS_IGNORE), !is_done;)
            usleep(1000);
    }
    if (rank == 0)
        printf("PASSED %s on the %s in %.2f s\n", chosen->name,
               on.device == KINHOP_DEVICE_GPU ? "GPU" : "CPU", MPI_Wtime() - start);
}

static bool find_gpu(party *on) {
    kinhop_context *context = NULL;
    kinhop_gpu_info info = {.size = sizeof info};
    CHECK_OK(context, kinhop_context_create(NULL, &context));
    bool is_usable = kinhop_gpu_describe(context, 0, &info) == KINHOP_OK;
    CHECK_THAT(is_usable || !getenv("KINHOP_REQUIRE_GPU"), "%s", kinhop_error(context));
    kinhop_context_free(context);
    on->is_slow = strstr(info.name, "fibres") != NULL || is_gpu_sanitized();
    return is_usable;
}

int run_party(int argc, char **argv, const party_case *cases, size_t count) {
    int threading = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    party on_gpu = {.device = KINHOP_DEVICE_GPU};
    bool has_gpu = find_gpu(&on_gpu);
    for (const party_case *each = cases; each < cases + count; each++) {
        if (argc > 1 && fnmatch(argv[1], each->name, 0) != 0)
            continue;
        if (!is_gpu_sanitized())
            run_on_each_size(each, (party){.device = KINHOP_DEVICE_CPU});
        if (each->on_gpu_too && has_gpu)
            run_on_each_size(each, on_gpu);
    }
    MPI_Finalize();
    puts("[  PASSED  ]"); /* as cmocka ends, for sanitize-gpu.sh */
    return EXIT_SUCCESS;
}
