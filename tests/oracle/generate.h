/* What the parts of the generator of random chains share.
 *
 * C leaves the order of a call's arguments open, so at most one of them draws random numbers. That
 * keeps a seed's chain the same under every compiler. */
#ifndef TESTS_ORACLE_GENERATE_H
#define TESTS_ORACLE_GENERATE_H

#include "oracle/evaluate.h"

enum { GENERATOR_POOL = 64 };

typedef struct generator {
    oracle_chain *chain;
    random_state *random;
    oracle_recipe recipe;
    int64_t longest; /* a usual upper bound for a new axis */
    int64_t most;    /* steps that give more elements are discarded */
    int depth;       /* of operands within operands */
    bool wants_bad;  /* the next suitable index array gets bad indices */
    int n_pool;
    oracle_array *pool[GENERATOR_POOL]; /* earlier arrays, to be used again */
} generator;

/* A step with random arguments, or NULL if it does not apply to x. */
typedef oracle_array *random_step(generator *g, oracle_array *x);

static inline bool one_in(generator *g, int64_t n) {
    return random_one_in(g->random, n);
}

static inline int64_t between(generator *g, int64_t low, int64_t high) {
    return random_between(g->random, low, high);
}

/* ---- random_operands.c ---- */

int64_t random_length(generator *g);
tuple random_shape(generator *g, int lowest_rank, int highest_rank);
/* A shape that broadcasts to this one. */
tuple random_narrowing(generator *g, tuple shape, bool same_rank);
/* A shape with as many elements. */
tuple random_factors(generator *g, int64_t count, int rank);
/* Distinct axes, some counted from the end. */
tuple random_axes(generator *g, int rank, int count);
int random_axis(generator *g, int rank);
rst_key random_slice(generator *g, int64_t length);
const void *random_fill(generator *g, const oracle_array *x);
oracle_array *random_input(generator *g, rst_dtype dtype, tuple shape, oracle_domain domain);
/* An input, a constant or an expression that has the shape, and elements like x's. */
oracle_array *random_operand(generator *g, const oracle_array *x, tuple shape);
/* Indices that are valid on an axis. Under RST_MODE_RAISE, `plain` ones are never made bad. */
oracle_array *random_indices(generator *g, tuple shape, int64_t length, rst_mode mode, bool plain);
/* x, cut and stretched to the shape; NULL if it is empty and the shape is not. */
oracle_array *random_fit(generator *g, oracle_array *x, tuple shape);
void remember(generator *g, oracle_array *x);

/* ---- random_steps.c and random_gathers.c ---- */

oracle_array *random_reading(generator *g, oracle_array *x);
random_step random_take, random_take_along_axis, random_gather_nd, random_subscript, random_oindex;

/* ---- random_arithmetic.c ---- */

/* Any type that arithmetic or a conversion takes. */
rst_dtype random_number_type(generator *g);
oracle_array *random_arithmetic(generator *g, oracle_array *x);
/* x in another type, which any number can reach. */
oracle_array *random_conversion(generator *g, oracle_array *x, rst_dtype dtype);
/* Integers of x's type and domain, computed from others. */
oracle_array *random_computed_indices(generator *g, const oracle_array *x, tuple shape);

/* ---- generate.c ---- */

oracle_array *random_assignment(generator *g, oracle_array *x);

#endif
