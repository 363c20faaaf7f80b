/* Seeded random numbers (SplitMix64), the same on every platform. */
#ifndef TESTS_SUPPORT_RANDOM_H
#define TESTS_SUPPORT_RANDOM_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Any value is a good seed. */
typedef struct random_state {
    uint64_t counter;
} random_state;

static inline uint64_t random_bits(random_state *state) {
    uint64_t z = state->counter += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ z >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ z >> 27) * UINT64_C(0x94d049bb133111eb);
    return z ^ z >> 31;
}

/* From 0 to n - 1, for n >= 1. */
static inline int64_t random_below(random_state *state, int64_t n) {
    return (int64_t)(random_bits(state) % (uint64_t)n);
}

/* Both ends are included. */
static inline int64_t random_between(random_state *state, int64_t low, int64_t high) {
    return low + random_below(state, high - low + 1);
}

static inline bool random_one_in(random_state *state, int64_t n) {
    return random_below(state, n) == 0;
}

static inline void random_bytes(random_state *state, void *to, size_t bytes) {
    char *next = to;
    for (; bytes >= 8; bytes -= 8, next += 8)
        memcpy(next, &(uint64_t){random_bits(state)}, 8);
    if (bytes > 0)
        memcpy(next, &(uint64_t){random_bits(state)}, bytes);
}

/* Writes 0 to count - 1 in a random order. */
static inline void random_permutation(random_state *state, int64_t count, int64_t *order) {
    for (int64_t i = 0; i < count; i++) {
        int64_t j = random_below(state, i + 1);
        order[i] = i;
        order[i] = order[j];
        order[j] = i;
    }
}

#define RANDOM_ITEM(state, array) ((array)[random_below(state, sizeof(array) / sizeof *(array))])

#endif
