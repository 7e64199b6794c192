#include "vector/index/sample.h"

#include "vector/exact/exact.h"

/* 2,048 queries give recall at k = 10 to within 0.002. A small index takes fewer, so that building
 * stays the greater cost. */
enum {
    MIN_QUERIES = 32,
    MAX_QUERIES = 2048,
    ROWS_A_QUERY = 16
};

void kh_drop_self(uint32_t *rows, double *distances, uint32_t count, uint32_t self) {
    for (uint32_t from = 0, to = 0; from < count; from++) {
        rows[to] = rows[from];
        distances[to] = distances[from];
        to += rows[to] != self;
    }
}

/* Rows of the upper layers come last: a walk that shuns one of those would start badly. */
static uint32_t pick_own_rows(const kh_roster *roster, uint32_t wanted, uint32_t *picked) {
    uint64_t step = kh_golden_step(roster->rows);
    uint32_t count = 0;
    for (int upper = 0; upper < 2; upper++)
        for (uint32_t turn = 0; turn < roster->rows && count < wanted; turn++) {
            uint32_t row = (uint32_t)(turn * step % roster->rows);
            if (kh_is_in_layer(row, 1) == upper && !kh_is_removed(roster, row))
                picked[count++] = row;
        }
    return count;
}

static uint32_t pick_queries(uint32_t given, uint32_t *picked) {
    uint64_t step = kh_golden_step(given);
    uint32_t count = (uint32_t)kh_min(given, MAX_QUERIES);
    for (uint32_t turn = 0; turn < count; turn++)
        picked[turn] = given <= MAX_QUERIES ? turn : (uint32_t)(turn * step % given);
    return count;
}

static kinhop_status draw_queries(kinhop_context *context, kh_pool *scratch,
                                  const kh_matrix *vectors, const kh_roster *roster,
                                  const kh_matrix *queries, kh_query_sample *sample) {
    uint32_t *picked = KH_NEW(context, scratch, uint32_t, MAX_QUERIES);
    if (!picked)
        return KINHOP_NO_MEMORY;
    uint64_t wanted = kh_min(kh_max(vectors->rows / ROWS_A_QUERY, MIN_QUERIES), MAX_QUERIES);
    uint32_t count = queries ? pick_queries(queries->rows, picked)
                             : pick_own_rows(roster, (uint32_t)wanted, picked);
    sample->selves = queries ? NULL : picked;
    sample->queries = queries ? *queries : *vectors;
    void *room = kh_allocate(context, scratch, count, kh_point_bytes(&sample->queries));
    if (!room)
        return KINHOP_NO_MEMORY;
    return kh_gather_matrix(context, picked, count, room, KINHOP_HOST, &sample->queries);
}

kinhop_status kh_sample_neighbours(kinhop_context *context, kh_pool *scratch, kinhop_metric metric,
                                   const kh_matrix *vectors, const kh_roster *roster,
                                   const kh_matrix *queries, kinhop_location location,
                                   uint64_t gpu_bytes, kh_query_sample *sample) {
    KH_TRY(draw_queries(context, scratch, vectors, roster, queries, sample));
    uint32_t count = sample->queries.rows;
    uint32_t live = roster->rows - roster->removed_count;
    sample->found = (uint32_t)kh_min(KH_SAMPLE_NEIGHBOURS, live - !queries);
    sample->columns = sample->found + !queries;
    sample->rows = KH_NEW(context, scratch, uint32_t, (uint64_t)count * sample->columns);
    sample->distances = KH_NEW(context, scratch, double, (uint64_t)count * sample->columns);
    if (!sample->rows || !sample->distances)
        return KINHOP_NO_MEMORY;

    kh_exact_job job = {.metric = metric,
                        .rows = *vectors,
                        .queries = sample->queries,
                        .found = sample->columns,
                        .gpu_bytes = gpu_bytes,
                        .neighbours = kinhop_matrix(sample->rows, KINHOP_UINT32, count,
                                                    sample->columns, KINHOP_HOST),
                        .distances = kinhop_matrix(sample->distances, KINHOP_FLOAT64, count,
                                                   sample->columns, KINHOP_HOST)};
    if (roster->removed_count > 0) {
        kh_selection selection;
        KH_TRY(kh_roster_select(context, scratch, roster, NULL, NULL, &selection));
        KH_TRY(kh_list_selection(context, scratch, &selection, &job.subset));
        job.subset_count = selection.count;
    }
    KH_TRY(kh_search_exactly(context, &job, location));
    for (size_t query = 0; sample->selves && query < count; query++)
        kh_drop_self(sample->rows + query * sample->columns,
                     sample->distances + query * sample->columns, sample->columns,
                     sample->selves[query]);
    return KINHOP_OK;
}
