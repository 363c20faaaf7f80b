/* What the compute kernels run: a compute record, or a box that combines without repeats. */
#ifndef RESTRIDE_KERNELS_FORMULA_H
#define RESTRIDE_KERNELS_FORMULA_H

#include "builder.h"

struct formula {
    const rst_move *move; /* has the dimensions and the destination */
    int64_t dst_offset;
    uint32_t n_operands;
    const rst_move *operands[RST_PARAMS_MAX_OPERANDS];
    uint32_t scalars[RST_PARAMS_MAX_OPERANDS]; /* the rsti_array flags of those that are */
    uint32_t n_instructions;
    rst_instruction program[RST_PARAMS_MAX_INSTRUCTIONS];
    enum kernel kernel;
};

/* computes.c */
struct task rsti_gpu_formula_task(struct builder *builder, const struct formula *formula,
                                  struct choice *choice);

/* An operand that strides alone do not describe. */
static inline bool is_indexed(const rst_move *operand) {
    return operand->record.kind == RST_RECORD_MAP || ((const rst_box *)operand)->n_lookups > 0;
}

#endif
