/* Arithmetic on arrays of lanes, in C that compilers vectorise. The file that includes this first
 * defines `lane` and `unsigned_lane`. Lanes past `count`, to the end of a group, get nonsense. */
#include "cpu/read/lookup.h"
#include "cpu/read/map.h"

enum { GROUP = RSTI_CPU_LANE_GROUP, LANE_BITS = 8 * sizeof(lane) };

/* out[k] = VALUE, an expression in `i`, which is in[k], and `old`, which is out[k]. */
#define FOR_LANES(VALUE)                                                                           \
    for (int64_t done = 0; done < count; done += GROUP)                                            \
        for (int64_t k = 0; k < GROUP; k++) {                                                      \
            lane i = in[done + k], old = out[done + k];                                            \
            (void)old;                                                                             \
            out[done + k] = (lane)(VALUE);                                                         \
        }

/* Inlining would lose what `restrict` says. */
#define LANE_LOOP static __attribute__((noinline)) void

LANE_LOOP fill_lanes(lane *out, int64_t count, lane value) {
    for (int64_t done = 0; done < count; done += GROUP)
        for (int64_t k = 0; k < GROUP; k++)
            out[done + k] = value;
}

LANE_LOOP scale_lanes(lane *restrict out, const lane *restrict in, int64_t count,
                      unsigned_lane weight,
                      unsigned_lane constant){FOR_LANES((unsigned_lane)i * weight + constant)}

LANE_LOOP add_lanes(lane *restrict out, const lane *restrict in, int64_t count,
                    unsigned_lane weight){FOR_LANES((unsigned_lane)i * weight + (unsigned_lane)old)}

LANE_LOOP count_reached(lane *restrict out, const lane *restrict in, int64_t count,
                        lane first){FOR_LANES((unsigned_lane)old + (i >= first))}

RSTI_INLINE unsigned_lane high_product(unsigned_lane a, unsigned_lane b) {
    __extension__ typedef unsigned __int128 wide;
    return (unsigned_lane)(LANE_BITS == 32 ? (uint64_t)a * b >> 32 : (uint64_t)((wide)a * b >> 64));
}

/* As in rst_fold(): a negative number is mirrored, and the first estimate may be short by 1. */
RSTI_INLINE unsigned_lane quotient_of(lane i, unsigned_lane period, unsigned_lane reciprocal) {
    unsigned_lane sign = (unsigned_lane)(i >> (LANE_BITS - 1)), mirrored = (unsigned_lane)i ^ sign;
    unsigned_lane quotient = high_product(mirrored, reciprocal);
    return (quotient + (mirrored - quotient * period >= period)) ^ sign;
}

RSTI_INLINE unsigned_lane phase_of(lane i, unsigned_lane period, unsigned_lane reciprocal) {
    unsigned_lane sign = (unsigned_lane)(i >> (LANE_BITS - 1)), mirrored = (unsigned_lane)i ^ sign;
    unsigned_lane rest = mirrored - high_product(mirrored, reciprocal) * period;
    rest = rest < rest - period ? rest : rest - period;
    return (rest ^ sign) + (sign & period);
}

RSTI_INLINE unsigned_lane mirror(unsigned_lane phase, unsigned_lane turn) {
    return phase < turn - phase ? phase : turn - phase;
}

RSTI_INLINE lane clip(lane i, lane wrap, lane last) {
    i += i >> (LANE_BITS - 1) & wrap;
    i = i < 0 ? 0 : i;
    return i < last ? i : last;
}

RSTI_INLINE unsigned_lane trim(lane i, unsigned_lane length, unsigned_lane reciprocal) {
    unsigned_lane phase = phase_of(i, length, reciprocal);
    return (unsigned_lane)i < length ? phase : length - 1 - phase;
}

LANE_LOOP fold_lanes(lane *restrict out, const lane *restrict in, int64_t count, uint32_t fold,
                     unsigned_lane length, unsigned_lane reciprocal) {
    unsigned_lane period = (unsigned_lane)rst_fold_period(fold, (int64_t)length);
    unsigned_lane turn = period - (fold == RST_FOLD_SYMMETRIC);
    lane wrap = fold == RST_FOLD_FROM_END ? (lane)length : 0;
    if (fold == RST_FOLD_NONE) {
        memcpy(out, in, (size_t)count * sizeof *out);
    } else if (fold == RST_FOLD_DIVIDE) {
        FOR_LANES(quotient_of(i, period, reciprocal))
    } else if (fold == RST_FOLD_WRAP) {
        FOR_LANES(phase_of(i, period, reciprocal))
    } else if (fold == RST_FOLD_REFLECT || fold == RST_FOLD_SYMMETRIC) {
        FOR_LANES(mirror(phase_of(i, period, reciprocal), turn))
    } else if (fold == RST_FOLD_TRIM) {
        FOR_LANES(trim(i, period, reciprocal))
    } else if (fold == RST_FOLD_GUARD) {
        FOR_LANES((unsigned_lane)i < length ? i : -1)
    } else {
        FOR_LANES(clip(i, wrap, (lane)(length - 1)))
    }
}

/* The rest touch exactly `count` lanes. */

static void find_bounds(const lane *in, int64_t count, lane *least, lane *most) {
    lane low = in[0], high = in[0];
    int64_t whole = count / GROUP * GROUP;
    for (int64_t k = 0; k < whole; k++) {
        low = in[k] < low ? in[k] : low;
        high = in[k] > high ? in[k] : high;
    }
    for (int64_t k = whole; k < count; k++) {
        low = in[k] < low ? in[k] : low;
        high = in[k] > high ? in[k] : high;
    }
    *least = low;
    *most = high;
}

RSTI_INLINE void look_up_as(lane *restrict out, const lane *restrict in, int64_t count,
                            const rst_term *term, uintptr_t base, uint32_t type) {
    uint64_t length = term->fold == RST_FOLD_DIVIDE ? 0 : (uint64_t)term->length;
    uint64_t wrap = (uint64_t)rsti_cpu_wrap_of(term->fold, type, term->length);
    for (int64_t k = 0; k < count; k++) {
        int64_t index = rsti_cpu_load_index(base + (uintptr_t)in[k], type);
        uint64_t place = (uint64_t)index + ((uint64_t)(index >> 63) & wrap);
        if (__builtin_expect(place >= length, 0))
            place = (uint64_t)rst_fold(term->fold, index, (type & RST_INDEX_UNSIGNED) != 0,
                                       term->length, term->reciprocal);
        out[k] = (lane)place;
    }
}

static void look_up_lanes(lane *out, const lane *in, int64_t count, const rst_term *term,
                          uintptr_t base) {
    if (term->index_type == 8)
        look_up_as(out, in, count, term, base, 8);
    else if (term->index_type == 4)
        look_up_as(out, in, count, term, base, 4);
    else
        look_up_as(out, in, count, term, base, term->index_type);
}

static void pick_lanes(lane *restrict out, const lane *restrict in, const lane *restrict order,
                       int64_t count) {
#pragma GCC unroll 4
    for (int64_t k = 0; k < count; k++)
        out[k] = in[order[k]];
}
