/* The loops of programs, in AVX2 and F16C. */
#define TABLE rsti_cpu_compute_avx2
#include "cpu/compute/loops_body.h"
