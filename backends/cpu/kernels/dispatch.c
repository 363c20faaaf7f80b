/* Finds the processor's instruction set, and builds its table of kernels over the generic one. */
#include "cpu/kernels/kernels.h"

#include <pthread.h>

static rsti_kernels generic_table, best_table;

rsti_isa rsti_isa_best(void) {
#if defined(RST_HAVE_AVX2)
    return __builtin_cpu_supports("avx2") ? RSTI_ISA_AVX2 : RSTI_ISA_GENERIC;
#elif defined(RST_HAVE_NEON)
    return RSTI_ISA_NEON;
#else
    return RSTI_ISA_GENERIC;
#endif
}

const char *rsti_isa_name(rsti_isa isa) {
    static const char *const names[] = {"generic", "avx2", "neon"};
    return names[isa];
}

static void build_tables(void) {
    rsti_kernels_add_generic(&generic_table);
    best_table = generic_table;
#if defined(RST_HAVE_AVX2)
    if (rsti_isa_best() == RSTI_ISA_AVX2)
        rsti_kernels_add_avx2(&best_table);
#elif defined(RST_HAVE_NEON)
    rsti_kernels_add_neon(&best_table);
#endif
}

const rsti_kernels *rsti_kernels_for(rsti_isa isa) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, build_tables);
    return isa == RSTI_ISA_GENERIC ? &generic_table : &best_table;
}
