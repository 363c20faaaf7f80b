/* Small helpers for the whole backend. Code that follows indices holds addresses as uintptr_t,
 * because a partial sum of offsets may leave its buffer. */
#ifndef RESTRIDE_CPU_COMMON_H
#define RESTRIDE_CPU_COMMON_H

#include <restride/positions.h>
#include <stdbool.h>
#include <string.h>

/* For a loop that callers specialise by passing constants. */
#define RSTI_INLINE static inline __attribute__((always_inline))

enum { RSTI_LINE_BYTES = 64 };

/* How a job writes. One that is beyond the cache takes either of the last two. */
typedef enum rsti_stores {
    RSTI_STORES_CACHED,
    RSTI_STORES_PREFETCHED, /* plain stores too, to lines that were asked for earlier */
    RSTI_STORES_NON_TEMPORAL
} rsti_stores;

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

static inline int64_t rsti_divide_up(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

/* Room for so many bytes, in an odd number of lines: runs that far apart use all a cache's sets. */
static inline int64_t rsti_odd_lines(int64_t bytes) {
    return (rsti_divide_up(bytes, RSTI_LINE_BYTES) | 1) * RSTI_LINE_BYTES;
}

static inline int rsti_log2(int64_t number) {
    return 63 - __builtin_clzll((unsigned long long)number);
}

static inline bool rsti_is_power_of_two(int64_t number) {
    return (number & (number - 1)) == 0;
}

static inline int64_t rsti_cpu_cost(int64_t count, int64_t each) {
    int64_t cost;
    return __builtin_mul_overflow(count, each, &cost) ? RSTI_CPU_MAX_COST
                                                      : rsti_cpu_min(cost, RSTI_CPU_MAX_COST);
}

/* Whether no index of this type can leave an axis. */
static inline bool rsti_cpu_always_valid(uint32_t type, int64_t length) {
    unsigned bytes = type & RST_INDEX_SIZE;
    return bytes < 8 && length >> (8 * bytes - !(type & RST_INDEX_UNSIGNED)) > 0;
}

/* A signed integer of 1, 2, 4 or 8 bytes, at any alignment. */
RSTI_INLINE int64_t rsti_cpu_load(uintptr_t address, unsigned bytes) {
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
RSTI_INLINE int64_t rsti_cpu_load_index(uintptr_t address, uint32_t type) {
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
