/* Ranks a query's shortlist by exact distances on the CPU, for a walk on either device. */
#ifndef KH_VECTOR_INDEX_CPU_RERANK_H
#define KH_VECTOR_INDEX_CPU_RERANK_H

#include "vector/index/net.h"

KH_BEGIN_C

/* Makes working space for so many threads. The job's matrices and outputs are on the host, and so
 * are `labels`. */
typedef struct kh_reranker kh_reranker;
kinhop_status kh_make_reranker(kinhop_context *context, kh_pool *pool, const kh_search_job *job,
                               int threads, kh_reranker **reranker);

/* Writes the query's answers. */
void kh_rerank(const kh_reranker *reranker, int thread, uint32_t query, const uint32_t *rows,
               uint32_t count);

KH_END_C
#endif
