/* Works out an expression one element at a time, straight from its nodes. Arrays on the way may be
 * of any size, as only the elements that reach the result are visited. */
#ifndef TESTS_FUZZ_REFERENCE_H
#define TESTS_FUZZ_REFERENCE_H

#include <restride.h>

typedef enum verdict {
    WORKED_OUT,
    BAD_INDEX,
    MADE_NAN, /* worked out, but some operation computed a NaN, whose bits are open */
    UNKNOWN   /* it would take too long */
} verdict;

/* Writes the elements to `dense`, which has room for them. */
verdict reference_evaluate(const rst_expr *expr, const rst_buffer *inputs, char *dense);

#endif
