/* What NumPy's subscripts and ArrayFire's have in common. */
#ifndef RSTI_KEYS_H
#define RSTI_KEYS_H

#include "expr/build.h"

/* Checks that the keys fit `x`, and that none is of the `refused` kind. Sets `*spare` to the number
 * of axes that no key takes, which the ellipsis stands for. */
rst_status rsti_check_keys(const char *operation, const rst_expr *x, int count, const rst_key *keys,
                           rst_key_kind refused, int *spare);

#endif
