/* Integer arithmetic that cannot overflow unnoticed. */
#ifndef RSTI_CHECKED_H
#define RSTI_CHECKED_H

#include <stdbool.h>
#include <stdint.h>

/* Each gives the result, or sets `*overflow` and gives 0, so that a formula needs one test. */
static inline int64_t rsti_add(int64_t a, int64_t b, bool *overflow) {
    int64_t sum;
    if (!__builtin_add_overflow(a, b, &sum))
        return sum;
    *overflow = true;
    return 0;
}

static inline int64_t rsti_sub(int64_t a, int64_t b, bool *overflow) {
    int64_t difference;
    if (!__builtin_sub_overflow(a, b, &difference))
        return difference;
    *overflow = true;
    return 0;
}

static inline int64_t rsti_mul(int64_t a, int64_t b, bool *overflow) {
    int64_t product;
    if (!__builtin_mul_overflow(a, b, &product))
        return product;
    *overflow = true;
    return 0;
}

static inline uint64_t rsti_magnitude(int64_t a) {
    return a < 0 ? -(uint64_t)a : (uint64_t)a;
}

static inline int64_t rsti_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t rsti_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* Python's // and %, for n > 0. */
static inline int64_t rsti_floor_div(int64_t a, int64_t n) {
    return a / n - (a % n < 0);
}

static inline int64_t rsti_floor_mod(int64_t a, int64_t n) {
    return a % n < 0 ? a % n + n : a % n;
}

static inline uint64_t rsti_gcd(uint64_t a, uint64_t b) {
    while (b) {
        uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

#endif
