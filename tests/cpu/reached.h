/* Which kernels and routes a test's jobs took, under each instruction set. */
#ifndef TESTS_CPU_REACHED_H
#define TESTS_CPU_REACHED_H

#include "cpu/kernels/isa.h"

void forget_reached(void);
void note_reached(rsti_isa isa, const char *description);

/* Fails unless every usable instruction set had a description that matches this shell pattern. */
void assert_reached(const char *pattern);

/* The same for `first` and those that include it. NEON counts as AVX2. */
void assert_reached_from(rsti_isa first, const char *pattern);

#endif
