/* The allocator of a solo context: a list of the blocks that it has freed. */
#include "graph/paths/pairs/cpu/solo.h"

typedef struct kh_spare_block {
    struct kh_spare_block *next;
    size_t bytes;
} kh_spare_block;

static void *allocate(void *user, size_t bytes, kinhop_location location) {
    (void)location;
    kh_solo *solo = user;
    for (kh_spare_block **link = &solo->spares; *link; link = &(*link)->next) {
        kh_spare_block *block = *link;
        if (block->bytes == bytes) {
            *link = block->next;
            return block;
        }
    }
    return kh_allocate(solo->real, solo->pool, kh_max(bytes, sizeof(kh_spare_block)), 1);
}

static void release(void *user, void *memory, size_t bytes, kinhop_location location) {
    (void)location;
    kh_solo *solo = user;
    kh_spare_block *block = memory;
    *block = (kh_spare_block){solo->spares, bytes};
    solo->spares = block;
}

void kh_start_solo(kinhop_context *real, kh_pool *pool,
                   bool (*progress)(void *user, const char *phase, uint64_t done, uint64_t total),
                   void *user, kh_solo *solo) {
    kinhop_allocator allocator = {allocate, release, solo};
    *solo = (kh_solo){.context = {.options = {.device = KINHOP_DEVICE_CPU,
                                              .allocator = allocator,
                                              .user = user,
                                              .progress = progress},
                                  .threads = 1,
                                  .ledger = &solo->ledger,
                                  .failure_lock = PTHREAD_MUTEX_INITIALIZER},
                      .ledger = {.allocator = allocator, .references = 1},
                      .real = real,
                      .pool = pool};
}
