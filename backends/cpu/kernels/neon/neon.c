/* The vector kernels, compiled for NEON. */
#include "cpu/kernels/neon/vector.h"
#include "cpu/kernels/vector_parts.h"

#include "cpu/kernels/gathers.h"
#include "cpu/kernels/indices.h"
#include "cpu/kernels/rows.h"
#include "cpu/kernels/vector_pipeline.h"
#include "cpu/kernels/vector_runs.h"
#include "cpu/kernels/vector_shuffles.h"
#include "cpu/kernels/vector_stream.h"
#include "cpu/kernels/vector_tiles.h"
#include "cpu/kernels/vector_translate.h"

void rsti_kernels_add_neon(rsti_kernels *table) {
    add_pipeline(table);
    add_stream_copy(table);
    add_runs(table);
    add_shuffle(table);
    table->translate = translate;
    add_tiles(table);
    add_gathers(table);
    add_indices(table);
    add_rows(table);
}
