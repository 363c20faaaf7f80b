/* The vector kernels, compiled for NEON. */
#include "cpu/kernels/neon/vector.h"
#include "cpu/kernels/vector_parts.h"

#include "cpu/kernels/vector_flow.h"
#include "cpu/kernels/vector_pour.h"
#include "cpu/kernels/vector_runs.h"
#include "cpu/kernels/vector_shuffles.h"
#include "cpu/kernels/vector_tiles.h"

void rsti_kernels_add_neon(rsti_kernels *table) {
    add_flow(table);
    add_pouring(table);
    add_runs(table);
    add_shuffles(table);
    add_tiles(table);
}
