/* What the parts of a plan mean, for both devices. Counts stick at UINT64_MAX. */
#ifndef KH_GRAPH_MATCH_WALK_RULES_H
#define KH_GRAPH_MATCH_WALK_RULES_H

#include "graph/match/walk/plan.h"

KH_BEGIN_C

/* ---- Counts ---- */

KH_SHARED uint64_t kh_add_counts(uint64_t a, uint64_t b) {
    return a + b < a ? UINT64_MAX : a + b;
}

KH_SHARED uint64_t kh_multiply_counts(uint64_t a, uint64_t b) {
#ifdef __CUDA_ARCH__
    return __umul64hi(a, b) ? UINT64_MAX : a * b;
#else
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
#endif
}

KH_SHARED uint64_t kh_binomial(uint32_t size, uint32_t chosen) {
    if (chosen <= 2)
        return chosen == 0 ? 1 : chosen == 1 ? size : (uint64_t)size * (size - 1) / 2;
    if (chosen > size)
        return 0;
    /* Up to half of the size the values only rise, so one that sticks may stay so. */
    uint32_t steps = chosen < size - chosen ? chosen : size - chosen;
    uint64_t ways = 1;
    for (uint32_t step = 1; step <= steps && ways != UINT64_MAX; step++, size--)
        ways = kh_add_counts(kh_multiply_counts(ways / step, size), ways % step * size / step);
    return ways;
}

/* A factor's value, from its tallies. The first group takes so many of the shared ids, in turn. */
KH_SHARED uint64_t kh_factor_ways(const kh_factor *factor, uint32_t first, uint32_t second,
                                  uint32_t shared) {
    if (factor->twins[1] == 0)
        return kh_binomial(first, factor->twins[0]);
    uint64_t ways = 0;
    for (uint32_t taken = 0; taken <= factor->twins[0] && taken <= shared; taken++) {
        uint64_t of_first = kh_multiply_counts(
            kh_binomial(shared, taken), kh_binomial(first - shared, factor->twins[0] - taken));
        ways = kh_add_counts(
            ways, kh_multiply_counts(of_first, kh_binomial(second - taken, factor->twins[1])));
    }
    return ways;
}

/* ---- Choices ---- */

/* Where a walk is. The image at `level` stands apart, since a GPU's lanes each try their own. */
typedef struct kh_place {
    const kh_ground *ground;
    const kh_plan *plan;
    const uint32_t *path; /* the images before `level` */
    const kh_set *cuts;
    uint32_t level;
    uint32_t image;
} kh_place;

KH_SHARED uint32_t kh_image_at(const kh_place *place, uint64_t level) {
    return level == place->level ? place->image : place->path[level];
}

KH_SHARED uint32_t kh_named_row(const kh_place *place, kh_set_name name) {
    return name.index + (name.kind == KH_IMAGE_ROW ? kh_image_at(place, name.level) : 0);
}

KH_SHARED kh_set kh_named_set(const kh_place *place, kh_set_name name) {
    return name.kind == KH_CUT_SET ? place->cuts[name.index]
                                   : kh_set_of_row(place->ground, kh_named_row(place, name));
}

KH_SHARED uint32_t kh_bound_of_choice(const kh_place *place, const kh_choice *choice) {
    uint32_t bound = choice->limit;
    KH_FOR_EACH_BIT (level, choice->below) {
        uint32_t image = kh_image_at(place, level);
        bound = image < bound ? image : bound;
    }
    return bound;
}

/* Those of a word's `bits` that pass a choice's tests. */
KH_SHARED uint64_t kh_pass_tests(const kh_place *place, const kh_choice *choice, uint32_t word,
                                 uint64_t bits) {
    for (uint32_t i = 0; i < choice->test_count && bits; i++) {
        kh_set_name test = place->plan->tests[choice->first_test + i];
        kh_set set = kh_named_set(place, test);
        uint64_t held = kh_word_of_set(&set, word);
        bits &= test.outside ? ~held : held;
    }
    return bits;
}

/* Whether the choice holds the id, `distinct` aside. */
KH_SHARED bool kh_choice_holds(const kh_place *place, const kh_choice *choice, uint32_t id) {
    if (id >= kh_bound_of_choice(place, choice))
        return false;
    for (int side = 0; side < (choice->other.kind == KH_NO_SET ? 1 : 2); side++) {
        kh_set set = kh_named_set(place, side ? choice->other : choice->set);
        if (!kh_set_holds(&set, id))
            return false;
    }
    return kh_pass_tests(place, choice, id / KH_PATCH, kh_bit(id % KH_PATCH)) != 0;
}

/* Whether `place->image` has the neighbours that the outlook asks for. */
KH_SHARED bool kh_has_outlook(const kh_place *place, kh_outlook outlook) {
    uint32_t rows = place->plan->neighbour_rows, terminal = 0, fresh = 0;
    kh_set own = kh_set_of_row(place->ground, rows + place->image);
    for (uint32_t patch = 0;; patch++) {
        if (terminal + fresh >= outlook.total && terminal >= outlook.terminal &&
            fresh >= outlook.fresh)
            return true;
        if (patch == own.count)
            return false;
        uint32_t word = own.words[patch];
        uint64_t unmapped = own.bits[patch], near = 0;
        for (uint32_t level = 0; level < place->level; level++) {
            uint32_t image = place->path[level];
            kh_set around = kh_set_of_row(place->ground, rows + image);
            near |= kh_word_of_set(&around, word);
            unmapped &= image / KH_PATCH == word ? ~kh_bit(image % KH_PATCH) : UINT64_MAX;
        }
        terminal += kh_count_bits(unmapped & near);
        fresh += kh_count_bits(unmapped & ~near);
    }
}

KH_END_C
#endif
