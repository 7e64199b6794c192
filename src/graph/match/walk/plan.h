/* A plan: how to walk a space depth-first. Both methods write one, and both devices run it.
 *
 * Each level maps one of the pattern's vertices, and then does the work that this makes possible:
 * it cuts sets that later levels need, takes tallies, and multiplies factors into the weight of
 * its subtree. A path through all levels counts as many matches as it weighs. The vertices that no
 * level maps, the tail, have no edges among them, so the factors can count their images. A plan for
 * listing has no tail. Sets of levels are masks. */
#ifndef KH_GRAPH_MATCH_WALK_PLAN_H
#define KH_GRAPH_MATCH_WALK_PLAN_H

#include "graph/match/space.h"

KH_BEGIN_C

typedef enum kh_set_kind {
    KH_NO_SET = 0,
    KH_FIXED_ROW, /* row `index`: a role's */
    KH_IMAGE_ROW, /* row `index` + the image at `level`: a relation's */
    KH_CUT_SET    /* the plan's cut `index` */
} kh_set_kind;

typedef struct __attribute__((aligned(8))) kh_set_name {
    uint32_t index;
    uint8_t kind;
    uint8_t level;
    bool outside; /* as a test: it passes the ids that the set lacks */
} kh_set_name;

/* The ids that are in `set` and `other`, pass the tests, are below `limit` and the images at the
 * levels `below`, and are not the images at the levels `distinct`. */
typedef struct kh_choice {
    kh_set_name set;
    kh_set_name other; /* may be KH_NO_SET */
    uint64_t below;
    uint64_t distinct;
    uint32_t limit;
    uint16_t first_test;
    uint8_t test_count;
    uint8_t least; /* of a cut or a tally: with fewer ids, the subtree has no match */
} kh_choice;

#define KH_NO_PREVIOUS UINT16_MAX

/* The number of ids in a choice, of whose `distinct` only the levels so far count. Each later one
 * has a tally of its own, which takes its image from the `previous`. */
typedef struct kh_count_step {
    kh_choice choice;
    uint16_t previous; /* or KH_NO_PREVIOUS */
    bool is_guard;     /* it is in no factor, so counting may stop at KH_PLENTY */
} kh_count_step;

/* Enough for any `least`, whatever the images take. */
#define KH_PLENTY (2 * KH_MAX_QUERY)

/* The ways to give different ids to one or two groups of twins, with no regard to their order
 * within a group. Each field but `twins` is a tally; with one group, twins[1] is 0 and `sizes[0]`
 * is all. */
typedef struct kh_factor {
    uint16_t sizes[2];
    uint16_t shared; /* what both choices hold */
    uint8_t twins[2];
} kh_factor;

/* VF2's look-ahead: how many neighbours an image needs that are not yet mapped. */
typedef struct kh_outlook {
    uint8_t total;
    uint8_t terminal; /* next to an earlier image */
    uint8_t fresh;    /* next to none */
} kh_outlook;

/* Its cuts, tallies and factors end where the next level's begin. The last level has no cuts, and
 * each of its tallies is in one of its factors. */
typedef struct kh_match_level {
    kh_choice choice; /* of earlier levels alone, and with no `other` */
    uint16_t first_cut;
    uint16_t first_tally;
    uint16_t first_factor;
    uint8_t vertex;
    /* Symmetry puts so many later vertices below it, and their images are all in its own choice. So
     * its first so many ids lead nowhere, and trying them would take time exponential in that. */
    uint8_t spared;
    kh_outlook outlook;
} kh_match_level;

/* Counts a pattern of a root and a far vertex that are joined only through two or more twins. For
 * each root it counts the paths to every far vertex at once (Chiba and Nishizeki, 1985), and so it
 * never meets a pair that has none. The plan has one level, for the root. */
typedef struct kh_wedges {
    uint32_t twins;       /* 0 if the plan is no such thing */
    uint32_t middle_rows; /* the relations' first rows: from the root, and from a twin */
    uint32_t far_rows;
    uint32_t far_count; /* the size of its class */
    bool far_distinct;  /* the root's class is the same */
    /* Symmetry: these must have larger ids than the root, so that paths pass the lesser degrees. */
    bool far_above;
    bool middle_above;
} kh_wedges;

typedef struct kh_plan {
    uint32_t level_count;         /* at least 1; the first's set is a KH_FIXED_ROW */
    const kh_match_level *levels; /* and one more, for the ends of the last's ranges */
    const kh_choice *cuts;        /* with an `other`, and no `distinct` */
    const kh_count_step *tallies;
    const kh_factor *factors;
    const kh_set_name *tests;
    uint32_t test_count;
    /* If any level has an outlook, there is one class, and this is its relation of KH_ANY_BOND. */
    bool looks_ahead;
    uint32_t neighbour_rows;
    kh_wedges wedges;
    double least_seconds; /* a low estimate for one CPU thread */
} kh_plan;

KH_END_C
#endif
