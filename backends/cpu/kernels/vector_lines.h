/* Copies of whole lines. An instruction set's vector.h comes before this file. */
#ifndef RESTRIDE_CPU_KERNELS_VECTOR_LINES_H
#define RESTRIDE_CPU_KERNELS_VECTOR_LINES_H

#include "cpu/kernels/loops.h"

RSTI_INLINE void copy_line(char *to, const char *from) {
    RSTI_UNROLL
    for (int at = 0; at < RSTI_LINE_BYTES; at += VECTOR_BYTES)
        store(to + at, load(from + at));
}

/* Writes the whole lines from `at` on that end by `end`, and gives the place after them. */
RSTI_INLINE int64_t write_lines(char *to, const char *from, int64_t at, int64_t end,
                                bool non_temporal) {
    for (; at <= end - RSTI_LINE_BYTES; at += RSTI_LINE_BYTES) {
        if (non_temporal)
            stream_line(to + at, from + at);
        else
            copy_line(to + at, from + at);
        __asm__ volatile(""); /* keeps the loop from becoming a call */
    }
    return at;
}

#endif
