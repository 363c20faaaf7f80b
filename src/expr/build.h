/* What operations are built with: errors, checks of arguments, and a maker for each kind of node.
 *
 * `operation` is the name that a message starts with. A function that gives an expression may give
 * one that has failed. It takes one only where it says so. */
#ifndef RSTI_BUILD_H
#define RSTI_BUILD_H

#include "base/status.h"
#include "expr/node.h"

#include <stdatomic.h>

enum { RSTI_MAX_NODES = 1 << 20 };

struct rsti_graph_tables {
    rsti_table nodes, names, dtypes;
    atomic_size_t references;
    size_t input_capacity;
    size_t walks;
    bool exhausted; /* memory ran out once, so a name may have been lost */
};

/* ---- Errors ---- */

static inline bool rsti_failed(const rst_expr *x) {
    return !x || x->kind == RSTI_NODE_ERROR;
}

/* An expression that carries `status` and rst_last_error(). */
rst_expr *rsti_carry(rst_graph *graph, rst_status status) __attribute__((cold));
/* An expression of x's graph that carries a new message. */
rst_expr *rsti_refuse(const rst_expr *x, rst_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4), cold));
/* Notes that memory ran out, and gives NULL. */
rst_expr *rsti_exhausted(rst_graph *graph) __attribute__((cold));

/* Words for messages, such as "(2, 3)" and "float32". */
typedef struct rsti_words {
    char text[256];
} rsti_words;

rsti_words rsti_shape_words(int rank, const int64_t *shape);
rsti_words rsti_dtype_words(rst_dtype dtype);
/* The name that rst_define_dtype() gave, or else NumPy's. */
rsti_words rsti_type_words(const rst_graph *graph, rst_dtype dtype);

/* ---- Checks, which record a message when they fail ---- */

rst_status rsti_check_dtype(const char *operation, rst_dtype dtype);
rst_status rsti_check_rank(const char *operation, int64_t rank);
/* A caller's list of `count` items, called `what`. */
rst_status rsti_check_list(const char *operation, const char *what, int64_t count,
                           const void *items);
/* A caller's shape, with no negative extent. */
rst_status rsti_check_shape(const char *operation, int rank, const int64_t *shape);
/* Makes `*axis` count from the start. False means RST_ERROR_AXIS. */
bool rsti_find_axis(const char *operation, int *axis, int rank);
/* A bit for each of the axes, which must differ. NULL axes are all. */
rst_status rsti_axis_set(const char *operation, int count, const int *axes, int rank,
                         uint64_t *set);
/* `other`, which may have failed, if it belongs to x's graph. */
rst_expr *rsti_beside(const char *operation, const rst_expr *x, rst_expr *other);

/* ---- Nodes ---- */

/* The graph's node that equals `draft`, which is copied if there is none. The draft has its kind,
 * graph, dtype, rank, shape, operand and the part for its kind, but for a constant's strides. */
rst_expr *rsti_add_node(const char *operation, rst_expr *draft);

/* A draft with the graph and dtype of `x`, its operand. */
static inline void rsti_draft(rst_expr *draft, rsti_node_kind kind, rst_expr *x, int rank,
                              const int64_t *shape) {
    draft->kind = kind;
    draft->rank = rank;
    draft->graph = x->graph;
    draft->dtype = x->dtype;
    draft->shape = shape;
    draft->operand = x;
    draft->weak = false;
}

/* A constant of rank 0 and x's dtype. NULL is zero bytes. */
rst_expr *rsti_fill_value(const rst_expr *x, const void *fill);

static inline bool rsti_is_constant(const rst_expr *x) {
    return x->kind == RSTI_NODE_ARRAY && x->array.data;
}

static inline bool rsti_is_weak(const rst_expr *x) {
    return !rsti_failed(x) && x->weak;
}

/* Sets `*x` to what a name of `length` bytes refers to. False if it is no expression. */
bool rsti_find_name(const rst_graph *graph, const char *name, size_t length, rst_expr **x);
/* The same for a list. */
bool rsti_find_list(const rst_graph *graph, const char *name, size_t length, size_t *count,
                    rst_expr *const **items, bool *is_tuple);

/* A remap in the making. */
typedef struct rsti_remap {
    int rank;
    int64_t shape[RST_MAX_RANK];
    rsti_rule rules[RST_MAX_RANK];
} rsti_remap;

static inline rsti_rule rsti_stepping(int64_t offset, int64_t step, int dim) {
    return (rsti_rule){offset, {step, 0}, {step ? dim : 0, 0}, RST_FOLD_NONE};
}

/* Starts with the remap that changes nothing. */
void rsti_remap_start(rsti_remap *remap, const rst_expr *x);
/* Gives `x` itself if nothing changes. */
rst_expr *rsti_remap_finish(const char *operation, rst_expr *x, const rsti_remap *remap);
/* Makes dimension `dim` a slice of an axis, by Python's rules. */
rst_status rsti_remap_slice(rsti_remap *remap, const rst_expr *x, int axis, int dim,
                            const rst_key *slice);

/* A view of `x` with a shape that has no elements. */
rst_expr *rsti_emptied(const char *operation, rst_expr *x, int rank, const int64_t *shape);
/* These take an `x` that has failed. A reshape's shape has the right count, and no -1. */
rst_expr *rsti_reshaped(const char *operation, rst_expr *x, int rank, const int64_t *shape);
rst_expr *rsti_flattened(rst_expr *x);
rst_expr *rsti_broadcast(const char *operation, rst_expr *x, int rank, const int64_t *shape);
/* Takes parts that have failed, and checks that the others agree. */
rst_expr *rsti_joined(const char *operation, size_t count, rst_expr *const *parts, int axis);
/* The same join as a remap, if its parts are evenly spaced views of one array. Otherwise false. */
bool rsti_join_evenly(const rst_expr *draft, const char *operation, rst_expr **joined);
/* `x` between two values of rank 0. Any of the three may have failed. */
rst_expr *rsti_padded_axis(rst_expr *x, int axis, const int64_t widths[2],
                           rst_expr *const values[2]);

/* A gather in the making. A pick's `check` says whether its indices must be valid. */
typedef struct rsti_selection {
    const char *operation;
    int rank;
    int64_t shape[RST_MAX_RANK];
    rsti_pick picks[RST_MAX_RANK];
    const void *fill;
} rsti_selection;

/* Takes an `x` that has failed. Checks constant indices. */
rst_expr *rsti_gathered(rst_expr *x, rsti_selection *selection);
/* `indices`, which may have failed, if they can index `x`. */
rst_expr *rsti_indices(const char *operation, const rst_expr *x, rst_expr *indices);
rst_status rsti_check_mode(const char *operation, rst_mode mode);
/* rst_gather_nd(), under another name. */
rst_expr *rsti_gathered_nd(const char *operation, rst_expr *x, rst_expr *indices, int batch_dims);
/* What rst_scatter_along_axis() writes through. */
rst_expr *rsti_elements_along_axis(rst_expr *x, rst_expr *indices, int axis);

/* ---- Numbers. These take operands that have failed. ---- */

/* One instruction on `count` operands, which are broadcast. The result is `dtype`. */
rst_expr *rsti_computed(const char *operation, unsigned action, rst_dtype dtype, int count,
                        rst_expr *const *operands);
/* `x` as a dtype that has an RST_TYPE_, like its own. A weak integer must fit. */
rst_expr *rsti_converted(const char *operation, rst_expr *x, rst_dtype dtype);
/* The result of an operator on Python's numbers, as one of them. */
rst_expr *rsti_weakened(rst_expr *x);
/* `x`, if its dtype has an RST_TYPE_. */
rst_expr *rsti_numeric(const char *operation, rst_expr *x);
/* The dtype that NumPy gives to the sum of two numeric operands, which have not failed. */
rst_dtype rsti_common_dtype(const rst_expr *a, const rst_expr *b);
/* Where a weak integer constant lies: -1 below an integer dtype's range, 1 above it, 0 in it. */
int rsti_compare_with_range(const rst_expr *x, rst_dtype dtype);
/* A constant of rank 0 with the low bits of `bits`, for a dtype of 1, 2, 4 or 8 bytes. */
rst_expr *rsti_scalar(rst_graph *graph, rst_dtype dtype, uint64_t bits);

#endif
