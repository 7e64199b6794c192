/* The layout of a chained table on the GPU, for chained.cu and chained_values.cu.
 *
 * Nodes are dense, in the order in which they were made, and keep their numbers when the table
 * grows. A *link* is a node's number plus one, or 0. A head holds its chain's first link and a
 * Bloom filter of its keys, so that a miss seldom reads a node. */
#ifndef KH_HASH_GPU_CHAINED_CUH
#define KH_HASH_GPU_CHAINED_CUH

#include "hash/gpu/sift.cuh"

enum {
    KH_GROUP_NODES = 3,
    KH_RUN_COUNT_BITS = 31
};

struct alignas(8) kh_chain_head {
    unsigned first;
    unsigned filter;
};

struct alignas(16) kh_chain_entry {
    uint64_t key;
    uint64_t value; /* with many values, where their run starts, above how many they are */
};

/* As many nodes as one read of memory brings. */
struct alignas(KH_FETCH_BYTES) kh_node_group {
    kh_chain_entry entries[KH_GROUP_NODES];
    uint32_t next[KH_GROUP_NODES + 1];
};

struct kh_chains {
    kh_node_group *groups; /* starts the block that holds the heads too */
    kh_chain_head *heads;
    uint64_t *runs; /* of values, once a table with many values has any */
    uint32_t count;
    kh_hasher hasher;
};

struct kh_chained_store {
    kh_store base;
    kh_chains chains;
    uint64_t runs_used, runs_room; /* in values */
};

static __device__ inline kh_chain_entry *kh_entry_of(const kh_chains &chains, uint32_t node) {
    return &chains.groups[node / KH_GROUP_NODES].entries[node % KH_GROUP_NODES];
}

static __device__ inline uint32_t *kh_next_of(const kh_chains &chains, uint32_t node) {
    return &chains.groups[node / KH_GROUP_NODES].next[node % KH_GROUP_NODES];
}

static __device__ inline kh_chain_head *kh_head_of(const kh_chains &chains, uint64_t hash) {
    return &chains.heads[kh_scale(hash >> 32, chains.count)];
}

static __device__ inline unsigned kh_filter_bits(uint64_t hash) {
    return 1u << (hash & 31) | 1u << (hash >> 5 & 31) | 1u << (hash >> 10 & 31);
}

static __device__ inline uint64_t kh_run_start(uint64_t run) {
    return run >> KH_RUN_COUNT_BITS;
}

static __device__ inline uint32_t kh_run_count(uint64_t run) {
    return run & ((1u << KH_RUN_COUNT_BITS) - 1);
}

/* Returns the link to the key's node and sets `*value` to that node's, or returns 0. */
static __device__ inline uint32_t kh_find_link(const kh_chains &chains, uint64_t key,
                                               uint64_t *value) {
    uint64_t hash = kh_hash_integer(chains.hasher, key);
    kh_chain_head head = *kh_head_of(chains, hash);
    uint32_t link = kh_filter_bits(hash) & ~head.filter ? 0 : head.first;
    uint32_t found = 0;
    while (link != 0) { /* with no early exit, a node's loads are issued together */
        kh_chain_entry entry = *kh_entry_of(chains, link - 1);
        uint32_t next = *kh_next_of(chains, link - 1);
        bool matches = entry.key == key;
        found = matches ? link : 0;
        *value = matches ? entry.value : *value;
        link = next & ((uint32_t)matches - 1);
    }
    return found;
}

static __device__ inline bool kh_find_value(const kh_chains &chains, uint64_t key,
                                            uint64_t *value) {
    bool found = kh_find_link(chains, key, value) != 0;
    if (found && chains.runs)
        *value = chains.runs[kh_run_start(*value)];
    return found;
}

/* Puts a new key at the front of its chain. No thread walks a chain in a kernel that does this. */
static __device__ inline void kh_link_node(const kh_chains &chains, uint32_t node,
                                           kh_chain_entry entry) {
    uint64_t hash = kh_hash_integer(chains.hasher, entry.key);
    kh_chain_head *head = kh_head_of(chains, hash);
    *kh_entry_of(chains, node) = entry;
    atomicOr(&head->filter, kh_filter_bits(hash));
    uint32_t *next = kh_next_of(chains, node);
    next[0] = atomicExch(&head->first, node + 1);
    if (node % KH_GROUP_NODES == KH_GROUP_NODES - 1)
        next[1] = 0; /* memory must read a sector before it can write a part of one */
}

/* Grows the table, if it must, to hold so many keys. */
kinhop_status kh_fit_chains(kinhop_context *context, kh_chained_store *store, uint64_t keys);

/* The methods of a table with many values. */
kinhop_status kh_append_runs(kinhop_context *context, kh_chained_store *store,
                             const kh_change *change);
kinhop_status kh_export_runs(kinhop_context *context, kh_pool *work, const kh_chained_store *store,
                             const kh_entries *entries);
kinhop_status kh_count_runs(kinhop_context *context, kh_pool *work, const kh_store *store,
                            const kh_keys *keys, uint64_t *counts);
kinhop_status kh_retrieve_runs(kinhop_context *context, kh_pool *work, const kh_store *store,
                               const kh_keys *keys, const uint64_t *offsets, uint64_t total,
                               uint64_t *values);

#endif
