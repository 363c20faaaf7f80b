/* The oracle: a plain evaluator that shares no code with the library.
 *
 * Each step below is taken twice: at once, element by element, and as an expression through the C
 * API. oracle_check() then runs the expressions on a device, and compares every byte of every
 * buffer. Steps have NumPy's meaning, and their arguments must be valid. */
#ifndef TESTS_ORACLE_ORACLE_H
#define TESTS_ORACLE_ORACLE_H

#include "support/random.h"

#include <restride.h>
#include <stdio.h>

/* A shape, axes, shifts or a position. */
typedef struct tuple {
    int count; /* -1 for Python's None */
    int64_t at[RST_MAX_RANK];
} tuple;

#define TUPLE(...) ((tuple){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})
#define EMPTY_TUPLE ((tuple){0, {0}})
#define NO_TUPLE ((tuple){-1, {0}})

/* What random elements are drawn from. */
typedef struct oracle_domain {
    int64_t length; /* they are indices for an axis of this length; 0 for data */
    bool stray;     /* indices may be far outside it */
} oracle_domain;

#define ORACLE_DATA ((oracle_domain){0, false})

typedef enum oracle_spacing {
    ORACLE_DENSE,
    ORACLE_SPACED, /* random strides: any order, gaps, either sign, unaligned */
    ORACLE_FOLDED  /* the same, and some may be zero */
} oracle_spacing;

typedef struct oracle_layout {
    tuple strides;
    int64_t origin; /* where the element with all indices 0 lies among the bytes */
    int64_t bytes;
    oracle_spacing spacing;
} oracle_layout;

typedef struct oracle_chain oracle_chain;

typedef struct oracle_array {
    oracle_chain *chain;
    rst_expr *expr;
    const char *name;
    rst_dtype dtype;
    oracle_domain domain;
    tuple shape;
    int64_t count, width;
    char *data;           /* dense */
    int64_t *places;      /* in a view for an assignment: each element's in the target, or -1 */
    bool weak;            /* it is one of Python's numbers */
    bool faulty;          /* it depends on a bad index */
    oracle_layout layout; /* of an input */
} oracle_array;

typedef struct oracle_output {
    oracle_array *array;
    oracle_layout layout;
    oracle_array *host; /* the input whose buffer it overlaps, or NULL */
    int64_t shift;      /* from the host's first byte to its own */
    bool declared;      /* the plan is told that the host is its alias */
} oracle_output;

/* What random floating-point data looks like. */
typedef enum oracle_floats {
    ORACLE_BITS,
    ORACLE_FRACTIONS,
    ORACLE_WHOLE,
    ORACLE_HARD /* ties, denormals, NaN and the ends of every range; in integers too */
} oracle_floats;

enum { ORACLE_MAX_INPUTS = 512, ORACLE_MAX_OUTPUTS = 64 };

struct oracle_chain {
    uint64_t seed;
    random_state random;
    oracle_floats floats;
    rst_graph *graph;
    int n_inputs, n_outputs;
    oracle_array *inputs[ORACLE_MAX_INPUTS];
    oracle_output outputs[ORACLE_MAX_OUTPUTS];
    uint64_t budget; /* for the plan's workspace, or 0 */
    bool repeats;    /* an assignment selects a position twice */
    /* The first bad index under RST_MODE_RAISE. */
    struct {
        const char *index; /* in decimal; NULL if all are good */
        int64_t position, length;
    } bad;
    const char *failure; /* the first way in which the library differed, or NULL */
    struct oracle_line *last_line;
    struct oracle_block *blocks;
};

/* ---- Chains ---- */

oracle_chain *oracle_new(uint64_t seed);
void oracle_free(oracle_chain *chain);
/* Zeroed memory and text that last as long as the chain. */
void *oracle_alloc(oracle_chain *chain, int64_t bytes);
const char *oracle_text(oracle_chain *chain, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* The seed, the steps that lead to the outputs, and the failure. */
void oracle_print(const oracle_chain *chain, FILE *stream);

/* ---- Arrays ---- */

/* Random elements, not yet known to the library. Change them at will, and then declare them. */
oracle_array *oracle_values(oracle_chain *chain, rst_dtype dtype, tuple shape,
                            oracle_domain domain);
void oracle_set_integer(oracle_array *x, int64_t position, int64_t value);
oracle_array *oracle_input(oracle_array *values, oracle_spacing spacing);
oracle_array *oracle_constant(oracle_array *values);

oracle_output *oracle_add_output(oracle_array *x, oracle_spacing spacing);
/* An output with the buffer and layout of an input that is not folded. */
oracle_output *oracle_add_in_place(oracle_array *x, oracle_array *input, bool declared);

/* ---- Steps: see <restride.h> ---- */

oracle_array *oracle_slice(oracle_array *x, int axis, int64_t start, int64_t stop, int64_t step);
oracle_array *oracle_index(oracle_array *x, int axis, int64_t index);
oracle_array *oracle_new_axis(oracle_array *x, int axis);
oracle_array *oracle_squeeze(oracle_array *x, tuple axes);
oracle_array *oracle_permute(oracle_array *x, tuple axes);
oracle_array *oracle_reshape(oracle_array *x, tuple shape, rst_order order);
oracle_array *oracle_broadcast(oracle_array *x, tuple shape);
oracle_array *oracle_flip(oracle_array *x, tuple axes);
oracle_array *oracle_rot90(oracle_array *x, int64_t turns, int axis1, int axis2);
oracle_array *oracle_diagonal(oracle_array *x, int64_t offset, int axis1, int axis2);
oracle_array *oracle_windows(oracle_array *x, tuple lengths, tuple axes);
/* The pattern's named axes have `lengths`. `splits` says how many make up each axis of x, and the
 * rest are new. They are put in `order`, and `merges` says how many make up each result axis. */
oracle_array *oracle_rearrange(oracle_array *x, tuple lengths, tuple splits, tuple order,
                               tuple merges);

oracle_array *oracle_roll(oracle_array *x, tuple shifts, tuple axes);
oracle_array *oracle_fftshift(oracle_array *x, tuple axes, bool inverse);
oracle_array *oracle_tile(oracle_array *x, tuple repeats);
oracle_array *oracle_repeat(oracle_array *x, int axis, int64_t count, const int64_t *repeats);
oracle_array *oracle_pad(oracle_array *x, tuple before, tuple after, rst_pad_mode mode,
                         const void *fill);
oracle_array *oracle_concatenate(int count, oracle_array *const *parts, int axis);
oracle_array *oracle_stack(int count, oracle_array *const *parts, int axis);
/* Cuts may be NO_TUPLE. */
void oracle_split(oracle_array *x, int axis, int count, tuple cuts, oracle_array **parts);

typedef struct oracle_key {
    rst_key key;
    oracle_array *indices;
} oracle_key;

oracle_array *oracle_take(oracle_array *x, oracle_array *indices, int axis, rst_mode mode,
                          const void *fill);
oracle_array *oracle_take_along_axis(oracle_array *x, oracle_array *indices, int axis);
oracle_array *oracle_gather_nd(oracle_array *x, oracle_array *indices, int batch_dims);
oracle_array *oracle_subscript(oracle_array *x, int count, const oracle_key *keys);
oracle_array *oracle_oindex(oracle_array *x, int count, const oracle_key *keys, rst_mode mode,
                            const void *fill);

/* x as the start of a view: reading steps on it remember where their elements came from. */
oracle_array *oracle_target(oracle_array *x);
oracle_array *oracle_assign(oracle_array *x, oracle_array *view, oracle_array *values, rst_op op);
oracle_array *oracle_scatter_along_axis(oracle_array *x, oracle_array *indices,
                                        oracle_array *values, int axis, rst_op op);

oracle_array *oracle_cast(oracle_array *x, rst_dtype dtype);
oracle_array *oracle_unary(rst_unary_op op, oracle_array *x);
oracle_array *oracle_binary(rst_binary_op op, oracle_array *a, oracle_array *b);
oracle_array *oracle_where(oracle_array *condition, oracle_array *a, oracle_array *b);
oracle_array *oracle_arange(oracle_chain *chain, int64_t start, int64_t stop, int64_t step);
/* Only oracle_binary() and oracle_where() may take the result, beside an array. */
oracle_array *oracle_weak(oracle_array *x);
oracle_array *oracle_reinterpret(oracle_array *x, rst_dtype dtype);
oracle_array *oracle_complex_part(oracle_array *x, bool imaginary);

/* ---- Random chains ---- */

typedef enum oracle_repertoire {
    ORACLE_EVERYTHING, /* with assignments, several outputs, aliases and overlap */
    ORACLE_READING,    /* one output of one to six reading steps, whose other operands are plain */
    ORACLE_BAD_INDEX,  /* everything, and an input holds bad indices */
    ORACLE_REGULAR,    /* reading steps on dense inputs, with constant indices */
    ORACLE_ARITHMETIC  /* everything, mixed with conversions, arithmetic and views of bytes */
} oracle_repertoire;

typedef struct oracle_recipe {
    oracle_repertoire repertoire;
    bool any_order; /* leave out sums and products whose rounding depends on their order */
    bool no_fp64;   /* leave out float64 arithmetic */
} oracle_recipe;

oracle_chain *oracle_generate(uint64_t seed, oracle_recipe recipe);

/* ---- Comparing with the library ---- */

/* Plans the outputs. A NULL queue plans for no device. */
rst_status oracle_plan(oracle_chain *chain, rst_queue *queue, uint64_t flags, rst_plan **plan);

/* Plans and runs the chain in memory of one kind. If the library differs from the oracle, sets
 * chain->failure and gives false. A crash prints the chain. */
bool oracle_check(oracle_chain *chain, rst_queue *queue, rst_memory memory, uint64_t flags);

/* Whether what rst_expr_view() says about x is true. Sets `*is_view` to whether it found one. */
bool oracle_check_view(oracle_array *x, bool *is_view);

#endif
