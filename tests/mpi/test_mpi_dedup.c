/* kinhop_mpi_dedup against one process, with windows so small that lines straddle them and hash
 * functions so poor that lines collide. */
#include "mpi/dedup/dedup.h"
#include "mpi/support/party.h"
#include "support/random.h"

#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

typedef struct trial {
    const char *inputs[3];
    size_t input_count;
    const char *output;
    kinhop_dedup_options options;
    kh_dedup_tuning tuning;
    kinhop_mpi_dedup_result result;
} trial;

static trial trial_of(party *on, const char *input, uint64_t window_bytes) {
    return (trial){{input},
                   1,
                   shared_file(on, "out", NULL, 0),
                   {.size = sizeof(kinhop_dedup_options)},
                   {{on->rank + 1, UINT64_MAX}, window_bytes, KINHOP_MAX_LINE_BYTES},
                   {0}};
}

static kinhop_status run(party *on, void *user) {
    trial *it = user;
    kh_world world;
    CHECK_OK(on->context, kh_enter_world(on->context, on->communicator, &world));
    it->result = (kinhop_mpi_dedup_result){0};
    kh_dedup_files files = {it->inputs, it->input_count, it->output};
    return kh_leave_world(&world,
                          kh_dedup_jointly(&world, files, &it->options, it->tuning, &it->result));
}

static kh_line_text content_of(party *on, const char *path, uint64_t most) {
    char *bytes = ROOM(on, char, most + 1);
    FILE *file = fopen(path, "rb");
    CHECK(file);
    size_t size = fread(bytes, 1, most + 1, file);
    CHECK(fclose(file) == 0 && size <= most);
    return (kh_line_text){bytes, size};
}

static void check_against_one_process(party *on, trial *it, uint64_t most_bytes) {
    const char *path =
        shared_file(on, kh_names_gzip(it->output) ? "expected.gz" : "expected", NULL, 0);
    kinhop_dedup_result alone = {.size = sizeof alone};
    if (on->rank == 0)
        CHECK_OK(on->alone,
                 kinhop_dedup(on->alone, it->inputs, it->input_count, path, &it->options, &alone));
    MPI_Bcast(&alone, sizeof alone, MPI_BYTE, 0, on->communicator);
    CHECK_OK(on->context, run(on, it));
    CHECK(it->result.lines == alone.lines && it->result.distinct == alone.distinct &&
          it->result.written == alone.written);
    if (on->rank > 0)
        return;
    kh_line_text expected = content_of(on, path, most_bytes);
    kh_line_text got = content_of(on, it->output, most_bytes);
    CHECK(got.size == expected.size && memcmp(got.bytes, expected.bytes, got.size) == 0);
}

static const char *gzip_file(party *on, const char *name, const char *bytes, size_t size) {
    const char *path = shared_file(on, name, "", 0);
    if (on->rank == 0) {
        gzFile file = gzopen(path, "wb1");
        CHECK(gzwrite(file, bytes, (unsigned)size) == (int)size && gzclose(file) == Z_OK);
    }
    MPI_Barrier(on->communicator);
    return path;
}

static const char *random_file(party *on, uint64_t *seed, const char *name, size_t size) {
    static const char alphabet[] = "aaab ,\r\n\n\n\0"; /* and its own NUL */
    char *bytes = ROOM(on, char, size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = alphabet[draw(seed, sizeof alphabet)];
    if (size > 100 && draw(seed, 2))
        memset(bytes + draw(seed, (uint32_t)size - 100), 'a', 100);
    return draw(seed, 3) ? shared_file(on, name, bytes, size) : gzip_file(on, name, bytes, size);
}

static void random_inputs_give_what_one_process_does(party *on) {
    static const char *const names[] = {"a", "b", "c"};
    for (uint64_t round = 0; round < (on->is_slow ? 2 : 12); round++) {
        uint64_t seed = round * 8 + on->size;
        trial it = trial_of(on, NULL, on->is_slow ? 100 : 16 + draw(&seed, 100));
        it.input_count = 1 + draw(&seed, 3);
        for (size_t i = 0; i < it.input_count; i++)
            it.inputs[i] = random_file(on, &seed, names[i], draw(&seed, draw(&seed, 4) ? 400 : 4));
        it.options.count = round & 1;
        it.options.repeated = round & 2;
        it.options.field = draw(&seed, 3);
        it.options.separator = draw(&seed, 2) ? ',' : 0;
        it.options.zero_terminated = draw(&seed, 3) == 0;
        it.tuning.hasher.mask = on->is_slow || draw(&seed, 3) ? UINT64_MAX : 0xF;
        if (draw(&seed, 3) == 0)
            it.output = draw(&seed, 2) ? shared_file(on, "out.gz", NULL, 0) : it.inputs[0];
        check_against_one_process(on, &it, 1 << 13);
    }
}

static void threads_share_large_windows(party *on) {
    size_t size = on->is_slow ? 1 << 10 : 1 << 19;
    uint64_t seed = 1;
    trial it = trial_of(on, random_file(on, &seed, "in", size), 100000);
    for (int count = 0; count <= 1; count++) {
        it.options.count = count;
        check_against_one_process(on, &it, 2 * size);
    }
}

static void gzip_is_cut_into_the_members_of_one_process(party *on) {
    enum {
        SIZE = 5 * KH_PIECE_BYTES / 2,
        LINE = 1000
    };
    char *bytes = ROOM(on, char, SIZE);
    for (int at = 0; at + LINE < SIZE; at += LINE)
        (void)snprintf(bytes + at, LINE, "\n%d", at);
    for (size_t size = 0; size <= SIZE; size += SIZE) {
        trial it = trial_of(on, shared_file(on, "in", bytes, size), 600000);
        it.output = shared_file(on, "out.gz", NULL, 0);
        check_against_one_process(on, &it, SIZE);
    }
}

static void a_line_that_is_most_of_the_input_is_seldom_sent(party *on) {
    enum {
        SIZE = 1 << 21
    };
    char *bytes = ROOM(on, char, SIZE);
    for (size_t i = 0; i < SIZE; i++)
        bytes[i] = "abc\n"[i % 4];
    trial it = trial_of(on, shared_file(on, "in", bytes, SIZE), 0);
    it.options.count = true;
    check_against_one_process(on, &it, 32);
    CHECK(it.result.bytes_sent < 100);
}

static void a_line_may_be_as_long_as_the_limit(party *on) {
    enum {
        LIMIT = 9000
    };
    char *bytes = ROOM(on, char, LIMIT + 4);
    for (int variant = 0; variant < 8; variant++) {
        size_t length = LIMIT + (variant & 1);
        memset(mempcpy(bytes, "b\n", 2), 'a', length);
        bytes[2 + length] = '\n';
        size_t size = 2 + length + (variant >> 1 & 1);
        trial it = trial_of(
            on, variant & 4 ? gzip_file(on, "in", bytes, size) : shared_file(on, "in", bytes, size),
            1000);
        it.tuning.line_bytes = LIMIT;
        if (length == LIMIT)
            check_against_one_process(on, &it, LIMIT + 3);
        else
            CHECK_FAILS(on->context, run(on, &it), KINHOP_TOO_LARGE, "a line of over 9000 bytes");
    }
}

static void a_file_that_only_the_first_rank_sees_is_dealt_out(party *on) {
    const char *path = shared_file(on, "in", "a\nb\na\nc", 7);
    trial it = trial_of(on, on->rank == 0 ? path : shared_file(on, "absent", NULL, 0), 0);
    check_against_one_process(on, &it, 8);
}

static void all_ranks_warn_and_fail_alike(party *on) {
    const char *inputs[] = {shared_file(on, "in", "a 1\nb\nc 1\nd\n", 12),
                            shared_file(on, "cut", "\x1f\x8b\x08", 3),
                            shared_file(on, "absent", NULL, 0)};
    const char *output = shared_file(on, "out", NULL, 0);
    kinhop_dedup_options options = {.size = sizeof options, .field = 2};
    CHECK_FAILS(on->context,
                kinhop_mpi_dedup(on->context, on->communicator, inputs, 3, output, NULL, NULL),
                KINHOP_IO_ERROR, "absent cannot be opened");
    CHECK_FAILS(on->context,
                kinhop_mpi_dedup(on->context, on->communicator, inputs, 2, output, NULL, NULL),
                KINHOP_BAD_INPUT, "is cut off");
    CHECK_FAILS(on->context,
                kinhop_mpi_dedup(on->context, on->communicator, inputs, 1, NULL, NULL, NULL),
                KINHOP_BAD_ARGUMENT, "The output has no path");
    CHECK(access(output, F_OK) != 0);
    kinhop_mpi_dedup_result result = {.size = sizeof result};
    CHECK_OK(on->context,
             kinhop_mpi_dedup(on->context, on->communicator, inputs, 1, output, &options, &result));
    CHECK(result.distinct == 2 && on->warnings == 1 && strstr(on->warning, "2 of the 4 lines"));
}

static kinhop_status run_untuned(party *on, void *user) {
    const trial *it = user;
    return kinhop_mpi_dedup(on->context, on->communicator, it->inputs, 1, it->output, NULL, NULL);
}

static void any_rank_may_fail_anywhere(party *on) {
    if (on->size != 2)
        return;
    trial it = trial_of(on, shared_file(on, "a", "a 1\nb 2\nc 1\nd 3\n", 16), 0);
    it.tuning.hasher.seed = 1;
    it.tuning.window_bytes = 64;
    it.inputs[it.input_count++] = gzip_file(on, "b", "e 4\nf 2\n", 8);
    it.options.field = 2;
    for (int count = 0; count <= 1; count++) {
        it.options.count = count;
        sabotage_in_turn(on, run, &it);
    }
    sabotage_in_turn(on, run_untuned, &it);
}

PARTY_MAIN(ON_EACH_DEVICE(random_inputs_give_what_one_process_does),
           ON_EACH_DEVICE(threads_share_large_windows),
           ON_THE_CPU(gzip_is_cut_into_the_members_of_one_process),
           ON_THE_CPU(a_line_that_is_most_of_the_input_is_seldom_sent),
           ON_THE_CPU(a_line_may_be_as_long_as_the_limit),
           ON_THE_CPU(a_file_that_only_the_first_rank_sees_is_dealt_out),
           ON_THE_CPU(all_ranks_warn_and_fail_alike), ON_THE_CPU(any_rank_may_fail_anywhere))
