/* Reads, plans, explains and runs a text with each allocation failing in turn. It is a fuzz target,
 * so that replay.c gives it the lines of tests/fuzz/expression.txt. */
#include "faults/injection.h"
#include "fuzz/inputs.h"
#include "fuzz/target.h"

#include <string.h>

enum { MOST_OUTPUTS = 8, MOST_BYTES = 1 << 12 };

typedef struct outcome {
    rst_status status;
    char values[MOST_OUTPUTS][MOST_BYTES];
} outcome;

static rst_device *cpu;
static rst_buffer buffers[N_INPUTS + MOST_OUTPUTS];

static rst_status plan_text(rst_graph *graph, const char *text, rst_plan **plan) {
    size_t count;
    rst_expr *const *exprs;
    rst_output outputs[MOST_OUTPUTS];
    rst_status status = rst_parse_all(graph, text, &count, &exprs);
    count = count < MOST_OUTPUTS ? count : MOST_OUTPUTS;
    for (size_t k = 0; status == RST_OK && k < count; k++) {
        outputs[k] = (rst_output){.expr = exprs[k]};
        status = rst_expr_view(exprs[k], &(rst_view){.size = sizeof(rst_view)});
    }
    return status ? status : rst_plan_create(NULL, cpu, count, outputs, NULL, plan);
}

/* An output that is too large for its buffer is refused, which is an outcome like any other. */
static rst_status run(rst_plan *plan, outcome *result) {
    const rst_plan_info *info = rst_plan_get_info(plan);
    for (size_t k = 0; k < info->outputs; k++)
        buffers[N_INPUTS + k] =
            (rst_buffer){memset(result->values[k], 0, MOST_BYTES), MOST_BYTES, NULL};
    rst_queue *queue;
    rst_arguments arguments = {sizeof arguments, N_INPUTS + info->outputs, buffers, 0, NULL};
    rst_status status = rst_queue_create(NULL, cpu, NULL, &queue);
    if (status == RST_OK)
        status = rst_run(queue, plan, &arguments);
    rst_queue_release(queue);
    return status;
}

static rst_status evaluate(rst_graph *graph, const char *text, outcome *result) {
    rst_plan *plan = NULL;
    char *words = NULL;
    rst_status status = plan_text(graph, text, &plan);
    if (status == RST_OK)
        status = rst_plan_explain(plan, RST_FORMAT_TEXT, &words);
    if (status == RST_OK)
        status = run(plan, result);
    free(words);
    rst_plan_release(plan);
    return status;
}

/* False if the work ends before the allocation that is to fail. */
static bool try_text(const char *text, long call, outcome *wanted) {
    static outcome got;
    rst_expr *declared[N_INPUTS];
    rst_graph *graph = rst_graph_new();
    declare_inputs(graph, declared);
    fail_at(&allocations, call, call % 2);
    rst_status status = evaluate(graph, text, call ? &got : wanted);
    bool failed = stop_failing(&allocations);
    if (call == 0)
        wanted->status = status;
    if (call && status != wanted->status) {
        if (status != RST_ERROR_MEMORY || !strstr(rst_last_error(), "memory"))
            fprintf(stderr, "allocation %ld: %s\n", call, rst_last_error());
        require(failed && status == RST_ERROR_MEMORY && strstr(rst_last_error(), "memory"));
        status = evaluate(graph, text, &got);
    }
    require(status == wanted->status);
    require(!call || status != RST_OK || !memcmp(got.values, wanted->values, sizeof got.values));
    if (call == 0)
        memcpy(got.values, wanted->values, sizeof got.values);
    rst_graph_free(graph);
    return failed;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static outcome wanted;
    if (!cpu) {
        require(rst_device_select("cpu", &cpu) == RST_OK);
        for (size_t k = 0; k < N_INPUTS; k++)
            buffers[k] = new_input(&inputs[k]);
    }
    char *text = calloc(size + 1, 1);
    require(text);
    memcpy(text, data, size);
    try_text(text, 0, &wanted);
    long blocks = allocations.n_live;
    for (long call = 1; try_text(text, call, &wanted); call++)
        require(allocations.n_live <= blocks);
    free(text);
    return 0;
}
