/* Makes tables with vector code while all indices are dense and on their axes, and otherwise one
 * index at a time. */
#include "cpu/read/table.h"

#include "cpu/read/lookup.h"

void rsti_cpu_table_start(const rsti_cpu_track *side, rsti_area area, int32_t *offsets) {
    int64_t row_step = side->row_step, step = side->step;
    for (int64_t row = 0; row < area.rows; row++)
#pragma GCC unroll 4
        for (int64_t k = 0; k < area.columns; k++)
            *offsets++ = (int32_t)(row * row_step + k * step);
}

static bool add_quickly(const rsti_walk_job *job, const rsti_cpu_table_tracks *tracks,
                        rsti_area area, int32_t *offsets) {
    for (unsigned left = job->in_row; left; left &= left - 1) {
        const rst_lookup *lookup = &job->lookups[__builtin_ctz(left)];
        const rsti_cpu_track *indices = &tracks->indices[__builtin_ctz(left)];
        int64_t bytes = lookup->index_type & RST_INDEX_SIZE;
        if (indices->step != bytes || lookup->length > INT32_MAX ||
            (area.rows > 1 && indices->row_step != area.columns * bytes))
            return false;
        int64_t wrap = rsti_cpu_wrap_of(lookup->fold, lookup->index_type, lookup->length);
        if (!job->mover.kernels->scale(offsets, indices->start, area.rows * area.columns,
                                       lookup->index_type, (int32_t)lookup->length, (int32_t)wrap,
                                       (int32_t)lookup->stride))
            return false;
    }
    return true;
}

int64_t rsti_cpu_table_finish(const rsti_walk_job *job, const rsti_cpu_table_tracks *tracks,
                              rsti_area area, int32_t *offsets, int32_t *holes) {
    if (add_quickly(job, tracks, area, offsets))
        return 0;
    uintptr_t sums[RSTI_CPU_SHORT_TABLE];
    uint32_t marks[RSTI_CPU_SHORT_TABLE];
    int64_t n_holes = 0;
    for (int64_t done = 0; done < area.columns; done += RSTI_CPU_SHORT_TABLE) {
        rsti_area piece = {area.rows, rsti_cpu_min(area.columns - done, RSTI_CPU_SHORT_TABLE)};
        int64_t count = piece.rows * piece.columns;
        rsti_cpu_track side = tracks->side;
        const rsti_cpu_track *base = &side;
        side.start = (uintptr_t)(done * side.step);
        if (job->guarded)
            memset(marks, 0, (size_t)count * sizeof *marks);
        for (unsigned left = job->in_row; left; left &= left - 1, base = NULL) {
            rsti_cpu_track indices = tracks->indices[__builtin_ctz(left)];
            indices.start += (uintptr_t)(done * indices.step);
            rsti_cpu_look_up(&job->lookups[__builtin_ctz(left)], &indices, piece, base, sums,
                             marks);
        }
        for (int64_t k = 0; k < count; k++)
            offsets[done + k] = (int32_t)sums[k];
        for (int64_t k = 0; job->guarded && k < count; k++) {
            holes[n_holes] = (int32_t)(done + k);
            n_holes += marks[k] != 0;
        }
    }
    return n_holes;
}

RSTI_INLINE void fill_holes(uintptr_t row, const void *fill, const int32_t *holes, int64_t count,
                            int64_t bytes) {
    for (int64_t k = 0; k < count; k++)
        memcpy((char *)row + holes[k] * bytes, fill, (size_t)bytes);
}

void rsti_cpu_table_move(const rsti_walk_job *job, const rsti_row_list *rows,
                         const rsti_cpu_table *table, const int32_t *holes, int64_t n_holes) {
    if (job->table_side == RST_SIDE_DESTINATION) {
        rsti_cpu_move_by_table(&job->mover, rows, table);
        return;
    }
    if (n_holes == 0) {
        job->mover.kernels->gather(rows, table);
        return;
    }
    /* Each row stays in the cache until its holes are filled. */
    const void *fill = rst_follow(job->params, job->fill);
    rsti_cpu_table one = *table;
    for (int64_t k = 0; k < rows->count; k++) {
        rsti_row_list row = {rows->to + k, rows->from + k, .count = 1, .bytes = rows->bytes};
        one.next = k + 1 < rows->count ? rows->from[k + 1] : table->next;
        job->mover.kernels->gather(&row, &one);
        if (table->width == 4)
            fill_holes(rows->to[k], fill, holes, n_holes, 4);
        else
            fill_holes(rows->to[k], fill, holes, n_holes, table->width);
    }
}
