/* Blocks of a narrow map, for AVX2. */
#include <stdint.h>

#define MOVE_BLOCK rsti_cpu_map_block_avx2
typedef int32_t lane;
typedef uint32_t unsigned_lane;

#include "cpu/kernels/map_block.h"
