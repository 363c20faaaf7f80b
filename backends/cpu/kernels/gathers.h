/* The loops that gather elements through a table or straight from indices. An instruction set's
 * vector.h comes before this file. */
#include "cpu/kernels/loops.h"

enum { STORES_AHEAD = 2048 /* bytes */ };

/* A row's elements. All but the addresses are constants wherever this is used. */
typedef struct elements {
    uintptr_t from;
    const char *list;
    unsigned width;
    unsigned index_bytes; /* 0 if the list is a table of offsets */
} elements;

RSTI_INLINE unsigned entry_bytes(elements row) {
    return row.index_bytes ? row.index_bytes : sizeof(int32_t);
}

RSTI_INLINE uintptr_t address_of(elements row, int64_t k) {
    int64_t entry = rsti_cpu_load((uintptr_t)(row.list + k * entry_bytes(row)), entry_bytes(row));
    entry = row.index_bytes == 1 ? (uint8_t)entry : entry;
    return row.from + (uintptr_t)entry * (row.index_bytes ? row.width : 1);
}

RSTI_INLINE elements after(elements row, int64_t count) {
    row.list += count * entry_bytes(row);
    return row;
}

typedef int64_t eights __attribute__((vector_size(RSTI_LANE_BYTES)));

/* 16 bytes of elements, put together in a register. Scalar loads beat the gather instructions of
 * Zen 3 and Zen 5, by half on the latter. */
RSTI_INLINE eights gather_lane(elements row) {
    typedef int16_t twos __attribute__((vector_size(RSTI_LANE_BYTES)));
    typedef int32_t fours __attribute__((vector_size(RSTI_LANE_BYTES)));

    typedef int8_t ones __attribute__((vector_size(RSTI_LANE_BYTES)));
#define AT(k) rsti_cpu_load(address_of(row, k), row.width)
    eights lane;
    if (row.width == 1)
        lane = (eights)(ones){AT(0), AT(1), AT(2),  AT(3),  AT(4),  AT(5),  AT(6),  AT(7),
                              AT(8), AT(9), AT(10), AT(11), AT(12), AT(13), AT(14), AT(15)};
    else if (row.width == 2)
        lane = (eights)(twos){AT(0), AT(1), AT(2), AT(3), AT(4), AT(5), AT(6), AT(7)};
    else if (row.width == 4)
        lane = (eights)(fours){AT(0), AT(1), AT(2), AT(3)};
    else if (row.width == 8)
        lane = (eights){AT(0), AT(1)};
    else
        memcpy(&lane, (const void *)address_of(row, 0), RSTI_LANE_BYTES);
#undef AT
    return lane;
}

RSTI_INLINE void put_lane(char *to, eights lane, bool stream) {
    if (stream)
        stream_lane(to, &lane);
    else
        memcpy(to, &lane, RSTI_LANE_BYTES);
}

RSTI_INLINE void gather_singly(char *to, elements row, int64_t count) {
    for (int64_t k = 0; k < count; k++)
        memcpy(to + k * row.width, (const void *)address_of(row, k), row.width);
}

/* With each line, `fetch_step` more bytes from `fetch` on are prefetched. */
RSTI_INLINE void gather_lines(char *to, elements row, int64_t lines, uintptr_t fetch,
                              int64_t fetch_step, bool stream) {
    for (uintptr_t goal = fetch; lines > 0; lines--) {
        for (goal += (uintptr_t)fetch_step; fetch < goal; fetch += RSTI_LINE_BYTES)
            __builtin_prefetch((const void *)fetch, 0, 2);
        if (!stream)
            rsti_prefetch_far(to, STORES_AHEAD);
#pragma GCC unroll 8
        for (unsigned k = 0; k < row.index_bytes * RSTI_LINE_BYTES / row.width;
             k += RSTI_LINE_BYTES)
            __builtin_prefetch((const void *)((uintptr_t)row.list + RSTI_INDICES_AHEAD + k), 0, 2);
        /* A line that is streamed bit by bit may leave its buffer before it is full. */
        eights lanes[RSTI_LINE_BYTES / RSTI_LANE_BYTES];
#pragma GCC unroll 4
        for (int k = 0; k < RSTI_LINE_BYTES / RSTI_LANE_BYTES;
             k++, row = after(row, RSTI_LANE_BYTES / row.width))
            lanes[k] = gather_lane(row);
#pragma GCC unroll 4
        for (int k = 0; k < RSTI_LINE_BYTES / RSTI_LANE_BYTES; k++, to += RSTI_LANE_BYTES)
            put_lane(to, lanes[k], stream);
    }
}

/* A line is streamed only if all of it will be, by this row or with the next. */
RSTI_INLINE void gather_row(char *to, elements row, int64_t count, uintptr_t fetch,
                            int64_t fetch_step, bool stream, bool continues) {
    int64_t width = row.width, in_line = RSTI_LINE_BYTES / width;
    int64_t done = stream && !continues ? (int64_t)(-(uintptr_t)to % RSTI_LINE_BYTES) / width : 0;
    int64_t lines = (count - done) / in_line;
    gather_singly(to, row, done);
    gather_lines(to + done * width, after(row, done), lines, fetch, fetch_step, stream);
    for (done += lines * in_line; stream && continues && done < count;
         done += RSTI_LANE_BYTES / width)
        put_lane(to + done * width, gather_lane(after(row, done)), true);
    gather_singly(to + done * width, after(row, done), count - done);
}

RSTI_INLINE void gather_vectors(const rsti_row_list *given, const rsti_cpu_table *table,
                                unsigned width, unsigned index_bytes) {
    const rsti_row_list rows = *given;
    elements row = {0, index_bytes ? table->indices : (const char *)table->offsets, width,
                    index_bytes};
    int64_t count = rows.bytes / width, lines = rows.bytes / RSTI_LINE_BYTES;
    int64_t fetch_step = table->fetch_bytes && lines ? table->fetch_bytes / lines + 1 : 0;
    for (int64_t k = 0; k < rows.count; k++) {
        char *to = (char *)rows.to[k];
        row.from = rows.from[k];
        for (int64_t column = 0; table->scattered && column < count; column++)
            __builtin_prefetch((const void *)address_of(row, column), 0, 2);
        uintptr_t fetch = k + 1 < rows.count ? rows.from[k + 1] : table->next;
        uintptr_t ends = (uintptr_t)to | (uintptr_t)rows.bytes;
        bool continues = table->continues && ends % RSTI_LANE_BYTES == 0;
        fetch += (uintptr_t)table->fetch_offset;
        if (rows.stores == RSTI_STORES_NON_TEMPORAL && (uintptr_t)to % width == 0 &&
            (lines >= 4 || continues || ends % RSTI_LINE_BYTES == 0))
            gather_row(to, row, count, fetch, fetch_step, true, continues);
        else
            gather_row(to, row, count, fetch, fetch_step, false, false);
    }
}

/* Each element in two pieces that overlap. A batch of them is about a line. */
RSTI_INLINE void gather_in_pieces(const rsti_row_list *rows, const rsti_cpu_table *table,
                                  size_t piece) {
    const int64_t width = table->width, count = rows->bytes / width, last = width - (int64_t)piece;
    const int64_t batch = RSTI_LINE_BYTES / 2 / (int64_t)piece;
    const int64_t fetch_step = table->fetch_bytes * batch / count;
    const int32_t *offsets = table->offsets;
    for (int64_t row = 0; row < rows->count; row++) {
        char *to = (char *)rows->to[row];
        const char *from = (const char *)rows->from[row];
        uintptr_t fetch = (row + 1 < rows->count ? rows->from[row + 1] : table->next) +
                          (uintptr_t)table->fetch_offset,
                  goal = fetch;
        for (int64_t k = 0; table->scattered && k < count; k++)
            rsti_prefetch_far(from, offsets[k]);
        for (int64_t k = 0; k < count;) {
            for (goal += (uintptr_t)fetch_step; fetch < goal; fetch += RSTI_LINE_BYTES)
                __builtin_prefetch((const void *)fetch, 0, 2);
            rsti_prefetch_far(to, STORES_AHEAD);
#pragma GCC unroll 4
            for (const int64_t end = rsti_cpu_min(k + batch, count); k < end; k++, to += width) {
                const char *element = rsti_ahead(from, offsets[k]);
                memcpy(to, element, piece);
                memcpy(to + last, element + last, piece);
            }
        }
    }
}

/* One function for each loop keeps its registers to itself. */
#define GATHER(width, index_bytes)                                                                 \
    static void gather_##width##_##index_bytes(const rsti_row_list *rows,                          \
                                               const rsti_cpu_table *table) {                      \
        gather_vectors(rows, table, width, index_bytes);                                           \
    }
#define EACH_GATHER(X)                                                                             \
    X(1, 0)                                                                                        \
    X(2, 0)                                                                                        \
    X(4, 0) X(8, 0) X(16, 0) X(1, 1) X(2, 1) X(4, 1) X(2, 4) X(4, 4) X(8, 4) X(2, 8) X(4, 8) X(8, 8)
EACH_GATHER(GATHER)

static void (*const gathers[17][9])(const rsti_row_list *, const rsti_cpu_table *) = {
#define GATHER_ENTRY(width, index_bytes) [width][index_bytes] = gather_##width##_##index_bytes,
    EACH_GATHER(GATHER_ENTRY)};

static bool reads_indices(int64_t width, unsigned index_bytes) {
    return gathers[width][index_bytes];
}

static void gather(const rsti_row_list *rows, const rsti_cpu_table *table) {
    if (gathers[table->width][table->index_bytes])
        gathers[table->width][table->index_bytes](rows, table);
    else if (table->width > 8)
        gather_in_pieces(rows, table, 8);
    else if (table->width > 4)
        gather_in_pieces(rows, table, 4);
    else
        gather_in_pieces(rows, table, 2);
}

static void add_gathers(rsti_kernels *table) {
    table->reads_indices = reads_indices;
    table->gather = gather;
}
