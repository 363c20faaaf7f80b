/* The kernels that follow indices, compiled for AVX2. */
#include "cpu/kernels/avx2/avx2.h"
#include "cpu/kernels/avx2/vector.h"
#include "cpu/kernels/vector_parts.h"

#include "cpu/kernels/gathers.h"
#include "cpu/kernels/indices.h"
#include "cpu/kernels/rows.h"
#include "cpu/kernels/vector_translate.h"

void rsti_avx2_add_lists(rsti_kernels *table) {
    add_gathers(table);
    add_indices(table);
    add_rows(table);
    table->translate = translate;
    table->narrow_map = rsti_cpu_map_block_avx2;
}
