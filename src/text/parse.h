/* Reading text, for the bindings. */
#ifndef RSTI_PARSE_H
#define RSTI_PARSE_H

#include <restride.h>
#include <stdbool.h>

/* rst_parse_all(), which also tells a tuple or list of one array from the array itself. */
rst_status rsti_parse_outputs(rst_graph *graph, const char *text, size_t *count,
                              rst_expr *const **exprs, bool *is_sequence);

#endif
