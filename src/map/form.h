/* Forms and terms: the integer arithmetic that index maps are written in.
 *
 * A form is a constant plus weighted terms. A term is a variable, a fold of a form, or a lookup in
 * an index array. Each knows the interval of its values, and the functions that make them are the
 * simplifier: they use the intervals to make no term that is idle. Every rewrite holds for all
 * values of the variables, including those that a guard keeps from ever reaching the form. */
#ifndef RSTI_FORM_H
#define RSTI_FORM_H

#include "base/alloc.h"
#include "expr/table.h"

#include <restride.h>
#include <restride/params.h>
#include <stdbool.h>

/* The slot of no memory: the element at each offset is that offset. */
#define RSTI_SLOT_POSITION UINT32_MAX

/* Memory that maps read or write. Offsets in forms count from `base` in `slot`. */
typedef struct rsti_buffer {
    uint32_t slot;
    int64_t base;          /* for a constant, 0 until it has been put in the blob */
    const void *data;      /* a constant's */
    int64_t low, high;     /* the span of its elements */
    int64_t grain;         /* divides the distance between any two of them */
    int64_t element_bytes; /* as it was declared: maps may see other elements in it */
    int64_t bytes;         /* of all elements */

    /* Buffers that share memory have one home, and each starts `shift` bytes into that. The rest
     * of this paragraph is kept in the home. */
    struct rsti_buffer *home;
    int64_t shift;
    bool overwritten;              /* both read and written by the caller's wish */
    size_t first_write, end_write; /* no step outside these writes it */

    /* Of constants and the workspace. */
    struct rsti_buffer *older;
    bool is_temporary;
    uint32_t first_phase, end_phase; /* of the records that use it */
} rsti_buffer;

typedef struct rsti_term rsti_term;

typedef struct rsti_addend {
    rsti_term *term;
    int64_t weight; /* never 0 */
} rsti_addend;

typedef struct rsti_form {
    int64_t constant;
    int64_t low, high;
    uint64_t variables;         /* the union of its terms' */
    const rsti_addend *addends; /* oldest term first */
    int count;
} rsti_form;

typedef enum rsti_term_kind { RSTI_VARIABLE, RSTI_FOLD, RSTI_LOOKUP } rsti_term_kind;

/* Equal terms are one object, so pointers compare them. */
struct rsti_term {
    rsti_entry entry;
    rsti_term_kind kind;
    unsigned fold;
    unsigned index_type;
    int64_t length;      /* the fold's, or the variable's extent */
    rsti_buffer *buffer; /* a lookup's */
    rsti_form form;      /* what is folded, or the offset of the index */

    size_t id;
    int64_t low, high;
    uint64_t variables; /* a bit for each that it depends on; variables may share a bit */

    /* What the walk numbered `walk` has worked out about this term. */
    size_t walk;
    rsti_form image;
    uint32_t reg;
};

enum { RSTI_MAX_ADDENDS = RST_PARAMS_MAX_REGISTERS };

/* Owns all forms, terms and routes of one planning. After a failure, `status` keeps it and the
 * functions give harmless values, so callers test once, before they rely on a result. */
typedef struct rsti_algebra {
    rsti_arena arena;
    rst_status status;
    bool simplify;
    size_t n_terms, n_walks;
    unsigned n_variables;
    rsti_table terms;

    /* The one sum under construction. */
    int64_t constant;
    int count;
    bool overflow;
    rsti_addend addends[RSTI_MAX_ADDENDS];
} rsti_algebra;

void rsti_algebra_start(rsti_algebra *algebra, rsti_arena arena);
/* Records that an offset or a position does not fit 64 bits. */
void rsti_algebra_overflow(rsti_algebra *algebra);

static inline void *rsti_take(rsti_algebra *algebra, size_t count, size_t size) {
    void *memory = rsti_arena_take(&algebra->arena, count, size);
    if (!memory)
        algebra->status = RST_ERROR_MEMORY;
    return memory;
}

static inline rsti_form rsti_number(int64_t value) {
    return (rsti_form){.constant = value, .low = value, .high = value};
}

/* A new variable that runs from 0 to extent - 1, or the number 0 if the extent is 1. */
rsti_form rsti_variable(rsti_algebra *algebra, int64_t extent);
/* The form of the one term that equals `wanted`, whose fields are set up to `high`, but for `id`.
 */
rsti_form rsti_intern(rsti_algebra *algebra, const rsti_term *wanted);

/* Builds a sum. Nothing else may make a form between its start and its end. */
void rsti_sum_start(rsti_algebra *algebra, int64_t constant);
void rsti_sum_term(rsti_algebra *algebra, rsti_term *term, int64_t weight);
void rsti_sum_form(rsti_algebra *algebra, const rsti_form *form, int64_t weight);
void rsti_sum_into(rsti_algebra *algebra, rsti_form *sum);

static inline rsti_form rsti_sum_end(rsti_algebra *algebra) {
    rsti_form sum;
    rsti_sum_into(algebra, &sum);
    return sum;
}

/* form * weight + constant */
rsti_form rsti_affine(rsti_algebra *algebra, const rsti_form *form, int64_t weight,
                      int64_t constant);

bool rsti_forms_equal(const rsti_form *a, const rsti_form *b);
/* Whether its terms are all variables. */
bool rsti_is_linear(const rsti_form *form);
int64_t rsti_weight_of(const rsti_form *form, const rsti_term *term);

/* Around some number, a fold is a straight line for `before` smaller and `after` larger ones. */
typedef struct rsti_stretch {
    uint64_t before, after;
    int slope;
} rsti_stretch;

/* For any fold but RST_FOLD_FROM_END, _GUARD and _NONE. */
rsti_stretch rsti_fold_stretch(unsigned fold, int64_t length, int64_t i);
rsti_form rsti_fold(rsti_algebra *algebra, unsigned fold, const rsti_form *form, int64_t length);

/* Turns each n * (k / n) + k % n in a form back into k. */
void rsti_recombine(rsti_algebra *algebra, rsti_form *form);

/* The folded index at `offset` in a buffer. */
rsti_form rsti_lookup(rsti_algebra *algebra, rsti_buffer *buffer, const rsti_form *offset,
                      unsigned index_type, unsigned fold, int64_t length);

#endif
