/* Any permutation of axes in place, in three passes that can each be done in bands.
 *
 * Let P be the outermost axes of the source and Q those of the destination, each with some dozens
 * of positions in all, and T the rest. The elements go
 *
 *     [P, the source's others]  ->  [P, Q, T]  ->  [Q, P, T]  ->  [Q, the destination's others]
 *
 * The first pass stays within each slab of P, the last within each of Q, and the middle one moves
 * long runs. For a matrix these are the three stages of Gustavson and Karlsson. Between the passes,
 * P and Q are rolled by one position. A slab then moves straight into the room that its neighbour
 * left, and not to the workspace and back.
 *
 * A long axis is split to give P or Q its share. Where it has no such divisor, its last few
 * positions wait in the workspace meanwhile, as in FFTW's transposition of prime sides. */
#include "base/checked.h"
#include "plan/planner.h"

/* Where the elements are, before and after each pass. */
enum { SOURCE, SLABS, SWAPPED, DESTINATION, N_LAYOUTS };

enum { MOST_AXES = RST_PARAMS_MAX_RANK };

typedef struct axis {
    int64_t length;
    int64_t strides[N_LAYOUTS]; /* none is negative */
    bool outer[N_LAYOUTS];      /* in P, for the source; in Q, for the destination */
    bool rolled;                /* by one position, between the first pass and the last */
} axis;

typedef struct block {
    int rank;
    axis axes[MOST_AXES];
    int64_t offsets[N_LAYOUTS];
} block;

typedef struct permuter {
    rsti_planner *planner;
    rsti_buffer *buffer;
    const rsti_piece *piece;
    const rsti_stage *source;
    int64_t tolerance; /* at most one position in this many is left over on an axis */
    block main;
    rsti_piece *left_over;
    int64_t left_over_bytes;
} permuter;

/* Counts the stages that read the buffer's home, and keeps the last. */
static int find_source(permuter *p, const rsti_stage *stage) {
    int count = 0;
    for (size_t k = 0; k < stage->n_parts; k++)
        count += find_source(p, stage->parts[k].stage);
    if (stage->action != RSTI_BUFFER || stage->place->buffer->home != p->buffer->home)
        return count;
    p->source = stage;
    return 1;
}

static bool read_axes(permuter *p) {
    const rsti_piece *piece = p->piece;
    const rsti_stage *dst = piece->dst.stage;
    /* Other operands may be overwritten between the passes, unless all is ready before them. */
    bool is_alone = piece->src.stage->n_parts == 0;
    if (piece->op != RST_OP_SET || piece->ordered || piece->rank > MOST_AXES - 2 ||
        find_source(p, piece->src.stage) != 1 || !rsti_is_plain(piece->src.stage) ||
        (!is_alone && p->planner->cautions & RSTI_STORE_ASSIGNMENTS) ||
        dst->action != RSTI_BUFFER || !rsti_is_linear(&dst->form) ||
        !rsti_is_linear(&p->source->form) || p->source->form.count != piece->rank ||
        p->source->bytes != dst->bytes ||
        dst->form.high - dst->form.low + dst->bytes != rsti_piece_bytes(piece))
        return false;
    p->main.rank = piece->rank;
    bool permutes = false;
    for (int d = 0; d < piece->rank; d++) {
        const rsti_term *variable = piece->variables[d];
        axis *a = &p->main.axes[d];
        *a = (axis){.length = variable->length};
        a->strides[SOURCE] = (int64_t)rsti_magnitude(rsti_weight_of(&p->source->form, variable));
        a->strides[DESTINATION] = (int64_t)rsti_magnitude(rsti_weight_of(&dst->form, variable));
        permutes |= a->strides[SOURCE] != a->strides[DESTINATION];
    }
    for (int layout = 0; layout < N_LAYOUTS; layout++)
        p->main.offsets[layout] = layout == SOURCE ? p->source->form.low : dst->form.low;
    return permutes;
}

/* The piece that takes a block from one layout to another, or NULL after a failure. */
static rsti_piece *piece_of(const permuter *p, const block *b, int from, int to) {
    rsti_algebra *algebra = &p->planner->algebra;
    rsti_piece *piece = rsti_take(algebra, 1, sizeof *piece);
    rsti_term **variables = rsti_take(algebra, (size_t)b->rank, sizeof *variables);
    const rsti_place *now = rsti_as_of_now(p->planner, p->piece->dst.stage->place);
    if (!piece || !variables || !now)
        return NULL;
    *piece = (rsti_piece){.variables = variables, .dtype = p->piece->dtype};
    rsti_form at[MOST_AXES], read_at[MOST_AXES];
    for (int d = 0; d < b->rank; d++) {
        at[d] = rsti_variable(algebra, b->axes[d].length);
        if (at[d].count)
            variables[piece->rank++] = at[d].addends[0].term;
        read_at[d] = at[d];
        if (b->axes[d].rolled && from != SLABS) {
            read_at[d] = rsti_affine(algebra, &at[d], 1, from == SOURCE ? 1 : -1);
            read_at[d] = rsti_fold(algebra, RST_FOLD_WRAP, &read_at[d], b->axes[d].length);
        }
    }
    for (int side = 0; side < 2; side++) {
        int layout = side ? to : from;
        rsti_sum_start(algebra, b->offsets[layout]);
        for (int d = 0; d < b->rank; d++)
            rsti_sum_form(algebra, side ? &at[d] : &read_at[d], b->axes[d].strides[layout]);
        rsti_form offset = rsti_sum_end(algebra);
        (side ? &piece->dst : &piece->src)->stage = rsti_stage_buffer(
            algebra, layout == SOURCE ? p->source->place : now, &offset, p->source->bytes);
    }
    return algebra->status == RST_OK ? piece : NULL;
}

/* Makes an axis `parts` long, with a new one inside it, and sets aside what is left over. */
static void split(permuter *p, axis *a, int64_t parts) {
    int64_t inner = a->length / parts, rest = a->length % parts;
    if (rest) {
        block edge = p->main;
        edge.axes[a - p->main.axes].length = rest;
        edge.offsets[SOURCE] += inner * parts * a->strides[SOURCE];
        edge.offsets[DESTINATION] += inner * parts * a->strides[DESTINATION];
        rsti_piece *piece = piece_of(p, &edge, SOURCE, DESTINATION);
        if (piece) {
            piece->next = p->left_over;
            p->left_over = piece;
            p->left_over_bytes += rsti_piece_bytes(piece);
        }
    }
    if (inner > 1) {
        p->main.axes[p->main.rank] = *a;
        p->main.axes[p->main.rank++].length = inner;
    }
    a->length = parts;
    a->strides[SOURCE] *= inner;
    a->strides[DESTINATION] *= inner;
}

/* At least `wanted` parts: a divisor if one is near and `exactly` is not asked for, and otherwise
 * the first number that leaves little over. */
static int64_t parts_for(const permuter *p, int64_t length, int64_t wanted, bool exactly) {
    for (int64_t parts = wanted; !exactly && parts < 2 * wanted; parts++)
        if (length % parts == 0)
            return parts;
    int64_t parts = rsti_min(wanted, length);
    while (length % parts > length / p->tolerance)
        parts++;
    return parts;
}

/* The axis with the largest stride in a layout, of those that are not in the set. */
static axis *outermost(block *b, int layout, uint64_t set) {
    axis *best = NULL;
    for (int d = 0; d < b->rank; d++)
        if (!(set >> d & 1) && (!best || b->axes[d].strides[layout] > best->strides[layout]))
            best = &b->axes[d];
    return best;
}

/* Chooses P or Q, and gives its positions. If Q is as long as P, the middle pass only swaps. */
static int64_t choose_outer(permuter *p, int layout, int64_t wanted) {
    int64_t count = 1;
    uint64_t chosen = 0;
    for (axis *a; count < wanted && (a = outermost(&p->main, layout, chosen));) {
        bool matches = layout == DESTINATION && count == 1 && !a->outer[SOURCE];
        int64_t parts = parts_for(p, a->length, (wanted - 1) / count + 1, matches);
        split(p, a, parts);
        a->outer[layout] = true;
        chosen |= (uint64_t)1 << (a - p->main.axes);
        count *= parts;
    }
    return count;
}

static uint64_t outer_set(const block *b, int layout) {
    uint64_t set = 0;
    for (int d = 0; d < b->rank; d++)
        set |= (uint64_t)b->axes[d].outer[layout] << d;
    return set;
}

static int64_t count_outer(const block *b, int layout) {
    int64_t count = 1;
    for (int d = 0; d < b->rank; d++)
        count *= b->axes[d].outer[layout] ? b->axes[d].length : 1;
    return count;
}

/* Lays out the outer axes of `first`, then those of the other end, then the rest as in `order`. */
static void lay_out(permuter *p, int layout, int first, int order) {
    block *b = &p->main;
    uint64_t sets[] = {outer_set(b, first), outer_set(b, SOURCE + DESTINATION - first), UINT64_MAX};
    int64_t stride = rsti_piece_bytes(p->piece) - p->left_over_bytes;
    uint64_t done = 0;
    for (int k = 0; k < 3; k++)
        for (axis *a; (a = outermost(b, k < 2 ? first : order, done | ~sets[k]));) {
            done |= (uint64_t)1 << (a - b->axes);
            a->strides[layout] = stride /= a->length;
        }
}

/* Whether two layouts have the axes in the same order. */
static bool in_same_order(block *b, int one, int other) {
    uint64_t done = 0;
    for (axis *a; (a = outermost(b, one, done)); done |= (uint64_t)1 << (a - b->axes))
        if (a != outermost(b, other, done))
            return false;
    return true;
}

static const rsti_stage *replace_source(const permuter *p, const rsti_stage *stage,
                                        const rsti_stage *source) {
    if (stage->n_parts == 0)
        return stage == p->source ? source : stage;
    rsti_part *parts = rsti_take(&p->planner->algebra, stage->n_parts, sizeof *parts);
    for (size_t k = 0; parts && k < stage->n_parts; k++)
        parts[k] =
            (rsti_part){stage->parts[k].first, replace_source(p, stage->parts[k].stage, source)};
    return parts ? rsti_stage_like(&p->planner->algebra, stage, parts) : stage;
}

/* What the piece still has to do once its source has the destination's axes: flips, arithmetic. */
static void add_rest(const permuter *p) {
    rsti_algebra *algebra = &p->planner->algebra;
    const rsti_stage *dst = p->piece->dst.stage;
    const rsti_place *now = rsti_as_of_now(p->planner, dst->place);
    rsti_sum_start(algebra, 0);
    int64_t start = dst->form.low;
    for (int d = 0; d < p->piece->rank; d++) {
        rsti_term *variable = p->piece->variables[d];
        int64_t stride = (int64_t)rsti_magnitude(rsti_weight_of(&dst->form, variable));
        bool is_flipped = rsti_weight_of(&p->source->form, variable) < 0;
        rsti_sum_term(algebra, variable, is_flipped ? -stride : stride);
        start += is_flipped ? variable->high * stride : 0;
    }
    rsti_form offset = rsti_sum_end(algebra);
    offset = rsti_affine(algebra, &offset, 1, start);
    if (!now)
        return;
    rsti_piece rest = *p->piece;
    rest.src.stage =
        replace_source(p, rest.src.stage, rsti_stage_buffer(algebra, now, &offset, dst->bytes));
    if (!rsti_is_identity(&rest))
        rsti_add_sparingly(p->planner, p->buffer, &rest, rsti_cut(algebra, &rest, false));
}

/* Rolls the innermost axis of P or of Q. */
static void roll_slabs(block *b, int layout) {
    uint64_t done = ~outer_set(b, layout);
    axis *inner = NULL;
    for (axis *a; (a = outermost(b, layout, done)); done |= (uint64_t)1 << (a - b->axes))
        inner = a->length > 1 ? a : inner;
    if (inner)
        inner->rolled = true;
}

static bool add_passes(permuter *p, int64_t limit, bool may_roll) {
    lay_out(p, SLABS, SOURCE, SOURCE);
    int order = in_same_order(&p->main, SOURCE, SLABS) ? SOURCE : DESTINATION;
    lay_out(p, SLABS, SOURCE, order);
    lay_out(p, SWAPPED, DESTINATION, order);
    /* A pass that moves nothing is best left so. */
    bool all_move = p->left_over || (!in_same_order(&p->main, SOURCE, SLABS) &&
                                     !in_same_order(&p->main, SWAPPED, DESTINATION));
    if (may_roll && all_move) {
        roll_slabs(&p->main, SOURCE);
        roll_slabs(&p->main, DESTINATION);
    }
    for (int layout = SOURCE; layout < DESTINATION; layout++) {
        rsti_piece *pass = piece_of(p, &p->main, layout, layout + 1);
        if (!pass)
            return false;
        /* An earlier step may have overwritten the source, which hazard.c then brings back. */
        if (rsti_is_identity(pass))
            rsti_step_add(p->planner, p->buffer, NULL, pass);
        else if (layout == SLABS
                     ? !rsti_add_in_bands(p->planner, p->buffer, pass, limit, true)
                     : !rsti_add_in_slabs(
                           p->planner, p->buffer, pass, limit,
                           count_outer(&p->main, layout == SOURCE ? SOURCE : DESTINATION)))
            return false;
    }
    rsti_step_add(p->planner, p->buffer, NULL, p->left_over);
    return true;
}

/* The ways to choose P and Q, the fastest first. */
static const struct attempt {
    int half_slabs; /* that the limit has room for */
    int spares;     /* the limit over this may be left over on an axis */
    bool rolls;
} attempts[] = {{4, 4, true}, {4, 4, false}, {3, 4, false}, {2, 40, false}};

static bool choose_slabs(permuter *p, const struct attempt *attempt, int64_t limit) {
    int64_t shares = rsti_piece_bytes(p->piece) / limit;
    int64_t least = (shares + 1) * attempt->half_slabs / 2;
    p->tolerance = shares * attempt->spares + 1;
    int64_t slabs = choose_outer(p, SOURCE, least);
    bool matches =
        attempt->half_slabs >= 4 && __builtin_popcountll(outer_set(&p->main, SOURCE)) == 1;
    choose_outer(p, DESTINATION, matches ? slabs : least);
    return rsti_goes_on(p->planner);
}

bool rsti_add_in_passes(rsti_planner *planner, rsti_buffer *buffer, const rsti_piece *piece,
                        int64_t limit) {
    size_t n_steps = planner->n_steps;
    rsti_buffer home = *buffer->home;
    if (limit < 1 || rsti_piece_bytes(piece) / limit > RSTI_MOST_BANDS)
        return false;
    for (size_t k = 0; k < sizeof attempts / sizeof *attempts && rsti_goes_on(planner); k++) {
        permuter p = {.planner = planner, .buffer = buffer, .piece = piece};
        if (!read_axes(&p))
            return false;
        if (choose_slabs(&p, &attempts[k], limit) &&
            add_passes(&p, limit - p.left_over_bytes, attempts[k].rolls)) {
            add_rest(&p);
            return true;
        }
        planner->n_steps = n_steps;
        buffer->home->first_write = home.first_write;
        buffer->home->end_write = home.end_write;
    }
    return false;
}
