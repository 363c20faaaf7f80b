/* The instruction sets that kernels are built for. On x86 each includes those before it. */
#ifndef RESTRIDE_CPU_KERNELS_ISA_H
#define RESTRIDE_CPU_KERNELS_ISA_H

#include <stdbool.h>

typedef enum rsti_isa {
    RSTI_ISA_GENERIC,
    RSTI_ISA_AVX2,        /* with F16C */
    RSTI_ISA_AVX512,      /* F, BW, DQ and VL: Skylake and Cascade Lake */
    RSTI_ISA_AVX512_VBMI, /* Ice Lake, Zen 4 and later */
    RSTI_ISA_NEON
} rsti_isa;
enum { RSTI_ISA_COUNT = RSTI_ISA_NEON + 1 };

/* Whether an instruction set was built and this processor has it. No other may be asked for. */
bool rsti_isa_usable(rsti_isa isa);

/* The last that is usable. */
rsti_isa rsti_isa_best(void);

/* As RESTRIDE_ISA spells it. */
const char *rsti_isa_name(rsti_isa isa);

#endif
