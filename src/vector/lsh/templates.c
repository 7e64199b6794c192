/* A template costs the logarithm of the odds against it, for a typical neighbour of a query whose
 * margins are the expected ones. Costs add over ranks, so the cheapest templates of the first few
 * ranks are merged with copies of themselves that change the next. */
#include "vector/lsh/templates.h"

/* How far a neighbour's product typically is from the query's: in slots, about what kh_choose_lsh
 * settles on; and for signs, the tangent of 40 degrees. The order depends little on either. */
#define SLOT_SPREAD 0.27
#define SIGN_SPREAD 0.84
/* The logistic curve of so many times x is within 0.01 of the Gaussian's distribution. */
#define LOGISTIC_SLOPE 1.702

enum {
    STAY,
    NEAR,
    FAR,
    MOVES
};

typedef struct priced_template {
    double cost;
    kh_probe_template moves;
} priced_template;

uint32_t kh_count_templates(kinhop_metric metric, uint32_t hashes, uint32_t most) {
    uint64_t count = 1;
    for (uint32_t i = 0; i < hashes; i++)
        count *= metric == KINHOP_METRIC_COSINE ? 2 : 3;
    return (uint32_t)kh_min(count, most);
}

/* `share` of all margins are less than this rank's. */
static void price_moves(kinhop_metric metric, double share, double costs[MOVES]) {
    double near, far = 0;
    if (metric == KINHOP_METRIC_COSINE) {
        near = kh_gaussian_tail(log((1 + share) / (1 - share)) / LOGISTIC_SLOPE / SIGN_SPREAD);
    } else {
        near = kh_gaussian_tail(share / 2 / SLOT_SPREAD);
        far = kh_gaussian_tail((1 - share / 2) / SLOT_SPREAD);
    }
    costs[STAY] = 0;
    costs[NEAR] = log((1 - near - far) / near);
    costs[FAR] = far > 0 ? log((1 - near - far) / far) : INFINITY;
}

/* `from` ends with an infinite cost, and so will `to`. */
static void add_rank(const priced_template *from, uint32_t rank, const double costs[MOVES],
                     uint32_t count, priced_template *to) {
    const priced_template *next[MOVES] = {from, from, from};
    for (uint32_t i = 0; i < count; i++) {
        int best = STAY;
        for (int move = NEAR; move < MOVES; move++)
            if (next[move]->cost + costs[move] < next[best]->cost + costs[best])
                best = move;
        to[i] = *next[best]++;
        to[i].cost += costs[best];
        to[i].moves.near |= (uint32_t)(best == NEAR) << rank;
        to[i].moves.far |= (uint32_t)(best == FAR) << rank;
    }
    to[count].cost = INFINITY;
}

kinhop_status kh_list_templates(kinhop_context *context, kh_pool *pool, kinhop_metric metric,
                                uint32_t hashes, uint32_t count, kh_probe_template **templates) {
    priced_template *room = KH_NEW(context, pool, priced_template, 2 * ((size_t)count + 1));
    *templates = KH_NEW(context, pool, kh_probe_template, count);
    if (!room || !*templates)
        return KINHOP_NO_MEMORY;
    priced_template *lists[2] = {room, room + count + 1};
    room[0] = (priced_template){.cost = 0};
    room[1] = (priced_template){.cost = INFINITY};
    for (uint32_t rank = 0; rank < hashes; rank++) {
        double costs[MOVES];
        price_moves(metric, (rank + 1.0) / (hashes + 1), costs);
        add_rank(lists[rank % 2], rank, costs, kh_count_templates(metric, rank + 1, count),
                 lists[(rank + 1) % 2]);
    }
    for (uint32_t i = 0; i < count; i++)
        (*templates)[i] = lists[hashes % 2][i].moves;
    kh_free(pool, room);
    return KINHOP_OK;
}
