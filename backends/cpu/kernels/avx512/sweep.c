/* A sweep is a transposition that streams its result straight from the registers, so that nothing
 * passes through the second cache twice. It follows a strip of columns along a band of rows, a
 * square at a time. Where a row does not start with a line, each line that is streamed joins the
 * end of one square to the start of the next. */
#include "cpu/kernels/avx512/avx512.h"
#include "cpu/kernels/avx512/square.h"

/* On Zen 4, strips of one line ran a third slower, and of four a little. The lead is in steps. */
enum { STRIP_BYTES = 2 * RSTI_LINE_BYTES, PREFETCH_LEAD = 4 };
static_assert(STRIP_BYTES + VECTOR_BYTES <= RSTI_SWEEP_COLUMNS, "the last strip fits");

/* A strip's squares for the same rows. Rows end with `band_end`, and the next strip starts again
 * at `band`. */
typedef struct strip_step {
    int64_t layer, band, band_end, column, row;
    int64_t columns; /* 0 after the last strip_step */
    const char *sources[RSTI_SWEEP_COLUMNS];
} strip_step;

typedef struct course {
    const rsti_patch *patch;
    const char *from;
    int64_t side, strip_columns, band_rows;
} course;

/* The last strip has all that is left, so none is narrower than a square. */
static void start_strip(strip_step *now, const course *way) {
    const rsti_patch *patch = way->patch;
    if (now->column == patch->columns.extent) {
        now->column = 0;
        now->band = now->band_end < patch->rows.extent ? now->band_end : 0;
        now->layer += now->band == 0;
    }
    now->row = now->band;
    now->band_end = rsti_cpu_min(now->band + way->band_rows, patch->rows.extent);
    int64_t left = now->layer < patch->layers.extent ? patch->columns.extent - now->column : 0;
    now->columns = left < way->strip_columns + way->side ? left : way->strip_columns;
    int64_t base;
    const int64_t *offsets =
        rsti_offsets_at(&patch->from_columns, now->column, now->columns, &base);
    base += now->layer * patch->layers.from;
    for (int64_t i = 0; i < now->columns; i++)
        now->sources[i] = way->from + (base + offsets[i]);
}

RSTI_INLINE void start_steps(strip_step *now, const course *way) {
    now->layer = now->band = now->column = 0;
    start_strip(now, way);
}

RSTI_INLINE void next_step(strip_step *now, const course *way) {
    now->row += way->side;
    if (now->row < now->band_end || !now->columns)
        return;
    now->column += now->columns;
    start_strip(now, way);
}

typedef struct swept_square {
    const char *const *sources;
    int64_t at;
    const char *const *later; /* the sources to prefetch, and where in them */
    int64_t later_at;
    char *to;
    const int64_t *offsets;
    const vector *before;
    vector *kept;
    bool non_temporal;
} swept_square;

/* A plain store asks for the line that the next strip will write. */
RSTI_INLINE void write_line(const swept_square *tile, char *to, vector value) {
    if (tile->non_temporal) {
        stream(to, value);
        return;
    }
    rsti_prefetch_far(to, STRIP_BYTES);
    store(to, value);
}

RSTI_INLINE vector read_column(const void *context, int column) {
    const swept_square *tile = context;
    rsti_prefetch_far(tile->later[column], tile->later_at);
    return load(tile->sources[column] + tile->at);
}

RSTI_INLINE void keep_row(const void *context, int row, vector value) {
    ((const swept_square *)context)->kept[row] = value;
}

RSTI_INLINE void stream_row(const void *context, int row, vector value) {
    const swept_square *tile = context;
    write_line(tile, tile->to + tile->offsets[row], value);
}

RSTI_INLINE void join_row(const void *context, int row, vector value) {
    const swept_square *tile = context;
    char *to = tile->to + tile->offsets[row];
    write_line(tile, to - rsti_skew(to), join(tile->before[row], value, rsti_skew(to)));
    tile->kept[row] = value;
}

/* Streams the line, if any, that the last `bytes` of each of `kept` complete. */
static void join_short_rows(swept_square tile, int64_t rows, int64_t bytes, vector *latest) {
    for (int64_t row = 0; row < rows; row++) {
        char *to = tile.to + tile.offsets[row];
        vector rest = join(tile.kept[row], tile.kept[row], bytes);
        if (rsti_skew(to) + bytes >= VECTOR_BYTES)
            write_line(&tile, to - rsti_skew(to), join(tile.before[row], rest, rsti_skew(to)));
        latest[row] = tile.kept[row];
    }
}

/* The end of a row, which may fall within a line. */
typedef struct ending {
    char *at; /* NULL if there is none */
    vector last;
} ending;

RSTI_INLINE void store_ending(ending end) {
    int64_t skew = rsti_skew(end.at);
    if (skew)
        store_some(end.at - skew, first_bytes(skew), join(end.last, end.last, skew));
}

/* Stores the first line of finished rows, each with the end of the row before. Where the two meet
 * they are one whole line, and are streamed. */
static void close_rows(swept_square tile, int64_t first, int64_t rows, int64_t bytes,
                       ending *open) {
    ending end = *open;
    for (int64_t row = first; row < rows; row++) {
        char *to = tile.to + tile.offsets[row];
        int64_t skew = rsti_skew(to);
        if (to != end.at)
            store_ending(end);
        if (to == end.at || !skew)
            write_line(&tile, to - skew, join(end.last, tile.before[row], skew));
        else
            store_some(to - skew, ~first_bytes(skew), join(end.last, tile.before[row], skew));
        end = (ending){to + bytes, tile.kept[row]};
    }
    *open = end;
}

static bool rows_are_whole_lines(const char *to, const rsti_patch *patch) {
    int64_t bits = rsti_skew(to) | patch->layers.to | patch->to_rows.step |
                   patch->columns.extent * patch->width;
    for (int64_t row = 0; row < patch->to_rows.period; row++)
        bits |= patch->to_rows.offsets[row];
    return bits % RSTI_LINE_BYTES == 0;
}

RSTI_INLINE void sweep(char *to, const char *from, const rsti_patch *patch, rsti_pipeline *pipeline,
                       int width) {
    const int side = VECTOR_BYTES / width;
    const int64_t bands = rsti_divide_up(patch->rows.extent * width, RSTI_SWEEP_BAND_BYTES);
    const course way = {patch, from, side, STRIP_BYTES / width,
                        rsti_divide_up(patch->rows.extent, bands * side) * side};
    const bool aligned = rows_are_whole_lines(to, patch), non_temporal = pipeline->non_temporal;
    vector *const heads = pipeline->scratch, *const latest = heads + way.band_rows;
    strip_step now, later;
    start_steps(&now, &way);
    start_steps(&later, &way);
    for (int64_t lead = 0; lead < PREFETCH_LEAD; lead++)
        next_step(&later, &way);
    ending open = {NULL, _mm512_setzero_si512()};
    for (; now.columns; next_step(&now, &way), next_step(&later, &way)) {
        const strip_step *ahead = later.columns ? &later : &now;
        const int64_t later_at = ahead->row * width + VECTOR_BYTES - 1;
        for (int64_t i = now.columns; i < ahead->columns; i++)
            rsti_prefetch_far(ahead->sources[i], later_at);
        int64_t row = rsti_step_start(now.row, side, now.band_end), base, slot = now.row - now.band;
        swept_square tile = {.at = row * width, .later_at = later_at, .non_temporal = non_temporal};
        tile.offsets = rsti_offsets_at(&patch->to_rows, row, side, &base);
        char *start = to + (base + now.layer * patch->layers.to);
        for (int64_t next = 0; next < now.columns; next += side) {
            int64_t column = rsti_step_start(next, side, now.columns), done = now.column + next;
            vector spare[RSTI_MAX_TILE_SIDE];
            tile.sources = now.sources + column;
            tile.later = ahead->sources + rsti_cpu_min(column, ahead->columns - side);
            tile.to = start + done * width;
            tile.before = (done == side ? heads : latest) + slot;
            tile.kept = column < next ? spare : (done ? latest : heads) + slot;
            if (aligned)
                transpose_square(width, read_column, stream_row, &tile);
            else if (done && column == next)
                transpose_square(width, read_column, join_row, &tile);
            else
                transpose_square(width, read_column, keep_row, &tile);
            if (column < next)
                join_short_rows(tile, side, (now.columns - next) * width, latest + slot);
        }
        if (!aligned && now.column + now.columns == patch->columns.extent) {
            tile.to = start;
            tile.before = heads + slot;
            tile.kept = latest + slot;
            close_rows(tile, now.row - row, side, patch->columns.extent * width, &open);
        }
    }
    store_ending(open);
}

#define SWEEP(width)                                                                               \
    static void sweep_##width(char *to, const char *from, const rsti_patch *patch,                 \
                              rsti_pipeline *pipeline) {                                           \
        sweep(to, from, patch, pipeline, width);                                                   \
    }

SWEEP(1)
SWEEP(2)
SWEEP(4)
SWEEP(8)

void rsti_avx512_add_sweeps(rsti_kernels *table) {
    table->sweep[0] = sweep_1;
    table->sweep[1] = sweep_2;
    table->sweep[2] = sweep_4;
    table->sweep[3] = sweep_8;
}
