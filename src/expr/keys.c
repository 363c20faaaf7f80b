/* Keys: what stands between a subscript's brackets. */
#include "expr/keys.h"

#include "base/checked.h"

rst_status rsti_check_keys(const char *operation, const rst_expr *x, int count, const rst_key *keys,
                           rst_key_kind refused, int *spare) {
    if (rsti_check_list(operation, "keys", count, keys))
        return RST_ERROR_VALUE;
    int taken = 0;
    int ellipses = 0;
    for (int k = 0; k < count; k++) {
        rst_key_kind kind = keys[k].kind;
        if ((unsigned)kind > RST_KEY_SEQUENCE)
            return rsti_fail(RST_ERROR_VALUE, "%s: key %d has the unknown kind %d", operation, k,
                             (int)kind);
        if (kind == refused)
            return rsti_fail(RST_ERROR_TYPE, "%s: key %d is %s", operation, k,
                             kind == RST_KEY_SEQUENCE ? "a seq, which only oindex takes"
                                                      : "a new axis, but the rank is kept");
        ellipses += kind == RST_KEY_ELLIPSIS;
        taken += kind != RST_KEY_ELLIPSIS && kind != RST_KEY_NEW_AXIS;
    }
    if (ellipses > 1)
        return rsti_fail(RST_ERROR_INDEX, "%s: only one key may be an ellipsis", operation);
    if (taken > x->rank)
        return rsti_fail(RST_ERROR_INDEX, "%s: too many indices: %d for an array of rank %d",
                         operation, taken, x->rank);
    *spare = x->rank - taken;
    return RST_OK;
}

rst_key rst_key_inclusive(int64_t begin, int64_t end, int64_t step) {
    rst_key key = {.kind = RST_KEY_SLICE, .start = RST_NONE, .stop = RST_NONE, .step = 1};
    if (!step)
        return key;
    key.start = rsti_max(begin, RST_NONE + 1);
    key.step = rsti_max(step, RST_NONE + 1);
    /* No number stands for the position past the axis's last, or before its first. */
    if (step > 0 && end != -1)
        key.stop = rsti_min(end, INT64_MAX - 1) + 1;
    if (step < 0 && end != 0)
        key.stop = rsti_max(end, RST_NONE + 2) - 1;
    return key;
}
