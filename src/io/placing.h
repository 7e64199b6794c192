/* The steps by which a file or a folder is drafted beside its destination, and then takes its name.
 */
#ifndef KH_IO_PLACING_H
#define KH_IO_PLACING_H

#include "core/memory.h"

/* The path of `name` in the folder that holds `path`; NULL without memory. */
char *kh_path_beside(kinhop_context *context, kh_pool *pool, const char *path, const char *name);

/* The same for a new hidden name. If it is taken, ask again. */
char *kh_hidden_path(kinhop_context *context, kh_pool *pool, const char *path);

/* Unlike realpath, this also follows a link to something that is yet to be made. */
kinhop_status kh_follow_links(kinhop_context *context, kh_pool *pool, const char **path);

/* Moves what is at a hidden path to `destination`, and what was there to a hidden path, which is
 * written over `hidden`. A failure sets errno and changes neither. */
bool kh_swap_into_place(char *hidden, const char *destination);

/* Makes a renaming to this path outlast a power cut. That is too late to fail, so it may warn. */
void kh_sync_name(kinhop_context *context, const char *path);

#endif
