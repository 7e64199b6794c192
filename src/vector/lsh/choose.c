/* Chooses a shape: for each number of hashes, of probes a table and each width, the survey and the
 * chances give the fewest tables that reach the recall, and their cost. */
#include "vector/lsh/survey.h"

/* Rough costs, in nanoseconds of one core. Only their ratios matter, and the GPU's are similar. */
#define TERM_COST 0.05      /* a coordinate of a plane */
#define HASH_COST 3.0       /* folding and ranking */
#define ENTRY_COST 100.0    /* sorting and storing */
#define PROBE_COST 50.0     /* finding a bucket, and starting to read it */
#define CANDIDATE_COST 16.0 /* and for each of its coordinates: */
#define COORDINATE_COST 0.25

/* No table is certain, so a recall of 1 is taken as this. */
#define MOST_RECALL 0.999

enum {
    MOST_TABLE_PROBES = 256, /* beyond which the chances are too rough */
    /* A search can still take more where the theory was hopeful. For the same reason, at most half
     * of a table's templates are counted on. */
    MOST_PROBES = KH_MAX_LSH_PROBES / 4,
    WIDTH_STRIDE = 2 /* in steps; the cost is flat near its least */
};

typedef struct lsh_option {
    uint32_t hashes, tables;
    uint32_t table_probes;
    int width_step;
    double cost; /* of a query, with its share of the build */
} lsh_option;

typedef struct lsh_choice {
    const kh_lsh_demand *demand;
    kh_distance_survey survey;
    kh_hash_chances each;
    kh_table_chances table;
    lsh_option best;
} lsh_choice;

static double chance_at(const lsh_choice *choice, const lsh_option *option, int distance_step) {
    int ratio = distance_step - option->width_step;
    return choice->table.found[ratio < 0 ? 0 : ratio < KH_RATIOS ? ratio : KH_RATIOS - 1];
}

static bool reaches_recall(const lsh_choice *choice, const lsh_option *option, uint32_t tables) {
    double missed = 0;
    for (int step = 0; step < KH_DISTANCE_STEPS; step++)
        if (choice->survey.neighbours[step] > 0)
            missed += choice->survey.neighbours[step] *
                      __builtin_powi(1 - chance_at(choice, option, step), (int)tables);
    return missed <= 1 - fmin(choice->demand->recall, MOST_RECALL);
}

static double cost_of_table(const lsh_choice *choice, const lsh_option *option) {
    const kh_lsh_demand *demand = choice->demand;
    double candidates = 0;
    for (int step = 0; step < KH_DISTANCE_STEPS; step++)
        candidates += choice->survey.rows[step] * chance_at(choice, option, step);
    double hashing = option->hashes * (HASH_COST + TERM_COST * demand->rows.dimensions);
    double rows_a_query = demand->rows.rows / (double)kh_max(demand->queries, 1);
    return rows_a_query * (hashing + ENTRY_COST) + hashing + option->table_probes * PROBE_COST +
           candidates * (CANDIDATE_COST + COORDINATE_COST * demand->rows.dimensions);
}

static void consider(lsh_choice *choice, lsh_option option) {
    double each = cost_of_table(choice, &option);
    uint64_t allowed = kh_min(kh_max(choice->demand->most_tables, 1), KH_MAX_LSH_TABLES);
    allowed = kh_min(allowed, MOST_PROBES / option.table_probes);
    option.tables = (uint32_t)fmin((double)allowed, choice->best.cost / each);
    if (option.tables == 0 || !reaches_recall(choice, &option, option.tables))
        return;
    for (uint32_t too_few = 0; too_few + 1 < option.tables;) {
        uint32_t middle = (too_few + option.tables) / 2;
        if (reaches_recall(choice, &option, middle))
            option.tables = middle;
        else
            too_few = middle;
    }
    option.cost = option.tables * each;
    choice->best = option;
}

/* Powers of two, and halfway between them. */
static bool is_round_number(uint32_t number) {
    return number >> __builtin_ctz(number) <= 3;
}

static kinhop_status consider_hashes(kinhop_context *context, kh_pool *scratch, lsh_choice *choice,
                                     uint32_t hashes) {
    kinhop_metric metric = choice->demand->metric;
    uint32_t count = kh_count_templates(metric, hashes, 2 * MOST_TABLE_PROBES) / 2;
    kh_probe_template *templates;
    KH_TRY(kh_list_templates(context, scratch, metric, hashes, count, &templates));
    kh_start_table_chances(&choice->each, hashes, &choice->table);
    int widest = metric == KINHOP_METRIC_COSINE ? 0 : KH_WIDEST_STEP;
    for (uint32_t probes = 1; probes <= count; probes++) {
        kh_add_probe_chance(&choice->table, templates[probes - 1]);
        for (int step = 0; is_round_number(probes) && step <= widest; step += WIDTH_STRIDE)
            consider(choice,
                     (lsh_option){.hashes = hashes, .table_probes = probes, .width_step = step});
    }
    return KINHOP_OK;
}

static kinhop_status choose_shape(kinhop_context *context, kh_pool *scratch,
                                  const kh_lsh_demand *demand, double *centre, kh_lsh_shape *shape,
                                  uint32_t *probes) {
    static const uint32_t hash_counts[] = {1, 2, 3, 4, 6, 8, 10, 12, 14, 16, 18, 20, 24, 28, 32};
    lsh_choice *choice = KH_NEW(context, scratch, lsh_choice, 1);
    if (!choice)
        return KINHOP_NO_MEMORY;
    choice->demand = demand;
    KH_TRY(kh_survey_distances(context, scratch, demand, centre, &choice->survey));
    kh_find_hash_chances(demand->metric, &choice->each);
    /* If nothing reaches the recall, this reads nearly every row. */
    choice->best = (lsh_option){1, 1, kh_count_templates(demand->metric, 1, MOST_TABLE_PROBES),
                                KH_WIDEST_STEP, INFINITY};
    for (size_t i = 0; i < KH_COUNT_OF(hash_counts); i++)
        KH_TRY(consider_hashes(context, scratch, choice, hash_counts[i]));

    const lsh_option *best = &choice->best;
    *shape = (kh_lsh_shape){.metric = demand->metric,
                            .dimensions = demand->rows.dimensions,
                            .tables = best->tables,
                            .hashes = best->hashes,
                            .width = choice->survey.unit *
                                     exp2((double)best->width_step / KH_STEPS_AN_OCTAVE),
                            .centre = centre};
    *probes = best->tables * best->table_probes;
    return KINHOP_OK;
}

kinhop_status kh_choose_lsh(kinhop_context *context, kh_pool *pool, const kh_lsh_demand *demand,
                            kh_lsh_shape *shape, uint32_t *probes) {
    double *centre = KH_NEW(context, pool, double, demand->rows.dimensions);
    if (!centre)
        return KINHOP_NO_MEMORY;
    kh_pool scratch = {0};
    kinhop_status status = choose_shape(context, &scratch, demand, centre, shape, probes);
    kh_pool_release(&scratch);
    return status;
}
