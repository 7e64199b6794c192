/* Keeps many cache misses under way at once. A key's walk through a table is a series of probes;
 * each is prefetched, and waits in a queue until its line has arrived.
 *
 * The queue is first in, first out, and equal keys walk the same way. So of two equal keys the
 * earlier is first at every place, and a change acts as if they came one by one. */
#ifndef KH_HASH_CPU_PIPELINE_H
#define KH_HASH_CPU_PIPELINE_H

#include "hash/cpu/batch.h"

enum {
    KH_PROBES = 32 /* in the queue; 16 and 64 were both slower on a Xeon */
};

typedef struct kh_probe {
    void *place;
    uint32_t index; /* of the key */
    uint32_t step;  /* how many probes of it came before */
} kh_probe;

/* Where a key's walk begins. */
typedef void *kh_walk_start(void *state, uint32_t index);
/* Returns where the walk goes on, or NULL at its end. */
typedef void *kh_walk_step(void *state, kh_probe probe);

KH_INLINED kh_probe kh_send_probe(void *place, size_t bytes, uint32_t index, uint32_t step) {
    __builtin_prefetch(place);
    if (64 % bytes != 0)
        __builtin_prefetch((char *)place + bytes - 1);
    return (kh_probe){place, index, step};
}

/* Walks `count` keys, through places of so many bytes. */
KH_INLINED void kh_walk_keys(void *state, uint32_t count, size_t bytes, kh_walk_start *start,
                             kh_walk_step *step) {
    kh_probe queue[KH_PROBES];
    uint32_t waiting = (uint32_t)kh_min(count, KH_PROBES);
    for (uint32_t i = 0; i < waiting; i++)
        queue[i] = kh_send_probe(start(state, i), bytes, i, 0);

    uint32_t head = 0;
    for (uint32_t next = waiting; next < count; head = (head + 1) % KH_PROBES) {
        kh_probe *probe = &queue[head];
        void *onward = step(state, *probe);
        if (__builtin_expect(onward != NULL, 0)) {
            *probe = kh_send_probe(onward, bytes, probe->index, probe->step + 1);
        } else {
            *probe = kh_send_probe(start(state, next), bytes, next, 0);
            next++;
        }
    }
    for (uint32_t tail = head + waiting; head != tail; head++) {
        kh_probe probe = queue[head % KH_PROBES];
        void *onward = step(state, probe);
        if (onward)
            queue[tail++ % KH_PROBES] = kh_send_probe(onward, bytes, probe.index, probe.step + 1);
    }
}

#endif
