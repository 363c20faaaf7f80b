/* Runs a program's steps over strips of rows, whose values stay in the first cache. */
#include "cpu/compute/steps.h"

#include <string.h>

enum {
    /* Of the widest value's strip. Longer ones left the first cache, and lost a fifth. */
    STRIP_BYTES = 2048,
    LINE_BYTES = 64,
    MAX_VALUES = RSTI_CPU_FIRST_RESULT + RSTI_CPU_MAX_STEPS
};

/* The scratch holds a buffer for each operand, and then those of the steps. */
struct rsti_cpu_program {
    const rsti_cpu_loop_table *table;
    int n_operands, n_steps, n_buffers;
    uint16_t only; /* the operand that is the result, if there are no steps */
    uint8_t operand_bytes[RST_PARAMS_MAX_OPERANDS];
    ptrdiff_t chunk;        /* the longest of any step */
    ptrdiff_t strip;        /* the last of a row may be up to a chunk longer */
    ptrdiff_t buffer_bytes; /* room for that */
    int64_t cost;
    rsti_cpu_step steps[];
};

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

static ptrdiff_t larger(ptrdiff_t a, ptrdiff_t b) {
    return a > b ? a : b;
}

/* A step takes the first buffer that holds nothing still wanted. */
static void assign_buffers(rsti_cpu_program *program) {
    bool is_taken[MAX_VALUES] = {0};
    program->n_buffers = program->n_operands;
    for (rsti_cpu_step *step = program->steps; step < program->steps + program->n_steps; step++) {
        int buffer = program->n_operands;
        while (is_taken[buffer])
            buffer++;
        is_taken[buffer] = true;
        step->buffer = (uint8_t)buffer;
        program->n_buffers = (int)larger(program->n_buffers, buffer + 1);
        for (int k = 0; k < step->n_inputs; k++)
            if (step->inputs[k] >= RSTI_CPU_FIRST_RESULT)
                is_taken[program->steps[step->inputs[k] - RSTI_CPU_FIRST_RESULT].buffer] = false;
    }
}

static void choose_sizes(rsti_cpu_program *program) {
    ptrdiff_t widest = 1;
    program->chunk = 1;
    for (int k = 0; k < program->n_operands; k++)
        widest = larger(widest, program->operand_bytes[k]);
    for (int k = 0; k < program->n_steps; k++) {
        widest = larger(widest, program->steps[k].bytes);
        program->chunk = larger(program->chunk, program->steps[k].chunk);
        /* A pass through the first cache is about four times as fast as a copy in memory. */
        program->cost += program->steps[k].bytes;
    }
    program->cost = program->cost / 4 + 1;
    program->strip = STRIP_BYTES / widest;
    program->buffer_bytes = STRIP_BYTES + RSTI_CPU_LONGEST_CHUNK * widest;
}

const rsti_cpu_program *rsti_cpu_program_build(const rst_header *params, const rst_compute *compute,
                                               rsti_isa isa, rsti_cpu_arena *arena) {
    rsti_cpu_step steps[RSTI_CPU_MAX_STEPS];
    uint16_t only;
    int n_steps = rsti_cpu_lower(params, compute, table_for(isa), steps, &only);
    size_t step_bytes = (size_t)n_steps * sizeof *steps;
    rsti_cpu_program *program = rsti_cpu_arena_take(arena, 1, sizeof *program + step_bytes);
    if (!program)
        return NULL;
    *program = (rsti_cpu_program){.table = table_for(isa),
                                  .n_operands = (int)compute->n_operands,
                                  .n_steps = n_steps,
                                  .only = only};
    memcpy(program->steps, steps, step_bytes);
    for (uint32_t k = 0; k < compute->n_operands; k++)
        program->operand_bytes[k] = (uint8_t)rst_operand(params, compute, k)->element_bytes;
    assign_buffers(program);
    choose_sizes(program);
    return program;
}

size_t rsti_cpu_program_scratch(const rsti_cpu_program *program) {
    return (size_t)(program->n_buffers * program->buffer_bytes);
}

int64_t rsti_cpu_program_cost(const rsti_cpu_program *program) {
    return program->cost;
}

static char *buffer_of(const rsti_cpu_program *program, void *scratch, int buffer) {
    return (char *)scratch + buffer * program->buffer_bytes;
}

/* Runs the steps over `count` elements, a chunk or more, of the operands in `strips`. Gives where
 * the result is: at `to`, unless that is NULL or the last step reads it. */
static const char *run_strip(const rsti_cpu_program *program, void *scratch, rsti_cpu_strip *strips,
                             char *to, ptrdiff_t count) {
    const rsti_cpu_step *step = program->steps, *last = step + program->n_steps - 1;
    for (rsti_cpu_strip *result = strips + RSTI_CPU_FIRST_RESULT; step < last; step++, result++) {
        const uint16_t *in = step->inputs;
        ptrdiff_t mask =
            strips[in[0]].mask | strips[in[1]].mask | strips[in[2]].mask | strips[in[3]].mask;
        char *buffer = buffer_of(program, scratch, step->buffer);
        step->loop(buffer, strips, in, (mask ? count : program->chunk) * step->parts);
        *result = (rsti_cpu_strip){buffer, mask};
    }
    for (int k = 0; k < last->n_inputs; k++)
        to = strips[last->inputs[k]].data == to ? NULL : to;
    to = to ? to : buffer_of(program, scratch, last->buffer);
    last->loop(to, strips, last->inputs, count * last->parts);
    return to;
}

static void run_long_rows(const rsti_cpu_program *program, void *scratch,
                          const rsti_cpu_rows *operands, rsti_cpu_rows result, int64_t rows,
                          int64_t length) {
    rsti_cpu_strip strips[MAX_VALUES];
    for (int64_t row = 0; row < rows; row++) {
        for (int k = 0; k < program->n_operands; k++) {
            if (operands[k].step || (row > 0 && !operands[k].row_stride))
                continue;
            char *buffer = buffer_of(program, scratch, k);
            size_t bytes = program->operand_bytes[k];
            program->table->spread(buffer, operands[k].data + row * operands[k].row_stride, bytes,
                                   bytes * (size_t)program->chunk);
            strips[k] = (rsti_cpu_strip){buffer, 0};
        }
        for (int64_t done = 0, count; done < length; done += count) {
            count =
                length - done < program->strip + program->chunk ? length - done : program->strip;
            for (int k = 0; k < program->n_operands; k++)
                if (operands[k].step)
                    strips[k] = (rsti_cpu_strip){operands[k].data + row * operands[k].row_stride +
                                                     done * operands[k].step,
                                                 -1};
            char *to = result.data + row * result.row_stride + done * result.step;
            const char *found = run_strip(program, scratch, strips, to, count);
            if (found != to)
                memcpy(to, found, (size_t)(count * result.step));
        }
    }
}

/* Rows that are shorter than a chunk are put end to end, and run as one. */
static void run_short_rows(const rsti_cpu_program *program, void *scratch,
                           const rsti_cpu_rows *operands, rsti_cpu_rows result, int64_t rows,
                           int64_t length) {
    rsti_cpu_strip strips[MAX_VALUES];
    for (int64_t first = 0, count; first < rows; first += count) {
        count = rows - first < program->strip / length ? rows - first : program->strip / length;
        for (int k = 0; k < program->n_operands; k++) {
            char *buffer = buffer_of(program, scratch, k);
            size_t bytes = program->operand_bytes[k], row_bytes = bytes * (size_t)length;
            /* What fills up a chunk must not be stale, since denormals are slow. */
            memset(buffer, 0, bytes * (size_t)program->chunk);
            for (int64_t row = 0; row < count; row++) {
                const char *from = operands[k].data + (first + row) * operands[k].row_stride;
                if (operands[k].step)
                    memcpy(buffer + row * row_bytes, from, row_bytes);
                else
                    program->table->spread(buffer + row * row_bytes, from, bytes, row_bytes);
            }
            strips[k] = (rsti_cpu_strip){buffer, -1};
        }
        const char *found =
            run_strip(program, scratch, strips, NULL, larger(count * length, program->chunk));
        size_t row_bytes = (size_t)(length * result.step);
        for (int64_t row = 0; row < count; row++)
            memcpy(result.data + (first + row) * result.row_stride, found + row * row_bytes,
                   row_bytes);
    }
}

static void copy_rows(rsti_cpu_rows from, rsti_cpu_rows to, int64_t rows, int64_t length) {
    int64_t run = from.step ? length : 1;
    for (int64_t row = 0; row < rows; row++)
        for (int64_t i = 0; i < length; i += run)
            memmove(to.data + row * to.row_stride + i * to.step, from.data + row * from.row_stride,
                    (size_t)(run * to.step));
}

void rsti_cpu_program_run(const rsti_cpu_program *program, void *scratch,
                          const rsti_cpu_rows *operands, rsti_cpu_rows result, int64_t rows,
                          int64_t length) {
    if (program->n_steps == 0)
        copy_rows(operands[program->only], result, rows, length);
    else if (length < program->chunk)
        run_short_rows(program, scratch, operands, result, rows, length);
    else
        run_long_rows(program, scratch, operands, result, rows, length);
}
