/* The loops that copy and combine listed rows. An instruction set's vector.h comes before this
 * file. */
#include "cpu/kernels/loops.h"
#include "cpu/write/combine.h"

/* Prefetches run this far ahead, which covers memory's latency at one core's bandwidth. */
enum { AHEAD_BYTES = 4096, LONG_ROW_BYTES = 2048 };

static int64_t rows_ahead(const rsti_row_list *rows) {
    if (!rows->fetch_source && !rows->fetch_destination)
        return rows->count;
    return rows->bytes >= AHEAD_BYTES ? 1
                                      : AHEAD_BYTES / rsti_cpu_max(rows->bytes, RSTI_LINE_BYTES);
}

/* The start of a row, into the second cache, which takes more requests at once than the first.
 * The processor follows a long row by itself. */
RSTI_INLINE void fetch_row(const rsti_row_list *rows, int64_t row) {
    if (row >= rows->count)
        return;
    uintptr_t bytes = (uintptr_t)rsti_cpu_min(rows->bytes, AHEAD_BYTES);
    uintptr_t from = rows->from[row], to = rows->to[row];
    if (rows->fetch_source)
        for (uintptr_t at = from & -RSTI_LINE_BYTES; at < from + bytes; at += RSTI_LINE_BYTES)
            __builtin_prefetch((const void *)at, 0, 2);
    if (rows->fetch_destination)
        for (uintptr_t at = to & -RSTI_LINE_BYTES; at < to + bytes; at += RSTI_LINE_BYTES)
            __builtin_prefetch((const void *)at, 0, 2);
}

/* In pieces that may overlap. Needs bytes >= piece. */
RSTI_INLINE void copy_in_pieces(const rsti_row_list *rows, int64_t piece) {
    int64_t ahead = rows_ahead(rows), last = rows->bytes - piece;
    for (int64_t row = 0; row < rows->count; row++) {
        fetch_row(rows, row + ahead);
        char *to = (char *)rows->to[row];
        const char *from = (const char *)rows->from[row];
        if (piece == VECTOR_BYTES && rows->bytes > 16 * VECTOR_BYTES &&
            rsti_suits_memcpy(rows->to[row], rows->from[row])) {
            memcpy(to, from, (size_t)rows->bytes);
            continue;
        }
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
    int64_t at = (int64_t)(-(uintptr_t)to % RSTI_LINE_BYTES);
    if (at)
        memcpy(to, from, (size_t)at);
    for (; at + RSTI_LINE_BYTES <= bytes; at += RSTI_LINE_BYTES)
        stream_line(to + at, from + at);
    if (at < bytes)
        memcpy(to + at, from + at, (size_t)(bytes - at));
}

/* Rows that follow one another in the destination fill its lines between them. */
static bool is_one_stream(const rsti_row_list *rows, int64_t alignment) {
    uintptr_t gaps = (rows->to[0] | (uintptr_t)rows->bytes) % (uintptr_t)alignment;
    for (int64_t row = 1; row < rows->count; row++)
        gaps |= rows->to[row] - rows->to[row - 1] - (uintptr_t)rows->bytes;
    return gaps == 0 && rows->count * rows->bytes >= 8 * RSTI_LINE_BYTES;
}

static bool try_streaming(const rsti_row_list *rows) {
    bool by_lanes = rows->bytes < LONG_ROW_BYTES && is_one_stream(rows, RSTI_LANE_BYTES);
    bool whole_lines = (rows->to[0] | (uintptr_t)rows->bytes) % RSTI_LINE_BYTES == 0;
    if (!by_lanes && !whole_lines && rows->bytes < 8 * RSTI_LINE_BYTES)
        return false;
    rsti_row_list sources = *rows;
    sources.fetch_destination = false;
    int64_t ahead = rows_ahead(&sources);
    for (int64_t row = 0; row < sources.count; row++) {
        fetch_row(&sources, row + ahead);
        char *to = (char *)sources.to[row];
        const char *from = (const char *)sources.from[row];
        if (by_lanes)
            for (int64_t at = 0; at < sources.bytes; at += RSTI_LANE_BYTES)
                stream_lane(to + at, from + at);
        else
            stream_row(to, from, sources.bytes);
    }
    return true;
}

/* Both sides are prefetched line by line: further along a row, and then in the next. */
static void copy_prefetching(const rsti_row_list *rows) {
    const int64_t bytes = rows->bytes, ahead = rsti_cpu_min(bytes, AHEAD_BYTES);
    const int64_t later = rsti_divide_up(AHEAD_BYTES, bytes);
    for (int64_t row = 0; row < rows->count; row++) {
        char *to = (char *)rows->to[row];
        const char *from = (const char *)rows->from[row];
        const int64_t next = rsti_cpu_min(row + later, rows->count - 1);
        for (int64_t at = 0; at < bytes; at += RSTI_LINE_BYTES) {
            const bool within = at + ahead < bytes;
            const int64_t goal = at + ahead - (within ? 0 : bytes);
            rsti_prefetch_far(within ? from : (const char *)rows->from[next], goal);
            rsti_prefetch_far(within ? to : (const char *)rows->to[next], goal);
            const int64_t start = rsti_step_start(at, RSTI_LINE_BYTES, bytes);
            for (int k = 0; k < RSTI_LINE_BYTES; k += VECTOR_BYTES)
                memcpy(to + start + k, from + start + k, VECTOR_BYTES);
        }
    }
}

static void copy_rows(const rsti_row_list *given) {
    if (given->stores == RSTI_STORES_NON_TEMPORAL && try_streaming(given))
        return;
    const rsti_row_list rows = *given; /* a copy that stores cannot alias */
    if (rows.stores == RSTI_STORES_PREFETCHED && rows.bytes >= 2 * RSTI_LINE_BYTES) {
        copy_prefetching(&rows);
    } else if (rows.bytes >= VECTOR_BYTES) {
        copy_in_pieces(&rows, VECTOR_BYTES);
    } else if (rows.bytes >= 16) {
        copy_in_pieces(&rows, 16);
    } else if (rows.bytes >= 8) {
        copy_in_pieces(&rows, 8);
    } else if (rows.bytes >= 4) {
        copy_in_pieces(&rows, 4);
    } else if (rows.bytes >= 2) {
        copy_in_pieces(&rows, 2);
    } else {
        copy_in_pieces(&rows, 1);
    }
}

#define COMBINE_ROWS(name, type, result)                                                           \
    static void combine_##name(char *restrict to, const char *restrict from, size_t bytes) {       \
        for (; bytes >= RSTI_LINE_BYTES; bytes -= RSTI_LINE_BYTES) {                               \
            for (size_t k = 0; k < RSTI_LINE_BYTES / sizeof(type); k++)                            \
                rsti_apply_##name(to + k * sizeof(type), from + k * sizeof(type));                 \
            to += RSTI_LINE_BYTES;                                                                 \
            from += RSTI_LINE_BYTES;                                                               \
        }                                                                                          \
        for (size_t at = 0; at < bytes; at += sizeof(type))                                        \
            rsti_apply_##name(to + at, from + at);                                                 \
    }
RSTI_CPU_EACH_OPERATION(COMBINE_ROWS)

static void combine(const rsti_row_list *given, int operation) {
#define COMBINE_ENTRY(name, type, result) combine_##name,
    static void (*const functions[])(char *, const char *,
                                     size_t) = {RSTI_CPU_EACH_OPERATION(COMBINE_ENTRY)};
    const rsti_row_list rows = *given;
    int64_t ahead = rows_ahead(&rows);
    for (int64_t row = 0; row < rows.count; row++) {
        fetch_row(&rows, row + ahead);
        functions[operation]((char *)rows.to[row], (const char *)rows.from[row],
                             (size_t)rows.bytes);
    }
}

static void add_rows(rsti_kernels *table) {
    table->copy_rows = copy_rows;
    table->combine = combine;
}
