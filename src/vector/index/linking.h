/* Linking rows into a layer, a batch at a time: the rules that both devices follow.
 *
 * Each row of a batch walks the layer as it was, chooses its links from the beam, and leaves
 * *notes*: one for each row that it links to, which may link back, and one for its *host*, after
 * which it will be threaded. The notes are sorted by whom they are for, then by gap, then by turn.
 * So each row is changed by one worker, and the graph does not depend on timing. */
#ifndef KH_VECTOR_INDEX_LINKING_H
#define KH_VECTOR_INDEX_LINKING_H

#include "vector/index/net.h"

KH_BEGIN_C

/* ---- Turns ---- */

/* Which rows take their turns. A riser is one that is in the layer above too. */
typedef enum kh_players {
    KH_ALL_ROWS,
    KH_RISERS,
    KH_NO_RISERS
} kh_players;

/* The order in which some places of a layer are linked. It spreads every run of turns evenly over
 * them, whatever order the rows are in. */
typedef struct kh_order {
    uint32_t layer;
    uint32_t first_place;
    uint32_t count;
    uint32_t step; /* has no factor in common with `count` */
    kh_players players;
} kh_order;

KH_SHARED uint32_t kh_row_of_turn(const kh_order *order, uint32_t turn) {
    uint64_t place = order->first_place + (uint64_t)turn * order->step % order->count;
    return (uint32_t)kh_row_at(place, order->layer);
}

KH_SHARED bool kh_sits_out(const kh_order *order, uint32_t row) {
    bool rises = kh_is_in_layer(row, order->layer + 1);
    return row == 0 || order->players == (rises ? KH_NO_RISERS : KH_RISERS);
}

typedef struct kh_batch {
    kh_order order;
    uint32_t begin; /* turns */
    uint32_t end;
    kh_width width;
    uint32_t most_links;   /* that a new row chooses */
    uint32_t filled_links; /* to which a pruned row is filled up */
    bool prunes;           /* or else the nearest are chosen */
    bool descends;         /* walks start from the layers above, or else from row 0 */
    /* Or NULL. For each turn `most_links` more candidates, with KINHOP_NONE for none. */
    uint32_t *known;
} kh_batch;

/* ---- Choosing links ---- */

/* A candidate is *occluded* if it is closer to a nearer link than to the row, by this margin of
 * squared distances. Those that are not are chosen first. The nearest of the others fill up the
 * row, which saves walks a twentieth of their steps against a wider margin alone. */
#define KH_LENIENCE 1.08F

KH_SHARED bool kh_is_occluded(const kh_coding *coding, uint32_t gap_from_link, uint32_t gap) {
    if (coding->metric == KINHOP_METRIC_IP)
        return gap_from_link < gap;
    bool is_float = coding->bits == 32;
    return gap_from_link == 0 ||
           KH_LENIENCE * kh_size_of_gap(gap_from_link, is_float) < kh_size_of_gap(gap, is_float);
}

/* Link `slot` of a row, from all of its candidates and the `spare` fewer that were chosen, both in
 * order. The nearest that were not chosen push those that were to later slots. */
KH_SHARED kh_candidate kh_filled_link(const kh_candidate *all, const kh_candidate *chosen,
                                      uint32_t spare, uint32_t slot) {
    bool is_pushed = slot >= spare && kh_gap_of(chosen[slot - spare]) > kh_gap_of(all[slot]);
    return is_pushed ? chosen[slot - spare] : all[slot];
}

/* ---- Notes ---- */

enum {
    KH_NOTE_ROW_SHIFT = 33,
    KH_NOTES_A_ROW = 32 /* that it looks at in one batch, the nearest first */
};

#define KH_NO_NOTE UINT64_MAX

KH_SHARED uint64_t kh_note_key(uint32_t addressee, bool is_for_host, uint32_t gap) {
    return (uint64_t)addressee << KH_NOTE_ROW_SHIFT | (uint64_t)is_for_host << 32 | gap;
}

KH_SHARED uint32_t kh_addressee(uint64_t key) {
    return (uint32_t)(key >> KH_NOTE_ROW_SHIFT);
}

KH_SHARED bool kh_is_for_host(uint64_t key) {
    return key >> 32 & 1;
}

KH_SHARED bool kh_are_of_one_run(uint64_t key, uint64_t other_key) {
    return key >> 32 == other_key >> 32;
}

/* ---- Threading ---- */

/* The nearest row that the walk found or, if `row` is its twin and not the first, the first. */
KH_SHARED uint32_t kh_host_of(const kh_net *net, uint32_t layer, uint32_t row, uint32_t nearest) {
    uint32_t next = kh_links_of(net, layer, nearest)[0];
    bool joins_twins =
        next != KINHOP_NONE && kh_are_twins(net, row, nearest) && kh_are_twins(net, row, next);
    return joins_twins ? next : nearest;
}

/* A new row's thread starts out as its host's. `before` is the row before it in the host's run of
 * notes, or the host, and no one else changes that. */
KH_SHARED void kh_thread_after(const kh_net *net, uint32_t layer, uint32_t before, uint32_t row) {
    uint32_t *links = kh_links_of(net, layer, before);
    links[net->degree - 1] = row;
    if (kh_are_twins(net, before, row)) {
        links[net->degree - 2] = links[0];
        links[0] = row;
    }
}

/* ---- What each device provides ---- */

/* Working space for batches of up to `most_turns`, so that linking itself cannot run out. */
typedef struct kh_linker {
    kh_net net;
    uint32_t rows;
    uint32_t most_turns;
    uint32_t most_beam;
    void *room;
} kh_linker;

/* The most candidates that a row chooses from: its beam and those it knows, or its links and notes.
 */
KH_SHARED uint32_t kh_candidate_room(const kh_linker *linker) {
    return linker->net.degree + (uint32_t)kh_max(linker->most_beam, KH_NOTES_A_ROW);
}

typedef struct kh_linking {
    kinhop_status (*reserve)(kinhop_context *context, kh_pool *scratch, kh_linker *linker);
    /* Gives the rows of the layer above this one the links that they have there. */
    kinhop_status (*seed)(kinhop_context *context, const kh_linker *linker, uint32_t layer,
                          uint32_t places_above);
    kinhop_status (*link)(kinhop_context *context, const kh_linker *linker, const kh_batch *batch);
    /* Links each group of so many turns apart from the rest, one row after another, and fills in
     * `known` with what each chose. */
    kinhop_status (*link_groups)(kinhop_context *context, const kh_linker *linker,
                                 const kh_batch *batch, uint32_t group_turns);
} kh_linking;

const kh_linking *kh_cpu_linking(void);
const kh_linking *kh_gpu_linking(void);

KH_END_C
#endif
