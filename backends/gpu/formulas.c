/* Turns records into formulas, and picks the narrowest kernel that runs them. */
#include "formula.h"

/* Sets of types. */
enum {
    FLOAT64_TYPES = 1 << RST_TYPE_F64 | 1 << RST_TYPE_C128,
    FLOAT32_TYPES = 1 << RST_TYPE_BF16 | 1 << RST_TYPE_F32 | 1 << RST_TYPE_C64,
    LONG_TYPES = 1 << RST_TYPE_I64 | 1 << RST_TYPE_U64 | 1 << RST_TYPE_C64 | FLOAT64_TYPES
};

/* A smaller box is combined as a scatter is, which needs no further module. */
enum { FEWEST_COMBINED = 4096 };

static bool is_uniform(const rst_move *operand) {
    if (is_indexed(operand) || (operand->flags & RST_MOVE_POSITION))
        return false;
    for (uint32_t index = 0; index < operand->rank; index++)
        if (rst_dims(&operand->record)[index].src_stride != 0)
            return false;
    return true;
}

/* How the kernel can round what an instruction loads, in place of the conversion after it. */
static uint32_t rounding_after(const rst_instruction *load, const rst_instruction *end) {
    const rst_instruction *next = load + 1;
    if (next == end || next->action != RST_DO_CONVERT || !(FLOAT64_TYPES >> next->type & 1))
        return 0;
    if (next->result == RST_TYPE_F32 || next->result == RST_TYPE_C64)
        return RSTI_ARRAY_TO_NEAREST;
    return next->result >= RST_TYPE_F8_E4M3FN && next->result <= RST_TYPE_BF16 ? RSTI_ARRAY_TO_ODD
                                                                               : 0;
}

static uint32_t scalar_flags(const struct formula *formula, uint32_t k) {
    const rst_instruction *end = formula->program + formula->n_instructions;
    if (!is_uniform(formula->operands[k]))
        return 0;
    uint32_t rounding = RSTI_ARRAY_TO_NEAREST | RSTI_ARRAY_TO_ODD;
    for (const rst_instruction *load = formula->program; load < end; load++)
        if (load->action == RST_DO_LOAD && load->operand == k)
            rounding &= rounding_after(load, end);
    bool fits = rounding || formula->operands[k]->element_bytes <= sizeof(uint64_t);
    return fits ? RSTI_ARRAY_SCALAR | rounding : 0;
}

/* Leaves float64 out of the program where only scalars have it, and are narrowed at once. */
static void find_scalars(struct formula *formula) {
    for (uint32_t k = 0; k < formula->n_operands; k++)
        formula->scalars[k] = scalar_flags(formula, k);
    rst_instruction *next = formula->program;
    for (uint32_t i = 0; i < formula->n_instructions; i++) {
        rst_instruction *kept = next++;
        *kept = formula->program[i];
        if (kept->action != RST_DO_LOAD || formula->scalars[kept->operand] <= RSTI_ARRAY_SCALAR)
            continue;
        uint32_t wanted = formula->program[++i].result;
        kept->type = kept->result = wanted == RST_TYPE_C64 ? RST_TYPE_C64 : RST_TYPE_F32;
        if (wanted != kept->result)
            *next++ = (rst_instruction){RST_DO_CONVERT, kept->result, wanted, 0};
    }
    formula->n_instructions = (uint32_t)(next - formula->program);
}

static struct task task_of(struct builder *builder, struct formula *formula,
                           struct choice *choice) {
    find_scalars(formula);
    uint32_t named = 0, computed = 0;
    for (uint32_t i = 0; i < formula->n_instructions; i++) {
        const rst_instruction *instruction = &formula->program[i];
        uint32_t types = 1U << instruction->type | 1U << instruction->result;
        named |= types;
        if (instruction->action == RST_DO_CONVERT || instruction->action >= RST_DO_NEGATE)
            computed |= types;
    }
    rsti_gpu_need_floats(builder, computed & FLOAT64_TYPES, computed & FLOAT32_TYPES);
    formula->kernel = computed & FLOAT64_TYPES ? KERNEL_COMPUTE_FLOAT64
                      : named & LONG_TYPES     ? KERNEL_COMPUTE64
                                               : KERNEL_COMPUTE32;
    return rsti_gpu_formula_task(builder, formula, choice);
}

struct task rsti_gpu_compute_task(struct builder *builder, const rst_compute *compute,
                                  struct choice *choice) {
    struct formula formula = {&compute->move, compute->dst_offset, compute->n_operands,
                              .n_instructions = compute->n_instructions};
    for (uint32_t k = 0; k < compute->n_operands; k++)
        formula.operands[k] = rst_operand(builder->params, compute, k);
    for (uint32_t i = 0; i < compute->n_instructions; i++)
        formula.program[i] = rst_instructions(builder->params, compute)[i];
    return task_of(builder, &formula, choice);
}

static uint32_t type_of(const rst_move *move) {
    uint32_t doublings = (uint32_t)__builtin_ctz(move->element_bytes);
    switch (move->number) {
    case RST_NUMBER_INT:
        return RST_TYPE_I8 + doublings;
    case RST_NUMBER_UINT:
        return RST_TYPE_U8 + doublings;
    case RST_NUMBER_BFLOAT:
        return RST_TYPE_BF16;
    case RST_NUMBER_COMPLEX:
        return move->element_bytes == 8 ? RST_TYPE_C64 : RST_TYPE_C128;
    default:
        return doublings == 1 ? RST_TYPE_F16 : doublings == 2 ? RST_TYPE_F32 : RST_TYPE_F64;
    }
}

bool rsti_gpu_combining_task(struct builder *builder, const rst_move *move, struct task *task,
                             struct choice *choice) {
    const rst_box *box = (const rst_box *)move;
    if ((move->combine != RST_COMBINE_ADD && move->combine != RST_COMBINE_MULTIPLY) ||
        is_indexed(move) || (move->flags & (RST_MOVE_ORDERED | RST_MOVE_SWAPPED)) ||
        move->count < FEWEST_COMBINED)
        return false;
    struct {
        rst_box box;
        rst_dim dims[RST_PARAMS_MAX_RANK];
    } old;
    old.box = (rst_box){*move, .src_offset = box->dst_offset, .src_slot = move->dst_slot};
    for (uint32_t index = 0; index < move->rank; index++)
        old.dims[index] = (rst_dim){.src_stride = rst_dims(&move->record)[index].dst_stride};

    uint32_t type = type_of(move);
    uint32_t action = move->combine == RST_COMBINE_ADD ? RST_DO_ADD : RST_DO_MULTIPLY;
    struct formula formula = {move,
                              box->dst_offset,
                              2,
                              {&old.box.move, move},
                              .n_instructions = 3,
                              .program = {{RST_DO_LOAD, type, type, 0},
                                          {RST_DO_LOAD, type, type, 1},
                                          {action, type, type, 0}}};
    *task = task_of(builder, &formula, choice);
    return true;
}
