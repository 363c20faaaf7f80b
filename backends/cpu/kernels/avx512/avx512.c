/* The kernels that gain from AVX-512. They are laid over those for AVX2. */
#include "cpu/kernels/avx512/avx512.h"
#include "cpu/kernels/avx512/vector.h"

#include "cpu/kernels/vector_pipeline.h"
#include "cpu/kernels/vector_stream.h"

void rsti_kernels_add_avx512(rsti_kernels *table) {
    add_pipeline(table);
    add_stream_copy(table);
    rsti_avx512_add_sweeps(table);
    rsti_avx512_add_tiles(table);
}
