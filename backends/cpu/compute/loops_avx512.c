/* The loops of programs, in AVX-512. */
#define TABLE rsti_cpu_compute_avx512
#include "cpu/compute/loops_body.h"
