/* Blocks of any map, in lanes of 64 bits. */
#include <stdint.h>

#define MOVE_BLOCK rsti_cpu_map_block_wide
typedef int64_t lane;
typedef uint64_t unsigned_lane;

#include "cpu/kernels/map_block.h"
