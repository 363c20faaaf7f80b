/* An expression over the inputs of a command line, with its plan and queue. */
#include "cli/job.h"

#include "cli/failure.h"

#include <stdlib.h>
#include <string.h>

/* Keeps the arrays before the numbers. */
static bool open_input(job *work, const char *argument, bool may_describe) {
    size_t count = work->n_inputs + work->n_numbers++;
    if (!input_open(&work->inputs[count], argument, may_describe))
        return false;
    input added = work->inputs[count];
    for (size_t other = 0; other < count; other++)
        if (strcmp(work->inputs[other].name, added.name) == 0)
            return usage_failure("the input '%s' is given twice", added.name);
    if (added.source != INPUT_NUMBER) {
        work->inputs[count] = work->inputs[work->n_inputs];
        work->inputs[work->n_inputs++] = added;
        work->n_numbers--;
    }
    return true;
}

static bool parse(const job *work, rst_graph *graph, rst_expr **alias, size_t *count,
                  rst_expr *const **exprs) {
    if (!types_define(&work->types, graph))
        return false;
    for (size_t i = 0; i < work->n_inputs + work->n_numbers; i++) {
        const input *one = &work->inputs[i];
        const npy_header *header = &one->header;
        rst_expr *expr = i < work->n_inputs ? rst_input(graph, one->name, one->dtype, header->rank,
                                                        header->shape, header->strides)
                                            : input_define_number(one, graph);
        if (rst_expr_status(expr) != RST_OK)
            return failure("the input '%s': %s", one->name, rst_last_error());
        if (i == work->alias)
            *alias = expr;
    }
    return succeeded(rst_parse_all(graph, work->expression, count, exprs));
}

bool job_parse(const job *work, rst_graph *graph, rst_expr *const **exprs) {
    return parse(work, graph, &(rst_expr *){NULL}, &(size_t){0}, exprs);
}

static bool find_outputs(job *work) {
    for (input *array = work->inputs; array < work->inputs + work->n_inputs; array++)
        if (!types_enter(&work->types, &array->header.type, &array->dtype))
            return false;
    size_t count;
    rst_expr *alias = NULL, *const * exprs;
    work->graph = rst_graph_new();
    if (!parse(work, work->graph, &alias, &count, &exprs))
        return false;
    work->outputs = calloc(count + 1, sizeof *work->outputs);
    work->buffers = calloc(work->n_inputs + count + 1, sizeof *work->buffers);
    if (!work->outputs || !work->buffers)
        return memory_failure();
    work->n_outputs = count;
    for (size_t i = 0; i < count; i++)
        work->outputs[i].expr = exprs[i];
    int rank = rst_expr_rank(exprs[0]);
    if (alias && rst_expr_dtype(alias) == rst_expr_dtype(exprs[0]) &&
        rst_expr_rank(alias) == rank &&
        (!rank ||
         !memcmp(rst_expr_shape(alias), rst_expr_shape(exprs[0]), (size_t)rank * sizeof(int64_t))))
        work->outputs[0].alias = alias;
    return true;
}

static bool start(job *work, const char *expression, size_t n_inputs) {
    *work = (job){.expression = expression,
                  .inputs = calloc(n_inputs + 1, sizeof *work->inputs),
                  .alias = SIZE_MAX};
    return work->inputs || memory_failure();
}

bool job_open(job *work, const options *line, bool may_describe) {
    bool ok = start(work, line->expression, line->n_inputs);
    for (size_t i = 0; ok && i < line->n_inputs; i++)
        ok = open_input(work, line->inputs[i], may_describe);
    for (size_t i = 0; ok && line->in_place && i < work->n_inputs; i++)
        if (strcmp(line->in_place, work->inputs[i].name) == 0)
            work->alias = i;
    if (ok && line->in_place && work->alias == SIZE_MAX)
        return usage_failure("--in-place: there is no array named '%s'", line->in_place);
    return ok && find_outputs(work);
}

bool job_open_on(job *work, const char *expression, const stored_array *x) {
    return start(work, expression, 1) && input_borrow(&work->inputs[work->n_inputs++], "x", x) &&
           find_outputs(work);
}

bool job_plan(job *work, rst_device *device, uint64_t flags) {
    rst_plan_options choices = {.size = sizeof choices, .flags = flags};
    return succeeded(rst_plan_create(NULL, device, work->n_outputs, work->outputs, &choices,
                                     &work->plan)) &&
           (work->alias == SIZE_MAX || work->outputs[0].alias ||
            job_output_bytes(work, 0) <= (size_t)work->inputs[work->alias].header.data_bytes ||
            failure("--in-place: the output is larger than '%s'",
                    work->inputs[work->alias].name)) &&
           succeeded(rst_queue_create(NULL, device, NULL, &work->queue));
}

void job_close(job *work) {
    rst_queue_release(work->queue);
    rst_plan_release(work->plan);
    rst_graph_free(work->graph);
    for (size_t i = 0; i < work->n_inputs + work->n_numbers; i++)
        input_close(&work->inputs[i]);
    types_free(&work->types);
    free(work->inputs);
    free(work->outputs);
    free(work->buffers);
}

rst_arguments job_arguments(const job *work) {
    return (rst_arguments){.size = sizeof(rst_arguments),
                           .n_buffers = work->n_inputs + work->n_outputs,
                           .buffers = work->buffers};
}

size_t job_output_bytes(const job *work, size_t output) {
    const rst_expr *expr = work->outputs[output].expr;
    size_t bytes = (size_t)RST_DTYPE_SIZE(rst_expr_dtype(expr));
    for (int axis = 0; axis < rst_expr_rank(expr); axis++)
        bytes *= (size_t)rst_expr_shape(expr)[axis];
    return bytes;
}

bool job_select_host_by_default(const options *line, rst_device **device) {
    const char *setting = getenv("RESTRIDE_DEVICE");
    bool is_named = line->device || (setting && *setting);
    return succeeded(rst_device_select(is_named ? line->device : "cpu", device));
}
