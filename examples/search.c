/* Indexes the vectors in a file, saves the index, and prints the rows nearest to the first.
 *
 *     cc examples/search.c -Iinclude -Lbuild -lkinhop -Wl,-rpath,build -o search
 *     ./search embeddings.npy embeddings.khi */
#include <kinhop/kinhop.h>

#include <inttypes.h>
#include <stdio.h>

enum {
    K = 5
};

static kinhop_status build(kinhop_context *context, const kinhop_vectors *vectors,
                           kinhop_index **index) {
    kinhop_array rows = kinhop_vectors_array(vectors);
    kinhop_index_options options;
    kinhop_index_options_init(&options, sizeof options);
    options.metric = KINHOP_METRIC_COSINE;
    return kinhop_index_build(context, &rows, NULL, &options, index);
}

static kinhop_status print_nearest(kinhop_context *context, const kinhop_index *index,
                                   const kinhop_vectors *vectors) {
    kinhop_array query = kinhop_vectors_array(vectors);
    query.rows = 1;
    uint64_t label[K];
    float distance[K];
    kinhop_array labels = kinhop_matrix(label, KINHOP_UINT64, 1, K, KINHOP_HOST);
    kinhop_array distances = kinhop_matrix(distance, KINHOP_FLOAT32, 1, K, KINHOP_HOST);
    kinhop_knn_result result = {.size = sizeof result};

    kinhop_status status =
        kinhop_index_search(context, index, &query, NULL, &labels, &distances, &result);
    for (uint32_t i = 0; status == KINHOP_OK && i < result.found; i++)
        printf("%" PRIu64 "\t%.6f\n", label[i], distance[i]);
    return status;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: %s VECTORS INDEX\n", argv[0]);
        return 2;
    }
    kinhop_context *context = NULL;
    kinhop_vectors *vectors = NULL;
    kinhop_index *index = NULL;
    bool failed =
        kinhop_context_create(NULL, &context) ||
        kinhop_vectors_read(context, argv[1], NULL, &vectors) || build(context, vectors, &index) ||
        kinhop_index_write(context, index, argv[2], NULL) || print_nearest(context, index, vectors);
    if (failed)
        fprintf(stderr, "%s\n", kinhop_error(context));
    kinhop_index_free(index);
    kinhop_vectors_free(vectors);
    kinhop_context_free(context);
    return failed;
}
