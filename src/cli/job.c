/* An expression over the inputs of a command line, with its plan and queue. */
#include "cli/job.h"

#include "cli/failure.h"

#include <stdlib.h>
#include <string.h>

static bool open_inputs(job *work, const options *line, bool may_describe) {
    work->inputs = calloc(line->n_inputs + 1, sizeof *work->inputs);
    work->headers = calloc(line->n_inputs + 1, sizeof *work->headers);
    if (!work->inputs || !work->headers)
        return memory_failure();
    work->n_inputs = line->n_inputs;
    for (size_t i = 0; i < work->n_inputs; i++) {
        if (!input_open(&work->inputs[i], &work->headers[i], line->inputs[i], may_describe))
            return false;
        for (size_t other = 0; other < i; other++)
            if (strcmp(work->inputs[other].name, work->inputs[i].name) == 0)
                return usage_failure("the input '%s' is given twice", work->inputs[i].name);
        if (line->in_place && strcmp(line->in_place, work->inputs[i].name) == 0)
            work->alias = i;
    }
    if (line->in_place && work->alias == SIZE_MAX)
        return usage_failure("--in-place: there is no input named '%s'", line->in_place);
    return npy_tag_inputs(work->n_inputs, work->headers);
}

bool job_open(job *work, const options *line, bool may_describe) {
    *work = (job){.graph = rst_graph_new(), .alias = SIZE_MAX};
    if (!open_inputs(work, line, may_describe))
        return false;
    rst_expr *alias = NULL;
    for (size_t i = 0; i < work->n_inputs; i++) {
        const npy_header *header = &work->headers[i];
        rst_expr *expr = rst_input(work->graph, work->inputs[i].name, header->type.dtype,
                                   header->rank, header->shape, header->strides);
        if (rst_expr_status(expr) != RST_OK)
            return failure("%s: %s", line->inputs[i], rst_last_error());
        if (i == work->alias)
            alias = expr;
    }

    size_t count;
    rst_expr *const *exprs;
    if (!succeeded(rst_parse_all(work->graph, line->expression, &count, &exprs)))
        return false;
    work->outputs = calloc(count + 1, sizeof *work->outputs);
    work->buffers = calloc(work->n_inputs + count + 1, sizeof *work->buffers);
    if (!work->outputs || !work->buffers)
        return memory_failure();
    work->n_outputs = count;
    for (size_t i = 0; i < count; i++)
        work->outputs[i].expr = exprs[i];
    work->outputs[0].alias = alias;
    return true;
}

bool job_plan(job *work, rst_device *device, uint64_t flags) {
    rst_plan_options choices = {.size = sizeof choices, .flags = flags};
    return succeeded(rst_plan_create(NULL, device, work->n_outputs, work->outputs, &choices,
                                     &work->plan)) &&
           succeeded(rst_queue_create(NULL, device, NULL, &work->queue));
}

void job_close(job *work) {
    rst_queue_release(work->queue);
    rst_plan_release(work->plan);
    rst_graph_free(work->graph);
    for (size_t i = 0; i < work->n_inputs; i++) {
        input_close(&work->inputs[i]);
        npy_header_free(&work->headers[i]);
    }
    free(work->inputs);
    free(work->headers);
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
