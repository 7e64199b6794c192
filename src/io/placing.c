#include "io/placing.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_LINKS = 40,        /* as many as Linux follows */
    HIDDEN_NAME_BYTES = 48 /* the fixed text and two numbers */
};

/* With the slash. */
static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

char *kh_path_beside(kinhop_context *context, kh_pool *pool, const char *path, const char *name) {
    int kept = name[0] == '/' ? 0 : folder_length(path);
    size_t size = (size_t)kept + strlen(name) + 1;
    char *joined = KH_NEW(context, pool, char, size);
    if (joined)
        snprintf(joined, size, "%.*s%s", kept, path, name);
    return joined;
}

char *kh_hidden_path(kinhop_context *context, kh_pool *pool, const char *path) {
    static _Atomic unsigned names_given; /* none twice, since a swap uses one that it has vacated */
    char name[HIDDEN_NAME_BYTES];
    snprintf(name, sizeof name, ".kinhop-%d-%u.tmp", (int)getpid(), names_given++);
    return kh_path_beside(context, pool, path, name);
}

kinhop_status kh_follow_links(kinhop_context *context, kh_pool *pool, const char **path) {
    const char *given = *path;
    for (int links = 0; links <= MAX_LINKS; links++) {
        char target[PATH_MAX + 1];
        ssize_t length = readlink(*path, target, PATH_MAX);
        if (length < 0)
            return KINHOP_OK;
        while (length > 1 && target[length - 1] == '/') /* as a shell completes a folder's name */
            length--;
        target[length] = '\0';
        *path = kh_path_beside(context, pool, *path, target);
        if (!*path)
            return KINHOP_NO_MEMORY;
    }
    errno = ELOOP;
    return KH_FAIL(context, KINHOP_IO_ERROR, "%s cannot be written: %m.", given);
}

/* A network's file system may lack the exchange. There the old one first steps aside, so for a
 * moment there is none. */
bool kh_swap_into_place(char *hidden, const char *destination) {
    if (renameat2(AT_FDCWD, hidden, AT_FDCWD, destination, RENAME_EXCHANGE) == 0)
        return true;
    if (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP)
        return false;
    char aside[PATH_MAX];
    snprintf(aside, sizeof aside, "%.*s.old", (int)(strrchr(hidden, '.') - hidden), hidden);
    if (rename(destination, aside) != 0)
        return false;
    if (rename(hidden, destination) == 0) {
        memcpy(hidden, aside, strlen(aside));
        return true;
    }
    int error = errno;
    (void)!rename(aside, destination);
    errno = error;
    return false;
}

/* A folder that may not be read cannot be synced, nor can those of some file systems. */
void kh_sync_name(kinhop_context *context, const char *path) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", folder_length(path), path);
    int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return;
    if (fsync(descriptor) != 0 && errno != EINVAL)
        kh_warn(context, "%s is written, but a power cut might bring the old one back: %m.", path);
    close(descriptor);
}
