/* The front end of searching an index: checks the call, takes the route that is chosen, and walks
 * again if the queries prove unlike those that recall was measured on. */
#include "vector/index/search.h"

#include "vector/index/curves.h"
#include "vector/index/fallback.h"
#include "vector/index/hashed/hashing.h"
#include "vector/index/replica.h"
#include "vector/index/route.h"

#include <inttypes.h>

void kinhop_search_options_init(kinhop_search_options *options, size_t size) {
    kinhop_search_options defaults = {.recall = 0.95};
    kh_export_struct(options, size, &defaults, sizeof defaults);
}

/* ---- Searching ---- */

/* The curves hold for queries like those that they were measured on. This is 0 for such. */
static double strangeness_of(const kinhop_index *index, const kinhop_search_options *options,
                             const kh_inquiry *inquiry, const uint8_t *outcomes) {
    if (options->beam > 0 || inquiry->skip_self)
        return 0;
    uint32_t far = kh_count_outcomes(inquiry, outcomes, KH_FAR) -
                   kh_count_outcomes(inquiry, outcomes, KH_UNSURE);
    return kh_strangeness(index, inquiry->found, far, inquiry->queries.rows);
}

/* Queries that lie farther out walk again with a wider beam. */
static kinhop_status walk(kinhop_context *context, const kinhop_index *index,
                          const kh_replica *replica, const kinhop_search_options *options,
                          kh_inquiry *inquiry, uint8_t *outcomes) {
    inquiry->recall = kh_estimate_recall(index, inquiry->found, inquiry->beam);
    KH_TRY(kh_walk_index(context, index, replica, inquiry, outcomes));
    double strangeness = strangeness_of(index, options, inquiry, outcomes);
    if (strangeness == 0)
        return KINHOP_OK;
    if (!inquiry->are_rows)
        kh_warn(context,
                "The queries lie farther from the rows than those that recall was measured "
                "on, so the beam is widened and the estimate is rough. An index that is built "
                "with --queries, or calibrated, measures on such queries.");
    inquiry->beam = kh_wary_beam(index, inquiry, strangeness);
    inquiry->is_wary = true;
    return kh_walk_index(context, index, replica, inquiry, outcomes);
}

/* What LSH finds falls too fast with distance for a guess, so for queries that lie farther out it
 * measures again. That may leave the beam at 0, for exact search. */
static kinhop_status probe(kinhop_context *context, kh_pool *scratch, const kinhop_index *index,
                           const kh_replica *replica, const kinhop_search_options *options,
                           kh_inquiry *inquiry, uint8_t *outcomes) {
    uint32_t k = kh_unfiltered_k(index, inquiry);
    inquiry->gpu_bytes = options->gpu_bytes;
    inquiry->recall = kh_estimate_recall(index, k, inquiry->beam);
    KH_TRY(kh_walk_index(context, index, replica, inquiry, outcomes));
    if (index->workload.queries || strangeness_of(index, options, inquiry, outcomes) == 0 ||
        kh_count_outcomes(inquiry, outcomes, KH_NOT_FINITE) > 0)
        return KINHOP_OK;
    if (!inquiry->are_rows)
        kh_warn(context,
                "The queries lie farther from the rows than those that the tables were shaped "
                "for, so recall is measured again on some of them. An index that is built "
                "with --queries, or calibrated, suits such queries better.");
    kinhop_index draft = kh_draft_like(index);
    draft.gpu_bytes = options->gpu_bytes;
    draft.workload = (kh_workload){k, &inquiry->queries};
    draft.hashing.recall = options->recall;
    KH_TRY(kh_measure_on_workload(context, scratch, &draft, replica));
    inquiry->beam = kh_choose_probes(context, &draft, options, inquiry);
    if (options->method == KINHOP_KNN_AUTO && kh_is_exact_quicker(&draft, replica, inquiry))
        inquiry->beam = 0;
    if (inquiry->beam == 0)
        return KINHOP_OK;
    inquiry->recall = kh_estimate_recall(&draft, k, inquiry->beam);
    return kh_walk_index(context, index, replica, inquiry, outcomes);
}

kinhop_status kh_search_index(kinhop_context *context, kh_pool *scratch, const kinhop_index *index,
                              const kinhop_search_options *options, kh_inquiry *inquiry,
                              kinhop_knn_result *result) {
    inquiry->selection.count = kh_live_rows(&index->roster);
    if (options->bitmap || options->only)
        KH_TRY(kh_roster_select(context, scratch, &index->roster, options->bitmap, options->only,
                                &inquiry->selection));
    inquiry->found = (uint32_t)kh_min(inquiry->neighbours.columns,
                                      inquiry->selection.count - inquiry->skip_self);
    *result = (kinhop_knn_result){.found = inquiry->found, .recall = 1, .method = KINHOP_KNN_EXACT};
    if (inquiry->found == 0 || inquiry->queries.rows == 0)
        return kh_answer_with_filler(context, scratch, index, inquiry);

    KH_TRY(kh_choose_beam(context, index, options, inquiry));
    KH_TRY(kh_choose_route(context, index, options, inquiry, &result->location));
    if (!kh_index_is_at(context, index, result->location))
        kh_begin_phase(context, "copy", result->location);
    const kh_replica *replica = NULL;
    KH_TRY(kh_index_replica(context, index, result->location, options->gpu_bytes, &replica));
    if (inquiry->beam > 0)
        KH_TRY(kh_provide_buckets(context, index, replica));
    kh_begin_phase(context, "search", result->location);
    uint8_t *outcomes = NULL;
    if (inquiry->beam > 0) {
        outcomes = KH_NEW(context, scratch, uint8_t, inquiry->queries.rows);
        if (!outcomes)
            return KINHOP_NO_MEMORY;
        KH_TRY(kh_is_hashed(index)
                   ? probe(context, scratch, index, replica, options, inquiry, outcomes)
                   : walk(context, index, replica, options, inquiry, outcomes));
    }
    if (!outcomes || inquiry->beam == 0)
        return kh_answer_exactly(context, scratch, index, replica, inquiry, options->gpu_bytes);
    result->method = index->method;
    result->recall = inquiry->recall;
    result->beam = inquiry->beam;
    return kh_settle_unsure(context, scratch, index, replica, inquiry, outcomes,
                            options->gpu_bytes);
}

/* ---- Checks ---- */

kinhop_status kh_check_search_options(kinhop_context *context, const kinhop_index *index,
                                      const kinhop_search_options *options) {
    KH_TRY(kh_check_index(context, index));
    KH_TRY(kh_check_method(context, options->method, options->recall));
    if (options->method > KINHOP_KNN_EXACT &&
        (options->method == KINHOP_KNN_LSH) != kh_is_hashed(index))
        return KH_FAIL(
            context, KINHOP_BAD_ARGUMENT,
            "The index has %s; search it by the method auto, or build one of the other kind.",
            kh_is_hashed(index) ? "hash tables, and no graph" : "a graph, and no hash tables");
    uint32_t limit = kh_is_hashed(index) ? KINHOP_MAX_PROBES : KINHOP_MAX_BEAM;
    if (options->beam > limit)
        return KH_FAIL(context, KINHOP_TOO_LARGE, "The beam is %u, and the limit is %u.",
                       options->beam, limit);
    if (options->bitmap && options->only)
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "A search takes one filter: a bitmap or a list of labels.");
    return KINHOP_OK;
}

static kinhop_status check_label_width(kinhop_context *context, const kh_roster *roster) {
    for (uint32_t row = 0; roster->next_label > KINHOP_NONE && row < roster->rows; row++)
        if (roster->labels && roster->labels[row] >= KINHOP_NONE && !kh_is_removed(roster, row))
            return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                           "The index has the label %" PRIu64 ", so the output must be uint64.",
                           roster->labels[row]);
    return KINHOP_OK;
}

static kinhop_status search(kinhop_context *context, kh_pool *scratch, const kinhop_index *index,
                            const kinhop_array *queries, const kinhop_search_options *given,
                            const kinhop_array *labels, const kinhop_array *distances,
                            kinhop_knn_result *result) {
    kinhop_search_options options;
    kinhop_search_options_init(&options, sizeof options);
    KH_TRY(kh_import_options(context, &options, given));
    KH_TRY(kh_check_search_options(context, index, &options));
    kh_inquiry inquiry = {.gives_labels = true};
    KH_TRY(kh_import_for_index(context, index, queries, "queries", &inquiry.queries));
    KH_TRY(kh_check_answers(context, inquiry.queries.rows, labels, distances, true));
    if (labels->type == KINHOP_UINT32)
        KH_TRY(check_label_width(context, &index->roster));
    inquiry.neighbours = *labels;
    if (distances)
        inquiry.distances = *distances;
    return kh_search_index(context, scratch, index, &options, &inquiry, result);
}

kinhop_status kinhop_index_search(kinhop_context *context, const kinhop_index *index,
                                  const kinhop_array *queries, const kinhop_search_options *options,
                                  const kinhop_array *labels, const kinhop_array *distances,
                                  kinhop_knn_result *result) {
    kh_enter(context);
    KH_TRY(kh_check_result(context, result));
    kh_pool scratch = {0};
    kinhop_knn_result own = {0};
    kinhop_status status =
        search(context, &scratch, index, queries, options, labels, distances, &own);
    kh_pool_release(&scratch);
    kh_export_result(result, &own, sizeof own);
    return kh_leave(context, status);
}
