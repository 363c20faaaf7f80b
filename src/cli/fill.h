/* The data of an input of `bench` or `selftest`, in memory. */
#ifndef CLI_FILL_H
#define CLI_FILL_H

#include "cli/input.h"

/* Whether it is an array of integers whose values are left to input_fill()'s `any_bound`. */
bool input_is_unbounded(const input *array);

/* Writes the array's data: the file's, or values that depend only on the description and seed. */
bool input_fill(const input *array, uint64_t seed, int64_t any_bound, void *data);

#endif
