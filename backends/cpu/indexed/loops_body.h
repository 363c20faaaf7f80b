/* The loops of loops.h, in C that compilers vectorise. The file that includes this first defines
 *
 *     LOOPS           the name of the table
 *     VECTOR_BYTES    of its widest vector
 *     CAN_STREAM      whether it has non-temporal stores
 *     stream_vector() and stream_lane(), which make those, of a vector and of 16 bytes; and fence()
 *
 * Inner loops have constant counts, since only those are vectorised at -O2. */
#include "cpu/indexed/loops.h"
#include "cpu/indexed/numbers.h"

enum {
    BATCH = 32,
    LANE_BYTES = 16,
    /* Prefetches run this far ahead, which covers memory's latency at one core's bandwidth. */
    AHEAD_BYTES = 2048,
    SCAT = 1,
    ACROSS_BYTES = 128,      /* for each of a strip's many streams */
    INDEX_AHEAD_BYTES = 8192 /* indices are read in bursts, between other work */
};

/* ---- Indices ---- */

/* An index i is in low..high exactly when neither i - low nor high - i has its top bit set. */
#define SUSPECT(name, type, word)                                                                  \
    static bool name(uintptr_t indices, int64_t count, word low, word high) {                      \
        word flags[BATCH] = {0}, all = 0;                                                          \
        for (; count >= BATCH; count -= BATCH, indices += BATCH * sizeof(type)) {                  \
            for (size_t line = 0; line < BATCH * sizeof(type); line += RSTI_CPU_LINE)              \
                __builtin_prefetch((const void *)(indices + AHEAD_BYTES + line));                  \
            for (int k = 0; k < BATCH; k++) {                                                      \
                type index;                                                                        \
                memcpy(&index, (const char *)indices + k * sizeof index, sizeof index);            \
                flags[k] |= ((word)index - low) | (high - (word)index);                            \
            }                                                                                      \
        }                                                                                          \
        for (int k = 0; k < BATCH; k++)                                                            \
            all |= flags[k];                                                                       \
        for (int k = 0; k < count; k++) {                                                          \
            type index;                                                                            \
            memcpy(&index, (const char *)indices + k * sizeof index, sizeof index);                \
            all |= ((word)index - low) | (high - (word)index);                                     \
        }                                                                                          \
        return all >> (8 * sizeof all - 1);                                                        \
    }
SUSPECT(suspect_64, int64_t, uint64_t)
SUSPECT(suspect_32, int32_t, uint32_t)
SUSPECT(suspect_16, int16_t, uint32_t)
SUSPECT(suspect_u16, uint16_t, uint32_t)
SUSPECT(suspect_8, int8_t, uint32_t)
SUSPECT(suspect_u8, uint8_t, uint32_t)

static bool suspect(uintptr_t indices, int64_t count, uint32_t type, int64_t length) {
    bool is_unsigned = type & RST_INDEX_UNSIGNED;
    unsigned bytes = type & RST_INDEX_SIZE;
    if (bytes < 4 && length >> (8 * bytes - !is_unsigned) > 0)
        return false;
    if (bytes == 8)
        return suspect_64(indices, count, is_unsigned ? 0 : (uint64_t)-length,
                          (uint64_t)length - 1);
    uint32_t high = (uint32_t)rsti_cpu_min(length, 1 << 30) - 1, low = is_unsigned ? 0 : ~high;
    if (bytes == 4)
        return suspect_32(indices, count, low, high);
    if (bytes == 2)
        return (is_unsigned ? suspect_u16 : suspect_16)(indices, count, low, high);
    return (is_unsigned ? suspect_u8 : suspect_8)(indices, count, low, high);
}

/* The result has its top bit set unless the index lands in 0..high. */
RSTI_CPU_TEMPLATE uint32_t scale_one(int32_t *offset, const char *address, uint32_t type,
                                     uint32_t high, uint32_t wrap, uint32_t stride) {
    bool big = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    uint32_t index = 0, upper = 0;
    if (type == 8) {
        memcpy(&index, address + (big ? 4 : 0), 4);
        memcpy(&upper, address + (big ? 0 : 4), 4);
    } else if (type == 4) {
        memcpy(&index, address, 4);
    } else if (type == (1 | RST_INDEX_UNSIGNED)) {
        index = (uint8_t)*address;
    } else {
        uint16_t bits;
        memcpy(&bits, address, 2);
        index = type == 2 ? (uint32_t)(int16_t)bits : bits;
    }
    uint32_t sign = (uint32_t)((int32_t)index >> 31);
    index += sign & wrap;
    *offset = (int32_t)((uint32_t)*offset + index * stride);
    return index | (high - index) | (0U - (type == 8 && upper != sign));
}

RSTI_CPU_TEMPLATE bool scale_all(int32_t *restrict offsets, const char *restrict indices,
                                 int64_t count, uint32_t type, uint32_t high, uint32_t wrap,
                                 uint32_t stride) {
    unsigned bytes = type & RST_INDEX_SIZE;
    uint32_t flags[BATCH] = {0}, all = 0;
    for (; count >= BATCH; count -= BATCH, indices += BATCH * bytes, offsets += BATCH) {
        for (unsigned line = 0; line < BATCH * bytes; line += RSTI_CPU_LINE)
            __builtin_prefetch((const void *)((uintptr_t)indices + INDEX_AHEAD_BYTES + line), 0, 2);
        for (int64_t k = 0; k < BATCH; k++)
            flags[k] |= scale_one(offsets + k, indices + k * bytes, type, high, wrap, stride);
    }
    for (int k = 0; k < BATCH; k++)
        all |= flags[k];
    for (int64_t k = 0; k < count; k++)
        all |= scale_one(offsets + k, indices + k * bytes, type, high, wrap, stride);
    return !(all >> 31);
}

static bool scale(int32_t *restrict offsets, uintptr_t indices, int64_t count, uint32_t type,
                  int32_t length, int32_t wrap, int32_t stride) {
    const char *start = (const char *)indices;
    switch (type) {
    case 8:
    case 8 | RST_INDEX_UNSIGNED:
        return scale_all(offsets, start, count, 8, length - 1, wrap, stride);
    case 4:
    case 4 | RST_INDEX_UNSIGNED:
        return scale_all(offsets, start, count, 4, length - 1, wrap, stride);
    case 2:
        return scale_all(offsets, start, count, 2, length - 1, wrap, stride);
    case 2 | RST_INDEX_UNSIGNED:
        return scale_all(offsets, start, count, 2 | RST_INDEX_UNSIGNED, length - 1, 0, stride);
    case 1 | RST_INDEX_UNSIGNED:
        return scale_all(offsets, start, count, 1 | RST_INDEX_UNSIGNED, length - 1, 0, stride);
    default:
        return false;
    }
}

/* ---- Rows ---- */

static int64_t rows_ahead(const rsti_cpu_rows *rows) {
    if (!rows->fetch_source && !rows->fetch_destination)
        return rows->count;
    return rows->bytes >= AHEAD_BYTES ? 1 : AHEAD_BYTES / rsti_cpu_max(rows->bytes, RSTI_CPU_LINE);
}

/* The start of a row. The processor follows a long one by itself. */
RSTI_CPU_TEMPLATE void fetch_row(const rsti_cpu_rows *rows, int64_t row) {
    if (row >= rows->count)
        return;
    uintptr_t bytes = (uintptr_t)rsti_cpu_min(rows->bytes, AHEAD_BYTES / 4);
    uintptr_t from = rows->from[row], to = rows->to[row];
    if (rows->fetch_source)
        for (uintptr_t at = from & -RSTI_CPU_LINE; at < from + bytes; at += RSTI_CPU_LINE)
            __builtin_prefetch((const void *)at);
    if (rows->fetch_destination)
        for (uintptr_t at = to & -RSTI_CPU_LINE; at < to + bytes; at += RSTI_CPU_LINE)
            __builtin_prefetch((const void *)at, 1);
}

/* In pieces that may overlap. Needs bytes >= piece. */
RSTI_CPU_TEMPLATE void copy_in_pieces(const rsti_cpu_rows *rows, int64_t piece) {
    int64_t ahead = rows_ahead(rows), last = rows->bytes - piece;
    for (int64_t row = 0; row < rows->count; row++) {
        fetch_row(rows, row + ahead);
        char *to = (char *)rows->to[row];
        const char *from = (const char *)rows->from[row];
        memcpy(to, from, (size_t)piece);
        for (int64_t at = piece; piece == VECTOR_BYTES && at < last; at += piece) {
            memcpy(to + at, from + at, (size_t)piece);
            __asm__ volatile(""); /* keeps the loop from becoming a call */
        }
        memcpy(to + last, from + last, (size_t)piece);
    }
}

/* Streams whole lines only: part of one is slower than plain stores. */
static void stream_row(char *to, const char *from, int64_t bytes) {
    int64_t at = (int64_t)(-(uintptr_t)to % RSTI_CPU_LINE);
    if (at)
        memcpy(to, from, (size_t)at);
    for (; at + RSTI_CPU_LINE <= bytes; at += RSTI_CPU_LINE)
        for (int k = 0; k < RSTI_CPU_LINE; k += VECTOR_BYTES)
            stream_vector(to + at + k, from + at + k);
    if (at < bytes)
        memcpy(to + at, from + at, (size_t)(bytes - at));
}

/* Rows that follow one another in the destination fill its lines between them. */
static bool is_one_stream(const rsti_cpu_rows *rows, int64_t alignment) {
    uintptr_t gaps = (rows->to[0] | (uintptr_t)rows->bytes) % (uintptr_t)alignment;
    for (int64_t row = 1; row < rows->count; row++)
        gaps |= rows->to[row] - rows->to[row - 1] - (uintptr_t)rows->bytes;
    return gaps == 0 && rows->count * rows->bytes >= 8 * RSTI_CPU_LINE;
}

static bool try_streaming(const rsti_cpu_rows *rows) {
    bool by_lanes = rows->bytes < AHEAD_BYTES && is_one_stream(rows, LANE_BYTES);
    bool whole_lines = (rows->to[0] | (uintptr_t)rows->bytes) % RSTI_CPU_LINE == 0;
    if (!by_lanes && !whole_lines && rows->bytes < 8 * RSTI_CPU_LINE)
        return false;
    rsti_cpu_rows sources = *rows;
    sources.fetch_destination = false;
    int64_t ahead = rows_ahead(&sources);
    for (int64_t row = 0; row < sources.count; row++) {
        fetch_row(&sources, row + ahead);
        char *to = (char *)sources.to[row];
        const char *from = (const char *)sources.from[row];
        if (by_lanes)
            for (int64_t at = 0; at < sources.bytes; at += LANE_BYTES)
                stream_lane(to + at, from + at);
        else
            stream_row(to, from, sources.bytes);
    }
    return true;
}

static void copy(const rsti_cpu_rows *given) {
    if (CAN_STREAM && given->stream && try_streaming(given))
        return;
    const rsti_cpu_rows rows = *given; /* a copy that stores cannot alias */
    if (rows.bytes > 16 * VECTOR_BYTES || rows.bytes == 1) {
        int64_t ahead = rows_ahead(&rows);
        for (int64_t row = 0; row < rows.count; row++) {
            fetch_row(&rows, row + ahead);
            memcpy((void *)rows.to[row], (const void *)rows.from[row], (size_t)rows.bytes);
        }
    } else if (rows.bytes >= VECTOR_BYTES) {
        copy_in_pieces(&rows, VECTOR_BYTES);
    } else if (rows.bytes >= 16) {
        copy_in_pieces(&rows, 16);
    } else if (rows.bytes >= 8) {
        copy_in_pieces(&rows, 8);
    } else if (rows.bytes >= 4) {
        copy_in_pieces(&rows, 4);
    } else {
        copy_in_pieces(&rows, 2);
    }
}

#define COMBINE_ROWS(name, type, result)                                                           \
    static void combine_##name(char *restrict to, const char *restrict from, size_t bytes) {       \
        for (; bytes >= RSTI_CPU_LINE; bytes -= RSTI_CPU_LINE) {                                   \
            for (size_t k = 0; k < RSTI_CPU_LINE / sizeof(type); k++)                              \
                rsti_apply_##name(to + k * sizeof(type), from + k * sizeof(type));                 \
            to += RSTI_CPU_LINE;                                                                   \
            from += RSTI_CPU_LINE;                                                                 \
        }                                                                                          \
        for (size_t at = 0; at < bytes; at += sizeof(type))                                        \
            rsti_apply_##name(to + at, from + at);                                                 \
    }
RSTI_CPU_EACH_OPERATION(COMBINE_ROWS)

static void combine(const rsti_cpu_rows *given, int operation) {
#define COMBINE_ENTRY(name, type, result) combine_##name,
    static void (*const functions[])(char *, const char *,
                                     size_t) = {RSTI_CPU_EACH_OPERATION(COMBINE_ENTRY)};
    const rsti_cpu_rows rows = *given;
    int64_t ahead = rows_ahead(&rows);
    for (int64_t row = 0; row < rows.count; row++) {
        fetch_row(&rows, row + ahead);
        functions[operation]((char *)rows.to[row], (const char *)rows.from[row],
                             (size_t)rows.bytes);
    }
}

/* ---- Gathers within rows ---- */

/* 16 bytes of elements, put together in a register. Scalar loads beat gather instructions on many
 * processors. */
RSTI_CPU_TEMPLATE void gather_lane(char *to, uintptr_t from, const int32_t *offsets, unsigned width,
                                   bool stream) {
    typedef int16_t twos __attribute__((vector_size(LANE_BYTES)));
    typedef int32_t fours __attribute__((vector_size(LANE_BYTES)));
    typedef int64_t eights __attribute__((vector_size(LANE_BYTES)));
    typedef int8_t ones __attribute__((vector_size(LANE_BYTES)));
#define AT(k) rsti_cpu_load(from + (uintptr_t)offsets[k], width)
    eights lane;
    if (width == 1)
        lane = (eights)(ones){AT(0), AT(1), AT(2),  AT(3),  AT(4),  AT(5),  AT(6),  AT(7),
                              AT(8), AT(9), AT(10), AT(11), AT(12), AT(13), AT(14), AT(15)};
    else if (width == 2)
        lane = (eights)(twos){AT(0), AT(1), AT(2), AT(3), AT(4), AT(5), AT(6), AT(7)};
    else if (width == 4)
        lane = (eights)(fours){AT(0), AT(1), AT(2), AT(3)};
    else if (width == 8)
        lane = (eights){AT(0), AT(1)};
    else
        memcpy(&lane, (const void *)(from + (uintptr_t)offsets[0]), LANE_BYTES);
#undef AT
    if (stream)
        stream_lane(to, &lane);
    else
        memcpy(to, &lane, LANE_BYTES);
}

RSTI_CPU_TEMPLATE void gather_singly(char *to, uintptr_t from, const int32_t *offsets,
                                     int64_t count, unsigned width) {
    for (int64_t k = 0; k < count; k++)
        memcpy(to + k * width, (const void *)(from + (uintptr_t)offsets[k]), width);
}

/* What is prefetched with each line of the destination. */
typedef struct fetcher {
    uintptr_t next; /* `step` more bytes from here on */
    int64_t step;
    int64_t lane, further; /* unless 0, this far beyond one of the line's elements */
} fetcher;

RSTI_CPU_TEMPLATE void gather_lines(char *to, uintptr_t from, const int32_t *offsets, int64_t lines,
                                    fetcher fetch, unsigned width, bool stream) {
    for (uintptr_t goal = fetch.next; lines > 0; lines--) {
        for (goal += (uintptr_t)fetch.step; fetch.next < goal; fetch.next += RSTI_CPU_LINE)
            __builtin_prefetch((const void *)fetch.next);
        if (fetch.further)
            __builtin_prefetch(
                (const void *)(from + (uintptr_t)(offsets[fetch.lane] + fetch.further)), 0, 2);
#pragma GCC unroll 4
        for (int k = 0; k < RSTI_CPU_LINE / LANE_BYTES; k++) {
            gather_lane(to, from, offsets, width, stream);
            to += LANE_BYTES;
            offsets += LANE_BYTES / width;
        }
    }
}

/* A line is streamed only if all of it will be, by this row or with the next. */
RSTI_CPU_TEMPLATE void stream_gathered(char *to, uintptr_t from, const int32_t *offsets,
                                       int64_t count, fetcher fetch, unsigned width,
                                       bool continues) {
    int64_t in_line = RSTI_CPU_LINE / width;
    int64_t done = continues ? 0 : (int64_t)(-(uintptr_t)to % RSTI_CPU_LINE / width);
    int64_t lines = (count - done) / in_line;
    gather_singly(to, from, offsets, done, width);
    gather_lines(to + done * width, from, offsets + done, lines, fetch, width, true);
    for (done += lines * in_line; continues && done < count; done += LANE_BYTES / width)
        gather_lane(to + done * width, from, offsets + done, width, true);
    gather_singly(to + done * width, from, offsets + done, count - done, width);
}

RSTI_CPU_TEMPLATE void gather_vectors(const rsti_cpu_rows *given, const rsti_cpu_table *table,
                                      unsigned width) {
    const rsti_cpu_rows rows = *given;
    const int32_t *offsets = table->offsets;
    int64_t count = rows.bytes / width, in_line = RSTI_CPU_LINE / width, lines = count / in_line;
    if (lines == 0) {
        for (int64_t row = 0; row < rows.count; row++)
            gather_singly((char *)rows.to[row], rows.from[row], offsets, count, width);
        return;
    }
    fetcher fetch = {.step = table->fetch_bytes ? table->fetch_bytes / lines + 1 : 0};
    /* Rows take turns to prefetch for each column, so that each line is asked for once. */
    if (table->across != 0 && rsti_cpu_abs(table->across) < RSTI_CPU_LINE)
        fetch.further = table->across < 0 ? -ACROSS_BYTES : ACROSS_BYTES;
    for (int64_t row = 0; row < rows.count; row++) {
        char *to = (char *)rows.to[row];
        uintptr_t from = rows.from[row], ends = (uintptr_t)to | (uintptr_t)rows.bytes;
        fetch.next = (row + 1 < rows.count ? rows.from[row + 1] : table->next) +
                     (uintptr_t)table->fetch_offset;
        fetch.lane = row % in_line;
        bool continues = table->continues && ends % LANE_BYTES == 0;
        if (CAN_STREAM && rows.stream && (uintptr_t)to % width == 0 &&
            (lines >= 4 || continues || ends % RSTI_CPU_LINE == 0)) {
            stream_gathered(to, from, offsets, count, fetch, width, continues);
        } else {
            gather_lines(to, from, offsets, lines, fetch, width, false);
            gather_singly(to + lines * RSTI_CPU_LINE, from, offsets + lines * in_line,
                          count % in_line, width);
        }
    }
}

/* Each element in two pieces that overlap. */
RSTI_CPU_TEMPLATE void gather_in_pieces(const rsti_cpu_rows *rows, const rsti_cpu_table *table,
                                        size_t piece) {
    const int32_t *offsets = table->offsets;
    int64_t width = table->width, count = rows->bytes / width, last = width - (int64_t)piece;
    for (int64_t row = 0; row < rows->count; row++) {
        char *to = (char *)rows->to[row];
        uintptr_t from = rows->from[row];
#pragma GCC unroll 4
        for (int64_t k = 0; k < count; k++, to += width) {
            const char *element = (const char *)(from + (uintptr_t)offsets[k]);
            memcpy(to, element, piece);
            memcpy(to + last, element + last, piece);
        }
    }
}

static void gather(const rsti_cpu_rows *rows, const rsti_cpu_table *table) {
    int64_t width = table->width;
    if (table->scattered && rows->count == 1 && SCAT)
        for (int64_t k = 0, count = rows->bytes / width; k < count; k++)
            __builtin_prefetch((const void *)(rows->from[0] + (uintptr_t)table->offsets[k]), 0, 2);
    if (width == 4)
        gather_vectors(rows, table, 4);
    else if (width == 8)
        gather_vectors(rows, table, 8);
    else if (width == 2)
        gather_vectors(rows, table, 2);
    else if (width == 1)
        gather_vectors(rows, table, 1);
    else if (width == 16)
        gather_vectors(rows, table, 16);
    else if (width > 8)
        gather_in_pieces(rows, table, 8);
    else if (width > 4)
        gather_in_pieces(rows, table, 4);
    else
        gather_in_pieces(rows, table, 2);
}

const rsti_cpu_loops LOOPS = {
    .suspect = suspect,
    .scale = scale,
    .copy = copy,
    .gather = gather,
    .combine = combine,
    .fence = fence,
};
