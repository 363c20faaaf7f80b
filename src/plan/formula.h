/* Records as formulas that a person can read. Offsets are in bytes. */
#ifndef RSTI_FORMULA_H
#define RSTI_FORMULA_H

#include "plan/lower.h"

#include <stdio.h>

typedef struct rsti_printer {
    FILE *out;
    const rsti_program *program;
    const void *blob; /* that the records are in */
    bool json;        /* text goes inside a JSON string */
    int lines_left;
} rsti_printer;

void rsti_print_slot(const rsti_printer *printer, rst_u32 slot);
/* A record of the work list, over one or more lines that start with `indent` spaces. */
void rsti_print_record(rsti_printer *printer, const rst_record *record, int indent);

#endif
