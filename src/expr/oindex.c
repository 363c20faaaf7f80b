/* ArrayFire's indexing: each key picks along its own axis. */
#include "expr/keys.h"

#include "base/checked.h"

#include <inttypes.h>

__extension__ typedef __int128 wide;

static const char operation[] = "oindex";

/* Slices and sequences go in the remap, then index arrays in the selection. Last, a pad adds the
 * ends of sequences that read the fill value. */
typedef struct reading {
    rst_expr *x;
    rst_mode mode;
    bool gathers;
    rsti_remap remap;
    rsti_selection selection;
    int64_t before[RST_MAX_RANK], after[RST_MAX_RANK];
} reading;

/* How many of a sequence's first indices come before it is at or past `bound`. */
static int64_t steps_to_reach(wide start, wide step, int64_t count, wide bound) {
    wide distance = step < 0 ? start - bound : bound - start;
    wide stride = step < 0 ? -step : step;
    if (distance <= 0)
        return 0;
    wide steps = stride ? (distance + stride - 1) / stride : count;
    return steps < count ? (int64_t)steps : count;
}

/* The positions of a sequence, from `*first` up to `*end`, whose indices are in low..length-1. */
static void find_inside(const rst_key *seq, int64_t low, int64_t length, int64_t *first,
                        int64_t *end) {
    bool falls = seq->step < 0;
    *first = steps_to_reach(seq->start, seq->step, seq->count, falls ? length - 1 : low);
    *end = steps_to_reach(seq->start, seq->step, seq->count, falls ? low - 1 : length);
}

static rst_status read_sequence(reading *r, int axis, rst_key seq) {
    static const unsigned folds[] = {
        [RST_MODE_RAISE] = RST_FOLD_WRAP, [RST_MODE_WRAP] = RST_FOLD_WRAP,
        [RST_MODE_CLIP] = RST_FOLD_CLIP,  [RST_MODE_FILL] = RST_FOLD_NONE,
        [RST_MODE_TRIM] = RST_FOLD_TRIM,
    };
    int64_t length = r->x->shape[axis];
    r->remap.shape[axis] = seq.count = rsti_max(seq.count, 0);
    if (!seq.count)
        return RST_OK;
    bool overflow = false;
    rsti_add(seq.start, rsti_mul(seq.step, seq.count - 1, &overflow), &overflow);
    if (overflow)
        return rsti_fail(RST_ERROR_LIMIT,
                         "%s: seq(%" PRId64 ", %" PRId64 ", %" PRId64 ") on axis %d overflows",
                         operation, seq.start, seq.step, seq.count, axis);
    int64_t first, end;
    find_inside(&seq, r->mode == RST_MODE_RAISE ? -length : 0, length, &first, &end);
    bool inside = !first && end == seq.count;
    if (r->mode == RST_MODE_FILL) {
        r->before[axis] = first;
        r->after[axis] = seq.count - end;
        r->remap.shape[axis] = seq.count = end - first;
        seq.start = seq.count ? seq.start + first * seq.step : 0;
    } else if (!inside && (r->mode == RST_MODE_RAISE || !length)) {
        int64_t bad = first ? 0 : end;
        return rsti_fail(RST_ERROR_INDEX,
                         "%s: index %" PRId64 " at position %" PRId64
                         " is outside axis %d of length %" PRId64,
                         operation, seq.start + bad * seq.step, bad, axis, length);
    }
    if (r->mode == RST_MODE_RAISE) {
        int64_t last = seq.start + (seq.count - 1) * seq.step;
        inside = (seq.start < 0) == (last < 0);
        seq.start += inside && last < 0 ? length : 0;
    }
    if (r->mode == RST_MODE_WRAP) { /* small numbers leave the planner room to compose them */
        seq.start %= length;
        seq.step %= length;
    }
    r->remap.rules[axis] = rsti_stepping(seq.start, seq.count > 1 ? seq.step : 1, axis);
    r->remap.rules[axis].fold = inside ? RST_FOLD_NONE : folds[r->mode];
    return RST_OK;
}

static rst_status read_indices(reading *r, int axis, rst_expr *indices) {
    if (rsti_failed(indices = rsti_indices(operation, r->x, indices)))
        return rst_expr_status(indices);
    if (indices->rank > 1)
        return rsti_fail(RST_ERROR_INDEX, "%s: the indices for axis %d have rank %d, not 0 or 1",
                         operation, axis, indices->rank);
    r->gathers = true;
    r->selection.picks[axis] = (rsti_pick){indices, axis, r->mode, true};
    return RST_OK;
}

static rst_status read_key(reading *r, int axis, const rst_key *key) {
    switch (key->kind) {
    case RST_KEY_SLICE:
        return rsti_remap_slice(&r->remap, r->x, axis, axis, key);
    case RST_KEY_INDEX:
        return read_sequence(r, axis, (rst_key){.start = key->start, .step = 1, .count = 1});
    case RST_KEY_ARRAY:
        return read_indices(r, axis, key->indices);
    default:
        return read_sequence(r, axis, *key);
    }
}

rst_expr *rst_oindex(rst_expr *x, int count, const rst_key *keys, rst_mode mode, const void *fill) {
    if (rsti_failed(x))
        return x;
    int spare;
    rst_status status = rsti_check_keys(operation, x, count, keys, RST_KEY_NEW_AXIS, &spare);
    if (status || (status = rsti_check_mode(operation, mode)))
        return rsti_carry(x->graph, status);
    reading r;
    r.x = x;
    r.mode = mode;
    r.gathers = false;
    r.selection.operation = operation;
    r.selection.rank = x->rank;
    r.selection.fill = fill;
    rsti_remap_start(&r.remap, x);
    for (int axis = 0; axis < x->rank; axis++) {
        r.selection.picks[axis] = (rsti_pick){.dim = axis};
        r.before[axis] = r.after[axis] = 0;
    }
    for (int k = 0, axis = 0; k < count; k++) {
        if (keys[k].kind == RST_KEY_ELLIPSIS)
            axis += spare;
        else if ((status = read_key(&r, axis++, &keys[k])))
            return rsti_carry(x->graph, status);
    }
    for (int axis = 0; axis < x->rank; axis++) {
        const rst_expr *indices = r.selection.picks[axis].indices;
        r.selection.shape[axis] = indices ? indices->count : r.remap.shape[axis];
    }
    x = rsti_remap_finish(operation, x, &r.remap);
    if (r.gathers)
        x = rsti_gathered(x, &r.selection);
    return mode == RST_MODE_FILL ? rst_pad(x, r.before, r.after, RST_PAD_CONSTANT, fill) : x;
}
