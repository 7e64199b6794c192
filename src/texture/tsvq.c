/* Splits the windows in two by 2-means, again and again, a depth at a time. */
#include "texture/tsvq.h"

#include <string.h>

enum {
    LEAF_WINDOWS = 8,      /* comparing so many costs about what splitting them would */
    TRAINING_WINDOWS = 64, /* a node's means are fitted to so many */
    TRAINING_ROUNDS = 3,
    /* Only windows that are peeled off a few at a time get so deep. The rest are then given up,
     * which bounds the time of a build and of a descent. */
    MAX_DEPTH = 48
};

static uint32_t *window_at(const kh_swatches *swatches, size_t nth) {
    return swatches->windows + nth * swatches->words;
}

static bool is_nearer_to_second(const uint32_t *window, const uint32_t *means, uint32_t words) {
    return kh_window_distance(window, means + words, words) <
           kh_window_distance(window, means, words);
}

/* Starts from one window and another, if there is any, that differs from it. */
static bool seed_means(const kh_swatches *swatches, kh_tsvq_node node, uint32_t *means) {
    size_t bytes = swatches->words * sizeof *means;
    memcpy(means, window_at(swatches, node.first), bytes);
    for (uint32_t i = node.count - 1; i > 0; i--)
        if (memcmp(means, window_at(swatches, node.first + i), bytes) != 0) {
            memcpy(means + swatches->words, window_at(swatches, node.first + i), bytes);
            return true;
        }
    return false;
}

static void improve_means(const kh_swatches *swatches, kh_tsvq_node node, uint32_t *means) {
    uint32_t bytes = swatches->words * sizeof *means;
    uint16_t sums[2][KH_WINDOW_WORDS * sizeof *means] = {{0}};
    uint32_t counts[2] = {0};
    uint64_t taken = kh_min(node.count, TRAINING_WINDOWS);
    for (uint64_t i = 0; i < taken; i++) {
        const uint32_t *window = window_at(swatches, node.first + i * node.count / taken);
        int side = is_nearer_to_second(window, means, swatches->words);
        counts[side]++;
        for (uint32_t at = 0; at < bytes; at++)
            sums[side][at] += ((const uint8_t *)window)[at];
    }
    for (uint32_t side = 0; side < 2 && counts[0] > 0 && counts[1] > 0; side++) {
        uint32_t inverse = (1U << 16) / counts[side];
        for (uint32_t at = 0; at < bytes; at++)
            ((uint8_t *)means)[side * bytes + at] =
                (uint8_t)((sums[side][at] * inverse + (1U << 15)) >> 16);
    }
}

static void swap_words(uint32_t *restrict a, uint32_t *restrict b, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        uint32_t held = a[i];
        a[i] = b[i];
        b[i] = held;
    }
}

/* Moves the windows that are nearer to the first mean to the front, and counts them. */
static uint32_t divide_windows(const kh_swatches *swatches, kh_tsvq_node node,
                               const uint32_t *means) {
    uint32_t front = node.first;
    for (uint32_t i = node.first; i < node.first + node.count; i++) {
        if (is_nearer_to_second(window_at(swatches, i), means, swatches->words))
            continue;
        if (i > front) {
            swap_words(window_at(swatches, i), window_at(swatches, front), swatches->words);
            swap_words(&swatches->spots[i], &swatches->spots[front], 1);
        }
        front++;
    }
    return front - node.first;
}

/* Fills in the node's children, or makes it a leaf after all if its windows are alike. */
static void split_node(const kh_swatches *swatches, const kh_tsvq *tree, kh_tsvq_node *node) {
    uint32_t *means = tree->centroids + (size_t)node->children * swatches->words;
    uint32_t front = 0;
    if (seed_means(swatches, *node, means)) {
        for (int round = 0; round < TRAINING_ROUNDS; round++)
            improve_means(swatches, *node, means);
        front = divide_windows(swatches, *node, means);
    }
    if (front == 0 || front == node->count) {
        *node = (kh_tsvq_node){0, node->first, LEAF_WINDOWS};
        return;
    }
    tree->nodes[node->children] = (kh_tsvq_node){0, node->first, front};
    tree->nodes[node->children + 1] = (kh_tsvq_node){0, node->first + front, node->count - front};
}

kinhop_status kh_build_tsvq(kinhop_context *context, kh_pool *pool, const kh_swatches *swatches,
                            kh_tsvq *tree) {
    uint64_t most_nodes = 2 * (uint64_t)swatches->count;
    *tree = (kh_tsvq){1, KH_NEW_ZEROED(context, pool, kh_tsvq_node, most_nodes),
                      KH_NEW_ZEROED(context, pool, uint32_t, most_nodes * swatches->words)};
    if (!tree->nodes || !tree->centroids)
        return KINHOP_NO_MEMORY;
    tree->nodes[0].count = swatches->count;
    for (uint32_t first = 0, depth = 0; first < tree->node_count; depth++) {
        uint32_t end = tree->node_count;
        for (kh_tsvq_node *node = tree->nodes + first; node < tree->nodes + end; node++) {
            if (depth == MAX_DEPTH)
                node->count = (uint32_t)kh_min(node->count, LEAF_WINDOWS);
            if (node->count > LEAF_WINDOWS) {
                node->children = tree->node_count;
                tree->node_count += 2;
            }
        }
#pragma omp parallel for num_threads(context->threads) schedule(guided)
        for (uint32_t i = first; i < end; i++)
            if (tree->nodes[i].children)
                split_node(swatches, tree, &tree->nodes[i]);
        first = end;
    }
    return KINHOP_OK;
}
