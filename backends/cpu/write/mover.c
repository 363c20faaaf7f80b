/* The loops over single elements, and the choice between them and the vector loops. */
#include "cpu/write/mover.h"

#include "cpu/write/combine.h"

enum { LINE_BATCH = 64, SCATTER_BATCH = 64 };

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

#define COMBINE_LIST(name, type, result)                                                           \
    static void list_##name(const uintptr_t *to, const uintptr_t *from, int64_t count,             \
                            int64_t bytes) {                                                       \
        for (int64_t k = 0; k < count; k++) {                                                      \
            char *target = (char *)to[k];                                                          \
            const char *source = (const char *)from[k], *end = source + bytes;                     \
            do {                                                                                   \
                rsti_apply_##name(target, source);                                                 \
                target += sizeof(type);                                                            \
            } while ((source += sizeof(type)) < end);                                              \
        }                                                                                          \
    }
RSTI_CPU_EACH_OPERATION(COMBINE_LIST)

#define LIST_ENTRY(name, type, result) list_##name,
static void (*const combine_list[])(const uintptr_t *, const uintptr_t *, int64_t,
                                    int64_t) = {RSTI_CPU_EACH_OPERATION(LIST_ENTRY)};

static void copy_swapped(const rsti_cpu_mover *mover, char *to, const char *from) {
    for (int k = 0; k < mover->bytes; k++)
        to[k] = from[k ^ (mover->swap_bytes - 1)];
}

static void combine_swapped(const rsti_cpu_mover *mover, uintptr_t to, uintptr_t from) {
    char a[sizeof(rsti_cpu_complex64)], b[sizeof a];
    copy_swapped(mover, a, (const char *)to);
    copy_swapped(mover, b, (const char *)from);
    combine_list[mover->operation](&(uintptr_t){(uintptr_t)a}, &(uintptr_t){(uintptr_t)b}, 1,
                                   mover->bytes);
    copy_swapped(mover, (char *)to, a);
}

RSTI_INLINE void copy_list_of(const uintptr_t *to, const uintptr_t *from, int64_t count,
                              size_t bytes) {
#pragma GCC unroll 4
    for (int64_t k = 0; k < count; k++)
        memcpy((void *)to[k], (const void *)from[k], bytes);
}

static void copy_rows(const rsti_kernels *kernels, const rsti_row_list *rows) {
    if (rows->bytes == 1)
        copy_list_of(rows->to, rows->from, rows->count, 1);
    else if (rows->bytes == 2)
        copy_list_of(rows->to, rows->from, rows->count, 2);
    else if (rows->bytes == 4)
        copy_list_of(rows->to, rows->from, rows->count, 4);
    else if (rows->bytes == 8)
        copy_list_of(rows->to, rows->from, rows->count, 8);
    else
        kernels->copy_rows(rows);
}

void rsti_cpu_move_list(const rsti_cpu_mover *mover, const uintptr_t *to, const uintptr_t *from,
                        int64_t count) {
    if (mover->operation == RSTI_CPU_COPY) {
        rsti_row_list rows = {.to = to, .from = from, .count = count, .bytes = mover->bytes};
        copy_rows(mover->kernels, &rows);
    } else if (mover->operation == RSTI_CPU_POSITION) {
        for (int64_t k = 0; k < count; k++)
            memcpy((void *)to[k], &(int64_t){(intptr_t)from[k]}, sizeof(int64_t));
    } else if (mover->swap_bytes) {
        for (int64_t k = 0; k < count; k++)
            combine_swapped(mover, to[k], from[k]);
    } else {
        combine_list[mover->operation](to, from, count, mover->bytes);
    }
}

void rsti_cpu_move_rows(const rsti_cpu_mover *mover, const rsti_row_list *rows) {
    if (mover->operation == RSTI_CPU_COPY) {
        copy_rows(mover->kernels, rows);
    } else if (mover->operation == RSTI_CPU_POSITION) {
        for (int64_t row = 0; row < rows->count; row++)
            rsti_cpu_move_line(mover, rows->to[row], mover->bytes, rows->from[row], mover->bytes,
                               rows->bytes / mover->bytes);
    } else if (mover->swap_bytes) {
        for (int64_t row = 0; row < rows->count; row++)
            for (int64_t at = 0; at < rows->bytes; at += mover->bytes)
                combine_swapped(mover, rows->to[row] + at, rows->from[row] + at);
    } else if (rows->bytes < RSTI_LINE_BYTES) {
        combine_list[mover->operation](rows->to, rows->from, rows->count, rows->bytes);
    } else {
        mover->kernels->combine(rows, mover->operation);
    }
}

RSTI_INLINE void copy_line_of(uintptr_t to, int64_t to_step, uintptr_t from, int64_t from_step,
                              int64_t count, size_t bytes) {
#pragma GCC unroll 4
    for (; count > 0; count--, to += (uintptr_t)to_step, from += (uintptr_t)from_step)
        memcpy((void *)to, (const void *)from, bytes);
}

static void move_line_by_lists(const rsti_cpu_mover *mover, uintptr_t to, int64_t to_step,
                               uintptr_t from, int64_t from_step, int64_t count) {
    uintptr_t tos[LINE_BATCH], froms[LINE_BATCH];
    for (; count > 0; count -= LINE_BATCH) {
        int64_t batch = rsti_cpu_min(count, LINE_BATCH);
        for (int64_t k = 0; k < batch;
             k++, to += (uintptr_t)to_step, from += (uintptr_t)from_step) {
            tos[k] = to;
            froms[k] = from;
        }
        rsti_cpu_move_list(mover, tos, froms, batch);
    }
}

void rsti_cpu_move_line(const rsti_cpu_mover *mover, uintptr_t to, int64_t to_step, uintptr_t from,
                        int64_t from_step, int64_t count) {
    int64_t bytes = mover->bytes, copied = mover->operation == RSTI_CPU_COPY ? bytes : 0;
    if (mover->operation == RSTI_CPU_POSITION) {
        for (; count > 0; count--, to += (uintptr_t)to_step, from += (uintptr_t)from_step)
            memcpy((void *)to, &(int64_t){(intptr_t)from}, sizeof(int64_t));
    } else if (to_step == bytes && from_step == bytes) {
        rsti_row_list row = {
            .to = &to, .from = &from, .count = 1, .bytes = count * bytes, .stores = mover->stores};
        rsti_cpu_move_rows(mover, &row);
    } else if (copied == 1) {
        copy_line_of(to, to_step, from, from_step, count, 1);
    } else if (copied == 2) {
        copy_line_of(to, to_step, from, from_step, count, 2);
    } else if (copied == 4) {
        copy_line_of(to, to_step, from, from_step, count, 4);
    } else if (copied == 8) {
        copy_line_of(to, to_step, from, from_step, count, 8);
    } else {
        move_line_by_lists(mover, to, to_step, from, from_step, count);
    }
}

typedef void scatter_function(uintptr_t to, const int32_t *offsets, uintptr_t from, int64_t step,
                              int64_t count);

#define SCATTER(name, action)                                                                      \
    static void scatter_##name(uintptr_t to, const int32_t *offsets, uintptr_t from, int64_t step, \
                               int64_t count) {                                                    \
        _Pragma("GCC unroll 2") for (int64_t k = 0; k < count; k++, from += (uintptr_t)step) {     \
            char *target = (char *)(to + (uintptr_t)offsets[k]);                                   \
            action;                                                                                \
        }                                                                                          \
    }
#define SCATTER_COPY(bytes) SCATTER(bytes, memcpy(target, (const char *)from, bytes))
#define SCATTER_COMBINE(name, type, result)                                                        \
    SCATTER(name, rsti_apply_##name(target, (const char *)from))
#define SCATTER_ENTRY(name, type, result) scatter_##name,
#define EACH_WIDTH(X)                                                                              \
    X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16)
#define WIDTH_ENTRY(bytes) scatter_##bytes,
EACH_WIDTH(SCATTER_COPY)
RSTI_CPU_EACH_OPERATION(SCATTER_COMBINE)

void rsti_cpu_move_by_table(const rsti_cpu_mover *mover, const rsti_row_list *rows,
                            const rsti_cpu_table *table) {
    static scatter_function *const copiers[] = {EACH_WIDTH(WIDTH_ENTRY)};
    static scatter_function *const combiners[] = {RSTI_CPU_EACH_OPERATION(SCATTER_ENTRY)};
    scatter_function *scatter =
        mover->operation == RSTI_CPU_COPY ? copiers[table->width - 1] : combiners[mover->operation];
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
            scatter(to, table->offsets + done, from + (uintptr_t)(done * table->step), table->step,
                    batch);
        }
    }
}
