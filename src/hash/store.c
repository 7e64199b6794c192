#include "hash/store.h"

#include <time.h>

kh_hasher kh_new_hasher(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t ticks = (uint64_t)now.tv_sec << 32 | (uint64_t)now.tv_nsec;
    return (kh_hasher){kh_mix(kh_mix(ticks) ^ (uintptr_t)&now), UINT64_MAX};
}

kinhop_status kh_store_create(kinhop_context *context, const kh_store_methods *methods,
                              const kinhop_table_options *options, kh_hasher hasher,
                              kh_store **store) {
    kh_store *made = kh_allocate_owner(context, methods->store_bytes, offsetof(kh_store, pool));
    if (!made)
        return KINHOP_NO_MEMORY;
    made->methods = methods;
    made->options = *options;
    made->hasher = hasher;
    kh_pool work = {0};
    kinhop_status status = methods->reserve(context, &work, made, options->capacity);
    kh_pool_release(&work);
    if (status == KINHOP_OK)
        *store = made;
    else
        kh_store_free(made);
    return status;
}

void kh_store_free(kh_store *store) {
    if (store)
        kh_pool_release(&store->pool);
}

kinhop_status kh_check_table_size(kinhop_context *context, uint64_t count) {
    if (count <= KINHOP_MAX_TABLE_KEYS)
        return KINHOP_OK;
    return KH_FAIL(context, KINHOP_TOO_LARGE, "A table holds at most %u keys or values, not %llu.",
                   KINHOP_MAX_TABLE_KEYS, (unsigned long long)count);
}
