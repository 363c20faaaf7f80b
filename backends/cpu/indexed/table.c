/* Makes tables with vector code while all indices are dense and on their axes, and otherwise one
 * index at a time. */
#include "cpu/indexed/table.h"

#include "cpu/indexed/lookup.h"

void rsti_cpu_table_start(const rsti_cpu_track *side, rsti_cpu_patch patch, int32_t *offsets) {
    int64_t row_step = side->row_step, step = side->step;
    for (int64_t row = 0; row < patch.rows; row++)
#pragma GCC unroll 4
        for (int64_t k = 0; k < patch.columns; k++)
            *offsets++ = (int32_t)(row * row_step + k * step);
}

static bool add_quickly(const rsti_cpu_job *job, const rsti_cpu_table_tracks *tracks,
                        rsti_cpu_patch patch, int32_t *offsets) {
    for (unsigned left = job->in_row; left; left &= left - 1) {
        const rst_lookup *lookup = &rsti_cpu_lookups(job)[__builtin_ctz(left)];
        const rsti_cpu_track *indices = &tracks->indices[__builtin_ctz(left)];
        int64_t bytes = lookup->index_type & RST_INDEX_SIZE;
        if (indices->step != bytes || lookup->length > INT32_MAX ||
            (patch.rows > 1 && indices->row_step != patch.columns * bytes))
            return false;
        int64_t wrap = rsti_cpu_wrap_of(lookup->fold, lookup->index_type, lookup->length);
        if (!job->mover.loops->scale(offsets, indices->start, patch.rows * patch.columns,
                                     lookup->index_type, (int32_t)lookup->length, (int32_t)wrap,
                                     (int32_t)lookup->stride))
            return false;
    }
    return true;
}

int64_t rsti_cpu_table_finish(const rsti_cpu_job *job, const rsti_cpu_table_tracks *tracks,
                              rsti_cpu_patch patch, int32_t *offsets, int32_t *holes) {
    if (add_quickly(job, tracks, patch, offsets))
        return 0;
    uintptr_t sums[RSTI_CPU_SHORT_TABLE];
    uint32_t marks[RSTI_CPU_SHORT_TABLE];
    int64_t n_holes = 0;
    for (int64_t done = 0; done < patch.columns; done += RSTI_CPU_SHORT_TABLE) {
        rsti_cpu_patch piece = {patch.rows,
                                rsti_cpu_min(patch.columns - done, RSTI_CPU_SHORT_TABLE)};
        int64_t count = piece.rows * piece.columns;
        rsti_cpu_track side = tracks->side;
        const rsti_cpu_track *base = &side;
        side.start = (uintptr_t)(done * side.step);
        if (job->guarded)
            memset(marks, 0, (size_t)count * sizeof *marks);
        for (unsigned left = job->in_row; left; left &= left - 1, base = NULL) {
            rsti_cpu_track indices = tracks->indices[__builtin_ctz(left)];
            indices.start += (uintptr_t)(done * indices.step);
            rsti_cpu_look_up(&rsti_cpu_lookups(job)[__builtin_ctz(left)], &indices, piece, base,
                             sums, marks);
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

RSTI_CPU_TEMPLATE void fill_holes(uintptr_t row, const void *fill, const int32_t *holes,
                                  int64_t count, int64_t bytes) {
    for (int64_t k = 0; k < count; k++)
        memcpy((char *)row + holes[k] * bytes, fill, (size_t)bytes);
}

void rsti_cpu_table_move(const rsti_cpu_job *job, const rsti_cpu_rows *rows,
                         const rsti_cpu_table *table, const int32_t *holes, int64_t n_holes) {
    if (job->table_side == RST_SIDE_DESTINATION) {
        rsti_cpu_move_by_table(&job->mover, rows, table);
        return;
    }
    if (n_holes == 0) {
        job->mover.loops->gather(rows, table);
        return;
    }
    /* Each row stays in the cache until its holes are filled. */
    const void *fill = rst_follow(job->params, job->fill);
    rsti_cpu_table one = *table;
    for (int64_t k = 0; k < rows->count; k++) {
        rsti_cpu_rows row = {rows->to + k, rows->from + k, .count = 1, .bytes = rows->bytes};
        one.next = k + 1 < rows->count ? rows->from[k + 1] : table->next;
        job->mover.loops->gather(&row, &one);
        if (table->width == 4)
            fill_holes(rows->to[k], fill, holes, n_holes, 4);
        else
            fill_holes(rows->to[k], fill, holes, n_holes, table->width);
    }
}

/* Reads each column into a line of the tile. False if the rows are too far apart for a table. */
static bool fill_tile(const rsti_cpu_job *job, const rsti_cpu_rows *rows, const int32_t *offsets,
                      uintptr_t tile, int64_t pitch) {
    int64_t width = job->unit_bytes, columns = rows->bytes / width;
    int32_t across[RSTI_CPU_SHORT_TABLE];
    bool fits = true, dense = true;
    for (int64_t k = 0; k < rows->count; k++) {
        int64_t distance = (int64_t)(rows->from[k] - rows->from[0]);
        across[k] = (int32_t)distance;
        fits &= distance == across[k];
        dense &= distance == k * width;
    }
    if (!fits)
        return false;
    uintptr_t to[RSTI_CPU_STRIP_COLUMNS], from[RSTI_CPU_STRIP_COLUMNS];
    for (int64_t k = 0; k < columns; k++) {
        to[k] = tile + (uintptr_t)(k * pitch);
        from[k] = rows->from[0] + (uintptr_t)offsets[k];
    }
    rsti_cpu_rows lines = {to, from, columns, rows->count * width, .fetch_source = true};
    if (dense)
        job->mover.loops->copy(&lines);
    else
        job->mover.loops->gather(&lines, &(rsti_cpu_table){.offsets = across, .width = width});
    return true;
}

void rsti_cpu_table_move_strip(const rsti_cpu_job *job, const rsti_cpu_rows *rows,
                               const int32_t *offsets, const int32_t *holes, int64_t n_holes,
                               void *tile) {
    /* An odd number of cache lines spreads a row's elements over the cache's sets. */
    int64_t pitch = ((RSTI_CPU_TILE_BYTES / job->strip / RSTI_CPU_LINE - 1) | 1) * RSTI_CPU_LINE;
    int64_t most = rsti_cpu_min(pitch / job->unit_bytes, RSTI_CPU_SHORT_TABLE);
    int32_t in_tile[RSTI_CPU_STRIP_COLUMNS];
    uintptr_t starts[RSTI_CPU_SHORT_TABLE];
    rsti_cpu_table_start(&(rsti_cpu_track){.step = pitch}, (rsti_cpu_patch){1, job->strip},
                         in_tile);
    for (int64_t k = 0; k < most; k++)
        starts[k] = (uintptr_t)tile + (uintptr_t)(k * job->unit_bytes);
    for (int64_t done = 0; done < rows->count; done += most) {
        rsti_cpu_rows some = *rows;
        some.to += done;
        some.from += done;
        some.count = rsti_cpu_min(rows->count - done, most);
        rsti_cpu_table table = {.offsets = offsets, .width = job->unit_bytes};
        if (fill_tile(job, &some, offsets, (uintptr_t)tile, pitch)) {
            some.from = starts;
            table.offsets = in_tile;
        }
        rsti_cpu_table_move(job, &some, &table, holes, n_holes);
    }
}
