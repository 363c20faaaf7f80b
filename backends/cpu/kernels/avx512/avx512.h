/* The parts of the AVX-512 table, each compiled by itself. */
#ifndef RESTRIDE_CPU_KERNELS_AVX512_H
#define RESTRIDE_CPU_KERNELS_AVX512_H

#include "cpu/kernels/kernels.h"

void rsti_avx512_add_sweeps(rsti_kernels *table);
void rsti_avx512_add_tiles(rsti_kernels *table);

#endif
