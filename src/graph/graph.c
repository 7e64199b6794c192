/* A graph's lifetime, and the cache of forms derived from it. */
#include "graph/graph.h"

typedef struct cached_form {
    struct cached_form *next;
    const kh_form_kind *kind;
    int holder;
    void *form;
    kh_pool memory; /* holds this record too */
} cached_form;

/* Apart from the graph, because jobs add to it through a const graph. */
struct kh_form_cache {
    pthread_mutex_t lock;
    cached_form *first;
};

kinhop_status kh_graph_create(kinhop_context *context, kinhop_graph **out) {
    *out = NULL;
    kinhop_graph *graph = kh_allocate_owner(context, sizeof *graph, offsetof(kinhop_graph, memory));
    if (!graph)
        return KINHOP_NO_MEMORY;
    graph->forms = KH_NEW_ZEROED(context, &graph->memory, struct kh_form_cache, 1);
    if (!graph->forms) {
        kh_pool_release(&graph->memory);
        return KINHOP_NO_MEMORY;
    }
    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&graph->forms->lock, &recursive);
    pthread_mutexattr_destroy(&recursive);

    graph->home = KH_ON_HOST;
    graph->directed = true;
    graph->origin.size = sizeof graph->origin;
    *out = graph;
    return KINHOP_OK;
}

void kinhop_graph_trim(kinhop_graph *graph) {
    while (graph && graph->forms->first) {
        cached_form *cached = graph->forms->first;
        graph->forms->first = cached->next;
        kh_pool_release(&cached->memory);
    }
}

void kinhop_graph_free(kinhop_graph *graph) {
    if (!graph)
        return;
    kinhop_graph_trim(graph);
    pthread_mutex_destroy(&graph->forms->lock);
    kh_pool_release(&graph->memory);
}

uint32_t kinhop_graph_vertex_count(const kinhop_graph *graph) {
    return graph->rows.vertex_count;
}

uint64_t kinhop_graph_edge_count(const kinhop_graph *graph) {
    return graph->edge_count;
}

bool kinhop_graph_is_directed(const kinhop_graph *graph) {
    return graph->directed;
}

kinhop_type kinhop_graph_weight_type(const kinhop_graph *graph) {
    if (graph->rows.weight_type == KINHOP_NO_TYPE)
        return KINHOP_NO_TYPE;
    return kh_type_is_float(graph->rows.weight_type) ? KINHOP_FLOAT64 : KINHOP_INT64;
}

static int holder_at(const kinhop_context *context, kinhop_location location) {
    return location == KINHOP_GPU ? context->options.gpu : KH_ON_HOST;
}

static cached_form *find_form(const kinhop_context *context, const kinhop_graph *graph,
                              const kh_form_kind *kind) {
    cached_form *cached = graph->forms->first;
    while (cached && (cached->kind != kind || cached->holder != holder_at(context, kind->location)))
        cached = cached->next;
    return cached;
}

static kinhop_status add_form(kinhop_context *context, const kinhop_graph *graph,
                              const kh_form_kind *kind, cached_form **added) {
    cached_form *cached = kh_allocate_owner(context, sizeof *cached, offsetof(cached_form, memory));
    if (!cached)
        return KINHOP_NO_MEMORY;
    cached->form = kh_allocate_zeroed(context, &cached->memory, 1, kind->size);

    kh_pool scratch = {0};
    kinhop_status status =
        cached->form ? kind->build(context, graph, &scratch, &cached->memory, cached->form)
                     : KINHOP_NO_MEMORY;
    /* Other contexts will read the form from other streams. */
    if (status == KINHOP_OK)
        status = kh_wait(context, kind->location);
    kh_pool_release(&scratch);
    if (status != KINHOP_OK) {
        kh_pool_release(&cached->memory);
        return status;
    }
    cached->kind = kind;
    cached->holder = holder_at(context, kind->location);
    cached->next = graph->forms->first;
    *added = graph->forms->first = cached;
    return KINHOP_OK;
}

kinhop_status kh_graph_form(kinhop_context *context, const kinhop_graph *graph,
                            const kh_form_kind *kind, const void **form) {
    pthread_mutex_lock(&graph->forms->lock);
    cached_form *cached = find_form(context, graph, kind);
    kinhop_status status = cached ? KINHOP_OK : add_form(context, graph, kind, &cached);
    pthread_mutex_unlock(&graph->forms->lock);
    *form = cached ? cached->form : NULL;
    return status;
}

bool kh_graph_has_form(kinhop_context *context, const kinhop_graph *graph,
                       const kh_form_kind *kind) {
    pthread_mutex_lock(&graph->forms->lock);
    bool found = find_form(context, graph, kind) != NULL;
    pthread_mutex_unlock(&graph->forms->lock);
    return found;
}

static kinhop_status copy_rows(kinhop_context *context, const kinhop_graph *graph, kh_pool *home,
                               kinhop_location to, kh_rows *copy) {
    const kh_rows *rows = &graph->rows;
    kinhop_location from = kh_graph_location(graph);
    const void *offsets = NULL;
    const void *targets = NULL;
    *copy = *rows;
    KH_TRY(kh_duplicate(context, home, rows->offsets, from,
                        ((size_t)rows->vertex_count + 1) * sizeof *rows->offsets, to, &offsets));
    KH_TRY(kh_duplicate(context, home, rows->targets, from, rows->arc_count * sizeof *rows->targets,
                        to, &targets));
    if (rows->weights)
        KH_TRY(kh_duplicate(context, home, rows->weights, from,
                            rows->arc_count * kh_type_size(rows->weight_type), to, &copy->weights));
    copy->offsets = offsets;
    copy->targets = targets;
    return KINHOP_OK;
}

static kinhop_status copy_rows_to_host(kinhop_context *context, const kinhop_graph *graph,
                                       kh_pool *scratch, kh_pool *home, void *form) {
    (void)scratch;
    return copy_rows(context, graph, home, KINHOP_HOST, form);
}

static kinhop_status copy_rows_to_gpu(kinhop_context *context, const kinhop_graph *graph,
                                      kh_pool *scratch, kh_pool *home, void *form) {
    (void)scratch;
    return copy_rows(context, graph, home, KINHOP_GPU, form);
}

static const kh_form_kind copies[] = {{sizeof(kh_rows), KINHOP_HOST, copy_rows_to_host},
                                      {sizeof(kh_rows), KINHOP_GPU, copy_rows_to_gpu}};

bool kh_graph_has_rows(kinhop_context *context, const kinhop_graph *graph,
                       kinhop_location location) {
    return graph->home == holder_at(context, location) ||
           kh_graph_has_form(context, graph, &copies[location]);
}

kinhop_status kh_graph_rows(kinhop_context *context, const kinhop_graph *graph,
                            kinhop_location location, const kh_rows **rows) {
    const void *form = &graph->rows;
    if (graph->home != holder_at(context, location))
        KH_TRY(kh_graph_form(context, graph, &copies[location], &form));
    *rows = form;
    return KINHOP_OK;
}
