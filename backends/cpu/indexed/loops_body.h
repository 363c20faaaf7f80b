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
    AHEAD_BYTES = 2048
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
RSTI_CPU_TEMPLATE uint32_t scale_one(int32_t *offset, const char *address, unsigned bytes,
                                     uint32_t high, uint32_t wrap, uint32_t stride, uint32_t add) {
    uint32_t index, upper;
    memcpy(&index, address + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? bytes - 4 : 0), 4);
    memcpy(&upper, address + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 0 : bytes - 4), 4);
    uint32_t sign = (uint32_t)((int32_t)index >> 31);
    index += sign & wrap;
    *offset = (int32_t)(index * stride + add);
    return index | (high - index) | (0U - (bytes == 8 && upper != sign));
}

RSTI_CPU_TEMPLATE bool scale_all(int32_t *restrict offsets, const char *restrict indices,
                                 int64_t count, unsigned bytes, uint32_t high, uint32_t wrap,
                                 uint32_t stride, uint32_t step) {
    uint32_t flags[BATCH] = {0}, all = 0, add = 0;
    for (; count >= BATCH; count -= BATCH, indices += BATCH * bytes, offsets += BATCH) {
        for (unsigned line = 0; line < BATCH * bytes; line += RSTI_CPU_LINE)
            __builtin_prefetch((const void *)((uintptr_t)indices + AHEAD_BYTES + line));
        for (int64_t k = 0; k < BATCH; k++, add += step)
            flags[k] |= scale_one(offsets + k, indices + k * bytes, bytes, high, wrap, stride, add);
    }
    for (int k = 0; k < BATCH; k++)
        all |= flags[k];
    for (int64_t k = 0; k < count; k++, add += step)
        all |= scale_one(offsets + k, indices + k * bytes, bytes, high, wrap, stride, add);
    return !(all >> 31);
}

static bool scale(int32_t *restrict offsets, uintptr_t indices, int64_t count, unsigned index_bytes,
                  int32_t length, int32_t wrap, int32_t stride, int32_t step) {
    const char *start = (const char *)indices;
    if (index_bytes == 8)
        return scale_all(offsets, start, count, 8, length - 1, wrap, stride, step);
    return scale_all(offsets, start, count, 4, length - 1, wrap, stride, step);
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

/* With each line, `fetch_step` more bytes from `fetch` on are prefetched. */
RSTI_CPU_TEMPLATE void gather_lines(char *to, uintptr_t from, const int32_t *offsets, int64_t lines,
                                    uintptr_t fetch, int64_t fetch_step, unsigned width,
                                    bool stream) {
    for (uintptr_t goal = fetch; lines > 0; lines--) {
        for (goal += (uintptr_t)fetch_step; fetch < goal; fetch += RSTI_CPU_LINE)
            __builtin_prefetch((const void *)fetch);
#pragma GCC unroll 4
        for (int k = 0; k < RSTI_CPU_LINE / LANE_BYTES; k++) {
            gather_lane(to, from, offsets, width, stream);
            to += LANE_BYTES;
            offsets += LANE_BYTES / width;
        }
    }
}

RSTI_CPU_TEMPLATE void gather(const rsti_cpu_rows *given, const rsti_cpu_table *table,
                              unsigned width) {
    const rsti_cpu_rows rows = *given;
    const int32_t *offsets = table->offsets;
    int64_t count = rows.bytes / width, in_line = RSTI_CPU_LINE / width;
    if (count < in_line) {
        for (int64_t row = 0; row < rows.count; row++)
            gather_singly((char *)rows.to[row], rows.from[row], offsets, count, width);
        return;
    }
    int64_t fetch_step = table->fetch_bytes ? table->fetch_bytes / (count / in_line) + 1 : 0;
    bool may_stream = CAN_STREAM && rows.stream && rows.bytes >= 4 * RSTI_CPU_LINE;
    for (int64_t row = 0; row < rows.count; row++) {
        char *to = (char *)rows.to[row];
        uintptr_t from = rows.from[row];
        uintptr_t fetch = row + 1 < rows.count ? rows.from[row + 1] : table->next;
        fetch += (uintptr_t)table->fetch_offset;
        bool stream = may_stream && (uintptr_t)to % width == 0;
        int64_t done = stream ? (int64_t)(-(uintptr_t)to % RSTI_CPU_LINE / width) : 0;
        int64_t lines = (count - done) / in_line;
        gather_singly(to, from, offsets, done, width);
        if (stream)
            gather_lines(to + done * width, from, offsets + done, lines, fetch, fetch_step, width,
                         1);
        else
            gather_lines(to, from, offsets, lines, fetch, fetch_step, width, 0);
        done += lines * in_line;
        gather_singly(to + done * width, from, offsets + done, count - done, width);
    }
}

#define GATHER(width)                                                                              \
    static void gather_##width(const rsti_cpu_rows *rows, const rsti_cpu_table *table) {           \
        gather(rows, table, width);                                                                \
    }
GATHER(1)
GATHER(2)
GATHER(4)
GATHER(8)
GATHER(16)

const rsti_cpu_loops LOOPS = {
    .suspect = suspect,
    .scale = scale,
    .copy = copy,
    .gather = {gather_1, gather_2, gather_4, gather_8, gather_16},
    .combine = combine,
    .fence = fence,
};
