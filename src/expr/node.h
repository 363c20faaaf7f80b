/* What a graph is made of. Every operation is built from a few kinds of node, and the stages below
 * this folder know only those.
 *
 * Nodes never change, operands are older than their users, and whoever builds a node has checked
 * it: rsti_count() accepts its shape, and what it says below holds. Apart from inputs, equal nodes
 * are one node. */
#ifndef RSTI_NODE_H
#define RSTI_NODE_H

#include "base/alloc.h"
#include "expr/table.h"

#include <restride.h>
#include <restride/params.h>
#include <stdbool.h>

typedef enum rsti_node_kind {
    RSTI_NODE_ERROR, /* never an operand */
    RSTI_NODE_ARRAY,
    RSTI_NODE_REMAP,
    RSTI_NODE_RESHAPE,
    RSTI_NODE_JOIN,
    RSTI_NODE_GATHER,
    RSTI_NODE_ASSIGN,
    RSTI_NODE_PART,
    RSTI_NODE_MERGE,
    RSTI_NODE_ARANGE,
    RSTI_NODE_COMPUTE
} rsti_node_kind;

/* An input, or a constant. rsti_span() accepts its layout. */
typedef struct rsti_array {
    const int64_t *strides; /* never NULL; dense for a constant */
    const void *data;       /* a constant's; NULL for an input */
    size_t input;           /* an input's place in the order of declaration */
    const char *name;       /* or NULL */
    bool is_fill;           /* keeps a fill value from being the node that is assigned to */
} rsti_array;

/* Position i of a remap reads its operand, along one of the operand's axes, at
 *     fold(offset + steps[0] * i[dims[0]] + steps[1] * i[dims[1]], the axis's length).
 * A step of 0 leaves its dimension unread. Unless the remap is empty, the sum never overflows, the
 * axis is not empty, twice its length fits a reflection, and the result lies on the axis. */
typedef struct rsti_rule {
    int64_t offset;
    int64_t steps[2];
    int dims[2];
    unsigned fold; /* RST_FOLD_NONE, _WRAP, _CLIP, _TRIM, _REFLECT or _SYMMETRIC */
} rsti_rule;

/* Parts side by side along an axis. A constant pad is a join with broadcast constants. */
typedef struct rsti_join {
    int axis;
    size_t count;
    rst_expr *const *parts; /* of the join's rank and dtype; some may be empty */
    const int64_t *starts;  /* count + 1 running totals, from 0 */
} rsti_join;

/* How position i of a gather reads one axis of its operand. */
typedef struct rsti_pick {
    /* NULL: at i[dim]. Otherwise at indices[i[dim], i[dim + 1], ...], where an axis of length 1
     * broadcasts. Indices have an integer dtype. The axis is empty only under RST_MODE_FILL, or if
     * there are no indices or the gather is empty. */
    rst_expr *indices;
    int dim;
    rst_mode mode;
    /* Whether a plan must check all the indices, even if it reads none of them. Only under
     * RST_MODE_RAISE. Constants are checked when the node is built. */
    bool check;
} rsti_pick;

typedef struct rsti_gather {
    const rsti_pick *picks; /* one for each axis of the operand */
    rst_expr *fill;         /* a constant of rank 0; NULL unless a pick has RST_MODE_FILL */
    const char *operation;  /* a string literal that starts the message for a bad index */
} rsti_gather;

/* The operand, after an assignment. Followed through operands and parts, `view` ends only at the
 * operand itself, or at constants, where elements are dropped. It meets no merge, and not both a
 * join and a part. Indices are ordinary expressions. */
typedef struct rsti_assign {
    rst_expr *view;
    rst_expr *values; /* of the view's shape and dtype */
    rst_op op;        /* one that <restride/params.h> has for the dtype */
} rsti_assign;

/* The int64 numbers start + step * i. None overflows, and they span less than 2^62. */
typedef struct rsti_arange {
    int64_t start, step;
} rsti_arange;

/* One instruction of <restride/params.h> at each position. Its type is the last operand's. */
typedef struct rsti_compute {
    unsigned action; /* not RST_DO_LOAD or RST_DO_EXCHANGE */
    int count;
    rst_expr *operands[3]; /* of the node's shape, in the order that they are pushed */
} rsti_compute;

struct rst_expr {
    rsti_node_kind kind;
    int rank;
    size_t id; /* counts the graph's nodes from 0, in order of age */
    rst_graph *graph;
    rst_dtype dtype;
    const int64_t *shape;
    int64_t count;     /* of elements */
    rst_expr *operand; /* NULL for an error, an array, a join, an arange and a computation */
    bool weak;         /* one of Python's numbers: see rst_weak() */
    union {
        struct {
            rst_status status;
            const char *message;
        } error;
        rsti_array array;
        const rsti_rule *rules; /* a remap's: one for each axis of the operand */
        rsti_join join;
        rsti_gather gather;
        rsti_assign assign;
        /* A part has its operand's axes, and perhaps more. Those run densely through the bytes of
         * the operand's element, from this offset. */
        int64_t part_offset;
        rsti_arange arange;
        rsti_compute compute;
        /* A reshape keeps row-major order. A merge lacks its operand's last axis, whose elements
         * together are one of its own. They need nothing more. */
    };
    /* Private to this folder. */
    rsti_entry entry;
    size_t walk;       /* the latest walk that came here */
    rst_expr *pending; /* the next node that it has yet to visit */
};

struct rst_graph {
    rsti_arena arena;
    size_t n_nodes;
    size_t n_inputs;
    rst_expr **inputs;
    bool has_values; /* whether any node is a part, a merge, an arange or a computation */
    struct rsti_graph_tables *tables; /* private to this folder */
};

/* Keeps the nodes that a graph has so far, until one more rst_graph_free(). Any thread may. */
rst_graph *rsti_graph_retain(rst_graph *graph);

/* The nodes whose elements make up a node's own: not its indices, its fill, or what it assigns. */
static inline size_t rsti_sources(const rst_expr *x, rst_expr *const **sources) {
    if (x->kind == RSTI_NODE_JOIN) {
        *sources = x->join.parts;
        return x->join.count;
    }
    if (x->kind == RSTI_NODE_COMPUTE) {
        *sources = x->compute.operands;
        return (size_t)x->compute.count;
    }
    *sources = &x->operand;
    return x->operand != NULL;
}

/* The RST_TYPE_ of a dtype, in either byte order, or RST_TYPE_COUNT if it has none. */
unsigned rsti_type_of(rst_dtype dtype);

#endif
