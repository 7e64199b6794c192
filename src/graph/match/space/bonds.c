/* Whether a graph's arcs meet a pattern's demands. */
#include "graph/match/space/ranking.h"

static bool has_labelled_arc(const kh_ranking *ranking, uint32_t from_rank, uint32_t to_rank,
                             uint32_t label) {
    const kh_rows *arcs = ranking->arcs;
    uint32_t from = ranking->vertices[from_rank], to = ranking->vertices[to_rank];
    for (uint64_t arc = kh_first_arc_to(arcs, from, to);
         arc < arcs->offsets[from + 1] && arcs->targets[arc] == to; arc++)
        if (kh_item_label(&ranking->graph->arc_labels, arc) == label)
            return true;
    return false;
}

/* `ways` are those that both the link and the demand have. */
static bool link_has_label(const kh_ranking *ranking, uint32_t rank, uint64_t link, unsigned ways,
                           uint32_t label) {
    if (ranking->link_labels[link] != KINHOP_NONE)
        return ranking->link_labels[link] == label;
    uint32_t neighbour = ranking->links.targets[link];
    return (ways & KH_FORTH && has_labelled_arc(ranking, rank, neighbour, label)) ||
           (ways & KH_BACK && has_labelled_arc(ranking, neighbour, rank, label));
}

bool kh_link_has_bond(const kh_ranking *ranking, uint32_t rank, uint64_t link,
                      const kh_bond *bond) {
    unsigned ways = ranking->ways ? ranking->ways[link] : KH_EITHER;
    if (ways & bond->banned)
        return false;
    for (uint32_t i = 0; i < bond->demand_count; i++) {
        kh_demand demand = bond->demands[i];
        if (!(ways & demand.ways) ||
            (demand.label != KH_ANY_LABEL &&
             !link_has_label(ranking, rank, link, ways & demand.ways, demand.label)))
            return false;
    }
    return true;
}

bool kh_loops_have_bond(const kh_ranking *ranking, uint32_t rank, const kh_bond *bond) {
    if (!ranking->loops || !ranking->loops[rank])
        return false;
    for (uint32_t i = 0; i < bond->demand_count; i++) {
        uint32_t label = bond->demands[i].label;
        if (label != KH_ANY_LABEL && !has_labelled_arc(ranking, rank, rank, label))
            return false;
    }
    return true;
}
