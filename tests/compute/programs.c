/* The CPU's programs give the interpreter's bits, under each instruction set, for every loop. */
#include "cpu/compute/steps.h"
#include "oracle/evaluate.h"
#include "oracle/interpreter.h"
#include "support/guarded.h"
#include "support/testing.h"

#include <fenv.h>
#include <stdlib.h>

enum { PROGRAMS = 4000, MOST_OPERANDS = 8, RESULT_SLOT = RST_SLOT_BUFFERS + MOST_OPERANDS };

/* A plan of one compute record of rank 2, whose operands have a slot each. */
typedef struct blob {
    _Alignas(16) rst_header header;
    rst_link work, links[MOST_OPERANDS];
    rst_compute compute;
    rst_dim dims[2];
    struct {
        rst_box box;
        rst_dim dims[2];
    } operands[MOST_OPERANDS];
    rst_instruction instructions[RST_PARAMS_MAX_INSTRUCTIONS];
} blob;

typedef struct draft {
    oracle_chain *chain;
    blob plan;
    uint32_t operand_types[MOST_OPERANDS];
} draft;

static void add(draft *d, uint32_t action, uint32_t type, uint32_t result) {
    rst_compute *compute = &d->plan.compute;
    uint32_t operand = action == RST_DO_LOAD ? compute->n_operands++ : 0;
    if (action == RST_DO_LOAD)
        d->operand_types[operand] = type;
    d->plan.instructions[compute->n_instructions++] =
        (rst_instruction){action, type, result, operand};
}

static void load(draft *d, uint32_t type) {
    add(d, RST_DO_LOAD, type, type);
}

static uint32_t result_of(uint32_t action, uint32_t type) {
    if (action == RST_DO_REAL || action == RST_DO_IMAG)
        return type - RST_TYPE_C64 + RST_TYPE_F32;
    return action >= RST_DO_LESS && action <= RST_DO_NOT_EQUAL ? RST_TYPE_BOOL : type;
}

static bool converts(uint32_t from, uint32_t to) {
    return from != to && (from < RST_TYPE_C64 || to >= RST_TYPE_C64);
}

/* One instruction on loaded operands. Gives false if there is no such instruction. */
static bool draft_single(draft *d, uint32_t action, uint32_t type, uint32_t other) {
    bool has_other = action == RST_DO_CONVERT || action == RST_DO_REINTERPRET;
    if (action == RST_DO_EXCHANGE || !interpreter_takes(action, type) || (other && !has_other) ||
        (action == RST_DO_CONVERT && !converts(type, other)) ||
        (action == RST_DO_REINTERPRET && rst_type_bytes(type) != rst_type_bytes(other)))
        return false;
    if (action == RST_DO_SELECT)
        load(d, RST_TYPE_BOOL);
    if (action == RST_DO_SELECT || action >= RST_DO_ADD)
        load(d, type);
    load(d, type);
    if (action != RST_DO_LOAD)
        add(d, action, type, has_other ? other : result_of(action, type));
    return true;
}

/* Pushes a value of `type`, from `leaves` operands, mostly by the operations that get fused. */
static void draft_tree(draft *d, uint32_t type, int leaves) {
    static const uint32_t common[] = {RST_DO_ADD,      RST_DO_SUBTRACT, RST_DO_MULTIPLY,
                                      RST_DO_MULTIPLY, RST_DO_DIVIDE,   RST_DO_MINIMUM,
                                      RST_DO_MAXIMUM};
    static const uint32_t unary[] = {RST_DO_RINT, RST_DO_CONJ, RST_DO_NEGATE, RST_DO_NEGATE};
    random_state *random = &d->chain->random;
    uint32_t action = leaves > 1 ? RANDOM_ITEM(random, common) : RANDOM_ITEM(random, unary);
    if (leaves == 1 && type < RST_TYPE_C64 && random_one_in(random, 3)) {
        uint32_t from = random_one_in(random, 2) ? RST_TYPE_U8 : RST_TYPE_I8;
        load(d, from);
        add(d, RST_DO_CONVERT, from, type);
    } else if (leaves == 1) {
        load(d, type);
        if (interpreter_takes(action, type) && random_one_in(random, 2))
            add(d, action, type, type);
    } else {
        /* More on the right could need a deeper stack than records have. */
        int second =
            random_one_in(random, 2) ? 1 : (int)random_between(random, 1, smaller(leaves - 1, 3));
        draft_tree(d, type, leaves - second);
        draft_tree(d, type, second);
        if (random_one_in(random, 4))
            add(d, RST_DO_EXCHANGE, type, type);
        add(d, interpreter_takes(action, type) ? action : RST_DO_MULTIPLY, type, type);
    }
}

static void draft_run(draft *d) {
    static const uint32_t types[] = {RST_TYPE_F32, RST_TYPE_F32, RST_TYPE_F32, RST_TYPE_F64,
                                     RST_TYPE_F64, RST_TYPE_F16, RST_TYPE_F16, RST_TYPE_BF16,
                                     RST_TYPE_C64, RST_TYPE_C128};
    random_state *random = &d->chain->random;
    uint32_t type = RANDOM_ITEM(random, types);
    draft_tree(d, type, (int)random_between(random, 1, 6));
    static const uint32_t endings[][3] = {{RST_DO_MULTIPLY, RST_DO_MAXIMUM, RST_DO_MINIMUM},
                                          {RST_DO_DIVIDE, RST_DO_SUBTRACT, RST_DO_DIVIDE}};
    int64_t ending =
        type == RST_TYPE_F32 && d->plan.compute.n_operands < 4 ? random_below(random, 8) : 2;
    for (int k = 0; ending < 2 && k < 3; k++) {
        load(d, type);
        add(d, endings[ending][k], type, type);
    }
    if (type == RST_TYPE_F32 && random_one_in(random, ending ? 8 : 2)) {
        add(d, RST_DO_RINT, type, type);
        add(d, RST_DO_CONVERT, type, RST_TYPE_U8);
    }
}

static void set_dims(rst_move *move, rst_dim *dims, rsti_cpu_rows layout, const int64_t *shape) {
    move->rank = 2;
    move->count = shape[0] * shape[1];
    dims[0] = (rst_dim){shape[0], layout.row_stride, layout.row_stride, 0, 0};
    dims[1] = (rst_dim){shape[1], layout.step, layout.step, 0, 0};
}

/* Random elements that end at a guard page. Rows have gaps of any size between them. */
static rsti_cpu_rows random_rows(draft *d, uint32_t type, bool may_repeat, const int64_t *shape,
                                 size_t *bytes) {
    random_state *random = &d->chain->random;
    int64_t width = rst_type_bytes(type), step = may_repeat && random_one_in(random, 2) ? 0 : width;
    int64_t length = step ? shape[1] : 1, stride = length * width + random_below(random, 5);
    stride = may_repeat && random_one_in(random, step ? 4 : 2) ? 0 : stride;
    *bytes = (size_t)((shape[0] - 1) * stride + length * width);
    char *data = guarded_alloc(*bytes, (guarded_side)random_below(random, 2));
    for (int64_t row = 0; row < (stride ? shape[0] : 1); row++)
        for (int64_t i = 0; i < length; i++)
            random_element(d->chain, interpreter_dtypes[type], ORACLE_DATA,
                           data + row * stride + i * width);
    return (rsti_cpu_rows){data, stride, step};
}

static void link_plan(blob *plan) {
    plan->header = (rst_header){.bytes = sizeof *plan,
                                .n_slots = RESULT_SLOT + 1,
                                .n_work = 1,
                                .work = offsetof(blob, work)};
    plan->work = offsetof(blob, compute);
    plan->compute.move.record.kind = RST_RECORD_COMPUTE;
    plan->compute.move.dst_slot = RESULT_SLOT;
    plan->compute.operands = offsetof(blob, links);
    plan->compute.instructions = offsetof(blob, instructions);
    plan->compute.depth = RST_PARAMS_MAX_DEPTH;
    plan->compute.types = UINT32_MAX;
    for (uint32_t k = 0; k < MOST_OPERANDS; k++) {
        plan->links[k] = (rst_link)((char *)&plan->operands[k] - (char *)plan);
        plan->operands[k].box.move.record.kind = RST_RECORD_BOX;
        plan->operands[k].box.src_slot = RST_SLOT_BUFFERS + k;
    }
}

static void run_program(const blob *plan, rsti_isa isa, const rsti_cpu_rows *operands,
                        rsti_cpu_rows result) {
    static const rst_services services = {.allocate = calloc, .release = free};
    rsti_cpu_services = &services;
    rsti_arena arena = {0};
    const rsti_cpu_program *program =
        rsti_cpu_program_build(&plan->header, &plan->compute, isa, &arena);
    size_t bytes = rsti_cpu_program_scratch(program);
    void *scratch = aligned_alloc(64, bytes);
    rsti_cpu_program_run(program, scratch, operands, result, plan->dims[0].extent,
                         plan->dims[1].extent, NULL);
    free(scratch);
    rsti_cpu_free_arena(&arena);
}

static void compare(const blob *plan, rsti_isa isa, rsti_cpu_rows result, const char *right) {
    const rst_instruction *last = &plan->instructions[plan->compute.n_instructions - 1];
    for (int64_t row = 0; row < plan->dims[0].extent; row++)
        for (int64_t i = 0; i < plan->dims[1].extent; i++) {
            int64_t at = row * result.row_stride + i * result.step;
            if (!element_matches(interpreter_dtypes[last->result], right + at, result.data + at))
                fail_msg("%s: element %d of %d is wrong, after %u instructions that end in %u on "
                         "type %u to %u",
                         rsti_isa_name(isa), (int)i, (int)plan->dims[1].extent,
                         plan->compute.n_instructions, last->action, last->type, last->result);
        }
}

/* Runs the program on random data, sometimes in place, under each instruction set. */
static void check(draft *d, int64_t length) {
    blob *plan = &d->plan;
    link_plan(plan);
    const int64_t shape[] = {length < 20 ? 40 : 2, length};
    uint32_t count = plan->compute.n_operands;
    uint32_t type = plan->instructions[plan->compute.n_instructions - 1].result;
    rsti_cpu_rows rows[MOST_OPERANDS + 1];
    size_t bytes[MOST_OPERANDS + 1];
    void *addresses[RESULT_SLOT + 1] = {plan};
    for (uint32_t k = 0; k < count; k++) {
        rows[k] = random_rows(d, d->operand_types[k], true, shape, &bytes[k]);
        addresses[RST_SLOT_BUFFERS + k] = rows[k].data;
        plan->operands[k].box.move.element_bytes = rst_type_bytes(d->operand_types[k]);
        set_dims(&plan->operands[k].box.move, plan->operands[k].dims, rows[k], shape);
    }
    rows[count] = random_rows(d, type, false, shape, &bytes[count]);
    uint32_t home = (uint32_t)random_below(&d->chain->random, count + 1);
    home = rows[home].step == rows[count].step && rows[home].row_stride ? home : count;
    plan->compute.move.element_bytes = rst_type_bytes(type);
    set_dims(&plan->compute.move, plan->dims, rows[home], shape);

    char *before =
        memcpy(oracle_alloc(d->chain, (int64_t)bytes[home]), rows[home].data, bytes[home]);
    addresses[RESULT_SLOT] = oracle_alloc(d->chain, (int64_t)bytes[home]);
    interpret(&plan->header, addresses, NULL);
    for (rsti_isa isa = 0; isa < (rsti_isa)RSTI_ISA_COUNT; isa++) {
        if (!rsti_isa_usable(isa))
            continue;
        memcpy(rows[home].data, before, bytes[home]);
        run_program(plan, isa, rows, rows[home]);
        compare(plan, isa, rows[home], addresses[RESULT_SLOT]);
    }
    for (uint32_t k = 0; k <= count; k++)
        guarded_free(rows[k].data, bytes[k]);
}

static draft new_draft(uint64_t seed) {
    draft d = {.chain = oracle_new(seed)};
    d.chain->floats = ORACLE_HARD;
    return d;
}

static void each_instruction_is_right_for_each_type(void **state) {
    (void)state;
    static const int64_t lengths[] = {3, 16, 63, 64, 65, 100, 131, 200};
    for (uint32_t k = 0; k < RST_DO_COUNT * RST_TYPE_COUNT * RST_TYPE_COUNT; k++) {
        draft d = new_draft(k);
        uint32_t pair = k / RST_DO_COUNT;
        if (draft_single(&d, k % RST_DO_COUNT, pair % RST_TYPE_COUNT, pair / RST_TYPE_COUNT))
            for (size_t n = 0; n < COUNT_OF(lengths); n++)
                check(&d, lengths[n]);
        oracle_free(d.chain);
    }
}

static void runs_of_operations_are_right_and_reach_every_fused_loop(void **state) {
    (void)state;
    const rsti_cpu_loop_table *table = &rsti_cpu_compute_generic;
    int reached[table->n_fusions];
    memset(reached, 0, sizeof reached);
    for (uint64_t seed = 0; seed < 25 * PROGRAMS; seed++) {
        draft d = new_draft(seed);
        draft_run(&d);
        link_plan(&d.plan);
        rsti_cpu_pass steps[RSTI_CPU_MAX_STEPS];
        int count = rsti_cpu_lower(&d.plan.header, &d.plan.compute, 0, table, steps);
        bool is_wanted = seed < PROGRAMS / 4;
        for (size_t f = 0; f < table->n_fusions; f++)
            for (int k = 0; k < count; k++)
                is_wanted |= steps[k].loop == table->fusions[f].fused && reached[f]++ < 24;
        if (is_wanted)
            check(&d, random_between(&d.chain->random, 2, seed % 32 ? 150 : 2500));
        oracle_free(d.chain);
    }
    for (size_t f = 0; f < table->n_fusions; f++)
        if (reached[f] == 0)
            fail_msg("no program reaches fusion %zu", f);
}

static void the_callers_rounding_is_set_aside_and_restored(void **state) {
    (void)state;
    volatile float one = 1, tiny = 0x1p-30F;
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    uint64_t saved = rsti_cpu_ieee_enter();
    volatile float inside = one + tiny;
    rsti_cpu_ieee_leave(saved);
    int raised = fetestexcept(FE_ALL_EXCEPT);
    volatile float outside = one + tiny;
    fesetround(FE_TONEAREST);
    assert_true(inside == 1 && outside > 1 && raised == 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_instruction_is_right_for_each_type),
        cmocka_unit_test(runs_of_operations_are_right_and_reach_every_fused_loop),
        cmocka_unit_test(the_callers_rounding_is_set_aside_and_restored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
