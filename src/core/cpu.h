/* Which vector instructions to use.
 *
 * Files named *_avx2.c and *_avx512.c are compiled with those instructions, on x86-64 only, where
 * KH_X86 is 1. A portable file beside them defines the result, and one dispatch picks. */
#ifndef KH_CORE_CPU_H
#define KH_CORE_CPU_H

#include "core/base.h"

#ifdef __x86_64__
#define KH_X86 1
#else
#define KH_X86 0
#endif

KH_BEGIN_C

typedef enum kh_instructions {
    KH_PORTABLE,
    KH_AVX2,  /* with BMI1, BMI2, FMA and POPCNT */
    KH_AVX512 /* F, BW, DQ and VL */
} kh_instructions;

/* The widest that the CPU has, or less if KINHOP_CPU names a narrower set. Ask once a job. */
kh_instructions kh_cpu_instructions(void);

KH_END_C
#endif
