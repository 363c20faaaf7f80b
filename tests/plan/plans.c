/* The fixture of the tests that look into plans. */
#include "plan/plans.h"

#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>

enum { N_INPUTS = 7, N_DATA = 5, INPUT_BYTES = 24, OUTPUT_BYTES = 4096 };

static const int input_bytes[N_DATA] = {24, 24, 24, 12, 5};
static const char *const slot_names[] = {"const", "work", "x", "y", "c", "v", "o", "i", "p", "out"};

rst_graph *new_graph(void) {
    rst_graph *graph = rst_graph_new();
    rst_input(graph, "x", RST_U8, 2, (int64_t[]){4, 6}, NULL);
    rst_input(graph, "y", RST_U8, 2, (int64_t[]){4, 6}, NULL);
    rst_input(graph, "c", RST_U8, 3, (int64_t[]){2, 3, 4}, NULL);
    rst_input(graph, "v", RST_U8, 1, (int64_t[]){12}, NULL);
    rst_input(graph, "o", RST_U8, 3, (int64_t[]){1, 5, 1}, NULL);
    rst_input(graph, "i", RST_I32, 1, (int64_t[]){3}, NULL);
    rst_input(graph, "p", RST_I32, 1, (int64_t[]){4}, NULL);
    return graph;
}

static void print_end(FILE *out, const void *params, const rst_box *box, rst_u32 side) {
    rst_u32 slot = side == RST_SIDE_SOURCE ? box->src_slot : box->move.dst_slot;
    fputs(slot_names[slot], out);
    if (slot != RST_SLOT_PARAMS)
        fprintf(out, "+%" PRId64, side == RST_SIDE_SOURCE ? box->src_offset : box->dst_offset);
    const rst_lookup *lookups = rst_follow(params, box->lookups);
    for (rst_u32 k = 0; k < box->n_lookups; k++)
        if (lookups[k].side == side)
            fprintf(out, "+%" PRId64 "*%s", lookups[k].stride, slot_names[lookups[k].slot]);
}

static void print_record(FILE *out, const void *params, const rst_record *record) {
    if (record->kind == RST_RECORD_CHECK) {
        fprintf(out, "check %s", slot_names[((const rst_check *)record)->slot]);
        return;
    }
    const rst_move *move = (const rst_move *)record;
    const rst_dim *dims = rst_dims(record);
    if (move->flags & RST_MOVE_ORDERED)
        fputs("ordered ", out);
    if (record->kind == RST_RECORD_MAP) {
        fputs("map", out);
        for (rst_u32 d = 0; d < move->rank; d++)
            fprintf(out, " %" PRId64, dims[d].extent);
        return;
    }
    print_end(out, params, (const rst_box *)record, RST_SIDE_SOURCE);
    for (rst_u32 d = 0; d < move->rank; d++)
        fprintf(out, " %" PRId64 ":%" PRId64 ">%" PRId64, dims[d].extent, dims[d].src_stride,
                dims[d].dst_stride);
    fputc(' ', out);
    print_end(out, params, (const rst_box *)record, RST_SIDE_DESTINATION);
}

static bool has_records(const rst_plan *plan, const plan_case *wanted) {
    const rst_plan_info *info = rst_plan_get_info(plan);
    char records[2048] = "";
    FILE *out = fmemopen(records, sizeof records, "w");
    for (rst_u32 k = 0; k < ((const rst_header *)info->params)->n_work; k++) {
        fputs(k ? " | " : "", out);
        print_record(out, info->params, rst_work(info->params, k));
    }
    fclose(out);
    if (strcmp(records, wanted->records) == 0 && info->temporary_bytes == wanted->temporary_bytes)
        return true;
    print_error("%s\n  wanted %s\n  got    %s (%" PRIu64 " temporary bytes)\n", wanted->text,
                wanted->records, records, info->temporary_bytes);
    return false;
}

/* Runs a case, and gives its plan. */
static rst_plan *run(rst_queue *queue, const plan_case *c, unsigned char *result) {
    unsigned char data[N_DATA][INPUT_BYTES];
    rst_buffer buffers[N_INPUTS + 1] = {[N_DATA] = {.data = (int32_t[]){2, 0, 2}},
                                        {.data = (int32_t[]){3, 0, 2, 1}},
                                        {.data = c->alias ? NULL : result}};
    for (int k = 0; k < N_DATA; k++) {
        for (int n = 0; n < input_bytes[k]; n++)
            data[k][n] = (unsigned char)(1 + k * INPUT_BYTES + n);
        buffers[k].data = data[k];
        if (c->alias && strcmp(c->alias, slot_names[RST_SLOT_BUFFERS + k]) == 0)
            buffers[k].data = memcpy(result, data[k], input_bytes[k]);
    }
    rst_graph *graph = new_graph();
    rst_output output = {.expr = rst_parse(graph, c->text),
                         .alias = c->alias ? rst_parse(graph, c->alias) : NULL};
    rst_plan *plan;
    assert_ok(rst_plan_create(NULL, rst_queue_device(queue), 1, &output,
                              &(rst_plan_options){.size = sizeof(rst_plan_options), c->flags},
                              &plan));
    rst_graph_free(graph);
    assert_ok(rst_run(queue, plan,
                      &(rst_arguments){.size = sizeof(rst_arguments),
                                       .n_buffers = COUNT_OF(buffers),
                                       .buffers = buffers}));
    return plan;
}

void assert_plans(size_t count, const plan_case *cases) {
    rst_device *cpu;
    rst_queue *queue;
    assert_ok(rst_device_select("cpu", &cpu));
    assert_ok(rst_queue_create(NULL, cpu, NULL, &queue));
    bool right = true;
    for (const plan_case *c = cases; c < cases + count; c++) {
        unsigned char got[OUTPUT_BYTES] = {0}, wanted[OUTPUT_BYTES] = {0};
        rst_plan *plan = run(queue, c, got);
        right &= has_records(plan, c);
        rst_plan_release(plan);
        rst_plan_release(
            run(queue, &(plan_case){.text = c->text, .flags = RST_PLAN_NO_SIMPLIFY}, wanted));
        if (memcmp(got, wanted, sizeof got) != 0)
            fail_msg("%s gives other values when it is simplified", c->text);
    }
    rst_queue_release(queue);
    assert_true(right);
}
