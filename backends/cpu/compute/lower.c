/* From a record's instructions to steps: picks loops, builds what has no loop of its own from
 * others, and fuses the runs that the table knows. */
#include "cpu/compute/steps.h"

typedef struct value {
    uint16_t number;
    uint32_t type;
    bool is_constant;
} value;

typedef struct lowering {
    const rsti_cpu_loop_table *table;
    rsti_cpu_pass *steps;
    int n_steps;
    uint32_t constants;
    uint8_t parts; /* of the steps to come */
} lowering;

static bool is_signed(uint32_t type) {
    return type >= RST_TYPE_I8 && type <= RST_TYPE_I64;
}

static bool is_integer(uint32_t type) {
    return type >= RST_TYPE_I8 && type <= RST_TYPE_U64;
}

static bool is_short_float(uint32_t type) {
    return type >= RST_TYPE_F8_E4M3FN && type <= RST_TYPE_BF16;
}

static bool is_complex(uint32_t type) {
    return type >= RST_TYPE_C64;
}

static uint32_t part_of(uint32_t complex) {
    return complex - RST_TYPE_C64 + RST_TYPE_F32;
}

/* The unsigned integer of the same size, if there is one. */
static uint32_t bits_of(uint32_t type) {
    return type == RST_TYPE_C128 ? type
                                 : RST_TYPE_U8 + (uint32_t)__builtin_ctz(rst_type_bytes(type));
}

static value as(value x, uint32_t type) {
    x.type = type;
    return x;
}

static value emit(lowering *l, rsti_cpu_vector_loop *loop, uint32_t result, int count,
                  const value *inputs) {
    rsti_cpu_pass *step = &l->steps[l->n_steps];
    uint32_t narrowest = rst_type_bytes(result);
    *step = (rsti_cpu_pass){.loop = loop,
                            .n_inputs = (uint8_t)count,
                            .parts = l->parts,
                            .is_constant = true,
                            .bytes = (uint8_t)(narrowest * l->parts)};
    for (int k = 0; k < RSTI_CPU_MAX_INPUTS; k++) {
        value input = inputs[k < count ? k : 0];
        step->inputs[k] = input.number;
        step->is_constant &= input.is_constant;
        narrowest = rst_type_bytes(input.type) < narrowest ? rst_type_bytes(input.type) : narrowest;
    }
    step->chunk = (uint8_t)RSTI_CPU_CHUNK(narrowest);
    return (value){(uint16_t)(RSTI_CPU_FIRST_RESULT + l->n_steps++), result, step->is_constant};
}

static value convert(lowering *l, value x, uint32_t to);

static value convert_to_complex(lowering *l, value x, uint32_t to) {
    if (!is_complex(x.type))
        return convert(l, convert(l, x, part_of(to)), to);
    l->parts = 2;
    x = convert(l, as(x, part_of(x.type)), part_of(to));
    l->parts = 1;
    return as(x, to);
}

/* A float32 on the way must be exact, or rounded to odd. */
static value convert_to_short_float(lowering *l, value x, uint32_t to) {
    if (x.type == RST_TYPE_I32 || x.type == RST_TYPE_U32)
        x = convert(l, x, RST_TYPE_F64);
    rsti_cpu_vector_loop *to_odd = l->table->to_odd[x.type];
    return convert(l, to_odd ? emit(l, to_odd, RST_TYPE_F32, 1, &x) : convert(l, x, RST_TYPE_F32),
                   to);
}

static value convert(lowering *l, value x, uint32_t to) {
    if (x.type == to)
        return x;
    rsti_cpu_vector_loop *loop = l->table->conversions[x.type][to];
    if (loop)
        return emit(l, loop, to, 1, &x);
    if (x.type == RST_TYPE_BOOL)
        return convert(l, as(convert(l, as(x, RST_TYPE_U8), RST_TYPE_BOOL), RST_TYPE_U8), to);
    if (is_complex(to))
        return convert_to_complex(l, x, to);
    if (is_short_float(x.type))
        return convert(l, convert(l, x, RST_TYPE_F32), to);
    if (is_short_float(to))
        return convert_to_short_float(l, x, to);
    /* Among integers, only widening needs a sign, and only the source's. */
    if (is_signed(to))
        return as(convert(l, x, bits_of(to)), to);
    return convert(l, as(x, bits_of(x.type)), to);
}

/* The operands have the type of the last. Those of a comparison give a bool. */
static value operate(lowering *l, uint32_t action, uint32_t result, int count, value *operands) {
    uint32_t type = operands[count - 1].type, instead = bits_of(type);
    rsti_cpu_vector_loop *loop = l->table->operations[action][type];
    if (loop)
        return emit(l, loop, result, count, operands);
    bool by_parts = is_complex(type) && action != RST_DO_SELECT;
    bool widens =
        !by_parts && !is_integer(type) && action != RST_DO_SELECT && action != RST_DO_SWAP_BYTES;
    instead = by_parts ? part_of(type) : widens ? RST_TYPE_F32 : instead;
    for (int k = action == RST_DO_SELECT; k < count; k++)
        operands[k] = widens ? convert(l, operands[k], instead) : as(operands[k], instead);
    uint8_t parts = l->parts;
    l->parts = by_parts ? 2 : parts;
    value y = operate(l, action, result == type ? instead : result, count, operands);
    l->parts = parts;
    return widens ? convert(l, y, result) : as(y, result);
}

static void exchange(value *pair) {
    value first = pair[0];
    pair[0] = pair[1];
    pair[1] = first;
}

/* `top` is past the last value of the stack, and so is the result. */
static value *lower_instruction(lowering *l, const rst_instruction *next, value *top) {
    uint32_t action = next->action;
    int count = action == RST_DO_SELECT ? 3 : action >= RST_DO_ADD ? 2 : 1;
    switch (action) {
    case RST_DO_LOAD:
        *top = (value){(uint16_t)next->operand, next->type, l->constants >> next->operand & 1};
        return top + 1;
    case RST_DO_EXCHANGE:
        exchange(top - 2);
        return top;
    case RST_DO_REINTERPRET:
        top[-1].type = next->result;
        return top;
    case RST_DO_CONVERT:
        top[-1] = convert(l, top[-1], next->result);
        return top;
    case RST_DO_GREATER:
    case RST_DO_GREATER_EQUAL:
        exchange(top - 2);
        action -= RST_DO_GREATER - RST_DO_LESS;
        break;
    case RST_DO_ADD:
    case RST_DO_MULTIPLY:
        if (top[-2].is_constant)
            exchange(top - 2);
        break;
    default:
        break;
    }
    top -= count;
    *top = operate(l, action, next->result, count, top);
    return top + 1;
}

/* Has `outer` do the work of `inner`, which is left without a loop. */
static void absorb(rsti_cpu_pass *outer, rsti_cpu_pass *inner, const rsti_cpu_fusion *fusion) {
    rsti_cpu_pass old = *outer;
    outer->n_inputs = 0;
    for (int k = 0; k < old.n_inputs; k++)
        for (int j = 0; j < (k == fusion->place ? inner->n_inputs : 1); j++)
            outer->inputs[outer->n_inputs++] =
                k == fusion->place ? inner->inputs[j] : old.inputs[k];
    for (int k = outer->n_inputs; k < RSTI_CPU_MAX_INPUTS; k++)
        outer->inputs[k] = outer->inputs[0];
    outer->loop = fusion->fused;
    outer->chunk = inner->chunk > old.chunk ? inner->chunk : old.chunk;
    inner->loop = NULL;
}

/* Gives whether the step took one of its inputs in. */
static bool fuse(const lowering *l, rsti_cpu_pass *outer) {
    for (size_t k = 0; k < l->table->n_fusions; k++) {
        const rsti_cpu_fusion *fusion = &l->table->fusions[k];
        if (fusion->outer != outer->loop || outer->inputs[fusion->place] < RSTI_CPU_FIRST_RESULT)
            continue;
        rsti_cpu_pass *inner = &l->steps[outer->inputs[fusion->place] - RSTI_CPU_FIRST_RESULT];
        if (fusion->inner == inner->loop && inner->parts == outer->parts &&
            inner->is_constant == outer->is_constant) {
            absorb(outer, inner, fusion);
            return true;
        }
    }
    return false;
}

/* Closes the gaps that fusing left. */
static int renumber(rsti_cpu_pass *steps, int count) {
    uint16_t numbers[RSTI_CPU_MAX_STEPS];
    int kept = 0;
    for (int k = 0; k < count; k++) {
        if (!steps[k].loop)
            continue;
        for (uint16_t *input = steps[k].inputs; input < steps[k].inputs + RSTI_CPU_MAX_INPUTS;
             input++)
            *input =
                *input < RSTI_CPU_FIRST_RESULT ? *input : numbers[*input - RSTI_CPU_FIRST_RESULT];
        numbers[k] = (uint16_t)(RSTI_CPU_FIRST_RESULT + kept);
        steps[kept++] = steps[k];
    }
    return kept;
}

int rsti_cpu_lower(const rst_header *params, const rst_compute *compute, uint32_t constants,
                   const rsti_cpu_loop_table *table, rsti_cpu_pass steps[RSTI_CPU_MAX_STEPS]) {
    lowering l = {.table = table, .steps = steps, .constants = constants, .parts = 1};
    value stack[RST_PARAMS_MAX_DEPTH] = {0}, *top = stack;
    for (uint32_t k = 0; k < compute->n_instructions; k++)
        top = lower_instruction(&l, rst_instructions(params, compute) + k, top);
    if (l.n_steps == 0) {
        l.parts = (uint8_t)rst_type_bytes(stack->type);
        operate(&l, RST_DO_LOAD, RST_TYPE_U8, 1, &(value){stack->number, RST_TYPE_U8, false});
    }
    /* From the result towards the operands, so that each step sees its inputs unfused. The second
     * round joins fused steps. */
    for (int round = 0; round < 2; round++)
        for (int k = l.n_steps - 1; k >= 0; k--)
            while (fuse(&l, &steps[k]))
                continue;
    steps[l.n_steps - 1].is_constant = false; /* it must fill the result */
    return renumber(steps, l.n_steps);
}
