/* Writes through a node instead of reading through it. A reshape, a permutation, a flip or a view
 * of an output only renames its elements, so the operand can go straight to where they belong. */
#include "base/checked.h"
#include "plan/planner.h"

#include <string.h>

static bool invert_remap(const rst_expr *node, int64_t *offset, const int64_t *strides,
                         int64_t *inner) {
    const rst_expr *operand = node->operand;
    uint64_t taken = 0;
    for (int a = 0; a < operand->rank; a++) {
        const rsti_rule *rule = &node->rules[a];
        inner[a] = 0;
        if (operand->shape[a] == 1)
            continue;
        int dim = rule->dims[0];
        if (rule->fold != RST_FOLD_NONE || rule->steps[1] || rsti_magnitude(rule->steps[0]) != 1 ||
            node->shape[dim] != operand->shape[a] || taken >> dim & 1)
            return false;
        taken |= (uint64_t)1 << dim;
        inner[a] = rule->steps[0] * strides[dim];
        *offset += rule->offset * strides[dim];
    }
    return true;
}

/* Deals the node's axes, innermost first, out to the operand's. An axis of the operand that spans
 * several of them needs those to step over each other. */
static bool invert_reshape(const rst_expr *node, const int64_t *strides, int64_t *inner) {
    const rst_expr *operand = node->operand;
    int d = node->rank;
    int64_t left = 1, stride = 0; /* of the run that is being dealt out */
    for (int a = operand->rank - 1; a >= 0; a--) {
        int64_t length = operand->shape[a];
        while (left % length != 0) {
            bool overflow = false;
            if (node->shape[--d] == 1)
                continue;
            if (left == 1)
                stride = strides[d];
            else if (rsti_mul(stride, left, &overflow) != strides[d] || overflow)
                return false;
            left *= node->shape[d];
        }
        inner[a] = stride;
        left /= length;
        stride *= left > 1 ? length : 1;
    }
    return true;
}

static bool invert_part(const rst_expr *node, const int64_t *strides, int64_t *inner) {
    int64_t bytes = RST_DTYPE_SIZE(node->dtype);
    for (int d = node->rank - 1; d >= node->operand->rank; bytes *= node->shape[d--])
        if (node->shape[d] > 1 && strides[d] != bytes)
            return false;
    memcpy(inner, strides, (size_t)node->operand->rank * sizeof *inner);
    return bytes == RST_DTYPE_SIZE(node->operand->dtype);
}

bool rsti_invert(const rst_expr *node, int64_t *offset, int64_t strides[RST_MAX_RANK]) {
    int64_t inner[RST_MAX_RANK];
    int64_t start = *offset;
    bool inverts = node->count > 0;
    switch (node->kind) {
    case RSTI_NODE_REMAP:
        inverts = inverts && node->count == node->operand->count &&
                  invert_remap(node, &start, strides, inner);
        break;
    case RSTI_NODE_RESHAPE:
        inverts = inverts && invert_reshape(node, strides, inner);
        break;
    case RSTI_NODE_PART:
        inverts = inverts && invert_part(node, strides, inner);
        break;
    case RSTI_NODE_MERGE:
        memcpy(inner, strides, (size_t)node->rank * sizeof *inner);
        inner[node->rank] = RST_DTYPE_SIZE(node->operand->dtype);
        break;
    default:
        return false;
    }
    if (inverts) {
        *offset = start;
        memcpy(strides, inner, (size_t)node->operand->rank * sizeof *inner);
    }
    return inverts;
}
