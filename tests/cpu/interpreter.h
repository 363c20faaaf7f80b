/* Runs a plan's records as <restride/params.h> defines them, one position at a time. */
#ifndef TESTS_CPU_INTERPRETER_H
#define TESTS_CPU_INTERPRETER_H

#include <restride/params.h>

/* Of the ways to combine, it knows only sums of integers, float32 and float64. */
rst_fault interpret(const rst_header *params, void *const *addresses);

#endif
