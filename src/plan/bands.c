/* Work in place that saves little at a time.
 *
 * A step that overwrites what it reads is cut into bands, each a step of its own. hazard.c then
 * saves a band's source just before it would be overwritten, so the result is right for any bands
 * in any order. This file only looks for bands and an order that keep few of them saved at once:
 * - A shift runs against its direction, and a flip swaps bands that mirror each other.
 * - Axes that trade places are cut alike, into tiles that trade places.
 * - A rolled axis is cut along the orbit of its first position. By the three-gap theorem, all but
 *   a few bands then move exactly onto another.
 * - A gather of rows, or any other map that leaves an inner axis alone, goes by columns. */
#include "base/checked.h"
#include "plan/planner.h"

#include <stdlib.h>

enum {
    /* More than this many only if the limit needs them. */
    USUAL_BANDS = 256,
    /* Bands that each overwrite the sources of more than this, on average, have no good order. */
    MOST_READERS = 12,
    /* Shorter runs waste much of each cache line and page that they touch. */
    GOOD_RUN = 1024,
    LEAST_RUN = 256,
    /* A smaller band hardly keeps two threads busy. */
    LEAST_BAND = 512 << 10
};

/* A variable of the whole. */
typedef struct axis {
    rsti_term *variable;
    int64_t stride;   /* in the destination, without its sign; INT64_MAX if it has none */
    uint64_t mates;   /* a bit for each axis that it trades places with, itself included */
    int64_t rotation; /* the position that its first reads */
    bool can_cut;
} axis;

typedef struct bander {
    rsti_planner *planner;
    rsti_buffer *buffer;
    const rsti_piece *whole;
    int64_t bytes, limit;
    int64_t most; /* bands that are worth having */
    int rank;
    axis axes[RST_PARAMS_MAX_RANK]; /* by falling stride */
} bander;

/* Into about how many parts each axis is cut. */
typedef struct grid {
    int64_t parts[RST_PARAMS_MAX_RANK];
    int64_t run; /* the bytes that a band writes in one stretch */
} grid;

typedef struct band {
    rsti_piece *pieces; /* those that move anything, and then those that do not */
    rsti_piece *idle;
    rsti_interval read, written;
    int64_t bytes;
    int64_t threat; /* the bytes of other bands that would have to be saved before it */
    bool saved, done;
} band;

/* How far a form moves with a variable, which may be inside a fold of its own. */
static int64_t stride_along(const rsti_form *form, const rsti_term *variable) {
    for (int k = 0; k < form->count; k++) {
        const rsti_term *term = form->addends[k].term;
        if (term->kind == RSTI_FOLD && term->form.count == 1)
            term = term->form.addends[0].term;
        if (term == variable)
            return (int64_t)rsti_magnitude(form->addends[k].weight);
    }
    return 0;
}

static bool reads_home(const bander *b, const rsti_stage *stage) {
    return stage->action == RSTI_BUFFER && stage->place->buffer->home == b->buffer->home;
}

static void find_mates(bander *b, const rsti_stage *stage) {
    for (size_t k = 0; k < stage->n_parts; k++)
        find_mates(b, stage->parts[k].stage);
    for (int d = 0; reads_home(b, stage) && d < b->rank; d++) {
        const rsti_term *variable = b->axes[d].variable;
        int64_t stride = stride_along(&stage->form, variable);
        for (int e = 0; e < b->rank; e++) {
            if (b->axes[e].stride != stride || b->axes[e].variable->length != variable->length)
                continue;
            uint64_t mates = b->axes[d].mates | b->axes[e].mates;
            for (int f = 0; f < b->rank; f++)
                b->axes[f].mates = mates >> f & 1 ? mates : b->axes[f].mates;
        }
    }
}

/* From the element that the first position reads, if that is not the one that it writes. */
static void find_rotations(bander *b, const rsti_stage *src, const rsti_stage *dst) {
    for (size_t k = 0; k < src->n_parts; k++)
        find_rotations(b, src->parts[k].stage, dst);
    if (!reads_home(b, src) || src->form.count || dst->form.count || rsti_stages_coincide(src, dst))
        return;
    int64_t rest = src->form.constant - dst->form.constant +
                   (src->place->buffer->shift - dst->place->buffer->shift);
    for (axis *a = b->axes; a < b->axes + b->rank; a++)
        if (a->stride != INT64_MAX) {
            a->rotation = rsti_floor_mod(rsti_floor_div(rest, a->stride), a->variable->length);
            rest = rsti_floor_mod(rest, a->stride);
        }
}

static void list_axes(bander *b) {
    const rsti_piece *whole = b->whole;
    const rsti_stage *dst = rsti_past_guards(whole->dst.stage);
    uint64_t distinct = whole->ordered ? rsti_distinct_dimensions(whole) : UINT64_MAX;
    rsti_piece first = *whole;
    for (int d = 0; d < whole->rank; d++) {
        int64_t stride = stride_along(&dst->form, whole->variables[d]);
        axis added = {whole->variables[d], stride ? stride : INT64_MAX, 0, 0, distinct >> d & 1};
        int at = b->rank++;
        for (; at > 0 && b->axes[at - 1].stride < added.stride; at--)
            b->axes[at] = b->axes[at - 1];
        b->axes[at] = added;
        rsti_piece_narrow(&b->planner->algebra, &first, added.variable, 0, 1);
    }
    for (int d = 0; d < b->rank; d++)
        b->axes[d].mates = (uint64_t)1 << d;
    find_mates(b, whole->src.stage);
    if (first.dst.stage->action == RSTI_BUFFER)
        find_rotations(b, first.src.stage, first.dst.stage);
}

static int64_t divide_up(int64_t a, int64_t b) {
    return (a - 1) / b + 1;
}

/* Cuts axis `first` with its mates into about `wanted` bands, and then the next axes while there
 * are fewer than `enough`. */
static grid make_grid(const bander *b, int first, int64_t wanted, int64_t enough) {
    grid g = {.run = INT64_MAX};
    int64_t count = 1;
    for (int d = 0; d < b->rank; d++)
        g.parts[d] = 1;
    for (int d = first; d < b->rank && count < enough; d++) {
        const axis *a = &b->axes[d];
        if (g.parts[d] > 1 || !a->can_cut)
            continue;
        int64_t parts = 1, bands = 1;
        while (bands * count < wanted && parts < a->variable->length) {
            parts++;
            bands = 1;
            for (int k = __builtin_popcountll(a->mates); k > 0 && bands <= RSTI_MOST_BANDS; k--)
                bands *= parts;
        }
        count *= bands;
        for (int e = 0; e < b->rank; e++)
            if (a->mates >> e & 1 && b->axes[e].can_cut) {
                g.parts[e] = parts;
                if (b->axes[e].stride != INT64_MAX)
                    g.run = rsti_min(g.run, a->variable->length / parts * b->axes[e].stride);
            }
    }
    g.run = count < divide_up(b->bytes, b->limit) || count > RSTI_MOST_BANDS ? 0 : g.run;
    return g;
}

static int compare_positions(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

/* Follows the first position of an axis until it is back within `step`, which takes no more than
 * length / step moves. Lists the positions, unless `orbit` is NULL, and gives by how far it misses.
 */
static int64_t follow_orbit(const axis *a, int64_t step, int64_t *orbit, size_t *count) {
    int64_t length = a->variable->length, position = 0;
    do {
        if (orbit)
            orbit[(*count)++] = position;
        position += position < length - a->rotation ? a->rotation : a->rotation - length;
    } while (rsti_min(position, length - position) > step);
    return rsti_min(position, length - position);
}

/* Writes where the parts of an axis start, and then its length. `cuts` has room for 3 * parts + 2.
 * Gives the number of parts. */
static size_t find_cuts(const axis *a, int64_t parts, int64_t *cuts) {
    int64_t length = a->variable->length, step = divide_up(length, parts);
    size_t count = 0;
    if (step == 1 || rsti_min(a->rotation, length - a->rotation) <= step) {
        /* The same from both ends. */
        parts += length % 2 && parts % 2 == 0;
        for (int64_t k = 0; 2 * k <= parts; k++) {
            cuts[k] = length / parts * k + (length % parts * k + parts / 2) / parts;
            cuts[parts - k] = length - cuts[k];
        }
        return (size_t)parts;
    }
    int64_t *orbit = cuts + 2 * parts + 1;
    size_t n_orbit = 0;
    follow_orbit(a, step, orbit, &n_orbit);
    qsort(orbit, n_orbit, sizeof *orbit, compare_positions);
    orbit[n_orbit] = length;
    for (size_t k = 0; k < n_orbit; k++)
        for (int64_t position = orbit[k]; position < orbit[k + 1]; position += step)
            cuts[count++] = position;
    cuts[count] = length;
    return count;
}

static bool fill_band(const bander *b, const rsti_piece *piece, band *made) {
    rsti_piece *pieces = rsti_cut(&b->planner->algebra, piece, piece->ordered);
    *made = (band){0};
    if (!rsti_can_compute(pieces))
        return false;
    for (rsti_piece *next; pieces; pieces = next) {
        bool is_idle = rsti_is_identity(pieces);
        rsti_piece **list = is_idle ? &made->idle : &made->pieces;
        made->bytes += is_idle ? 0 : rsti_piece_bytes(pieces);
        while (*list)
            list = &(*list)->next;
        next = pieces->next;
        pieces->next = NULL;
        *list = pieces;
    }
    made->read = rsti_interval_of(b->buffer, made->pieces, false);
    made->written = rsti_interval_of(b->buffer, made->pieces, true);
    return true;
}

/* NULL if they would be too many. */
static band *make_bands(const bander *b, const grid *g, size_t *count) {
    rsti_algebra *algebra = &b->planner->algebra;
    int64_t *cuts[RST_PARAMS_MAX_RANK];
    size_t parts[RST_PARAMS_MAX_RANK];
    *count = 1;
    for (int d = 0; d < b->rank; d++) {
        if (!(cuts[d] = rsti_take(algebra, 3 * (size_t)g->parts[d] + 2, sizeof **cuts)))
            return NULL;
        parts[d] = find_cuts(&b->axes[d], g->parts[d], cuts[d]);
        if ((*count *= parts[d]) > 2 * (size_t)RSTI_MOST_BANDS)
            return NULL;
    }
    band *bands = rsti_take(algebra, *count, sizeof *bands);
    for (size_t n = 0; bands && n < *count; n++) {
        rsti_piece piece = *b->whole;
        size_t rest = n;
        for (int d = b->rank - 1; d >= 0; rest /= parts[d--]) {
            const int64_t *cut = &cuts[d][rest % parts[d]];
            if (parts[d] > 1)
                rsti_piece_narrow(algebra, &piece, b->axes[d].variable, cut[0], cut[1] - cut[0]);
        }
        if (algebra->status != RST_OK || !fill_band(b, &piece, &bands[n]))
            return NULL;
    }
    return bands;
}

/* Band `writer` overwrites a source of band `reader`. */
typedef struct conflict {
    size_t writer, reader;
} conflict;

typedef struct schedule {
    band *bands;
    size_t count;
    conflict *conflicts;
    size_t n_conflicts;
    size_t *order;
    int64_t peak;
} schedule;

static bool find_conflicts(const bander *b, schedule *s) {
    size_t most = (MOST_READERS + 1) * s->count;
    if (!(s->conflicts = rsti_take(&b->planner->algebra, most, sizeof *s->conflicts)))
        return false;
    for (size_t w = 0; w < s->count; w++)
        for (size_t r = 0; r < s->count; r++) {
            if (!rsti_intervals_meet(s->bands[w].written, s->bands[r].read))
                continue;
            /* One band may be read by all, but no more. */
            size_t most_so_far = s->count + MOST_READERS * (w + 1);
            const rsti_piece *piece = s->bands[r].pieces;
            while (piece && !rsti_overwrites(b->buffer, s->bands[w].pieces, piece, w == r))
                piece = piece->next;
            if (piece && s->n_conflicts >= most_so_far)
                return false;
            if (piece)
                s->conflicts[s->n_conflicts++] = (conflict){w, r};
            s->bands[w].threat += piece && w != r ? s->bands[r].bytes : 0;
        }
    return true;
}

/* Notes that a band has read its sources. */
static void release(schedule *s, size_t reader) {
    if (s->bands[reader].saved)
        return;
    s->bands[reader].saved = true;
    for (const conflict *c = s->conflicts; c < s->conflicts + s->n_conflicts; c++)
        if (c->reader == reader && c->writer != reader)
            s->bands[c->writer].threat -= s->bands[reader].bytes;
}

/* Always goes on with the band that adds the least to what is saved, and of those with one that
 * needs no new save: a cycle then saves one band, and moves the others straight. */
static void find_order(schedule *s) {
    int64_t held = 0;
    for (size_t n = 0; n < s->count; n++) {
        size_t best = 0;
        int64_t least = INT64_MAX;
        for (size_t k = 0; k < s->count; k++) {
            const band *candidate = &s->bands[k];
            int64_t growth = candidate->threat - (candidate->saved ? candidate->bytes : 0);
            if (!candidate->done &&
                (growth < least ||
                 (growth == least && candidate->threat < s->bands[best].threat))) {
                best = k;
                least = growth;
            }
        }
        for (const conflict *c = s->conflicts; c < s->conflicts + s->n_conflicts; c++)
            if (c->writer == best && !s->bands[c->reader].saved) {
                held += s->bands[c->reader].bytes;
                release(s, c->reader);
            }
        /* Saves that come and go at different times leave gaps. */
        s->peak = rsti_max(s->peak, held > s->bands[best].bytes ? held + held / 2 : held);
        held -= s->bands[best].saved ? s->bands[best].bytes : 0;
        release(s, best);
        s->bands[best].done = true;
        s->order[n] = best;
    }
}

/* Gives the most bytes that the grid has saved at once, and adds its steps if that is allowed. */
static int64_t try_grid(const bander *b, const grid *g) {
    schedule s = {0};
    if (!g->run || !(s.bands = make_bands(b, g, &s.count)) || !find_conflicts(b, &s) ||
        !(s.order = rsti_take(&b->planner->algebra, s.count, sizeof *s.order)))
        return INT64_MAX;
    find_order(&s);
    for (size_t n = 0; s.peak <= b->limit && n < s.count; n++) {
        band *next = &s.bands[s.order[n]];
        rsti_piece **tail = &next->pieces;
        while (*tail)
            tail = &(*tail)->next;
        *tail = next->idle;
        rsti_step_add(b->planner, b->buffer, NULL, next->pieces);
    }
    return s.peak;
}

/* Bands that fit the cache, or fewer if that keeps their runs long. */
static grid first_grid(const bander *b, int first, int64_t *wanted) {
    int64_t least = divide_up(b->bytes, b->limit);
    *wanted = divide_up(b->bytes, rsti_max(rsti_min(RSTI_BAND_BYTES, b->limit / 4), 1));
    *wanted = rsti_max(rsti_min(*wanted, b->most), least);
    /* Bands no longer than an orbit's miss move straight. Longer ones all have to be saved. */
    int64_t length = b->axes[first].variable->length;
    int64_t miss = follow_orbit(&b->axes[first], divide_up(length, *wanted), NULL, NULL);
    if (miss && divide_up(length, miss) <= rsti_min(RSTI_MOST_BANDS, b->bytes / LEAST_BAND))
        *wanted = rsti_max(*wanted, divide_up(length, miss));
    for (;; *wanted = rsti_max(*wanted * 2 / 3, least)) {
        grid g = make_grid(b, first, *wanted, rsti_max(*wanted / 2, least));
        if (g.run >= GOOD_RUN || *wanted == least)
            return g;
    }
}

static bool try_axis(const bander *b, int first) {
    int64_t wanted, least = divide_up(b->bytes, b->limit);
    grid g = first_grid(b, first, &wanted);
    int64_t peak = try_grid(b, &g);
    if (peak > b->limit) {
        /* An inner axis may be what spoiled it. */
        grid coarse = make_grid(b, first, wanted, least);
        if (coarse.run != g.run)
            peak = rsti_min(peak, try_grid(b, &coarse));
    }
    /* Smaller bands may do, for as long as they help. */
    for (int64_t before = INT64_MAX; peak > b->limit && peak / 3 <= b->limit &&
                                     peak < before - before / 8 && wanted < RSTI_MOST_BANDS;) {
        before = peak;
        wanted = rsti_min(2 * wanted, RSTI_MOST_BANDS);
        g = make_grid(b, first, wanted, wanted);
        peak = try_grid(b, &g);
    }
    return peak <= b->limit;
}

bool rsti_add_in_slabs(rsti_planner *planner, rsti_buffer *buffer, const rsti_piece *whole,
                       int64_t limit, int64_t slabs) {
    bander b = {
        planner, buffer, whole, rsti_piece_bytes(whole), limit, rsti_min(slabs, RSTI_MOST_BANDS),
        0,       {{0}}};
    if (limit < 1 || b.bytes / limit >= RSTI_MOST_BANDS)
        return false;
    list_axes(&b);
    return try_axis(&b, 0);
}

bool rsti_add_in_bands(rsti_planner *planner, rsti_buffer *buffer, const rsti_piece *whole,
                       int64_t limit, bool any_runs) {
    bander b = {planner, buffer, whole, rsti_piece_bytes(whole), limit, USUAL_BANDS, 0, {{0}}};
    if (limit < 1 || b.bytes / limit >= RSTI_MOST_BANDS)
        return false;
    list_axes(&b);
    int64_t runs[RST_PARAMS_MAX_RANK], wanted;
    for (int d = 0; d < b.rank; d++) {
        bool leads = !(b.axes[d].mates & (((uint64_t)1 << d) - 1));
        runs[d] = leads ? first_grid(&b, d, &wanted).run : 0;
    }
    while (b.rank && rsti_goes_on(planner)) {
        int best = 0;
        for (int d = 1; d < b.rank; d++)
            best = runs[d] > runs[best] ? d : best;
        if (runs[best] < (any_runs ? 1 : LEAST_RUN))
            return false;
        if (try_axis(&b, best))
            return true;
        runs[best] = 0;
    }
    return false;
}
