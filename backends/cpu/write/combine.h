/* Each way to combine one number into another, rounded as NumPy's ufunc.at rounds it. The code has
 * no branches, so that loops over it vectorise. */
#ifndef RESTRIDE_CPU_WRITE_COMBINE_H
#define RESTRIDE_CPU_WRITE_COMBINE_H

#include "cpu/common.h"

#include <restride/numbers.h>

typedef struct rsti_cpu_complex32 {
    float real, imaginary;
} rsti_cpu_complex32;

typedef struct rsti_cpu_complex64 {
    double real, imaginary;
} rsti_cpu_complex64;

/* The lists below call X(name, type, what `a` becomes when `b` is combined into it). */

#define RSTI_INTEGER_OPERATIONS(X, bits)                                                           \
    X(add_int##bits, uint##bits##_t, (uint##bits##_t)(a + b))                                      \
    X(multiply_int##bits, uint##bits##_t, (uint##bits##_t)(1U * a * b))                            \
    X(min_int##bits, int##bits##_t, (a < b ? a : b))                                               \
    X(max_int##bits, int##bits##_t, (a > b ? a : b))                                               \
    X(min_uint##bits, uint##bits##_t, (a < b ? a : b))                                             \
    X(max_uint##bits, uint##bits##_t, (a > b ? a : b))

/* Of 0 and -0, NumPy takes the new one for float and double, and keeps the old one for half. */
#define RSTI_FLOAT_OPERATIONS(X, type)                                                             \
    X(add_##type, type, (a + b))                                                                   \
    X(multiply_##type, type, (a * b))                                                              \
    X(min_##type, type, (((a < b) | (a != a)) ? a : b))                                            \
    X(max_##type, type, (((a > b) | (a != a)) ? a : b))

#define RSTI_SHORT_FLOAT_OPERATIONS(X, name, widen, narrow)                                        \
    X(add_##name, uint16_t, (uint16_t)narrow(widen(a) + widen(b)))                                 \
    X(multiply_##name, uint16_t, (uint16_t)narrow(widen(a) * widen(b)))                            \
    X(min_##name, uint16_t,                                                                        \
      (uint16_t)rst_pick32((int)(widen(a) <= widen(b)) | (widen(a) != widen(a)), a, b))            \
    X(max_##name, uint16_t,                                                                        \
      (uint16_t)rst_pick32((int)(widen(a) >= widen(b)) | (widen(a) != widen(a)), a, b))

/* The build forbids fusing a product with the sum. */
#define RSTI_COMPLEX_OPERATIONS(X, bits)                                                           \
    X(add_complex##bits, rsti_cpu_complex##bits,                                                   \
      ((rsti_cpu_complex##bits){a.real + b.real, a.imaginary + b.imaginary}))                      \
    X(multiply_complex##bits, rsti_cpu_complex##bits,                                              \
      ((rsti_cpu_complex##bits){a.real * b.real - a.imaginary * b.imaginary,                       \
                                a.real * b.imaginary + a.imaginary * b.real}))

#define RSTI_CPU_EACH_OPERATION(X)                                                                 \
    RSTI_INTEGER_OPERATIONS(X, 8)                                                                  \
    RSTI_INTEGER_OPERATIONS(X, 16)                                                                 \
    RSTI_INTEGER_OPERATIONS(X, 32)                                                                 \
    RSTI_INTEGER_OPERATIONS(X, 64)                                                                 \
    RSTI_FLOAT_OPERATIONS(X, float)                                                                \
    RSTI_FLOAT_OPERATIONS(X, double)                                                               \
    RSTI_SHORT_FLOAT_OPERATIONS(X, half, rst_f32_from_f16, rst_f16_from_f32)                       \
    RSTI_SHORT_FLOAT_OPERATIONS(X, bfloat, rst_f32_from_bf16, rst_bf16_from_f32)                   \
    RSTI_COMPLEX_OPERATIONS(X, 32)                                                                 \
    RSTI_COMPLEX_OPERATIONS(X, 64)

/* Within a type, operations are in the order of RST_COMBINE_ADD and those after it. */
#define RSTI_OPERATION_NUMBER(name, type, result) rsti_operation_##name,
enum { RSTI_CPU_EACH_OPERATION(RSTI_OPERATION_NUMBER) RSTI_CPU_OPERATIONS };

#define RSTI_OPERATION_FUNCTION(name, type, result)                                                \
    RSTI_INLINE void rsti_apply_##name(char *to, const char *from) {                               \
        type a, b;                                                                                 \
        memcpy(&a, to, sizeof a);                                                                  \
        memcpy(&b, from, sizeof b);                                                                \
        a = result;                                                                                \
        memcpy(to, &a, sizeof a);                                                                  \
    }
RSTI_CPU_EACH_OPERATION(RSTI_OPERATION_FUNCTION)

#endif
