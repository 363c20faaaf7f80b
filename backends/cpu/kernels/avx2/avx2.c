/* The vector kernels, compiled for AVX2. */
#include "cpu/kernels/avx2/vector.h"
#include "cpu/kernels/vector_parts.h"

#include "cpu/kernels/vector_flow.h"
#include "cpu/kernels/vector_pour.h"
#include "cpu/kernels/vector_runs.h"
#include "cpu/kernels/vector_shuffles.h"
#include "cpu/kernels/vector_tiles.h"

void rsti_kernels_add_avx2(rsti_kernels *table) {
    add_flow(table);
    add_pouring(table);
    add_runs(table);
    add_shuffles(table);
    add_tiles(table);
}
