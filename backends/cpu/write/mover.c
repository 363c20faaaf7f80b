/* The loops over single elements, and the choice between them and the vector loops. */
#include "cpu/write/mover.h"

#include "cpu/write/combine.h"

enum { WIDEST_LOOP = 16, LINES_AHEAD = 8, SCATTER_BATCH = 64 };

static int choose_operation(const rst_move *move) {
    if (move->combine == RST_COMBINE_SET)
        return move->flags & RST_MOVE_POSITION ? RSTI_CPU_POSITION : RSTI_CPU_COPY;
    int which = (int)move->combine - RST_COMBINE_ADD;
    uint32_t bytes = move->element_bytes;
    if (move->number == RST_NUMBER_BFLOAT)
        return rsti_operation_add_bfloat + which;
    if (move->number == RST_NUMBER_COMPLEX)
        return (bytes == 8 ? rsti_operation_add_complex32 : rsti_operation_add_complex64) + which;
    if (move->number == RST_NUMBER_FLOAT && bytes == 2)
        return rsti_operation_add_half + which;
    if (move->number == RST_NUMBER_FLOAT)
        return (bytes == 4 ? rsti_operation_add_float : rsti_operation_add_double) + which;
    if (move->number == RST_NUMBER_UINT && move->combine >= RST_COMBINE_MIN)
        which += rsti_operation_min_uint8 - rsti_operation_min_int8;
    int for_each_size = rsti_operation_add_int16 - rsti_operation_add_int8;
    return rsti_operation_add_int8 + __builtin_ctz(bytes) * for_each_size + which;
}

rsti_cpu_mover rsti_cpu_mover_for(const rsti_kernels *kernels, const rst_move *move) {
    bool swapped = move->combine != RST_COMBINE_SET && move->flags & RST_MOVE_SWAPPED;
    int number_bytes = (int)move->element_bytes / (move->number == RST_NUMBER_COMPLEX ? 2 : 1);
    return (rsti_cpu_mover){.kernels = kernels,
                            .bytes = move->element_bytes,
                            .operation = choose_operation(move),
                            .swap_bytes = swapped ? number_bytes : 0};
}

typedef struct element_loops {
    void (*lines)(const uintptr_t *tos, const uintptr_t *froms, int64_t count,
                  const rsti_cpu_axis *line);
    void (*scatter)(uintptr_t row, const int32_t *offsets, uintptr_t from, int64_t step,
                    int64_t count);
} element_loops;

/* Defines both loops from what is done to one element, which is at `to` and `from`. */
#define LOOPS(name, action)                                                                        \
    static void lines_##name(const uintptr_t *tos, const uintptr_t *froms, int64_t count,          \
                             const rsti_cpu_axis *given) {                                         \
        const rsti_cpu_axis line = *given;                                                         \
        if (line.extent == 1) {                                                                    \
            _Pragma("GCC unroll 4") for (int64_t k = 0; k < count; k++) {                          \
                const uintptr_t to = tos[k], from = froms[k];                                      \
                action;                                                                            \
            }                                                                                      \
            return;                                                                                \
        }                                                                                          \
        for (int64_t k = 0; k < count; k++) {                                                      \
            __builtin_prefetch((const void *)tos[rsti_cpu_min(k + LINES_AHEAD, count - 1)]);       \
            __builtin_prefetch((const void *)froms[rsti_cpu_min(k + LINES_AHEAD, count - 1)]);     \
            uintptr_t to = tos[k], from = froms[k];                                                \
            _Pragma("GCC unroll 2") for (int64_t left = line.extent; left > 0; left--) {           \
                action;                                                                            \
                to += (uintptr_t)line.to;                                                          \
                from += (uintptr_t)line.from;                                                      \
            }                                                                                      \
        }                                                                                          \
    }                                                                                              \
    static void scatter_##name(uintptr_t row, const int32_t *offsets, uintptr_t from,              \
                               int64_t step, int64_t count) {                                      \
        _Pragma("GCC unroll 2") for (int64_t k = 0; k < count; k++, from += (uintptr_t)step) {     \
            const uintptr_t to = row + (uintptr_t)offsets[k];                                      \
            action;                                                                                \
        }                                                                                          \
    }
#define EACH_WIDTH(X)                                                                              \
    X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16)
#define COPY_LOOPS(bytes) LOOPS(bytes, memcpy((void *)to, (const void *)from, bytes))
#define COMBINE_LOOPS(name, type, result)                                                          \
    LOOPS(name, rsti_apply_##name((char *)to, (const char *)from))
EACH_WIDTH(COPY_LOOPS)
RSTI_CPU_EACH_OPERATION(COMBINE_LOOPS)
LOOPS(position, memcpy((void *)to, &(int64_t){(intptr_t)from}, sizeof(int64_t)))

static const element_loops *loops_for(int operation, int64_t bytes) {
#define COPY_ENTRY(name) {lines_##name, scatter_##name},
#define COMBINE_ENTRY(name, type, result) COPY_ENTRY(name)
    static const element_loops copies[] = {COPY_ENTRY(position) EACH_WIDTH(COPY_ENTRY)},
                               combines[] = {RSTI_CPU_EACH_OPERATION(COMBINE_ENTRY)};
    return operation >= 0 ? &combines[operation] : &copies[operation == RSTI_CPU_COPY ? bytes : 0];
}

static void copy_swapped(const rsti_cpu_mover *mover, char *to, const char *from) {
    for (int k = 0; k < mover->bytes; k++)
        to[k] = from[k ^ (mover->swap_bytes - 1)];
}

/* One that has no loop of its own: a wide one, or a number in the other byte order. */
static void move_element(const rsti_cpu_mover *mover, char *to, const char *from) {
    if (!mover->swap_bytes) {
        memcpy(to, from, (size_t)mover->bytes);
        return;
    }
    char a[sizeof(rsti_cpu_complex64)], b[sizeof a];
    copy_swapped(mover, a, to);
    copy_swapped(mover, b, from);
    loops_for(mover->operation, 0)->scatter((uintptr_t)a, &(int32_t){0}, (uintptr_t)b, 0, 1);
    copy_swapped(mover, to, a);
}

void rsti_cpu_move_lines(const rsti_cpu_mover *mover, rsti_row_list *rows, rsti_cpu_axis line) {
    const bool copies = mover->operation == RSTI_CPU_COPY;
    const bool dense = line.extent == 1 || (line.to == mover->bytes && line.from == mover->bytes);
    rows->bytes = line.extent * mover->bytes;
    if (copies && dense && rows->bytes <= 8 && rsti_is_power_of_two(rows->bytes))
        loops_for(RSTI_CPU_COPY, rows->bytes)
            ->lines(rows->to, rows->from, rows->count, &(rsti_cpu_axis){.extent = 1});
    else if (copies && dense)
        mover->kernels->copy_rows(rows);
    else if (mover->swap_bytes || mover->bytes > WIDEST_LOOP)
        for (int64_t k = 0; k < rows->count; k++)
            for (int64_t at = 0; at < line.extent; at++)
                move_element(mover, (char *)(rows->to[k] + (uintptr_t)(at * line.to)),
                             (const char *)(rows->from[k] + (uintptr_t)(at * line.from)));
    else if (mover->operation >= 0 && dense && rows->bytes >= RSTI_LINE_BYTES)
        mover->kernels->combine(rows, mover->operation);
    else
        loops_for(mover->operation, mover->bytes)->lines(rows->to, rows->from, rows->count, &line);
}

void rsti_cpu_move_by_table(const rsti_cpu_mover *mover, const rsti_row_list *rows,
                            const rsti_cpu_table *table) {
    const element_loops *loops = loops_for(mover->operation, table->width);
    int64_t count = rows->bytes / table->width;
    int64_t fetch_step =
        table->fetch_bytes ? table->fetch_bytes / ((count - 1) / SCATTER_BATCH + 1) + 1 : 0;
    for (int64_t row = 0; row < rows->count; row++) {
        uintptr_t to = rows->to[row], from = rows->from[row];
        uintptr_t fetch = (row + 1 < rows->count ? rows->to[row + 1] : table->next) +
                          (uintptr_t)table->fetch_offset,
                  goal = fetch;
        for (int64_t done = 0; done < count; done += SCATTER_BATCH) {
            int64_t batch = rsti_cpu_min(count - done, SCATTER_BATCH);
            for (goal += (uintptr_t)fetch_step; fetch < goal; fetch += RSTI_LINE_BYTES)
                __builtin_prefetch((const void *)fetch, 1);
            for (int64_t k = 0; table->scattered && k < batch; k++)
                __builtin_prefetch((const void *)(to + (uintptr_t)table->offsets[done + k]), 1);
            loops->scatter(to, table->offsets + done, from + (uintptr_t)(done * table->step),
                           table->step, batch);
        }
    }
}
