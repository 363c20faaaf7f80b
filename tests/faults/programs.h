/* Whole programs, from making a context to releasing it, with one call after another failing. */
#ifndef TESTS_FAULTS_PROGRAMS_H
#define TESTS_FAULTS_PROGRAMS_H

#include "faults/injection.h"
#include "support/testing.h"

/* Runs each program with the first of the calls failing, then the second, and so on to its last;
 * then again with every later call failing too. Each time the program must get the right values,
 * or `expected` and then work on the same queue. Neither allocations nor `driver`'s objects, if
 * that is not NULL, may be left. */
void fail_each_call(const char *selector, weak_point *calls, rst_status expected,
                    const weak_point *driver);

#endif
