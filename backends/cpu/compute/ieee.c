/* The floating-point environment. <fenv.h> cannot be relied on for denormals, and is slower. */
#include "cpu/compute/program.h"

#if defined(__x86_64__)
#include <xmmintrin.h>

/* Writing the register takes longer than a tiny job, so it is only written when it differs. */
uint64_t rsti_cpu_ieee_enter(void) {
    unsigned saved = _mm_getcsr();
    if ((saved & ~_MM_EXCEPT_MASK) != _MM_MASK_MASK)
        _mm_setcsr(_MM_MASK_MASK);
    return saved;
}

void rsti_cpu_ieee_leave(uint64_t saved) {
    if (_mm_getcsr() != saved)
        _mm_setcsr((unsigned)saved);
}

#elif defined(__aarch64__)

uint64_t rsti_cpu_ieee_enter(void) {
    uint64_t control, status;
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(control), "=r"(status));
    if (control)
        __asm__ volatile("msr fpcr, xzr" ::: "memory");
    return control << 32 | status;
}

void rsti_cpu_ieee_leave(uint64_t saved) {
    if (saved >> 32)
        __asm__ volatile("msr fpcr, %0" ::"r"(saved >> 32) : "memory");
    __asm__ volatile("msr fpsr, %0" ::"r"(saved & UINT32_MAX) : "memory");
}

#else
#include <fenv.h>

static _Thread_local fenv_t callers;

uint64_t rsti_cpu_ieee_enter(void) {
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    return 0;
}

void rsti_cpu_ieee_leave(uint64_t saved) {
    (void)saved;
    fesetenv(&callers);
}
#endif
