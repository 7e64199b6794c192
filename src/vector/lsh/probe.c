/* Probing: queries are projected a chunk at a time, and their keys looked up in one batch. */
#include "hash/store.h"
#include "vector/lsh/keys.h"

enum {
    MIN_SHARED_STEPS = 1 << 13,  /* fewer hashes and keys are done before threads would wake */
    CPU_KEYS_A_THREAD = 1 << 16, /* which stay in its cache until they are looked up */
    GPU_KEYS = 1 << 25           /* at a thousand a query, enough threads to fill an H100 */
};

struct kh_lsh_prober {
    const struct kh_lsh_parts *parts;
    uint32_t at_once; /* queries */
    float *room;
    kh_probe_keys keys;
    kh_bucket_span *spans;
};

uint32_t kh_most_probes(const kh_lsh_shape *shape) {
    uint64_t each = kh_count_templates(shape->metric, shape->hashes, KH_MAX_LSH_PROBES);
    return (uint32_t)kh_min(each * shape->tables, KH_MAX_LSH_PROBES);
}

static uint32_t queries_at_once(const kinhop_context *context, const kh_planes *planes,
                                uint32_t queries, uint32_t probes) {
    uint64_t keys =
        planes->location == KINHOP_GPU ? GPU_KEYS : (uint64_t)context->threads * CPU_KEYS_A_THREAD;
    return kh_projection_rows(context, planes, (uint32_t)kh_min(queries, keys / probes));
}

/* One block holds all, since on the GPU an allocation costs as much as a small batch. */
static kinhop_status equip_prober(kinhop_context *context, kh_pool *pool, uint32_t most_queries,
                                  const kh_probe_template *templates, uint32_t template_count,
                                  kh_lsh_prober *prober) {
    const kh_planes *planes = &prober->parts->functions.planes;
    uint64_t room_words = kh_projection_room(planes, prober->at_once) / 2;
    uint64_t span_words = kh_round_up((uint64_t)most_queries * prober->keys.probes, 8);
    uint64_t key_words = (uint64_t)prober->at_once * prober->keys.probes;
    uint64_t *block = KH_NEW_AT(context, pool, planes->location, uint64_t,
                                room_words + span_words + key_words + template_count);
    if (!block)
        return context->status;
    prober->room = (float *)block;
    prober->spans = block + room_words;
    prober->keys.keys = prober->spans + span_words;
    void *copy = prober->keys.keys + key_words;
    prober->keys.templates = copy;
    return kh_copy(context, copy, planes->location, templates, KINHOP_HOST,
                   template_count * sizeof *templates);
}

kinhop_status kh_make_lsh_prober(kinhop_context *context, kh_pool *pool, const kh_lsh *lsh,
                                 uint32_t most_queries, uint32_t probes, kh_lsh_prober **prober) {
    const kh_lsh_shape *shape = &lsh->shape;
    if (probes == 0 || probes > kh_most_probes(shape))
        return KH_FAIL(context, KINHOP_BAD_ARGUMENT,
                       "These hash tables take from 1 to %u probes, not %u.", kh_most_probes(shape),
                       probes);
    uint32_t count = (uint32_t)kh_divide_up(probes, shape->tables);
    kh_probe_template *templates;
    KH_TRY(kh_list_templates(context, pool, shape->metric, shape->hashes, count, &templates));
    kh_lsh_prober *made = KH_NEW(context, pool, kh_lsh_prober, 1);
    if (!made)
        return KINHOP_NO_MEMORY;
    *made = (kh_lsh_prober){
        .parts = lsh->parts,
        .at_once = queries_at_once(context, &lsh->parts->functions.planes, most_queries, probes),
        .keys.probes = probes};
    KH_TRY(equip_prober(context, pool, most_queries, templates, count, made));
    kh_free(pool, templates);
    *prober = made;
    return KINHOP_OK;
}

static kinhop_status write_keys(kinhop_context *context, const kh_lsh_functions *functions,
                                const kh_projected *chunk, const kh_probe_keys *keys) {
    if (functions->planes.location == KINHOP_GPU)
        return KH_ON_GPU(kh_write_probe_keys_gpu(context, functions, chunk, keys));
    kh_fold_loop *fold = kh_pick_fold_loop(kh_cpu_instructions());
    bool is_long =
        (uint64_t)chunk->count * (functions->planes.count + keys->probes) >= MIN_SHARED_STEPS;
#pragma omp parallel for num_threads(context->threads) if (is_long)
    for (uint32_t query = 0; query < chunk->count; query++)
        for (uint32_t table = 0; table < functions->tables; table++)
            kh_write_probe_keys(fold, functions, chunk, keys, query, table);
    return KINHOP_OK;
}

static kinhop_status probe_chunk(kinhop_context *context, kh_pool *work,
                                 const kh_lsh_prober *prober, const kh_matrix *queries,
                                 const kh_projected *chunk) {
    const struct kh_lsh_parts *parts = prober->parts;
    uint64_t probes = prober->keys.probes;
    KH_TRY(kh_project_rows(context, &parts->functions.planes, queries, chunk));
    KH_TRY(write_keys(context, &parts->functions, chunk, &prober->keys));
    kh_lookup lookup = {.keys = {.count = chunk->count * probes, .data = prober->keys.keys},
                        .values = prober->spans + chunk->first * probes};
    return parts->spans->methods->find(context, work, parts->spans, &lookup);
}

kinhop_status kh_probe_lsh(kinhop_context *context, kh_lsh_prober *prober, const kh_matrix *queries,
                           const kh_bucket_span **spans) {
    kh_pool work = {0};
    kinhop_status status = KINHOP_OK;
    kh_projected chunk = {.products = prober->room};
    for (; status == KINHOP_OK && chunk.first < queries->rows; chunk.first += chunk.count) {
        chunk.count = (uint32_t)kh_min(prober->at_once, queries->rows - chunk.first);
        status = probe_chunk(context, &work, prober, queries, &chunk);
    }
    kh_pool_release(&work);
    *spans = prober->spans;
    return status;
}
