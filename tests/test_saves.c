/* Every kind of save, under every fault of the system. The calls by which a file is made are
 * replaced here, so that each in turn can fail, or be the one at which the process is killed. */
#include "io/placing.h"
#include "support/saves.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MOST_STEPS = 64,
    FILE_BYTES = 1 << 13
};

/* ---- The system ---- */

static struct {
    enum {
        SOUND,
        FILLS,   /* a step finds the disk full */
        KILLS,   /* SIGKILL comes in place of a step */
        STUTTERS /* a write is interrupted, or takes only half */
    } fault;
    size_t faulty_step;
    bool is_remote; /* like NFS, it has no unnamed files and cannot exchange two names */
    bool fixes_owners;

    /* A letter a step: write, sync, link, close, rename; and F for a folder's sync. */
    char steps[MOST_STEPS + 1];
} host;

static bool survives(char step) {
    size_t done = strlen(host.steps);
    if (done < MOST_STEPS)
        host.steps[done] = step;
    if (host.fault == KILLS && done == host.faulty_step)
        raise(SIGKILL);
    errno = ENOSPC;
    return host.fault != FILLS || done != host.faulty_step;
}

ssize_t write(int descriptor, const void *data, size_t size) {
    static unsigned calls;
    if (host.fault != STUTTERS)
        return survives('w') ? syscall(SYS_write, descriptor, data, size) : -1;
    errno = EINTR;
    return calls++ % 2 ? -1 : syscall(SYS_write, descriptor, data, (size + 1) / 2);
}

/* A real one would only make the tests wait. */
int fsync(int descriptor) {
    struct stat file;
    return fstat(descriptor, &file) == 0 && survives(S_ISDIR(file.st_mode) ? 'F' : 's') ? 0 : -1;
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
    return survives('l') ? (int)syscall(SYS_linkat, from_folder, from, to_folder, to, flags) : -1;
}

int close(int descriptor) {
    bool was_written =
        (fcntl(descriptor, F_GETFL) & O_ACCMODE) == O_WRONLY && lseek(descriptor, 0, SEEK_CUR) > 0;
    bool fails = was_written && !survives('c');
    return syscall(SYS_close, descriptor) != 0 || fails ? -1 : 0;
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags) {
    errno = EINVAL;
    if ((flags && host.is_remote) || !survives('r'))
        return -1;
    return (int)syscall(SYS_renameat2, from_folder, from, to_folder, to, flags);
}

int rename(const char *from, const char *to) {
    return renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}

/* An unnamed file is of no use without /proc. */
int access(const char *path, int mode) {
    bool is_hidden = host.is_remote && strncmp(path, "/proc/", strlen("/proc/")) == 0;
    return is_hidden ? -1 : faccessat(AT_FDCWD, path, mode, 0);
}

int fchown(int descriptor, uid_t owner, gid_t group) {
    errno = EPERM;
    return host.fixes_owners ? -1 : (int)syscall(SYS_fchown, descriptor, owner, group);
}

/* ---- The folder ---- */

static const char *const lists[] = {"pairs.rows.tsv", "pairs.columns.tsv"};
static const char old_text[] = "old";

static void put(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static size_t get(const char *path, char bytes[FILE_BYTES]) {
    FILE *file = fopen(path, "rb");
    size_t size = file ? fread(bytes, 1, FILE_BYTES, file) : 0;
    assert_true((!file || fclose(file) == 0) && size < FILE_BYTES);
    return size;
}

static bool is_old(const char *path) {
    char bytes[FILE_BYTES];
    return get(path, bytes) == strlen(old_text) && memcmp(bytes, old_text, strlen(old_text)) == 0;
}

static bool has_old_lists(const save_kind *of) {
    return !of->has_lists || (is_old(lists[0]) && is_old(lists[1]));
}

static int file_count(const save_kind *of) {
    return 1 + (of->has_lists ? (int)KH_COUNT_OF(lists) : 0);
}

static void put_old_files(const save_kind *of) {
    put(of->path, old_text);
    for (int i = 1; i < file_count(of); i++)
        put(lists[i - 1], old_text);
}

/* Returns how many files there were. */
static int empty_folder(void) {
    DIR *entries = opendir(".");
    int count = 0;
    for (const struct dirent *entry; entries && (entry = readdir(entries));)
        count += unlink(entry->d_name) == 0;
    assert_true(entries && closedir(entries) == 0);
    return count;
}

/* ---- The trials ---- */

#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("%s, after the steps %s: not %s", of->path, host.steps, #condition);          \
    } while (0)

static kinhop_status save(const save_kind *of) {
    memset(host.steps, 0, sizeof host.steps);
    kinhop_status status = of->save(of->context, of->path);
    host.fault = SOUND;
    return status;
}

static void expect_failure(const save_kind *of, kinhop_status status, const char *cause) {
    EXPECT(status == KINHOP_IO_ERROR);
    assert_sentence_has(kinhop_error(of->context), "cannot be written");
    assert_sentence_has(kinhop_error(of->context), cause);
}

static void expect_only_old_files(const save_kind *of) {
    EXPECT(is_old(of->path) && has_old_lists(of));
    EXPECT(empty_folder() == file_count(of));
}

/* Leaves a sound save's steps in `host`, and returns how many precede the folder's sync. */
static size_t rehearse(const save_kind *of) {
    put_old_files(of);
    ASSERT_OK(of->context, save(of));
    EXPECT(!is_old(of->path) && empty_folder() == file_count(of));
    EXPECT(strlen(host.steps) < MOST_STEPS);
    return strcspn(host.steps, "F");
}

static void fill_at_each_step(const save_kind *of) {
    for (size_t step = 0, count = rehearse(of); step < count; step++) {
        put_old_files(of);
        host.fault = FILLS;
        host.faulty_step = step;
        expect_failure(of, save(of), "No space left on device");
        expect_only_old_files(of);
    }
}

/* A fork is dear under a sanitizer, so the last write stands for those before it. */
static void kill_at_each_step(const save_kind *of) {
    size_t count = rehearse(of);
    for (size_t step = strspn(host.steps, "w") - 1; step < count; step++) {
        put_old_files(of);
        pid_t child = fork();
        if (child == 0) {
            host.fault = KILLS;
            host.faulty_step = step;
            _exit((int)save(of));
        }
        int ending = 0;
        EXPECT(waitpid(child, &ending, 0) == child && WTERMSIG(ending) == SIGKILL);
        EXPECT(is_old(of->path) && (has_old_lists(of) || memchr(host.steps, 'r', step)));
        /* A hidden name is taken only for the instant before the renaming. */
        bool is_slow_work_done = !strpbrk(host.steps + step, "ws");
        EXPECT(empty_folder() == file_count(of) || is_slow_work_done);
    }
}

static void sync_in_order(const save_kind *of) {
    size_t count = rehearse(of), before_renaming = strcspn(host.steps, "r");
    int synced = 0;
    for (size_t step = before_renaming; step-- > 0 && host.steps[step] != 'w';)
        synced += host.steps[step] == 's';
    EXPECT(synced == file_count(of));
    EXPECT(host.steps[count] == 'F' && !strchr(host.steps + count, 'r'));
}

static void stutter(const save_kind *of) {
    char sound[FILE_BYTES], stuttered[FILE_BYTES];
    ASSERT_OK(of->context, save(of));
    size_t size = get(of->path, sound);
    host.fault = STUTTERS;
    ASSERT_OK(of->context, save(of));
    EXPECT(get(of->path, stuttered) == size && memcmp(sound, stuttered, size) == 0);
    EXPECT(empty_folder() == file_count(of));
}

/* SIGXFSZ would end this program. The limit is one byte short. */
static void pass_the_size_limit(const save_kind *of) {
    char bytes[FILE_BYTES];
    struct rlimit usual;
    ASSERT_OK(of->context, save(of));
    size_t size = get(of->path, bytes);
    put_old_files(of);
    EXPECT(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    EXPECT(setrlimit(RLIMIT_FSIZE, &(struct rlimit){size - 1, usual.rlim_max}) == 0);
    kinhop_status status = save(of);
    EXPECT(setrlimit(RLIMIT_FSIZE, &usual) == 0);
    expect_failure(of, status, "File too large");
    expect_only_old_files(of);
}

/* And so would SIGPIPE. */
static void close_the_pipe(const save_kind *of) {
    if (of->never_piped)
        return;
    int ends[2];
    char name[32];
    EXPECT(pipe(ends) == 0 && close(ends[0]) == 0);
    snprintf(name, sizeof name, "/proc/self/fd/%d", ends[1]);
    EXPECT(symlink(name, of->path) == 0);
    expect_failure(of, save(of), "Broken pipe");
    EXPECT(close(ends[1]) == 0 && empty_folder() == 1);
}

static void lose_the_group(const save_kind *of) {
    struct stat file;
    put(of->path, old_text);
    EXPECT(chown(of->path, 0, getegid() + 1) == 0 && chmod(of->path, 0664) == 0);
    ASSERT_OK(of->context, save(of));
    EXPECT(stat(of->path, &file) == 0 && (file.st_mode & ALLPERMS) == 0644);
}

static void a_full_disk_at_any_step_leaves_the_old_files(void **state) {
    for_every_save(*state, fill_at_each_step);
    host.is_remote = true;
    for_every_save(*state, fill_at_each_step);
}

static void a_kill_at_any_step_leaves_the_old_file(void **state) {
    int unnamed = open(".", O_WRONLY | O_TMPFILE, 0);
    if (unnamed < 0 || close(unnamed) != 0)
        skip();
    for_every_save(*state, kill_at_each_step);
}

static void files_are_synced_before_renaming_and_the_folder_after(void **state) {
    for_every_save(*state, sync_in_order);
}

static void short_and_interrupted_writes_are_finished(void **state) {
    for_every_save(*state, stutter);
}

static void a_size_limit_and_a_closed_pipe_raise_no_signal(void **state) {
    assert_true(signal(SIGXFSZ, SIG_DFL) != SIG_ERR && signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    for_every_save(*state, pass_the_size_limit);
    for_every_save(*state, close_the_pipe);
    sigset_t blocked;
    assert_int_equal(pthread_sigmask(SIG_BLOCK, NULL, &blocked), 0);
    assert_false(sigismember(&blocked, SIGXFSZ) || sigismember(&blocked, SIGPIPE));
}

static void another_group_does_not_get_the_old_ones_rights(void **state) {
    put("probe", old_text);
    bool may_give_away = chown("probe", 0, getegid() + 1) == 0; /* not even every root may */
    assert_int_equal(unlink("probe"), 0);
    if (!may_give_away)
        skip();
    host.fixes_owners = true;
    for_every_save(*state, lose_the_group);
}

static int mend_host(void **state) {
    (void)state;
    memset(&host, 0, sizeof host);
    empty_folder();
    return 0;
}

#define TEST(name) cmocka_unit_test_teardown(name, mend_host)

/* Without an exchange, a swap keeps the old file under a name that it derives from the hidden one,
 * which another thread's save must then not be given. */
static void no_hidden_name_is_given_twice(void **state) {
    backend *on = backend_of(state);
    const char *first = kh_hidden_path(on->context, &on->memory, "out/a");
    assert_string_not_equal(first, kh_hidden_path(on->context, &on->memory, "out/b"));
}

/* The forks come first, before a sanitizer's store of freed memory makes them slow. */
int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_kill_at_any_step_leaves_the_old_file),
        TEST(a_full_disk_at_any_step_leaves_the_old_files),
        TEST(files_are_synced_before_renaming_and_the_folder_after),
        cmocka_unit_test_setup_teardown(no_hidden_name_is_given_twice, open_cpu, close_backend),
        TEST(short_and_interrupted_writes_are_finished),
        TEST(another_group_does_not_get_the_old_ones_rights),
        TEST(a_size_limit_and_a_closed_pipe_raise_no_signal)};
    return cmocka_run_group_tests(tests, make_things_to_save, free_things_to_save);
}
