/* Small helpers for all kernels that follow indices. Addresses are held as uintptr_t, because a
 * partial sum of offsets may leave its buffer. */
#ifndef RESTRIDE_CPU_INDEXED_COMMON_H
#define RESTRIDE_CPU_INDEXED_COMMON_H

#include <restride/positions.h>
#include <stdbool.h>
#include <string.h>

/* For a loop that callers specialise by passing constants. */
#define RSTI_CPU_TEMPLATE static inline __attribute__((always_inline))

enum { RSTI_CPU_LINE = 64 };

/* Costs stop here, so that sums and small multiples of them fit. */
#define RSTI_CPU_MAX_COST ((int64_t)1 << 56)

static inline int64_t rsti_cpu_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t rsti_cpu_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t rsti_cpu_abs(int64_t a) {
    return a < 0 ? -a : a;
}

static inline int64_t rsti_cpu_cost(int64_t count, int64_t each) {
    int64_t cost;
    return __builtin_mul_overflow(count, each, &cost) ? RSTI_CPU_MAX_COST
                                                      : rsti_cpu_min(cost, RSTI_CPU_MAX_COST);
}

/* A signed integer of 1, 2, 4 or 8 bytes, at any alignment. */
RSTI_CPU_TEMPLATE int64_t rsti_cpu_load(uintptr_t address, unsigned bytes) {
    union {
        int8_t one;
        int16_t two;
        int32_t four;
        int64_t eight;
    } value;
    memcpy(&value, (const void *)address, bytes);
    return bytes == 1 ? value.one : bytes == 2 ? value.two : bytes == 4 ? value.four : value.eight;
}

/* What rst_index_load() gives, but quicker in the host's byte order. */
RSTI_CPU_TEMPLATE int64_t rsti_cpu_load_index(uintptr_t address, uint32_t type) {
    switch (type) {
    case 8:
    case 8 | RST_INDEX_UNSIGNED:
        return rsti_cpu_load(address, 8);
    case 4:
        return rsti_cpu_load(address, 4);
    case 4 | RST_INDEX_UNSIGNED:
        return (uint32_t)rsti_cpu_load(address, 4);
    case 2:
        return rsti_cpu_load(address, 2);
    case 2 | RST_INDEX_UNSIGNED:
        return (uint16_t)rsti_cpu_load(address, 2);
    case 1:
        return rsti_cpu_load(address, 1);
    case 1 | RST_INDEX_UNSIGNED:
        return (uint8_t)rsti_cpu_load(address, 1);
    default:
        return rst_index_load((const void *)address, type);
    }
}

#endif
