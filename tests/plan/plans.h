/* Plans text on the CPU, and puts a plan's records into a few words. */
#ifndef TESTS_PLAN_PLANS_H
#define TESTS_PLAN_PLANS_H

#include "support/testing.h"

#include <restride/params.h>

/* The inputs that text may use. All are uint8, so that strides count elements:
 *     x, y  shape (4, 6)      c  shape (2, 3, 4)      v  shape (12,)      o  shape (1, 5, 1)
 * but for the int32 indices i = [2, 0, 2] and p = [3, 0, 2, 1]. */
rst_graph *new_graph(void);

typedef struct plan_case {
    const char *text;
    /* Each record, as in "x+1 4:6>3 3:2>1 out+0": the source and its offset, each dimension as
     * extent:source stride>destination stride, and the destination. Records are joined by " | ". */
    const char *records;
    const char *alias; /* the input that is also the output, if any */
    uint64_t flags;
    uint64_t temporary_bytes;
} plan_case;

/* Asserts each plan's records, and that it gives the values of the same text with neither the
 * simplifier nor an alias. */
void assert_plans(size_t count, const plan_case *cases);

#define ASSERT_PLANS(...)                                                                          \
    do {                                                                                           \
        static const plan_case cases[] = {__VA_ARGS__};                                            \
        assert_plans(COUNT_OF(cases), cases);                                                      \
    } while (0)

/* A case with no alias, flags or temporaries. */
#define GIVES(text_, records_)                                                                     \
    { .text = (text_), .records = (records_) }

#endif
