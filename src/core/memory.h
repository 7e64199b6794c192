/* Pools: all of the library's memory belongs to one, and goes when the pool is released.
 *
 * A public call makes a pool for its working space and releases it at its one exit; a handle has a
 * pool for its lifetime. Threads may allocate from and free to one pool together. */
#ifndef KH_CORE_MEMORY_H
#define KH_CORE_MEMORY_H

#include "core/context.h"

KH_BEGIN_C

/* A zeroed pool is empty and ready. */
typedef struct kh_pool {
    pthread_mutex_t lock;
    struct kh_block *blocks; /* a hash table, by address */
    size_t capacity;
    size_t count;
} kh_pool;

/* Uninitialised host memory, aligned to 64 bytes; large blocks get huge pages. On failure it
 * records KINHOP_NO_MEMORY on the context and returns NULL. A count of 0 is no failure. */
void *kh_allocate(kinhop_context *context, kh_pool *pool, uint64_t count, size_t size);
void *kh_allocate_zeroed(kinhop_context *context, kh_pool *pool, uint64_t count, size_t size);
#define KH_NEW(context, pool, type, count) ((type *)kh_allocate(context, pool, count, sizeof(type)))
#define KH_NEW_ZEROED(context, pool, type, count)                                                  \
    ((type *)kh_allocate_zeroed(context, pool, count, sizeof(type)))

/* Moves a host block, or NULL, to one of a new size, keeping what fits. On failure it stays. */
void *kh_reallocate(kinhop_context *context, kh_pool *pool, void *memory, uint64_t count,
                    size_t size);

/* Allocates a zeroed struct that holds, at `pool_offset`, the pool in which it lies. */
void *kh_allocate_owner(kinhop_context *context, size_t size, size_t pool_offset);

char *kh_copy_string(kinhop_context *context, kh_pool *pool, const char *text);

/* Frees one block early. Memory that is not a block of this pool, NULL included, is left alone, so
 * code need not know whether it borrowed an array or copied it. Constant time on average. */
void kh_free(kh_pool *pool, const void *memory);

/* Hands one block to another pool; like kh_free, it ignores memory that `from` does not hold. */
void kh_move(kh_pool *from, kh_pool *to, const void *memory);

void kh_pool_release(kh_pool *pool);

/* Gives a pool memory that was got elsewhere, such as a mapped file, with the way to free it. On
 * failure that is done at once. */
typedef void kh_releaser(void *memory, size_t bytes);
kinhop_status kh_adopt(kinhop_context *context, kh_pool *pool, void *memory, size_t bytes,
                       kh_releaser *release);

/* Where blocks come from, unless the context has an allocator of its own. */
typedef struct kh_heap {
    kinhop_location location;
    void *(*allocate)(size_t bytes);
    kh_releaser *release;
    /* If not NULL, waits for work that may still use a block, before an allocator gets it back. */
    void (*settle)(const void *memory);
} kh_heap;
void *kh_allocate_from(kinhop_context *context, kh_pool *pool, const kh_heap *heap, uint64_t count,
                       size_t size);

extern const kh_heap kh_host_heap;
/* Whether a block of this size comes from it already zeroed. */
bool kh_host_heap_zeroes(size_t bytes);

/* The machine's memory, so that a declared size which can never fit is refused before any work. */
uint64_t kh_host_memory_bytes(void);

KH_END_C
#endif
