/* The writers of text graphs and of result columns, between which write.c chooses. */
#ifndef KH_IO_WRITERS_H
#define KH_IO_WRITERS_H

#include "graph/match/match.h"
#include "io/output.h"
#include "io/spell.h"

#include <kinhop/write.h>

typedef kinhop_status kh_graph_writer(kh_output *output, const kinhop_graph *graph);
kh_graph_writer kh_write_graph_edgelist, kh_write_graph_tsv, kh_write_graph_csv, kh_write_graph_mtx,
    kh_write_graph_tve;

/* A kinhop_column whose names may also be those of vectors. */
typedef struct kh_column {
    const char *title;
    kinhop_array values;
    const kh_names *names; /* NULL for plain numbers */
    uint32_t name_count;
    bool has_infinity; /* it holds int32 or int64 distances */
} kh_column;

typedef kinhop_status kh_columns_writer(kh_output *output, const kh_column *columns, size_t count);
kh_columns_writer kh_write_columns_tsv, kh_write_columns_csv, kh_write_columns_npy;

/* A name in an NPY record is a uint64, or text that zeros pad to the longest. */
size_t kh_record_bytes_of_name(const kh_names *names, const kh_name_survey *survey);
kinhop_status kh_check_record_bytes(const kh_output *output, size_t bytes);
void kh_store_name(char *out, const kh_names *names, uint32_t vertex, size_t bytes);

/* Follows an NPY file's name in a warning. */
#define KH_KEPT_WHOLE                                                                              \
    " has distances that float64 would round, so they are int64, and 9223372036854775807 stands "  \
    "for inf."

typedef struct kh_pair_job {
    const kinhop_graph *graph;
    kinhop_apsp_options options;
    kinhop_apsp_result *result;
    const char *path;
    size_t stem_length; /* of the path, without .npy and .gz */
    bool gzip, as_matrix;
    kh_field_style style;
} kh_pair_job;

kinhop_status kh_write_pairs(kinhop_context *context, kh_pool *scratch, const kh_pair_job *job);

typedef struct kh_match_table {
    kh_match_call call;
    bool as_records;
    kh_field_style style;
} kh_match_table;

kinhop_status kh_write_matches(kinhop_context *context, kh_pool *scratch, const char *path,
                               kh_match_table *table);

#endif
