/* Runs one step of synthesis over many cells, plots or questions. */
#ifndef KH_TEXTURE_STEPS_H
#define KH_TEXTURE_STEPS_H

#include "texture/lookup.h"
#include "texture/rules.h"

KH_BEGIN_C

/* Every step, and the rule that it applies. */
#define KH_TEXTURE_STEPS(STEP)                                                                     \
    STEP(KH_SOW_CELLS, kh_sow_cell)                                                                \
    STEP(KH_INHERIT_CELLS, kh_inherit_cell)                                                        \
    STEP(KH_PAINT_CELLS, kh_paint_cell)                                                            \
    STEP(KH_COUNT_USES, kh_count_use)                                                              \
    STEP(KH_PRICE_PLOTS, kh_price_plot)                                                            \
    STEP(KH_ASK_FOR_CELLS, kh_ask_for_cell)                                                        \
    STEP(KH_DESCEND_TSVQ, kh_descend_tsvq)                                                         \
    STEP(KH_SCAN_BUCKETS, kh_scan_window_buckets)                                                  \
    STEP(KH_OFFER_ANSWERS, kh_offer_answer)                                                        \
    STEP(KH_CHOOSE_FOR_CELLS, kh_choose_for_cell)                                                  \
    STEP(KH_COPY_CELLS, kh_copy_cell)                                                              \
    STEP(KH_ASK_TO_MEASURE, kh_ask_to_measure)

#define KH_NAME_STEP(name, rule) name,
typedef enum kh_texture_step {
    KH_TEXTURE_STEPS(KH_NAME_STEP)
} kh_texture_step;

#define KH_LOOP_OVER_RULE(name, rule)                                                              \
    case name:                                                                                     \
        for (uint32_t i = first; i < end; i++)                                                     \
            rule(growth, i);                                                                       \
        break;

KH_SHARED void kh_apply_rule(const kh_growth *growth, kh_texture_step step, uint32_t first,
                             uint32_t end) {
    switch (step) { KH_TEXTURE_STEPS(KH_LOOP_OVER_RULE) }
}

void kh_apply_rule_avx2(const kh_growth *growth, kh_texture_step step, uint32_t first,
                        uint32_t end);

/* The GPU only queues the step. */
kinhop_status kh_texture_step_gpu(kinhop_context *context, const kh_growth *growth,
                                  kh_texture_step step, uint32_t first, uint32_t end);
void kh_texture_step_cpu(const kinhop_context *context, const kh_growth *growth,
                         kh_texture_step step, uint32_t first, uint32_t end);

KH_END_C
#endif
