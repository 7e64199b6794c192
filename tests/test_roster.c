/* The roster of an index, against a plain table of which row has each label. */
#include "support/backend.h"
#include "support/random.h"

#include "vector/index/roster.h"

#include <string.h>

enum {
    KEYS = 600, /* so few that labels come back after they are removed */
    MAX_ROWS = 20000,
    MAX_STEP = 40
};

/* A label is a key times `spacing`. */
typedef struct model {
    backend *on;
    kh_roster roster;
    uint64_t seed;
    uint64_t spacing;
    uint32_t rows;
    uint32_t row_of[KEYS]; /* or KINHOP_NONE */
} model;

static kinhop_array labels_in(const uint64_t *labels, uint64_t count) {
    return kinhop_vector(labels, KINHOP_UINT64, count, KINHOP_HOST);
}

static kinhop_status expect(backend *on, kh_roster *roster, const kinhop_array *labels,
                            uint32_t count) {
    kh_recover(on->context);
    return kh_roster_expect(on->context, &on->memory, &on->memory, roster, labels, count);
}

static void add(backend *on, kh_roster *roster, const kinhop_array *labels, uint32_t count) {
    ASSERT_OK(on->context, expect(on, roster, labels, count));
    kh_roster_admit(roster, count);
}

static kinhop_status take_out(backend *on, kh_roster *roster, kinhop_array labels) {
    const uint32_t *rows = NULL;
    uint32_t count = 0;
    kh_recover(on->context);
    KH_TRY(kh_roster_find(on->context, &on->memory, &on->memory, roster, &labels, &rows, &count));
    kh_roster_remove(roster, rows, count);
    return KINHOP_OK;
}

static const uint32_t *select_rows(backend *on, const kh_roster *roster, const kinhop_array *bitmap,
                                   const kinhop_array *only, uint32_t *count) {
    kh_selection selection;
    const uint32_t *rows = NULL;
    ASSERT_OK(on->context,
              kh_roster_select(on->context, &on->memory, roster, bitmap, only, &selection));
    ASSERT_OK(on->context, kh_list_selection(on->context, &on->memory, &selection, &rows));
    *count = selection.count;
    return rows;
}

/* Every third call is never admitted. */
static void add_some(model *known) {
    uint64_t labels[MAX_STEP];
    uint32_t count = 0;
    uint32_t first = draw(&known->seed, KEYS);
    for (uint32_t i = draw(&known->seed, MAX_STEP); i > 0; i--)
        if (known->row_of[(first + 7 * i) % KEYS] == KINHOP_NONE)
            labels[count++] = (first + 7 * i) % KEYS * known->spacing;
    kinhop_array array = labels_in(labels, count);
    ASSERT_OK(known->on->context, expect(known->on, &known->roster, &array, count));
    if (draw(&known->seed, 3) == 0)
        return;
    kh_roster_admit(&known->roster, count);
    for (uint32_t i = 0; i < count; i++)
        known->row_of[labels[i] / known->spacing] = known->rows++;
}

/* Each label is given twice. */
static void remove_some(model *known) {
    uint64_t labels[2 * MAX_STEP];
    uint32_t count = 0;
    for (uint32_t i = draw(&known->seed, MAX_STEP); i > 0; i--) {
        uint32_t key = draw(&known->seed, KEYS);
        if (known->row_of[key] == KINHOP_NONE)
            continue;
        known->row_of[key] = KINHOP_NONE;
        labels[count] = labels[count + 1] = key * known->spacing;
        count += 2;
    }
    ASSERT_OK(known->on->context, take_out(known->on, &known->roster, labels_in(labels, count)));
}

static void drop_removed(model *known) {
    backend *on = known->on;
    kh_roster kept;
    const uint32_t *rows = select_rows(on, &known->roster, NULL, NULL, &known->rows);
    ASSERT_OK(on->context, kh_roster_keep(on->context, &on->memory, &known->roster, rows,
                                          known->rows, 0, &kept));
    assert_int_equal(kept.next_label, known->roster.next_label);
    kh_roster_free(&on->memory, &known->roster);
    known->roster = kept;
    for (uint32_t key = 0; key < KEYS; key++)
        for (uint32_t i = 0; i < known->rows && known->row_of[key] >= rows[i]; i++)
            if (known->row_of[key] == rows[i])
                known->row_of[key] = i;
}

/* A random half of the keys pass, given as a bitmap that stops short or as a list. */
static void check_selection(model *known) {
    backend *on = known->on;
    uint8_t bits[KEYS / 8] = {0};
    uint64_t labels[KEYS];
    bool passes[MAX_ROWS] = {0};
    uint32_t listed = 0;
    uint32_t held = 0;
    uint32_t passing = 0;
    uint32_t bytes = draw(&known->seed, sizeof bits + 1);
    for (uint32_t key = KEYS; key-- > 0;) {
        held += known->row_of[key] != KINHOP_NONE;
        if (key >= 8 * bytes || draw(&known->seed, 2))
            continue;
        bits[key / 8] |= 1 << key % 8;
        labels[listed++] = key * known->spacing;
        if (known->row_of[key] != KINHOP_NONE) {
            passes[known->row_of[key]] = true;
            passing++;
        }
    }
    assert_int_equal(known->roster.rows, known->rows);
    assert_int_equal(known->roster.removed_count, known->rows - held);
    kinhop_array bitmap = place(on, bits, KINHOP_UINT8, bytes);
    kinhop_array only = place(on, labels, KINHOP_UINT64, listed);
    bool by_bitmap = known->spacing == 1 && draw(&known->seed, 2);
    uint32_t count = 0;
    const uint32_t *rows = select_rows(on, &known->roster, by_bitmap ? &bitmap : NULL,
                                       by_bitmap ? NULL : &only, &count);
    assert_int_equal(count, passing);
    for (uint32_t i = 0; i < count; i++)
        assert_true(passes[rows[i]] && (i == 0 || rows[i - 1] < rows[i]));
}

static void any_changes_agree_with_a_table(void **state) {
    backend *on = backend_of(state);
    for (uint64_t round = 0; round < 6; round++) {
        model known = {.on = on, .seed = round, .spacing = round % 3 ? 1 : (uint64_t)1 << 54};
        memset(known.row_of, 0xff, sizeof known.row_of);
        if (known.spacing == 1) {
            add(on, &known.roster, NULL, 130);
            for (; known.rows < 130; known.rows++)
                known.row_of[known.rows] = known.rows;
        }
        for (uint32_t step = 0; step < 300; step++) {
            if (step % 97 == 96)
                drop_removed(&known);
            else if (step < 5 || draw(&known.seed, 2))
                remove_some(&known);
            else
                add_some(&known);
            check_selection(&known);
        }
    }
}

static void row_numbers_are_not_stored(void **state) {
    backend *on = backend_of(state);
    kh_roster roster = {0};
    kinhop_array first = place(on, (int32_t[]){0, 1, 2}, KINHOP_INT32, 3);
    kinhop_array other = place(on, (int64_t[]){9}, KINHOP_INT64, 1);
    add(on, &roster, &first, 3);
    ASSERT_OK(on->context, expect(on, &roster, &other, 1));
    add(on, &roster, NULL, 2);
    assert_true(!roster.labels && roster.rows == 5 && roster.next_label == 5);

    kh_roster kept;
    ASSERT_OK(on->context, expect(on, &roster, &other, 1));
    ASSERT_OK(on->context,
              kh_roster_keep(on->context, &on->memory, &roster, (uint32_t[]){0, 4}, 2, 1, &kept));
    add(on, &kept, NULL, 1);
    assert_memory_equal(kept.labels, ((uint64_t[]){0, 4, 9, 10}), 4 * sizeof(uint64_t));
}

/* Its blocks are constants, which a write would fault on. */
static void a_mapped_roster_is_copied_before_a_change(void **state) {
    backend *on = backend_of(state);
    static const uint64_t labels[] = {7, 5, 7};
    static const uint64_t removed[] = {1};
    for (int adds = 0; adds < 2; adds++) {
        kh_roster roster = {.rows = 3,
                            .removed_count = 1,
                            .next_label = 8,
                            .labels = (uint64_t *)labels,
                            .removed = (uint64_t *)removed};
        if (adds)
            add(on, &roster, NULL, 100);
        ASSERT_OK(on->context, take_out(on, &roster, labels_in(labels, 1)));
        uint32_t count = 0;
        assert_int_equal(select_rows(on, &roster, NULL, NULL, &count)[0], 1);
        assert_int_equal(count, 1 + 100 * adds);
    }
}

/* There are enough for threads to share them. */
static void the_first_bad_label_is_named(void **state) {
    backend *on = backend_of(state);
    kinhop_context *context = on->context;
    const uint32_t count = 50000;
    uint64_t *labels = ALLOCATE(on, uint64_t, count);
    for (uint64_t i = 0; i < count; i++)
        labels[i] = 3 * (count - i);
    kinhop_array array = labels_in(labels, count);
    kh_roster roster = {0};
    add(on, &roster, &array, count);
    ASSERT_FAILS(context, expect(on, &roster, &array, count), KINHOP_BAD_INPUT, "150000 already");
    labels[30000] = labels[29999];
    labels[40000] = labels[10];
    ASSERT_FAILS(context, expect(on, &roster, &array, count), KINHOP_BAD_INPUT,
                 "149970 is given to both row 10 and row 40000");
    labels[20] = 4;
    labels[45000] = 1;
    ASSERT_FAILS(context, take_out(on, &roster, array), KINHOP_BAD_INPUT, "the label 4.");
    labels[45000] = KINHOP_NO_LABEL;
    ASSERT_FAILS(context, expect(on, &roster, &array, count), KINHOP_BAD_INPUT,
                 "Row 45000 of the labels is 18446744073709551615");
    array.type = KINHOP_INT64;
    ASSERT_FAILS(context, expect(on, &roster, &array, count), KINHOP_BAD_INPUT, "is -1");
    assert_true(roster.rows == count && roster.removed_count == 0);
}

static void numbering_stops_at_the_last_label(void **state) {
    backend *on = backend_of(state);
    kh_roster roster = {0};
    kinhop_array high = labels_in((uint64_t[]){KINHOP_NO_LABEL - 3}, 1);
    add(on, &roster, &high, 1);
    ASSERT_FAILS(on->context, expect(on, &roster, NULL, 3), KINHOP_TOO_LARGE, "too few");
    add(on, &roster, NULL, 2);
    assert_int_equal(roster.labels[2], KINHOP_NO_LABEL - 1);
    ASSERT_FAILS(on->context, expect(on, &roster, NULL, 1), KINHOP_TOO_LARGE, "too few");
    kinhop_array low = labels_in((uint64_t[]){0}, 1);
    add(on, &roster, &low, 1);
    assert_int_equal(roster.next_label, KINHOP_NO_LABEL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ON_EVERY_BACKEND(any_changes_agree_with_a_table),
        ON_EVERY_BACKEND(row_numbers_are_not_stored),
        ON_EVERY_BACKEND(a_mapped_roster_is_copied_before_a_change),
        ON_EVERY_BACKEND(the_first_bad_label_is_named),
        ON_EVERY_BACKEND(numbering_stops_at_the_last_label),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
