/* Opens, writes and closes an output. A regular file is built in the same folder and renamed over
 * its destination, so that no one ever sees half of it. If the file system allows, it has no name
 * until it is whole, and so vanishes if the process is killed; otherwise it has a hidden one. */
#include "io/output.h"

#include "io/placing.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

/* ---- Opening ---- */

typedef struct open_file_link {
    char path[sizeof "/proc/self/fd/-2147483648"];
} open_file_link;

static open_file_link link_to(int descriptor) {
    open_file_link link;
    snprintf(link.path, sizeof link.path, "/proc/self/fd/%d", descriptor);
    return link;
}

static bool create_or_link(kh_output *output, const char *path, mode_t mode) {
    if (output->unnamed)
        return linkat(AT_FDCWD, link_to(output->descriptor).path, AT_FDCWD, path,
                      AT_SYMLINK_FOLLOW) == 0;
    output->descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    return output->descriptor >= 0;
}

/* For the unnamed file, or else for a new one. mkstemp would ignore the umask. */
static kinhop_status take_hidden_name(kh_output *output, mode_t mode) {
    for (;;) {
        char *path = kh_hidden_path(output->context, output->scratch, output->destination);
        if (!path)
            return KINHOP_NO_MEMORY;
        if (create_or_link(output, path, mode)) {
            output->temporary = path;
            output->unnamed = false;
            return KINHOP_OK;
        }
        if (errno != EEXIST)
            return kh_cannot_write(output, errno);
    }
}

static kinhop_status create_temporary(kh_output *output, mode_t mode) {
    char *folder = kh_path_beside(output->context, output->scratch, output->destination, ".");
    if (!folder)
        return KINHOP_NO_MEMORY;
    output->descriptor = open(folder, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    output->unnamed =
        output->descriptor >= 0 && access(link_to(output->descriptor).path, F_OK) == 0;
    if (output->unnamed) {
        output->temporary = folder;
        return KINHOP_OK;
    }
    if (output->descriptor >= 0) /* without /proc it could never get a name */
        close(output->descriptor);
    output->descriptor = -1;
    return take_hidden_name(output, mode);
}

/* Under an access control list, the mode's bits for the group are only the most that anyone listed
 * may do. A list that the folder handed down is not the old file's. */
static kinhop_status copy_access_list(const kh_output *output, mode_t *mode) {
    static const char attribute[] = "system.posix_acl_access";
    char *list = KH_NEW(output->context, output->scratch, char, XATTR_SIZE_MAX);
    if (!list)
        return KINHOP_NO_MEMORY;
    ssize_t size = getxattr(output->destination, attribute, list, XATTR_SIZE_MAX);
    if (size <= 0 || fsetxattr(output->descriptor, attribute, list, (size_t)size, 0) != 0) {
        (void)fremovexattr(output->descriptor, attribute);
        if (size > 0)
            *mode &= ~S_IRWXG;
    }
    kh_free(output->scratch, list);
    return KINHOP_OK;
}

static kinhop_status open_replacement(kh_output *output, const struct stat *old) {
    output->replacing = true;
    KH_TRY(create_temporary(output, S_IRUSR | S_IWUSR));
    /* Only root may give a file away, and some file systems have no owners or modes. */
    if (fchown(output->descriptor, old->st_uid, old->st_gid) != 0)
        (void)!fchown(output->descriptor, (uid_t)-1, old->st_gid);
    mode_t mode = old->st_mode & ACCESSPERMS;
    struct stat made;
    if (fstat(output->descriptor, &made) != 0 || made.st_gid != old->st_gid)
        mode &= ~S_IRWXG | (mode & S_IRWXO) << 3; /* the new group was among the others */
    KH_TRY(copy_access_list(output, &mode));
    (void)fchmod(output->descriptor, mode);
    return KINHOP_OK;
}

/* Renaming over the file behind /dev/stdout would undo a shell's `>>`. */
static bool is_standard_output(const struct stat *file) {
    struct stat standard;
    return fstat(STDOUT_FILENO, &standard) == 0 && standard.st_dev == file->st_dev &&
           standard.st_ino == file->st_ino;
}

/* Such a file is reached through /dev/fd. It cannot be replaced, only filled. */
static kinhop_status check_nameless(const kh_output *output, const struct stat *file) {
    if (file->st_size == 0)
        return KINHOP_OK;
    return KH_FAIL(output->context, KINHOP_IO_ERROR,
                   "%s cannot be written: it is not empty, and has no name to be replaced under.",
                   output->name);
}

/* Leaves the descriptor at -1 for what is written directly, such as a named pipe or a device. */
static kinhop_status prepare(kinhop_context *context, kh_pool *scratch, const char *path,
                             kh_output *output) {
    *output = (kh_output){.context = context, .scratch = scratch, .name = path, .descriptor = -1};
    bool dash = strcmp(path, "-") == 0;
    struct stat file;
    bool exists = !dash && stat(path, &file) == 0;
    if (dash || (exists && is_standard_output(&file))) {
        output->name = KH_STANDARD_OUTPUT;
        output->descriptor = STDOUT_FILENO;
        output->borrowed = true;
        return KINHOP_OK;
    }
    if (exists ? access(path, W_OK) != 0 : errno != ENOENT)
        return kh_cannot_write(output, errno);
    if (exists && !S_ISREG(file.st_mode))
        return S_ISDIR(file.st_mode) ? kh_cannot_write(output, EISDIR) : KINHOP_OK;
    output->destination = path;
    KH_TRY(kh_follow_links(context, scratch, &output->destination));
    if (exists && access(output->destination, F_OK) != 0)
        return check_nameless(output, &file);
    return exists ? open_replacement(output, &file) : create_temporary(output, DEFFILEMODE);
}

kinhop_status kh_output_open(kinhop_context *context, kh_pool *scratch, const char *path, bool gzip,
                             kh_output *output) {
    KH_TRY(prepare(context, scratch, path, output));
    output->gzip = gzip;
    if (output->descriptor < 0)
        output->descriptor = open(path, O_WRONLY | O_CLOEXEC);
    return output->descriptor < 0 ? kh_cannot_write(output, errno) : KINHOP_OK;
}

void kh_output_in_memory(kinhop_context *context, kh_pool *scratch, const char *name, bool gzip,
                         kh_output *output) {
    *output = (kh_output){.context = context,
                          .scratch = scratch,
                          .name = name,
                          .descriptor = -1,
                          .gzip = gzip,
                          .in_memory = true};
}

kinhop_status kh_output_check(kinhop_context *context, kh_pool *scratch, const char *path) {
    kh_output output;
    kinhop_status status = prepare(context, scratch, path, &output);
    kh_output_close(&output, KINHOP_CANCELLED);
    return status;
}

/* ---- Closing ---- */

/* The old file goes only once the new one would outlast a power cut. */
static kinhop_status sync_file(const kh_output *output) {
    return output->replacing && fsync(output->descriptor) != 0 ? kh_cannot_write(output, errno)
                                                               : KINHOP_OK;
}

static kinhop_status finish(kh_output *output, kinhop_status status) {
    if (output->descriptor < 0 || output->borrowed)
        return status;
    if (status == KINHOP_OK && output->unnamed)
        status = take_hidden_name(output, 0);
    if (close(output->descriptor) != 0 && status == KINHOP_OK)
        status = kh_cannot_write(output, errno);
    return status;
}

/* Until the last of a set is in place, the old files are kept under the temporary names. */
static kinhop_status put_in_place(kh_output *output, bool is_last) {
    if (!output->temporary)
        return KINHOP_OK;
    output->keeps_old = output->replacing && !is_last;
    output->placed = output->keeps_old ? kh_swap_into_place(output->temporary, output->destination)
                                       : rename(output->temporary, output->destination) == 0;
    return output->placed ? KINHOP_OK : kh_cannot_write(output, errno);
}

static void commit(const kh_output *output) {
    if (output->keeps_old)
        unlink(output->temporary);
    if (output->replacing)
        kh_sync_name(output->context, output->destination);
}

/* A file that was placed would pass for part of the old set. */
static void undo(const kh_output *output) {
    if (!output->temporary || output->unnamed)
        return;
    if (!output->placed)
        unlink(output->temporary);
    else if (!output->keeps_old || rename(output->temporary, output->destination) != 0)
        unlink(output->destination);
}

/* Syncing is slow, so all of it comes before any file has a name that a kill would leave. */
kinhop_status kh_output_close_all(kh_output *outputs, size_t count, kinhop_status status) {
    for (size_t i = 0; i < count && status == KINHOP_OK; i++)
        status = sync_file(&outputs[i]);
    for (size_t i = 0; i < count; i++)
        status = finish(&outputs[i], status);
    for (size_t i = 0; i < count && status == KINHOP_OK; i++)
        status = put_in_place(&outputs[i], i + 1 == count);
    for (size_t i = 0; i < count; i++)
        (status == KINHOP_OK ? commit : undo)(&outputs[i]);
    return status;
}

kinhop_status kh_output_close(kh_output *output, kinhop_status status) {
    return kh_output_close_all(output, 1, status);
}
