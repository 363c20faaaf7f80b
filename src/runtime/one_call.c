/* The functions that plan, run and wait in one call. */
#include "base/alloc.h"
#include "base/layout.h"
#include "runtime/memory.h"

#include <inttypes.h>
#include <stdlib.h>

/* These queues last as long as the library, so they keep less workspace than others may. */
enum { IDLE_BYTES = 16 << 20 };

typedef struct simple_job {
    size_t n_inputs, n_outputs;
    const rst_array *inputs, *outputs;
    rst_expr *const *declared; /* for each input */
    rst_expr *const *results;  /* for each output */
} simple_job;

/* Out of order, so that calls from different threads do not take turns. */
static rst_status queue_of(rst_device *device, rst_queue **queue) {
    *queue = device->queue;
    if (*queue)
        return RST_OK;
    rst_queue *made;
    rst_queue_options options = {.size = sizeof options, .flags = RST_QUEUE_OUT_OF_ORDER};
    rst_status status = rst_queue_create(NULL, device, &options, &made);
    if (status != RST_OK)
        return status;
    made->most_idle_bytes = IDLE_BYTES;
    if (atomic_compare_exchange_strong(&device->queue, queue, made))
        *queue = made;
    else
        rst_queue_release(made);
    return RST_OK;
}

/* Device memory decides before shared memory, which any device can have staged. */
static rst_status queue_for(size_t count, const rst_buffer *buffers, rst_queue **queue) {
    rst_device *device = NULL;
    for (size_t k = 0; k < count; k++) {
        const rsti_allocation *known = rsti_allocation_find(buffers[k].data);
        if (known && known->device && known->context == known->device->context &&
            !known->device->plugin->backend.execute &&
            (!device || known->kind == RST_MEMORY_DEVICE))
            device = known->device;
    }
    rst_status status = device ? RST_OK : rst_device_select("cpu", &device);
    return status == RST_OK ? queue_of(device, queue) : status;
}

static rst_status check_shape(size_t k, const rst_array *array, const rst_expr *result) {
    rst_status status = rst_expr_status(result);
    if (status != RST_OK)
        return status;
    if (array->rank != rst_expr_rank(result))
        return rsti_fail(RST_ERROR_VALUE, "output %zu has rank %d, but the result has rank %d", k,
                         array->rank, rst_expr_rank(result));
    if (array->rank && !array->shape)
        return rsti_missing("an output's shape");
    for (int d = 0; d < array->rank; d++)
        if (array->shape[d] != rst_expr_shape(result)[d])
            return rsti_fail(RST_ERROR_VALUE,
                             "axis %d of output %zu has length %" PRId64
                             ", but that of the result has %" PRId64,
                             d, k, array->shape[d], rst_expr_shape(result)[d]);
    return RST_OK;
}

/* For arrays whose shapes a graph has accepted. */
static bool is_same_array(const rst_array *a, const rst_array *b) {
    if (a->data != b->data || a->dtype != b->dtype || a->rank != b->rank)
        return false;
    int64_t dense[RST_MAX_RANK];
    rsti_dense_strides(a->rank, a->shape, RST_DTYPE_SIZE(a->dtype), dense);
    const int64_t *a_strides = a->strides ? a->strides : dense;
    const int64_t *b_strides = b->strides ? b->strides : dense;
    for (int d = 0; d < a->rank; d++)
        if (a->shape[d] != b->shape[d] || (a->shape[d] > 1 && a_strides[d] != b_strides[d]))
            return false;
    return true;
}

static rst_status describe_outputs(const simple_job *job, rst_output *outputs) {
    for (size_t k = 0; k < job->n_outputs; k++) {
        const rst_array *array = &job->outputs[k];
        rst_status status = check_shape(k, array, job->results[k]);
        if (status != RST_OK)
            return status;
        outputs[k] =
            (rst_output){.expr = job->results[k], .dtype = array->dtype, .strides = array->strides};
        for (size_t input = 0; input < job->n_inputs && array->data && !outputs[k].alias; input++) {
            if (is_same_array(&job->inputs[input], array)) {
                outputs[k].alias = job->declared[input];
                outputs[k].strides = NULL;
            }
        }
    }
    return RST_OK;
}

static rst_status run(rst_queue *queue, const simple_job *job) {
    size_t count = job->n_inputs + job->n_outputs;
    rst_output *outputs = rsti_allocate(count, sizeof(rst_output) + sizeof(rst_buffer));
    if (!outputs)
        return RST_ERROR_MEMORY;
    rst_buffer *buffers = (rst_buffer *)(outputs + count);
    for (size_t k = 0; k < count; k++)
        buffers[k].data =
            (k < job->n_inputs ? job->inputs[k] : job->outputs[k - job->n_inputs]).data;
    rst_plan *plan = NULL;
    rst_status status = describe_outputs(job, outputs);
    if (status == RST_OK && !queue)
        status = queue_for(count, buffers, &queue);
    if (status == RST_OK)
        status =
            rst_plan_create(queue->context, queue->device, job->n_outputs, outputs, NULL, &plan);
    if (status == RST_OK)
        status =
            rst_run(queue, plan, &(rst_arguments){sizeof(rst_arguments), count, buffers, 0, NULL});
    rst_plan_release(plan);
    free(outputs);
    return status;
}

static rst_expr *declare(rst_graph *graph, const char *name, const rst_array *array) {
    return rst_input(graph, name, array->dtype, array->rank, array->shape, array->strides);
}

static rst_status copy(rst_queue *queue, const rst_array *to, const rst_array *from, bool transpose,
                       const int *axes) {
    if (!to || !from)
        return rsti_missing(to ? "the source" : "the destination");
    rst_graph *graph = rst_graph_new();
    rst_expr *input = declare(graph, NULL, from);
    rst_expr *result = transpose ? rst_permute(input, from->rank, axes)
                                 : rst_broadcast(input, to->rank, to->shape);
    rst_status status = run(queue, &(simple_job){1, 1, from, to, &input, &result});
    rst_graph_free(graph);
    return status;
}

rst_status rst_copy(rst_queue *queue, const rst_array *to, const rst_array *from) {
    return copy(queue, to, from, false, NULL);
}

rst_status rst_transpose(rst_queue *queue, const rst_array *to, const rst_array *from,
                         const int *axes) {
    return copy(queue, to, from, true, axes);
}

rst_status rst_evaluate(rst_queue *queue, const char *text, size_t n_inputs,
                        const char *const *names, const rst_array *inputs, size_t n_outputs,
                        const rst_array *outputs) {
    if ((n_inputs && (!names || !inputs)) || (n_outputs && !outputs))
        return rsti_missing("the list of names, inputs or outputs");
    rst_expr **declared = rsti_allocate(n_inputs, sizeof(rst_expr *));
    if (!declared)
        return RST_ERROR_MEMORY;
    simple_job job = {n_inputs, 0, inputs, outputs, declared, NULL};
    rst_graph *graph = rst_graph_new();
    rst_status status = RST_OK;
    for (size_t k = 0; k < n_inputs && status == RST_OK; k++) {
        declared[k] = declare(graph, names[k], &inputs[k]);
        status = rst_expr_status(declared[k]);
    }
    if (status == RST_OK)
        status = rst_parse_all(graph, text, &job.n_outputs, &job.results);
    if (status == RST_OK && job.n_outputs != n_outputs)
        status = rsti_fail(RST_ERROR_VALUE, "the expression has %zu outputs, but %zu were given",
                           job.n_outputs, n_outputs);
    if (status == RST_OK)
        status = run(queue, &job);
    rst_graph_free(graph);
    free(declared);
    return status;
}
