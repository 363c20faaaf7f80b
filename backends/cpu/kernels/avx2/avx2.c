/* The vector kernels, compiled for AVX2. */
#include "cpu/kernels/avx2/avx2.h"
#include "cpu/kernels/avx2/vector.h"
#include "cpu/kernels/vector_parts.h"

#include "cpu/kernels/vector_runs.h"
#include "cpu/kernels/vector_shuffles.h"
#include "cpu/kernels/vector_tiles.h"

void rsti_kernels_add_avx2(rsti_kernels *table) {
    add_runs(table);
    add_shuffle(table);
    add_tiles(table);
    rsti_avx2_add_lists(table);
    rsti_avx2_add_streams(table);
}
