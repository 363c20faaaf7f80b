/* NumPy's x[keys]. */
#include "expr/keys.h"

#include <inttypes.h>

static const char operation[] = "subscript";

/* The keys so far. Slices go in the remap. With no index array, so does everything else; with one,
 * the remap keeps every axis in its place, so that a bad index is reported on the caller's axis. */
typedef struct reading {
    rst_expr *x;
    bool gathers;
    int axis;
    rsti_remap remap;
    rsti_selection selection;
    /* The shape that the index arrays broadcast to, which ends where the list does. */
    int index_rank;
    int64_t index_shape[RST_MAX_RANK];
    int index_dim; /* where that shape starts in the result */
} reading;

static bool is_advanced(const rst_key *key) {
    return key->kind == RST_KEY_ARRAY || key->kind == RST_KEY_INDEX;
}

static bool advanced_keys_are_adjacent(int count, const rst_key *keys) {
    int runs = 0;
    for (int k = 0; k < count; k++)
        runs += is_advanced(&keys[k]) && !(k && is_advanced(&keys[k - 1]));
    return runs == 1;
}

static rst_status broadcast_indices(reading *r, const rst_expr *indices) {
    for (; r->index_rank < indices->rank; r->index_rank++)
        r->index_shape[RST_MAX_RANK - 1 - r->index_rank] = 1;
    int64_t *shape = r->index_shape + RST_MAX_RANK - indices->rank;
    for (int d = 0; d < indices->rank; d++)
        if (shape[d] != 1 && indices->shape[d] != 1 && shape[d] != indices->shape[d])
            return rsti_fail(
                RST_ERROR_INDEX, "%s: index arrays of shapes %s and %s do not broadcast", operation,
                rsti_shape_words(r->index_rank, r->index_shape + RST_MAX_RANK - r->index_rank).text,
                rsti_shape_words(indices->rank, indices->shape).text);
    for (int d = 0; d < indices->rank; d++)
        if (shape[d] == 1)
            shape[d] = indices->shape[d];
    return RST_OK;
}

/* Finds the shape of the index arrays, and checks the result's rank. */
static rst_status survey(reading *r, int count, const rst_key *keys) {
    int64_t rank = r->x->rank;
    for (int k = 0; k < count; k++) {
        rank += (keys[k].kind == RST_KEY_NEW_AXIS) - is_advanced(&keys[k]);
        if (keys[k].kind != RST_KEY_ARRAY)
            continue;
        r->gathers = true;
        const rst_expr *indices = rsti_indices(operation, r->x, keys[k].indices);
        rst_status status = rst_expr_status(indices);
        if (status == RST_ERROR_TYPE && !rsti_failed(keys[k].indices))
            return RST_ERROR_INDEX; /* as in NumPy, though not for take */
        if (status || (status = broadcast_indices(r, indices)))
            return status;
    }
    return rsti_check_rank(operation, rank + r->index_rank);
}

static void place_index_shape(reading *r) {
    r->index_dim = r->selection.rank;
    for (int d = RST_MAX_RANK - r->index_rank; d < RST_MAX_RANK; d++)
        r->selection.shape[r->selection.rank++] = r->index_shape[d];
}

static rst_status read_slice(reading *r, const rst_key *slice) {
    int axis = r->axis++;
    int dim = r->selection.rank++;
    int remap_dim = r->gathers ? axis : dim;
    rst_status status = rsti_remap_slice(&r->remap, r->x, axis, remap_dim, slice);
    if (status)
        return status;
    r->selection.shape[dim] = r->remap.shape[remap_dim];
    r->selection.picks[axis] = (rsti_pick){.dim = dim};
    return RST_OK;
}

static void read_whole_axes(reading *r, int count) {
    for (int k = 0; k < count; k++)
        read_slice(r, &(rst_key){.start = 0, .stop = RST_NONE, .step = 1});
}

static rst_status read_indices(reading *r, rst_expr *indices) {
    if (rsti_failed(indices))
        return rst_expr_status(indices);
    if (r->index_dim < 0)
        place_index_shape(r);
    bool reads = true;
    for (int d = RST_MAX_RANK - r->index_rank; d < RST_MAX_RANK; d++)
        reads &= r->index_shape[d] > 0;
    int dim = indices->rank ? r->index_dim + r->index_rank - indices->rank : 0;
    r->selection.picks[r->axis++] =
        (rsti_pick){indices, dim, RST_MODE_RAISE, reads || !indices->rank};
    return RST_OK;
}

static rst_status read_integer(reading *r, int64_t index) {
    int64_t length = r->x->shape[r->axis];
    if (index < -length || index >= length)
        return rsti_fail(RST_ERROR_INDEX,
                         "%s: index %" PRId64 " is outside axis %d of length %" PRId64, operation,
                         index, r->axis, length);
    index += index < 0 ? length : 0;
    if (r->gathers)
        return read_indices(r, rst_constant(r->x->graph, RST_I64, 0, NULL, &index));
    r->remap.rules[r->axis++] = rsti_stepping(index, 0, 0);
    return RST_OK;
}

static rst_status read_key(reading *r, const rst_key *key, int spare) {
    switch (key->kind) {
    case RST_KEY_SLICE:
        return read_slice(r, key);
    case RST_KEY_INDEX:
        return read_integer(r, key->start);
    case RST_KEY_ARRAY:
        return read_indices(r, rsti_indices(operation, r->x, key->indices));
    case RST_KEY_NEW_AXIS:
        if (!r->gathers)
            r->remap.shape[r->selection.rank] = 1;
        r->selection.shape[r->selection.rank++] = 1;
        return RST_OK;
    default:
        read_whole_axes(r, spare);
        return RST_OK;
    }
}

rst_expr *rst_subscript(rst_expr *x, int count, const rst_key *keys) {
    if (rsti_failed(x))
        return x;
    reading r;
    r.x = x;
    r.gathers = false;
    r.axis = r.index_rank = r.selection.rank = 0;
    r.index_dim = -1;
    r.selection.operation = operation;
    int spare;
    rst_status status = rsti_check_keys(operation, x, count, keys, RST_KEY_SEQUENCE, &spare);
    if (status || (status = survey(&r, count, keys)))
        return rsti_carry(x->graph, status);
    if (r.gathers) {
        rsti_remap_start(&r.remap, x);
        if (!advanced_keys_are_adjacent(count, keys))
            place_index_shape(&r);
    }
    for (int k = 0; k < count; k++)
        if ((status = read_key(&r, &keys[k], spare)))
            return rsti_carry(x->graph, status);
    read_whole_axes(&r, x->rank - r.axis);
    r.remap.rank = r.gathers ? x->rank : r.selection.rank;
    x = rsti_remap_finish(operation, x, &r.remap);
    return r.gathers ? rsti_gathered(x, &r.selection) : x;
}
