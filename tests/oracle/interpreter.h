/* Runs a plan's records as <restride/params.h> defines them, one position at a time. */
#ifndef TESTS_ORACLE_INTERPRETER_H
#define TESTS_ORACLE_INTERPRETER_H

#include <restride.h>
#include <restride/params.h>
#include <stdbool.h>

extern const rst_dtype interpreter_dtypes[RST_TYPE_COUNT];

/* Whether an action is defined for a type. */
bool interpreter_takes(uint32_t action, uint32_t type);

/* One instruction from RST_DO_CONVERT on. Only those from RST_DO_ADD on read b. */
void interpreter_apply(const rst_instruction *step, char *to, const char *a, const char *b);

typedef struct interpreter_bounds {
    const char *low, *high;
} interpreter_bounds;

/* Both arrays have an entry for each slot, and `bounds` may be NULL. Aborts if a record breaks a
 * rule of <restride/params.h>, or leaves the bounds. Compare floats that were computed with
 * element_matches() of "oracle/elements.h", since their NaN may be any. */
rst_fault interpret(const rst_header *params, void *const *addresses,
                    const interpreter_bounds *bounds);

#endif
