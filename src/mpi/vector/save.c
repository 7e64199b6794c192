/* Writes an index's folder under a hidden name, and then puts it in place in one step. */
#include "io/formats/formats.h"
#include "io/placing.h"
#include "mpi/vector/folder.h"
#include "mpi/vector/shards.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Only rank 0 knows more than `name` and `draft`. */
typedef struct saving {
    kh_world *world;
    const char *name;
    kh_path trimmed; /* without the slashes at its end */
    const char *destination;
    kh_path draft; /* empty while there is none */
    kh_shard_list list;

    bool is_replacing;
    struct stat old;
    uint32_t old_shards;
} saving;

static kinhop_status cannot_write(const saving *job) {
    return KH_FAIL(job->world->context, KINHOP_IO_ERROR, "%s cannot be written: %m.", job->name);
}

/* Removes what an index is made of, and so leaves a folder in which there is anything else. */
static bool remove_index(const char *path, uint32_t shards) {
    for (uint32_t shard = 0; shard < shards; shard++)
        unlink(kh_shard_path(path, shard).text);
    unlink(kh_list_path(path).text);
    return remove(path) == 0;
}

/* ---- The destination ---- */

static kinhop_status find_destination(saving *job) {
    kinhop_context *context = job->world->context;
    size_t length = job->name ? strlen(job->name) : 0;
    while (length > 1 && job->name[length - 1] == '/')
        length--;
    char *path = job->trimmed.text;
    snprintf(path, sizeof job->trimmed.text, "%.*s", (int)length, job->name ? job->name : "");
    if (!kh_has_ending(path, ".khi") || kh_names_gzip(path))
        return KH_FAIL(
            context, KINHOP_BAD_ARGUMENT,
            "\"%s\": an index in shards is written as a folder, whose name ends in .khi.", path);
    job->is_replacing = stat(path, &job->old) == 0;
    if (job->is_replacing ? access(path, W_OK) != 0 : errno != ENOENT)
        return cannot_write(job);
    job->destination = path;
    return kh_follow_links(context, &job->world->scratch, &job->destination);
}

static kinhop_status inspect_file(const saving *job) {
    kh_source source = {0};
    if (S_ISREG(job->old.st_mode))
        KH_TRY(
            kh_source_open(job->world->context, &job->world->scratch, job->destination, &source));
    if (S_ISREG(job->old.st_mode) && (source.head_size == 0 || kh_binary_format(&source) == KH_KHI))
        return KINHOP_OK;
    return KH_FAIL(job->world->context, KINHOP_BAD_ARGUMENT,
                   "%s is not an index, so it is not replaced; move it, or give another name.",
                   job->name);
}

static kinhop_status inspect_folder(saving *job) {
    kinhop_context *context = job->world->context;
    kh_shard_list list = {0};
    if (kh_holds_shards(job->destination))
        KH_TRY(kh_read_shard_list(context, &job->world->scratch, job->destination, &list));
    job->old_shards = list.count;
    kh_path stray;
    KH_TRY(kh_find_stray(context, job->destination, list.count, "", &stray));
    if (!stray.text[0])
        return KINHOP_OK;
    return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                   "%s is not replaced, since it holds %s, which is no part of an index; move "
                   "that, or give another name.",
                   job->name, stray.text);
}

/* Only an index, or something empty, may be replaced. */
static kinhop_status inspect_destination(saving *job) {
    KH_TRY(find_destination(job));
    if (!job->is_replacing)
        return KINHOP_OK;
    return S_ISDIR(job->old.st_mode) ? inspect_folder(job) : inspect_file(job);
}

/* ---- The draft ---- */

/* The draft is open to no one to whom the old index was closed. */
static mode_t mode_of_draft(const saving *job) {
    mode_t old = job->old.st_mode & ACCESSPERMS;
    if (!job->is_replacing)
        return ACCESSPERMS;
    return S_IRWXU | old | (S_ISDIR(job->old.st_mode) ? 0 : (old & (S_IRGRP | S_IROTH)) >> 2);
}

/* Whatever the umask. Where a folder hands its group down, as a project's does, the shards get it.
 */
static void take_after_old(const saving *job) {
    struct stat made = {0};
    (void)stat(job->draft.text, &made);
    (void)!chown(job->draft.text, (uid_t)-1, job->old.st_gid);
    (void)chmod(job->draft.text,
                mode_of_draft(job) | ((made.st_mode | job->old.st_mode) & S_ISGID));
}

static kinhop_status make_draft(saving *job) {
    KH_TRY(inspect_destination(job));
    for (;;) {
        const char *path =
            kh_hidden_path(job->world->context, &job->world->scratch, job->destination);
        if (!path)
            return KINHOP_NO_MEMORY;
        if (mkdir(path, mode_of_draft(job)) == 0) {
            snprintf(job->draft.text, sizeof job->draft.text, "%s", path);
            if (job->is_replacing)
                take_after_old(job);
            return KINHOP_OK;
        }
        if (errno != EEXIST)
            return cannot_write(job);
    }
}

/* Without an index it writes the list. All is on the disk before an old index goes. */
static kinhop_status write_file(const saving *job, const char *path, const kinhop_index *index) {
    kh_output output;
    kinhop_status status =
        kh_output_open(job->world->context, &job->world->scratch, path, false, &output);
    output.name = job->name;
    output.replacing = job->is_replacing;
    if (status == KINHOP_OK)
        status = index ? kh_write_khi(&output, index) : kh_write_shard_list(&output, &job->list);
    return kh_output_close(&output, status);
}

static kinhop_status write_shards(saving *job, const kinhop_mpi_index *index) {
    kh_world *world = job->world;
    uint64_t own = kh_holds_copy(index) ? 0 : index->own_shards, first = 0, count = 0;
    KH_TRY(kh_place_among(world, own, &first, &count));
    job->list.shards = KH_NEW_ZEROED(world->context, &world->scratch, kh_listed_shard, count);
    if (!job->list.shards)
        return KINHOP_NO_MEMORY;
    for (uint32_t i = 0; i < own; i++) {
        const kinhop_index *shard = index->shards[i].index;
        kh_path path = kh_shard_path(job->draft.text, (uint32_t)first + i);
        kh_source written;
        KH_TRY(write_file(job, path.text, shard));
        KH_TRY(kh_source_open(world->context, &world->scratch, path.text, &written));
        job->list.shards[first + i] =
            (kh_listed_shard){shard->roster.rows, kh_shard_checksum(&written)};
        kh_free(&world->scratch, written.stream);
    }
    KH_TRY(kh_combine(world, (uint64_t *)job->list.shards, 2 * (int)count, MPI_SUM));
    return world->rank == 0 ? write_file(job, kh_list_path(job->draft.text).text, NULL) : KINHOP_OK;
}

static kinhop_status put_in_place(saving *job) {
    KH_TRY(inspect_destination(job)); /* again, since writing may have taken long */
    kh_path hidden = job->draft;
    if (job->is_replacing ? !kh_swap_into_place(hidden.text, job->destination)
                          : rename(hidden.text, job->destination) != 0)
        return cannot_write(job);
    job->draft.text[0] = '\0';
    if (!job->is_replacing)
        return KINHOP_OK;
    kinhop_context *context = job->world->context;
    kh_sync_name(context, job->destination);
    if (!remove_index(hidden.text, job->old_shards))
        kh_warn(context, "What is left of the old %s is in %s.", job->name, hidden.text);
    return KINHOP_OK;
}

static kinhop_status save(saving *job, const kinhop_mpi_index *index) {
    kh_world *world = job->world;
    if (index) {
        KH_TRY(kh_check_shards(world, index));
        kh_begin_phase(world->context, "write", KINHOP_HOST);
        job->list.count = index->whole.shards;
    }
    if (world->rank == 0)
        KH_TRY(make_draft(job));
    KH_TRY(kh_broadcast(world, &job->draft, sizeof job->draft, 0));
    KH_TRY(kh_broadcast(world, &job->is_replacing, sizeof job->is_replacing, 0));
    if (access(job->draft.text, W_OK) != 0)
        return KH_FAIL(world->context, KINHOP_IO_ERROR,
                       "%s cannot be written: %m; it must be on a disk that all ranks share.",
                       job->name);
    if (!index)
        return KINHOP_OK;
    KH_TRY(write_shards(job, index));
    KH_TRY(kh_progress(world->context, 1, 1)); /* the last chance to keep the old index */
    KH_TRY(kh_agree(world));
    return world->rank == 0 ? put_in_place(job) : KINHOP_OK;
}

kinhop_status kinhop_mpi_index_write(kinhop_context *context, MPI_Comm communicator,
                                     const kinhop_mpi_index *index, const char *path) {
    kh_world world;
    saving job = {.world = &world, .name = path};
    kinhop_status status = KH_IN_WORLD(context, communicator, &world, save(&job, index));
    /* Only now is it certain that no rank is still writing there. */
    if (world.rank == 0 && job.draft.text[0])
        remove_index(job.draft.text, job.list.count);
    return status;
}
