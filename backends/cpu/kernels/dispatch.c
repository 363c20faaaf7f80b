/* Finds the processor's instruction sets, and builds each one's table over that of a lesser one. */
#include "cpu/kernels/kernels.h"

#include <pthread.h>

static rsti_kernels tables[RSTI_ISA_COUNT];

#ifdef RST_HAVE_AVX2
#include <cpuid.h>

/* Older compilers' __builtin_cpu_supports() does not know it. */
static bool has_f16c(void) {
    unsigned a, b, c, d;
    return __get_cpuid(1, &a, &b, &c, &d) && c & bit_F16C;
}
#endif

bool rsti_isa_usable(rsti_isa isa) {
    switch (isa) {
#ifdef RST_HAVE_AVX2
    case RSTI_ISA_AVX2:
        return __builtin_cpu_supports("avx2") && has_f16c();
#endif
#ifdef RST_HAVE_AVX512
    case RSTI_ISA_AVX512:
        return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
               __builtin_cpu_supports("avx512dq") && rsti_isa_usable(RSTI_ISA_AVX2);
    case RSTI_ISA_AVX512_VBMI:
        return __builtin_cpu_supports("avx512vbmi") && rsti_isa_usable(RSTI_ISA_AVX512);
#endif
#ifdef RST_HAVE_NEON
    case RSTI_ISA_NEON:
#endif
    case RSTI_ISA_GENERIC:
        return true;
    default:
        return false;
    }
}

rsti_isa rsti_isa_best(void) {
    int isa = RSTI_ISA_COUNT - 1;
    while (!rsti_isa_usable((rsti_isa)isa))
        isa--;
    return (rsti_isa)isa;
}

const char *rsti_isa_name(rsti_isa isa) {
    static const char *const names[] = {"generic", "avx2", "avx512", "avx512vbmi", "neon"};
    return names[isa];
}

void rsti_add_tile(rsti_kernels *table, rsti_cpu_tile tile) {
    rsti_cpu_tile *list = table->tiles[tile.width - 1];
    while (list->width)
        list++;
    *list = tile;
}

static void build_tables(void) {
    static void (*const add[RSTI_ISA_COUNT])(rsti_kernels *) = {
        [RSTI_ISA_GENERIC] = rsti_kernels_add_generic,
#ifdef RST_HAVE_AVX2
        [RSTI_ISA_AVX2] = rsti_kernels_add_avx2,
#endif
#ifdef RST_HAVE_AVX512
        [RSTI_ISA_AVX512] = rsti_kernels_add_avx512,
        [RSTI_ISA_AVX512_VBMI] = rsti_kernels_add_vbmi,
#endif
#ifdef RST_HAVE_NEON
        [RSTI_ISA_NEON] = rsti_kernels_add_neon,
#endif
    };
    for (int isa = 0; isa < RSTI_ISA_COUNT && isa <= (int)rsti_isa_best(); isa++) {
        tables[isa] = tables[isa ? isa - 1 : 0];
        if (add[isa] && rsti_isa_usable((rsti_isa)isa))
            add[isa](&tables[isa]);
    }
}

const rsti_kernels *rsti_kernels_for(rsti_isa isa) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, build_tables);
    return &tables[isa];
}
