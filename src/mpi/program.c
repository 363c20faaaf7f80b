/* Turns a stack program into a graph, and parts of that back into the core's expressions. */
#include "mpi/program.h"

static const rst_dtype dtypes[RST_TYPE_COUNT] = {
    [RST_TYPE_BOOL] = RST_BOOL,       [RST_TYPE_I8] = RST_I8,
    [RST_TYPE_I16] = RST_I16,         [RST_TYPE_I32] = RST_I32,
    [RST_TYPE_I64] = RST_I64,         [RST_TYPE_U8] = RST_U8,
    [RST_TYPE_U16] = RST_U16,         [RST_TYPE_U32] = RST_U32,
    [RST_TYPE_U64] = RST_U64,         [RST_TYPE_F8_E4M3FN] = RST_F8_E4M3FN,
    [RST_TYPE_F8_E5M2] = RST_F8_E5M2, [RST_TYPE_F16] = RST_F16,
    [RST_TYPE_BF16] = RST_BF16,       [RST_TYPE_F32] = RST_F32,
    [RST_TYPE_F64] = RST_F64,         [RST_TYPE_C64] = RST_C64,
    [RST_TYPE_C128] = RST_C128};

rst_dtype rsti_mpi_node_dtype(const rsti_mpi_program *program, int node) {
    return dtypes[program->nodes[node].instruction.result];
}

static int add_node(rsti_mpi_program *program, rst_instruction instruction, int count,
                    const int *arguments) {
    rsti_mpi_node node = {instruction, {-1, -1, -1}, count ? 0 : 1U << instruction.operand};
    for (int k = 0; k < count; k++) {
        node.arguments[k] = arguments[k];
        node.operands |= program->nodes[arguments[k]].operands;
    }
    int found = 0;
    while (found < program->n_nodes && memcmp(&program->nodes[found], &node, sizeof node) != 0)
        found++;
    if (found == program->n_nodes)
        program->nodes[program->n_nodes++] = node;
    return found;
}

/* An operand has one node that loads it, even if the program reads it as several types. */
static int load(rsti_mpi_program *program, rst_instruction instruction) {
    rsti_mpi_operand *operand = &program->operands[instruction.operand];
    if (!operand->program) {
        operand->program = program;
        operand->load = operand->sent = add_node(program, instruction, 0, NULL);
    }
    rst_u32 type = program->nodes[operand->load].instruction.result;
    if (type == instruction.result)
        return operand->load;
    return add_node(program, (rst_instruction){RST_DO_REINTERPRET, type, instruction.result, 0}, 1,
                    &operand->load);
}

void rsti_mpi_read_program(const void *params, const rst_compute *compute,
                           rsti_mpi_program *program) {
    int stack[RST_PARAMS_MAX_DEPTH] = {0}, *top = stack;
    *program = (rsti_mpi_program){.n_operands = (int)compute->n_operands};
    for (rst_u32 k = 0; k < compute->n_instructions; k++) {
        rst_instruction instruction = rst_instructions(params, compute)[k];
        if (instruction.action == RST_DO_LOAD) {
            *top++ = load(program, instruction);
        } else if (instruction.action == RST_DO_EXCHANGE) {
            int lower = top[-2];
            top[-2] = top[-1];
            top[-1] = lower;
        } else {
            int count = instruction.action == RST_DO_SELECT ? 3
                        : instruction.action < RST_DO_ADD   ? 1
                                                            : 2;
            top -= count - 1;
            top[-1] = add_node(program, instruction, count, top - 1);
        }
    }
    program->result = stack[0];
}

static rst_expr *apply(rst_instruction instruction, rst_expr *const *x) {
    static const rst_unary_op unary[] = {
        [RST_DO_NEGATE] = RST_UNARY_NEGATE, [RST_DO_INVERT] = RST_UNARY_INVERT,
        [RST_DO_ABS] = RST_UNARY_ABS,       [RST_DO_CONJ] = RST_UNARY_CONJ,
        [RST_DO_RINT] = RST_UNARY_RINT,     [RST_DO_FLOOR] = RST_UNARY_FLOOR,
        [RST_DO_CEIL] = RST_UNARY_CEIL};
    static_assert(RST_DO_MAXIMUM - RST_DO_ADD == RST_BINARY_MAXIMUM, "they are in the same order");
    rst_dtype result = dtypes[instruction.result];
    switch (instruction.action) {
    case RST_DO_SELECT:
        return rst_where(x[0], x[1], x[2]);
    case RST_DO_CONVERT:
        return rst_cast(x[0], result);
    case RST_DO_REINTERPRET:
        return rst_reinterpret(x[0], result);
    case RST_DO_SWAP_BYTES:
        return rst_cast(rst_reinterpret(x[0], result | RST_SWAPPED), result);
    case RST_DO_REAL:
        return rst_real(x[0]);
    case RST_DO_IMAG:
        return rst_imag(x[0]);
    case RST_DO_DIVIDE:
        return rst_binary(RST_BINARY_DIVIDE, x[0],
                          RST_DTYPE_KIND(result) == RST_KIND_COMPLEX ? rst_real(x[1]) : x[1]);
    default:
        return instruction.action < RST_DO_ADD
                   ? rst_unary(unary[instruction.action], x[0])
                   : rst_binary((rst_binary_op)(instruction.action - RST_DO_ADD), x[0], x[1]);
    }
}

rst_expr *rsti_mpi_express(const rsti_mpi_program *program, rst_expr **values, int node) {
    const rsti_mpi_node *own = &program->nodes[node];
    /* A load has no value only if memory ran out. */
    if (values[node] || own->instruction.action == RST_DO_LOAD)
        return values[node];
    rst_expr *arguments[3] = {NULL};
    for (int k = 0; k < 3 && own->arguments[k] >= 0; k++)
        if (!(arguments[k] = rsti_mpi_express(program, values, own->arguments[k])))
            return NULL;
    return values[node] = apply(own->instruction, arguments);
}
