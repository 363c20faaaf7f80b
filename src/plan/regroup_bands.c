/* Makes the two halves of a regrouping take turns, band by band, so that the temporary is small and
 * stays in the cache.
 *
 * The temporary's rows and columns are its first two long axes. The second half is cut into slices
 * along one variable. A band is whole rows and one slice. Where rows are too long for that, or lie
 * side by side in a source and are best read many at a time, it is some of their columns and a
 * slice for each row. Such a slice may reach into the row before or after. */
#include "base/checked.h"
#include "plan/planner.h"

enum {
    LINE_BYTES = 64,
    /* A band of rows that lie side by side has this many, as a transposition's tiles do. */
    LEAST_ROWS = 32,
    /* Positions of a slice within a row. With fewer, too much is filled twice. */
    LEAST_POSITIONS = 4,
    MOST_SLICES = 4 * RSTI_MOST_BANDS
};

typedef struct bander {
    rsti_planner *planner;
    const rsti_halves *halves;
    const rsti_buffer *whole;
    int64_t rows, columns, row_bytes, column_bytes;
    int64_t most_bytes;     /* of a band */
    const rsti_term *along; /* the variable that is sliced */
    int64_t leads;          /* unless 1, it is sliced anew at each position of the first */
} bander;

typedef struct slice {
    rsti_piece *pieces;
    int64_t row; /* the one that it mostly reads */
} slice;

typedef struct band {
    slice *slices;
    int64_t n_slices;
    int64_t first_row, end_row, first_column, end_column;
} band;

/* Widens `span` to the offsets that a stage reads in a buffer. */
static void widen(const rsti_stage *stage, const rsti_buffer *buffer, int64_t span[2]) {
    for (size_t k = 0; k < stage->n_parts; k++)
        widen(stage->parts[k].stage, buffer, span);
    if (stage->action == RSTI_BUFFER && stage->place->buffer == buffer) {
        span[0] = rsti_min(span[0], rsti_max(stage->form.low, 0));
        span[1] = rsti_max(span[1],
                           rsti_min(stage->form.high, buffer->high - stage->bytes) + stage->bytes);
    }
}

/* Cuts slice `number` of `count`, and widens the band to what that reads. */
static void add_slice(const bander *b, band *into, int64_t number, int64_t count, bool whole_rows) {
    rsti_algebra *algebra = &b->planner->algebra;
    rsti_piece piece = b->halves->use;
    count /= b->leads;
    if (b->leads > 1 && !rsti_piece_narrow(algebra, &piece, piece.variables[0], number / count, 1))
        return;
    number %= count;
    const int64_t each = b->along->length / count, rest = b->along->length % count;
    const int64_t first = each * number + rest * number / count,
                  end = each * (number + 1) + rest * (number + 1) / count;
    if (!rsti_piece_narrow(algebra, &piece, b->along, first, end - first))
        return;
    slice *added = &into->slices[into->n_slices++];
    *added = (slice){rsti_cut(algebra, &piece, false), 0};
    int64_t span[2] = {INT64_MAX, 0};
    for (const rsti_piece *p = added->pieces; p; p = p->next)
        widen(p->src.stage, b->whole, span);
    if (span[0] >= span[1])
        return;
    const int64_t low = span[0] / b->column_bytes, high = (span[1] - 1) / b->column_bytes;
    added->row = (low + (high - low) / 2) / b->columns;
    const int64_t start = added->row * b->columns;
    into->first_row = rsti_min(into->first_row, whole_rows ? low / b->columns : added->row);
    into->end_row = rsti_max(into->end_row, 1 + (whole_rows ? high / b->columns : added->row));
    into->first_column = whole_rows ? 0 : rsti_min(into->first_column, low - start);
    into->end_column = whole_rows ? b->columns : rsti_max(into->end_column, high + 1 - start);
}

/* The stage, with what it has in `from` moved `shift` bytes down in another place. */
static const rsti_stage *rebased(rsti_algebra *algebra, const rsti_stage *stage,
                                 const rsti_buffer *from, const rsti_place *place, int64_t shift) {
    if (stage->action == RSTI_BUFFER && stage->place->buffer == from) {
        rsti_form offset = rsti_affine(algebra, &stage->form, 1, -shift);
        return rsti_stage_buffer(algebra, place, &offset, stage->bytes);
    }
    if (stage->n_parts == 0)
        return stage;
    rsti_part *parts = rsti_take(algebra, stage->n_parts, sizeof *parts);
    for (size_t k = 0; parts && k < stage->n_parts; k++)
        parts[k] = (rsti_part){stage->parts[k].first,
                               rebased(algebra, stage->parts[k].stage, from, place, shift)};
    return parts ? rsti_stage_like(algebra, stage, parts) : stage;
}

static rsti_piece **end_of(rsti_piece **list) {
    while (*list)
        list = &(*list)->next;
    return list;
}

/* The pieces that fill those of a band's columns which belong to the row `later` rows on. */
static rsti_piece *cut_fill(const bander *b, const band *of, const rsti_place *place, int later) {
    rsti_algebra *algebra = &b->planner->algebra;
    const int64_t origin = of->first_column - later * b->columns,
                  width = of->end_column - of->first_column;
    const int64_t first_row = rsti_max(of->first_row + later, 0),
                  rows = rsti_min(of->end_row + later, b->rows) - first_row;
    const int64_t first_column = rsti_max(origin, 0),
                  columns = rsti_min(origin + width, b->columns) - first_column;
    if (rows <= 0 || columns <= 0)
        return NULL;
    rsti_piece fill = b->halves->fill;
    rsti_term *const *variables = fill.variables;
    const rsti_stage *to = fill.dst.stage;
    rsti_sum_start(algebra, 0);
    rsti_sum_form(algebra, &to->form, 1);
    rsti_sum_term(algebra, variables[0], width * b->column_bytes - b->row_bytes);
    const rsti_form offset = rsti_sum_end(algebra);
    fill.dst.stage = rsti_stage_buffer(algebra, to->place, &offset, to->bytes);
    if (!rsti_piece_narrow(algebra, &fill, variables[0], first_row, rows) ||
        (columns < b->columns &&
         !rsti_piece_narrow(algebra, &fill, variables[1], first_column, columns)))
        return NULL;
    fill.dst.stage = rebased(algebra, fill.dst.stage, b->whole, place,
                             ((of->first_row + later) * width + origin) * b->column_bytes);
    return rsti_cut(algebra, &fill, false);
}

static int64_t cells_of(const band *of) {
    return of->end_row ? (of->end_row - of->first_row) * (of->end_column - of->first_column) : 0;
}

static void add_band(const bander *b, const band *added) {
    rsti_planner *planner = b->planner;
    const int64_t size = b->whole->element_bytes,
                  elements = cells_of(added) * b->column_bytes / size;
    const rsti_place *place =
        elements ? rsti_place_in_workspace(planner, 1, &elements, size, true) : NULL;
    rsti_piece *fills = NULL, *uses = NULL, **tail = &uses;
    if (place) {
        for (int later = -1; later <= 1; later++)
            *end_of(&fills) = cut_fill(b, added, place, later);
        rsti_step_add(planner, place->buffer, NULL, fills);
        place = rsti_as_of_now(planner, place);
    }
    for (const slice *next = added->slices; next < added->slices + added->n_slices; next++) {
        const int64_t cells =
            place ? next->row * b->columns + added->first_column -
                        (next->row - added->first_row) * (added->end_column - added->first_column)
                  : 0;
        for (*tail = next->pieces; *tail; tail = &(*tail)->next)
            if (place)
                (*tail)->src.stage = rebased(&planner->algebra, (*tail)->src.stage, b->whole, place,
                                             cells * b->column_bytes);
    }
    rsti_step_add(planner, b->halves->to->buffer, NULL, uses);
}

/* Adds `groups` of rows in `shares` of their columns, if those are small and fill little twice. */
static bool try_bands(const bander *b, int64_t groups, int64_t shares) {
    rsti_algebra *algebra = &b->planner->algebra;
    const int64_t slices = shares > 1 ? b->rows * shares : groups, count = groups * shares;
    /* Slices that share lines of the output would each go through all of it. */
    if (rsti_magnitude(rsti_weight_of(&b->halves->use.dst.stage->form, b->along)) *
            (uint64_t)(b->along->length * b->leads / slices) <
        LINE_BYTES / 2)
        return false;
    band *bands = rsti_take(algebra, (size_t)count, sizeof *bands);
    slice *room = rsti_take(algebra, (size_t)slices, sizeof *room);
    const int64_t all = b->rows * b->columns, even = all / count + 1;
    int64_t spare = all / 4 + (shares > 1 ? all / 4 : count * b->columns);
    for (int64_t k = 0; bands && room && k < count; room += bands[k++].n_slices) {
        bands[k] = (band){room, 0, INT64_MAX, 0, INT64_MAX, INT64_MIN};
        const int64_t group = k / shares, lines = slices / shares;
        for (int64_t line = lines * group / groups; line < lines * (group + 1) / groups; line++)
            add_slice(b, &bands[k], line * shares + k % shares, slices, shares == 1);
        const int64_t cells = cells_of(&bands[k]);
        if ((spare -= cells - even) < 0 ||
            (cells && bands[k].end_column - bands[k].first_column > b->columns) ||
            (count < RSTI_MOST_BANDS && cells > b->most_bytes / b->column_bytes))
            return false;
    }
    for (int64_t k = 0; bands && room && k < count && rsti_goes_on(b->planner); k++)
        add_band(b, &bands[k]);
    return true;
}

/* Takes more groups than are wanted, where they would make fewer than `fewest` bands. */
static bool try_each_variable(bander *b, int64_t groups, int64_t shares, int64_t fewest) {
    for (int dim = b->leads > 1; dim < b->halves->use.rank; dim++) {
        b->along = b->halves->use.variables[dim];
        const int64_t length = b->along->length;
        const int64_t taken =
            rsti_min(shares, rsti_min(length / LEAST_POSITIONS, MOST_SLICES) / b->rows);
        if (shares == 1
                ? try_bands(b, rsti_min(groups, length) * b->leads, 1)
                : taken > 1 &&
                      try_bands(b, rsti_min(rsti_max(groups, fewest / taken + 1), b->rows), taken))
            return true;
    }
    return false;
}

bool rsti_add_halves_in_bands(rsti_planner *planner, const rsti_halves *halves) {
    const rsti_piece *fill = &halves->fill;
    bander b = {planner,
                halves,
                halves->place->buffer,
                fill->variables[0]->length,
                .columns = fill->rank > 1 ? fill->variables[1]->length : 1,
                .leads = 1};
    const int64_t bytes = b.whole->high;
    b.row_bytes = bytes / b.rows;
    b.column_bytes = b.row_bytes / b.columns;
    const uint64_t budget = planner->request->budget;
    b.most_bytes =
        budget && budget < RSTI_MOST_TEMPORARY_BYTES ? (int64_t)budget : RSTI_MOST_TEMPORARY_BYTES;
    const int64_t least = budget ? (int64_t)(2 * ((uint64_t)bytes / budget) + 2) : 1;
    const int64_t count = rsti_min(rsti_max(bytes / RSTI_BAND_BYTES + 1, least), RSTI_MOST_BANDS);
    const int64_t stride = rsti_weight_of(&fill->src.stage->form, fill->variables[0]);
    const bool side_by_side = rsti_magnitude(stride) < LINE_BYTES && b.row_bytes >= LINE_BYTES;
    const int64_t groups = side_by_side ? rsti_max(b.rows / LEAST_ROWS, 1) : b.rows;
    const int64_t fewest = rsti_max(least, bytes / (RSTI_MOST_TEMPORARY_BYTES / 4 * 3) + 1);
    if (count / groups > 1 && b.columns > 1 &&
        try_each_variable(&b, groups, count / groups, fewest))
        return true;
    const int64_t thick = side_by_side ? rsti_min(count, rsti_max(groups, fewest)) : count;
    if (thick > 1 && try_each_variable(&b, thick, 1, 1))
        return true;
    /* The first variable may be too short to slice, and every other one reach all the rows. */
    b.leads = halves->use.rank ? halves->use.variables[0]->length : 1;
    return b.leads < fewest &&
           try_each_variable(&b, rsti_min(fewest, RSTI_MOST_BANDS) / b.leads + 1, 1, 1);
}
