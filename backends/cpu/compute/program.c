/* Runs a program's steps over strips of rows, whose values stay in the first cache. */
#include "cpu/compute/steps.h"
#include "cpu/job.h"

#include <string.h>

enum {
    /* Of the widest value's strip. Shorter ones need more calls, and longer ones leave memory idle.
     */
    STRIP_BYTES = 1536,
    MAX_VALUES = RSTI_CPU_FIRST_RESULT + RSTI_CPU_MAX_STEPS
};

/* The scratch holds a buffer for each operand, then those of the steps, and then the machine's
 * arrays. */
struct rsti_cpu_program {
    const rsti_cpu_loop_table *table;
    int n_operands, n_steps, n_buffers;
    uint32_t constants; /* a bit for each operand that is one value throughout */
    uint8_t operand_bytes[RST_PARAMS_MAX_OPERANDS];
    ptrdiff_t chunk;        /* the longest of any step */
    ptrdiff_t strip;        /* the last of a row may be up to twice as long */
    ptrdiff_t buffer_bytes; /* room for that */
    int64_t cost;
    rsti_cpu_pass steps[];
};

/* A step, with the places of its inputs and its result. */
typedef struct call {
    rsti_cpu_vector_loop *loop;
    rsti_cpu_input inputs[RSTI_CPU_MAX_INPUTS];
    const rsti_cpu_strip *result;
    ptrdiff_t parts;
} call;

/* What the steps work on: a strip for each value. Only those of operands and the result move. */
typedef struct machine {
    const rsti_cpu_program *program;
    void *scratch;
    rsti_cpu_strip *strips, result;
    uint8_t *steps; /* for each value, as in rsti_cpu_input */
    call *calls, *end;
} machine;

static const rsti_cpu_loop_table *table_for(rsti_isa isa) {
#ifdef RST_HAVE_AVX512
    if (isa == RSTI_ISA_AVX512 || isa == RSTI_ISA_AVX512_VBMI)
        return &rsti_cpu_compute_avx512;
#endif
#ifdef RST_HAVE_AVX2
    if (isa == RSTI_ISA_AVX2)
        return &rsti_cpu_compute_avx2;
#endif
    (void)isa;
    return &rsti_cpu_compute_generic;
}

static bool is_constant(const rst_move *operand) {
    bool is_plain =
        operand->record.kind == RST_RECORD_BOX && !((const rst_box *)operand)->n_lookups;
    for (uint32_t d = 0; is_plain && d < operand->rank; d++)
        is_plain = rst_dims(&operand->record)[d].src_stride == 0;
    return is_plain;
}

static rsti_cpu_pass *maker_of(rsti_cpu_program *program, uint16_t value) {
    return value < RSTI_CPU_FIRST_RESULT ? NULL : &program->steps[value - RSTI_CPU_FIRST_RESULT];
}

/* A step takes the first buffer that holds nothing still wanted. Constant steps may run just once,
 * so they have buffers of their own, and keep those that the others read. */
static void assign_buffers(rsti_cpu_program *program, bool constant) {
    bool is_taken[MAX_VALUES] = {0};
    const int first = program->n_buffers;
    for (rsti_cpu_pass *step = program->steps; step < program->steps + program->n_steps; step++) {
        if (step->is_constant != constant)
            continue;
        int buffer = first;
        while (is_taken[buffer])
            buffer++;
        is_taken[buffer] = true;
        step->buffer = (uint8_t)buffer;
        program->n_buffers = (int)rsti_cpu_max(program->n_buffers, buffer + 1);
        for (int k = 0; k < step->n_inputs; k++)
            if (maker_of(program, step->inputs[k]))
                is_taken[maker_of(program, step->inputs[k])->buffer] = false;
    }
}

static void choose_sizes(rsti_cpu_program *program) {
    ptrdiff_t widest = 1;
    program->chunk = 1;
    for (int k = 0; k < program->n_operands; k++)
        widest = rsti_cpu_max(widest, program->operand_bytes[k]);
    for (int k = 0; k < program->n_steps; k++) {
        widest = rsti_cpu_max(widest, program->steps[k].bytes);
        program->chunk = rsti_cpu_max(program->chunk, program->steps[k].chunk);
        /* A pass through the first cache is about four times as fast as a copy in memory. */
        program->cost += program->steps[k].bytes;
    }
    program->cost = program->cost / 4 + 1;
    program->strip = STRIP_BYTES / widest;
    program->buffer_bytes = 2 * program->strip * widest + RSTI_LINE_BYTES;
}

const rsti_cpu_program *rsti_cpu_program_build(const rst_header *params, const rst_compute *compute,
                                               rsti_isa isa, rsti_arena *arena) {
    rsti_cpu_pass steps[RSTI_CPU_MAX_STEPS];
    uint32_t constants = 0;
    for (uint32_t k = 0; k < compute->n_operands; k++)
        constants |= (uint32_t)is_constant(rst_operand(params, compute, k)) << k;
    int n_steps = rsti_cpu_lower(params, compute, constants, table_for(isa), steps);
    size_t step_bytes = (size_t)n_steps * sizeof *steps;
    rsti_cpu_program *program = rsti_cpu_take(arena, 1, sizeof *program + step_bytes);
    if (!program)
        return NULL;
    *program = (rsti_cpu_program){.table = table_for(isa),
                                  .n_operands = (int)compute->n_operands,
                                  .n_steps = n_steps,
                                  .constants = constants,
                                  .n_buffers = (int)compute->n_operands};
    memcpy(program->steps, steps, step_bytes);
    for (uint32_t k = 0; k < compute->n_operands; k++)
        program->operand_bytes[k] = (uint8_t)rst_operand(params, compute, k)->element_bytes;
    assign_buffers(program, true);
    assign_buffers(program, false);
    choose_sizes(program);
    return program;
}

size_t rsti_cpu_program_scratch(const rsti_cpu_program *program) {
    size_t values = RSTI_CPU_FIRST_RESULT + (size_t)program->n_steps;
    size_t arrays = values * (sizeof(call) + sizeof(rsti_cpu_strip) + 1);
    return (size_t)(program->n_buffers * program->buffer_bytes) +
           (arrays / RSTI_LINE_BYTES + 1) * RSTI_LINE_BYTES;
}

int64_t rsti_cpu_program_cost(const rsti_cpu_program *program) {
    return program->cost;
}

static char *buffer_of(const rsti_cpu_program *program, void *scratch, int buffer) {
    return (char *)scratch + buffer * program->buffer_bytes;
}

static void perform(const call *next, ptrdiff_t rows, ptrdiff_t count) {
    next->loop((char *)next->result->data, next->result->row_stride, next->inputs, rows,
               count * next->parts);
}

/* Lists the calls for rows of `length`, once the operands' steps are set. Constant steps whose
 * inputs are ready run at once. With `is_direct`, the last call writes the machine's result. */
static void link_calls(machine *m, ptrdiff_t length, bool is_direct) {
    const rsti_cpu_program *program = m->program;
    rsti_cpu_strip *made = m->strips + RSTI_CPU_FIRST_RESULT;
    m->end = m->calls;
    for (int k = 0; k < program->n_steps; k++) {
        const rsti_cpu_pass *step = &program->steps[k];
        made[k] =
            (rsti_cpu_strip){buffer_of(program, m->scratch, step->buffer), length * step->bytes};
        *m->end = (call){step->loop, .result = &made[k], .parts = step->parts};
        for (int j = 0; j < RSTI_CPU_MAX_INPUTS; j++) {
            ptrdiff_t bytes = j < step->n_inputs ? m->steps[step->inputs[j]] : 0;
            m->end->inputs[j] =
                (rsti_cpu_input){&m->strips[step->inputs[j]], bytes >> __builtin_ctz(step->parts)};
        }
        m->steps[RSTI_CPU_FIRST_RESULT + k] = step->is_constant ? 0 : step->bytes;
        if (step->is_constant) {
            made[k].row_stride = 0;
            perform(m->end, 1, program->chunk);
        } else {
            m->end++;
        }
    }
    if (is_direct)
        m->end[-1].result = &m->result;
}

/* A loop may not write what it reads, so then the result goes by way of a buffer. */
static bool reads_result(const rsti_cpu_program *program, const rsti_cpu_rows *operands,
                         const rsti_cpu_rows *result) {
    const rsti_cpu_pass *last = &program->steps[program->n_steps - 1];
    bool reads = false;
    for (const uint16_t *input = last->inputs; input < last->inputs + last->n_inputs; input++)
        reads |= *input < RSTI_CPU_FIRST_RESULT && operands[*input].data == result->data;
    return reads;
}

static void add_copy(machine *m, ptrdiff_t bytes) {
    const rsti_cpu_strip *from = m->end[-1].result;
    *m->end++ = (call){m->program->table->operations[RST_DO_LOAD][RST_TYPE_U8],
                       {{from, 1}, {from, 0}, {from, 0}, {from, 0}},
                       &m->result,
                       bytes};
}

/* Makes an operand's strip `count` copies, for each row, of that row's one value. */
static void spread(machine *m, int k, const rsti_cpu_rows *operand, ptrdiff_t first, ptrdiff_t rows,
                   ptrdiff_t count) {
    const rsti_cpu_program *program = m->program;
    char *buffer = buffer_of(program, m->scratch, k);
    ptrdiff_t bytes = count * program->operand_bytes[k];
    rsti_cpu_strip from = {operand->data + first * operand->row_stride, operand->row_stride};
    program->table->spread(buffer, (size_t)bytes, &from, program->operand_bytes[k], rows);
    m->strips[k] = (rsti_cpu_strip){buffer, operand->row_stride ? bytes : 0};
    m->steps[k] = 0;
}

static void run_long_rows(machine *m, const rsti_cpu_rows *operands, rsti_cpu_rows result,
                          int64_t rows, int64_t length, rsti_pipeline *pipeline) {
    const rsti_cpu_program *program = m->program;
    int dense[RST_PARAMS_MAX_OPERANDS], n_dense = 0, by_row[RST_PARAMS_MAX_OPERANDS], n_by_row = 0;
    for (int k = 0; k < program->n_operands; k++) {
        m->strips[k] = (rsti_cpu_strip){NULL, operands[k].row_stride};
        m->steps[k] = (uint8_t)operands[k].step;
        if (program->constants >> k & 1 || (!operands[k].step && !operands[k].row_stride))
            spread(m, k, &(rsti_cpu_rows){.data = operands[k].data}, 0, 1, program->chunk);
        else if (operands[k].step)
            dense[n_dense++] = k;
        else
            by_row[n_by_row++] = k;
    }
    const int64_t strip = program->strip, most_rows = rsti_cpu_max((strip + strip / 2) / length, 1);
    const bool is_direct = !reads_result(program, operands, &result);
    link_calls(m, length, is_direct);
    if (!is_direct)
        add_copy(m, result.step);
    m->result.row_stride = result.row_stride;
    for (int64_t row = 0; row < rows; row += most_rows) {
        const int64_t n_rows = rsti_cpu_min(rows - row, most_rows);
        for (int k = 0; k < n_by_row; k++)
            spread(m, by_row[k], &operands[by_row[k]], row, n_rows, program->chunk);
        for (int64_t done = 0, count; done < length; done += count) {
            count = length - done < 2 * strip ? length - done : strip;
            for (const int *k = dense; k < dense + n_dense; k++)
                m->strips[*k].data =
                    operands[*k].data + row * operands[*k].row_stride + done * operands[*k].step;
            m->result.data = result.data + row * result.row_stride + done * result.step;
            for (const call *next = m->calls; next < m->end; next++)
                perform(next, n_rows, count);
            rsti_report(pipeline, n_rows * count * result.step);
        }
    }
}

static void pack(machine *m, int k, const rsti_cpu_rows *operand, int64_t first, int64_t rows,
                 int64_t length) {
    char *buffer = buffer_of(m->program, m->scratch, k);
    size_t bytes = m->program->operand_bytes[k], row_bytes = bytes * (size_t)length;
    /* What fills up a chunk must not be stale, since denormals are slow. */
    if (rows * length < m->program->chunk)
        memset(buffer, 0, bytes * (size_t)m->program->chunk);
    if (!operand->step)
        spread(m, k, operand, first, rows, length);
    for (int64_t row = 0; operand->step && row < rows; row++)
        memcpy(buffer + row * row_bytes, operand->data + (first + row) * operand->row_stride,
               row_bytes);
    m->strips[k] = (rsti_cpu_strip){buffer, 0};
}

/* Rows that are shorter than a chunk are put end to end, and run as one. */
static void run_short_rows(machine *m, const rsti_cpu_rows *operands, rsti_cpu_rows result,
                           int64_t rows, int64_t length, rsti_pipeline *pipeline) {
    const rsti_cpu_program *program = m->program;
    for (int k = 0; k < program->n_operands; k++) {
        m->steps[k] = program->operand_bytes[k];
        if (program->constants >> k & 1)
            spread(m, k, &(rsti_cpu_rows){.data = operands[k].data}, 0, 1, program->chunk);
    }
    link_calls(m, 0, false);
    const int64_t most_rows = 2 * program->strip / length, row_bytes = length * result.step;
    for (int64_t first = 0; first < rows; first += most_rows) {
        const int64_t n_rows = rsti_cpu_min(rows - first, most_rows);
        for (int k = 0; k < program->n_operands; k++)
            if (!(program->constants >> k & 1))
                pack(m, k, &operands[k], first, n_rows, length);
        for (const call *next = m->calls; next < m->end; next++)
            perform(next, 1, rsti_cpu_max(n_rows * length, program->chunk));
        for (int64_t row = 0; row < n_rows; row++)
            memcpy(result.data + (first + row) * result.row_stride,
                   m->end[-1].result->data + row * row_bytes, (size_t)row_bytes);
        rsti_report(pipeline, n_rows * row_bytes);
    }
}

void rsti_cpu_program_run(const rsti_cpu_program *program, void *scratch,
                          const rsti_cpu_rows *operands, rsti_cpu_rows result, int64_t rows,
                          int64_t length, rsti_pipeline *pipeline) {
    const int values = RSTI_CPU_FIRST_RESULT + program->n_steps;
    machine m = {program, scratch,
                 .calls = (void *)buffer_of(program, scratch, program->n_buffers)};
    m.strips = (void *)(m.calls + values);
    m.steps = (void *)(m.strips + values);
    (length < program->chunk ? run_short_rows : run_long_rows)(&m, operands, result, rows, length,
                                                               pipeline);
}
