/* Runs one kind of expression at random sizes, planned for many machines, against the interpreter.
 */
#ifndef TESTS_CPU_TRIAL_H
#define TESTS_CPU_TRIAL_H

#include "cpu/reached.h"
#include "support/testing.h"

#include <stdbool.h>

enum { TRIAL_THREADS = 7 }; /* of the pool */

enum {
    TRIAL_IN_PLACE = 1,                  /* the output is the first input */
    TRIAL_UNIQUE = 2,                    /* indices are a permutation, and the plan is told so */
    TRIAL_BAD_INDEX = 4,                 /* a few indices fail their check */
    TRIAL_LITERAL = 8,                   /* without the simplifier, which leaves general maps */
    TRIAL_NUMBERS = 32,                  /* elements are numbers, to compute with */
    TRIAL_BYTES = 16,                    /* elements and indices are single bytes */
    TRIAL_IN_BANDS = 64 | TRIAL_IN_PLACE /* under a budget that leaves no room for a copy */
};

/* In both texts, the letters A to E stand for random lengths, and M for a random mode. `inputs` is
 * like "x[A,B] i[C]<A", where i holds indices for an axis of length A. An expression that has
 * "add" in it gets numbers, and any other gets elements of any width. */
typedef struct recipe {
    const char *expression, *inputs;
    unsigned flags;
} recipe;

/* $CPU_TRIALS multiplies the number of trials. It first forgets what was reached. */
void try_recipes(size_t count, const recipe *recipes);

#endif
