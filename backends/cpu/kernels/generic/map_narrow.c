/* Blocks of a narrow map, for any processor. */
#include <stdint.h>

#define MOVE_BLOCK rsti_cpu_map_block_narrow
typedef int32_t lane;
typedef uint32_t unsigned_lane;

#include "cpu/kernels/map_block.h"
