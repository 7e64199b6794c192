/* See answers.h. */
#include "answers.h"

#include "buffers.h"
#include "support.h"

#include <string.h>

static size_t bytes_of(kinhop_array array) {
    return array.rows * array.columns * 4;
}

kinhop_array place(kinhop_array array, kinhop_location location) {
    if (location == KINHOP_GPU)
        array.data = copy_to_gpu(array.data, bytes_of(array));
    array.location = location;
    return array;
}

void free_placed(kinhop_array array) {
    if (array.location == KINHOP_GPU)
        free_buffer(array.data, KINHOP_GPU);
}

static kinhop_array new_output(kinhop_array queries, kinhop_type type, uint32_t k) {
    kinhop_array output = kinhop_matrix(NULL, type, queries.rows, k, queries.location);
    size_t bytes = bytes_of(output);
    output.data = move_to(output.location, memset(allocate(bytes), 0xff, bytes), bytes);
    return output;
}

answers new_answers(kinhop_array queries, uint32_t k) {
    return (answers){new_output(queries, KINHOP_UINT32, k), new_output(queries, KINHOP_FLOAT32, k)};
}

void free_answers(const answers *out) {
    free_buffer(out->neighbours.data, out->neighbours.location);
    free_buffer(out->distances.data, out->distances.location);
}

static kinhop_array fetch(kinhop_array array) {
    void *host = allocate(bytes_of(array));
    copy_to_host(host, array.data, bytes_of(array), array.location);
    free_buffer(array.data, array.location);
    return kinhop_matrix(host, array.type, array.rows, array.columns, KINHOP_HOST);
}

void fetch_answers(answers *out) {
    if (out->neighbours.location == KINHOP_GPU)
        *out = (answers){fetch(out->neighbours), fetch(out->distances)};
}
