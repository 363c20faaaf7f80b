/* The parts of the AVX2 table that are compiled by themselves. */
#ifndef RESTRIDE_CPU_KERNELS_AVX2_H
#define RESTRIDE_CPU_KERNELS_AVX2_H

#include "cpu/kernels/kernels.h"

void rsti_avx2_add_streams(rsti_kernels *table);
void rsti_avx2_add_lists(rsti_kernels *table);

#endif
