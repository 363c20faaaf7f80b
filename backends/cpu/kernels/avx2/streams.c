/* The kernels that write beyond the cache, compiled for AVX2. */
#include "cpu/kernels/avx2/avx2.h"
#include "cpu/kernels/avx2/vector.h"
#include "cpu/kernels/vector_parts.h"

#include "cpu/kernels/vector_pipeline.h"
#include "cpu/kernels/vector_stream.h"

void rsti_avx2_add_streams(rsti_kernels *table) {
    add_pipeline(table);
    add_stream_copy(table);
}
