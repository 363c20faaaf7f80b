/* Gathers or scatters single elements, with a new table for each piece of a row or for several
 * short rows together. */
#include "cpu/read/lookup.h"
#include "cpu/read/table.h"

enum {
    /* Short enough that reading indices and moving data take turns before either's prefetches end.
     */
    PIECE = 256,
    AHEAD_BYTES = 8192, /* prefetching just the next row of 4 KiB was a third slower */
    ROW_GROUP = 16      /* so many rows always fill whole vectors */
};

typedef struct table_pass {
    const rsti_walk_job *job;
    rsti_stores stores;
    /* Of the current area of the walk. */
    rsti_cpu_track sides[2];
    rsti_cpu_table_tracks tracks;
    int64_t first_column;

    int64_t rows_in_piece; /* 0 until `pattern` is made */
    int64_t rows_ahead;
    int64_t share;     /* of a later row that each column prefetches, in 256ths of a byte */
    int64_t kept_rows; /* the whole rows in `offsets`, if all rows have the same */
    int64_t n_holes;
    int32_t pattern[PIECE], offsets[PIECE], holes[PIECE];
} table_pass;

static void locate(table_pass *pass, const rsti_cpu_walk *walk, void *const *addresses) {
    const rsti_walk_job *job = pass->job;
    for (unsigned side = 0; side < 2; side++)
        pass->sides[side] = rsti_cpu_side_track(job, walk, side, addresses);
    for (uint32_t k = 0; k < job->box.n_lookups; k++) {
        const rst_lookup *lookup = &job->lookups[k];
        pass->tracks.indices[k] = rsti_cpu_index_track(job, walk, lookup, addresses);
        if (!(job->in_row >> k & 1))
            rsti_cpu_look_up(lookup, &pass->tracks.indices[k], (rsti_area){1, 1}, NULL,
                             &pass->sides[lookup->side].start, NULL);
    }
    pass->tracks.side = pass->sides[job->table_side];
    pass->first_column = walk->at[walk->rank - 1];
}

static void start_pieces(table_pass *pass, const rsti_cpu_walk *walk) {
    const rsti_walk_job *job = pass->job;
    int dim = walk->rank - 1;
    int64_t columns = job->dims[dim].extent, rows = 1;
    if (job->joins_rows && walk->high[dim] - walk->low[dim] == columns)
        rows = rsti_cpu_min(PIECE / columns, job->dims[dim - 1].extent);
    pass->rows_in_piece = rows > ROW_GROUP ? rows - rows % ROW_GROUP : rows;
    rsti_area area = {pass->rows_in_piece, rsti_cpu_min(columns, PIECE)};
    rsti_cpu_table_start(&pass->tracks.side, area, pass->pattern);
    pass->share = job->fetch_bytes ? job->fetch_bytes * 256 / columns : 0;
    pass->rows_ahead = job->fetch_bytes ? (AHEAD_BYTES - 1) / job->fetch_bytes + 1 : 0;
}

static uintptr_t place_on(const rsti_cpu_track *track, int64_t row, int64_t column) {
    return track->start + (uintptr_t)(row * track->row_step + column * track->step);
}

static void make_table(table_pass *pass, int64_t row, int64_t column, rsti_area piece) {
    const rsti_walk_job *job = pass->job;
    if (piece.rows > 1 && piece.rows <= pass->kept_rows && pass->n_holes == 0)
        return;
    rsti_cpu_table_tracks tracks;
    tracks.side = pass->tracks.side;
    for (unsigned left = job->in_row; left; left &= left - 1) {
        int k = __builtin_ctz(left);
        tracks.indices[k] = pass->tracks.indices[k];
        tracks.indices[k].start = place_on(&tracks.indices[k], row, column);
    }
    memcpy(pass->offsets, pass->pattern, (size_t)(piece.rows * piece.columns) * sizeof(int32_t));
    pass->n_holes = rsti_cpu_table_finish(job, &tracks, piece, pass->offsets, pass->holes);
    pass->kept_rows = job->same_rows && piece.rows > 1 ? piece.rows : 0;
}

/* Indices that count a row's elements from its start need no table. */
static bool use_indices(const table_pass *pass, int64_t row, int64_t column, int64_t count,
                        rsti_cpu_table *table) {
    const rsti_walk_job *job = pass->job;
    if (!job->reads_indices)
        return false;
    int k = __builtin_ctz(job->in_row);
    const rst_lookup *lookup = &job->lookups[k];
    uintptr_t indices = place_on(&pass->tracks.indices[k], row, column);
    if (!job->mover.kernels->check(indices, count, lookup->index_type | RST_INDEX_UNSIGNED,
                                   lookup->length, false))
        return false;
    table->indices = (const char *)indices;
    table->index_bytes = lookup->index_type & RST_INDEX_SIZE;
    return true;
}

static void move_piece(table_pass *pass, int64_t row, int64_t column, rsti_area piece) {
    const rsti_walk_job *job = pass->job;
    int64_t count = piece.rows * piece.columns;
    uintptr_t to = place_on(&pass->sides[RST_SIDE_DESTINATION], row, column);
    uintptr_t from = place_on(&pass->sides[RST_SIDE_SOURCE], row, column);
    rsti_row_list rows = {&to, &from, .count = 1, .bytes = count * job->unit_bytes,
                          .stores = pass->stores};
    rsti_cpu_table table = {
        .offsets = pass->offsets,
        .width = job->unit_bytes,
        .step = pass->sides[RST_SIDE_SOURCE].step,
        .fetch_offset = job->fetch_offset + (pass->first_column + column) * pass->share / 256,
        .fetch_bytes = count * pass->share / 256,
        .next = place_on(&pass->tracks.side, row + pass->rows_ahead, -pass->first_column),
        .scattered = job->fetch_source || job->fetch_destination,
        .continues = pass->rows_in_piece > 1};
    if (use_indices(pass, row, column, count, &table)) {
        job->mover.kernels->gather(&rows, &table);
        return;
    }
    make_table(pass, row, column, piece);
    rsti_cpu_table_move(job, &rows, &table, pass->holes, pass->n_holes);
}

static void move_area(table_pass *pass, rsti_area area) {
    int64_t width = pass->job->unit_bytes;
    for (int64_t row = 0; row < area.rows; row += pass->rows_in_piece) {
        rsti_area piece = {rsti_cpu_min(area.rows - row, pass->rows_in_piece), 0};
        for (int64_t column = 0; column < area.columns; column += piece.columns) {
            piece.columns = area.columns - column;
            /* Pieces end at the destination's cache lines. */
            if (piece.columns > PIECE) {
                uintptr_t to = place_on(&pass->sides[RST_SIDE_DESTINATION], row, column);
                piece.columns = PIECE - (int64_t)((unsigned)to % RSTI_LINE_BYTES / (unsigned)width);
            }
            move_piece(pass, row, column, piece);
        }
    }
}

bool rsti_cpu_run_tables(const rsti_cpu_job *base, int64_t first, int64_t end,
                         const rsti_cpu_call *call) {
    const rsti_walk_job *job = (const rsti_walk_job *)base;
    table_pass pass;
    pass.job = job;
    pass.stores = call->stores;
    pass.rows_in_piece = pass.kept_rows = 0;
    rsti_cpu_walk walk;
    rsti_walk_tasks(job, first, end, &walk);
    while (walk.left > 0) {
        rsti_area area = job->even_rows ? rsti_cpu_walk_area(&walk, walk.left)
                                        : (rsti_area){1, rsti_cpu_walk_line(&walk)};
        locate(&pass, &walk, call->addresses);
        if (!pass.rows_in_piece)
            start_pieces(&pass, &walk);
        move_area(&pass, area);
        rsti_cpu_walk_pass(&walk, area);
    }
    return true;
}
