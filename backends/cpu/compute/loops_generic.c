/* The loops of programs, in plain C, which the compiler turns into SSE2 or NEON. */
#define TABLE rsti_cpu_compute_generic
#include "cpu/compute/loops_body.h"
