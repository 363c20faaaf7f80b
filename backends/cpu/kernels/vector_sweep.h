/* A sweep for vectors that are shorter than a line. It follows a strip of columns along a band of
 * rows, while it prefetches the next strip. A few rows at a time are transposed into a panel in the
 * first cache, and leave it at once in whole lines. An instruction set's vector.h comes before this
 * file. */
#include "cpu/kernels/vector_lines.h"

enum { PACE_UNIT = 256 }; /* of a round of prefetches */

typedef struct swept_strip {
    int64_t layer, band, rows, column;
    int64_t columns; /* 0 after the last strip */
    const char *sources[RSTI_STRIP_COLUMNS];
} swept_strip;

/* What is kept of each row of a band: its first line, and the latest 64 bytes. */
typedef char kept_line[RSTI_LINE_BYTES];

typedef struct sweep_state {
    const rsti_patch *patch;
    kept_line *heads, *tails, *copies;
    char *panel; /* each row has a line before it, for its tail */
    int64_t pitch, panel_offsets[RSTI_STRIP_ROWS];
    bool aligned;         /* no row has a partial line */
    char *open_end;       /* of the last finished row, unless NULL */
    kept_line open_tail;  /* and what is before that */
    int64_t group, ahead; /* the next columns to prefetch, and the place in them */
    char places[RSTI_MAX_STEP][RSTI_LANE_BYTES];
} sweep_state;

/* The last strip and the last band have all that is left, so that none is smaller than a tile. */
static void find_next_strip(const swept_strip *now, swept_strip *next, const char *from,
                            const rsti_patch *patch) {
    const bool ends_band = now->column + now->columns == patch->columns.extent;
    const bool ends_layer = ends_band && now->band + now->rows == patch->rows.extent;
    next->layer = now->layer + ends_layer;
    next->band = ends_layer ? 0 : now->band + (ends_band ? now->rows : 0);
    next->column = ends_band ? 0 : now->column + now->columns;
    int64_t left = patch->rows.extent - next->band, base;
    next->rows = left < patch->band_rows + patch->strip_rows ? left : patch->band_rows;
    left = next->layer < patch->layers.extent ? patch->columns.extent - next->column : 0;
    next->columns =
        left < patch->strip_columns + patch->tile->columns ? left : patch->strip_columns;
    const int64_t *offsets =
        rsti_offsets_at(&patch->from_columns, next->column, next->columns, &base);
    base += next->layer * patch->layers.from + next->band * patch->rows.from;
    for (int64_t i = 0; i < next->columns; i++)
        next->sources[i] = from + (base + offsets[i]);
}

/* Memory serves a few long streams faster than one for each column. */
RSTI_INLINE void prefetch_strip(sweep_state *state, const swept_strip *strip, int64_t rounds) {
    const int64_t end = strip->rows * state->patch->rows.from;
    int64_t group = state->group, at = state->ahead;
    for (; rounds > 0 && group < strip->columns; rounds--) {
        const char *const *sources =
            strip->sources + rsti_step_start(group, RSTI_STREAMS, strip->columns);
        RSTI_UNROLL
        for (int i = 0; i < RSTI_STREAMS; i++)
            rsti_prefetch_far(sources[i], rsti_cpu_min(at, end - 1));
        group += at >= end ? RSTI_STREAMS : 0;
        at = at >= end ? 0 : at + RSTI_LINE_BYTES;
    }
    state->group = group;
    state->ahead = at;
}

/* Where load `k` of those that make a lane starts. None passes the last element. */
RSTI_INLINE int64_t load_place(int k, int step, int64_t width) {
    return rsti_cpu_min(k * RSTI_LANE_BYTES, (step - 1) * (RSTI_LANE_BYTES - width));
}

static void list_places(sweep_state *state, int step, int64_t width) {
    for (int k = 0; k < step; k++) {
        for (int byte = 0; byte < RSTI_LANE_BYTES; byte++) {
            int64_t place = (byte & -width) * (step - 1) + byte - load_place(k, step, width);
            state->places[k][byte] = (char)(place >= 0 && place < RSTI_LANE_BYTES ? place : -1);
        }
    }
}

/* Makes a dense line of each column's next elements, which are `step` elements apart. */
RSTI_INLINE void compact(const sweep_state *state, const rsti_strip *strip, int step) {
    const int loads = step > 1 ? step : 0;
    kept_line *const copies = state->copies;
    const rsti_strip own = *strip; /* which stores cannot alias */
    for (int64_t i = 0; i < own.columns; i++) {
        const char *const source = own.sources[i] + own.at;
        RSTI_UNROLL
        for (int at = 0; at < RSTI_LINE_BYTES; at += VECTOR_BYTES) {
            const char *from = source + at * step;
            vector value = step == 1 ? load(from) : splat((const char[RSTI_LANE_BYTES]){0}, 16);
            _Pragma("GCC unroll 4") for (int k = 0; k < loads; k++) {
                const char *lane = from + load_place(k, step, own.width);
                value = unite(value,
                              shuffle(load_lanes(lane, lane + (LANES - 1) * step * RSTI_LANE_BYTES),
                                      splat(state->places[k], RSTI_LANE_BYTES)));
            }
            store(copies[i] + at, value);
        }
    }
}

/* A stepped or crowded source is first copied, a line of each column. */
static void fill_panel(const sweep_state *state, rsti_strip *strip, int step, bool copies) {
    const char *lines[RSTI_STRIP_COLUMNS];
    if (copies) {
        if (step == 1)
            compact(state, strip, 1);
        else if (step == 2)
            compact(state, strip, 2);
        else if (step == 3)
            compact(state, strip, 3);
        else if (step == 4)
            compact(state, strip, 4);
        else
            compact(state, strip, step);
        for (int64_t i = 0; i < strip->columns; i++)
            lines[i] = state->copies[i];
        strip->sources = lines;
        strip->at = 0;
        strip->end = strip->limit = RSTI_LINE_BYTES;
    }
    state->patch->tile->move(strip);
}

static void store_open_end(sweep_state *state) {
    const int64_t skew = rsti_skew(state->open_end);
    if (skew)
        store_few(state->open_end - skew, state->open_tail + RSTI_LINE_BYTES - skew, skew);
}

/* Stores a finished row's first line. With the end of the row before, that may be a whole one. */
static void close_row(sweep_state *state, char *start, const char *head, const char *end,
                      bool non_temporal) {
    const int64_t skew = rsti_skew(start);
    if (skew && start == state->open_end && non_temporal) {
        stream_joined(start - skew, state->open_tail + RSTI_LINE_BYTES, head, skew);
    } else {
        store_open_end(state);
        store_few(start, head, -skew & (RSTI_LINE_BYTES - 1));
    }
    state->open_end = start + state->patch->columns.extent * state->patch->width;
    copy_line(state->open_tail, end - RSTI_LINE_BYTES);
}

/* Writes the panel's rows from `first` on. Its row 0 is `row` of the band. */
RSTI_INLINE void write_panel(sweep_state *state, const swept_strip *now, char *to, int64_t row,
                             int64_t first, bool non_temporal) {
    const rsti_patch *patch = state->patch;
    const int64_t count = patch->strip_rows, pitch = state->pitch;
    const int64_t done = now->column * patch->width, bytes = now->columns * patch->width;
    const bool is_last = now->column + now->columns == patch->columns.extent;
    const bool has_ends = !state->aligned && (!done || is_last);
    int64_t base;
    const int64_t *offsets = rsti_offsets_at(&patch->to_rows, now->band + row, count, &base);
    to = rsti_ahead(to, base + done);
    for (int64_t i = first; has_ends && is_last && i < count; i++) {
        if (i && offsets[i] == offsets[i - 1] + done + bytes)
            continue;
        rsti_prefetch(to, offsets[i] - done);
        rsti_prefetch(to, offsets[(i ? i : count) - 1] + bytes - 1);
    }
    const char *from = state->panel + first * pitch;
    kept_line *const tails = state->tails + row;
    for (int64_t i = first; i < count; i++, from += pitch) {
        char *out = rsti_ahead(to, offsets[i]);
        for (int64_t at = 0; !non_temporal && at < bytes; at += RSTI_LINE_BYTES)
            rsti_prefetch_far(out, bytes + at);
        const int64_t skew = rsti_skew(out);
        if (write_lines(out, from, done ? -skew : -skew & (RSTI_LINE_BYTES - 1), bytes,
                        non_temporal) < bytes)
            copy_line(tails[i], from + bytes - RSTI_LINE_BYTES);
    }
    from = state->panel + first * pitch;
    for (int64_t i = first; has_ends && i < count; i++, from += pitch) {
        if (!done)
            copy_line(state->heads[row + i], from);
        if (is_last)
            close_row(state, rsti_ahead(to, offsets[i] - done), state->heads[row + i], from + bytes,
                      non_temporal);
    }
}

/* The panel is filled a few columns at a time, so that the prefetches between come evenly. */
static void sweep_strip(sweep_state *state, const swept_strip *now, const swept_strip *next,
                        char *to, bool non_temporal) {
    const rsti_patch *patch = state->patch;
    const int64_t count = patch->strip_rows, width = patch->width, pitch = state->pitch;
    const int step = (int)(patch->rows.from / width);
    const bool copies =
        step > 1 || (count * width == RSTI_LINE_BYTES && rsti_is_crowded_source(patch));
    const int64_t part = rsti_cpu_max(2 * RSTI_STREAMS, patch->tile->columns);
    const int64_t parts = rsti_cpu_max(now->columns / part, 1);
    const int64_t rounds = rsti_divide_up(next->columns, RSTI_STREAMS) *
                           (rsti_divide_up(next->rows * patch->rows.from, RSTI_LINE_BYTES) + 1);
    const int64_t pace =
        rsti_divide_up(rounds * PACE_UNIT, parts * rsti_divide_up(now->rows, count));
    state->group = state->ahead = 0;
    for (int64_t done = 0, owed = 0; done < now->rows; done += count) {
        const int64_t row = rsti_step_start(done, count, now->rows);
        char *const panel = state->panel;
        kept_line *const tails = state->tails + row;
        for (int64_t i = 0, end = now->column && !state->aligned ? count : 0; i < end; i++)
            copy_line(panel + i * pitch - RSTI_LINE_BYTES, tails[i]);
        for (int64_t k = 0, column = 0; k < parts; k++, column += part, owed %= PACE_UNIT) {
            prefetch_strip(state, next, (owed += pace) / PACE_UNIT);
            fill_panel(state,
                       &(rsti_strip){panel + column * width, state->panel_offsets,
                                     now->sources + column, width,
                                     k + 1 < parts ? part : now->columns - column,
                                     row * patch->rows.from, (row + count) * width,
                                     .limit = now->rows * width},
                       step, copies);
        }
        if (non_temporal)
            write_panel(state, now, to, row, done - row, true);
        else
            write_panel(state, now, to, row, done - row, false);
    }
}

static void panel_sweep(char *to, const char *from, const rsti_patch *patch,
                        rsti_pipeline *pipeline) {
    const int64_t band = patch->band_rows + patch->strip_rows;
    sweep_state state = {patch, pipeline->scratch, .aligned = rsti_rows_are_lines(to, patch)};
    state.aligned &= patch->strip_columns * patch->width % RSTI_LINE_BYTES == 0;
    state.tails = state.heads + band;
    state.copies = state.tails + band;
    state.panel = state.copies[RSTI_STRIP_COLUMNS + 1];
    state.pitch = rsti_odd_lines((patch->strip_columns + patch->tile->columns) * patch->width +
                                 RSTI_LINE_BYTES);
    for (int64_t i = 0; i < patch->strip_rows; i++)
        state.panel_offsets[i] = i * state.pitch;
    if (patch->rows.from > patch->width)
        list_places(&state, (int)(patch->rows.from / patch->width), patch->width);
    swept_strip strips[2];
    strips[1].layer = strips[1].band = strips[1].column = strips[1].columns = strips[1].rows = 0;
    find_next_strip(&strips[1], &strips[0], from, patch);
    for (int k = 0; strips[k].columns; k = !k) {
        find_next_strip(&strips[k], &strips[!k], from, patch);
        sweep_strip(&state, &strips[k], &strips[!k], to + strips[k].layer * patch->layers.to,
                    pipeline->non_temporal);
    }
    store_open_end(&state);
}
