/* In which batches the rows are linked, by either method and on either device. */
#ifndef KH_VECTOR_INDEX_SCHEDULE_H
#define KH_VECTOR_INDEX_SCHEDULE_H

#include "vector/index/index.h"
#include "vector/index/linking.h"

typedef struct kh_schedule {
    const kinhop_index *index;
    const kh_linking *device;
    kinhop_location location;
    kh_linker linker;
    uint32_t old_rows;   /* that are linked already */
    bool reports;        /* progress, and so may be cancelled halfway */
    uint32_t held_turns; /* the last of the lowest layer, which kh_link_rows leaves */
    uint32_t *known;     /* for NSW */
} kh_schedule;

/* About how much working space linking takes, to add so many rows. */
uint64_t kh_linking_bytes(const kinhop_index *index, uint32_t old_rows, uint32_t rows);

/* Reserves all that it takes to link the rows from `old_rows` up to `rows`. */
kinhop_status kh_make_schedule(kinhop_context *context, kh_pool *scratch, const kinhop_index *index,
                               const kh_replica *replica, uint32_t old_rows, uint32_t rows,
                               kh_schedule *schedule);

/* The rows have their codes, and no links. */
kinhop_status kh_link_rows(kinhop_context *context, const kh_schedule *schedule);

kinhop_status kh_link_held_rows(kinhop_context *context, const kh_schedule *schedule);

#endif
