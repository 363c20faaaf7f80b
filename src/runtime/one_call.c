/* The functions that plan, run and wait in one call. Their plans are cached. */
#include "base/alloc.h"
#include "runtime/memory.h"

#include <inttypes.h>
#include <restride/cache.h>
#include <stdlib.h>
#include <string.h>

typedef enum formula { COPY, TRANSPOSE, SCALE, SCALE_AND_ADD, TEXT } formula;

typedef struct simple_job {
    formula formula;
    uint64_t flags;
    const int *axes; /* one for each of the first input's; or NULL */
    const char *text;
    const char *const *names; /* for each input; or NULL */
    size_t n_inputs, n_outputs;
    const rst_array *inputs, *outputs;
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

static bool is_readable(const rst_array *array) {
    return array->rank >= 0 && array->rank <= RST_MAX_RANK && (array->shape || !array->rank);
}

static bool is_same_array(const rst_array *a, const rst_array *b) {
    if (a->data != b->data || a->dtype != b->dtype || a->rank != b->rank)
        return false;
    uint64_t dense = (uint64_t)RST_DTYPE_SIZE(a->dtype);
    for (int d = a->rank - 1; d >= 0; dense *= (uint64_t)a->shape[d--]) {
        int64_t a_stride = a->strides ? a->strides[d] : (int64_t)dense;
        int64_t b_stride = b->strides ? b->strides[d] : (int64_t)dense;
        if (a->shape[d] != b->shape[d] || (a->shape[d] > 1 && a_stride != b_stride))
            return false;
    }
    return true;
}

/* The place of the input that an output is, or else the number of inputs. */
static size_t alias_of(const simple_job *job, const rst_array *output) {
    size_t k = output->data ? 0 : job->n_inputs;
    while (k < job->n_inputs && !is_same_array(&job->inputs[k], output))
        k++;
    return k;
}

/* The inputs are a, alpha, and for SCALE_AND_ADD b and beta. */
static rst_expr *scaled(const simple_job *job, rst_expr *const *inputs) {
    rst_dtype dtype = job->outputs->dtype;
    rst_expr *a = rst_permute(inputs[0], job->inputs->rank, job->axes);
    if (job->flags & RST_AXPBY_CONJ && RST_DTYPE_KIND(job->inputs->dtype) == RST_KIND_COMPLEX)
        a = rst_unary(RST_UNARY_CONJ, a);
    rst_expr *sum = rst_binary(RST_BINARY_MULTIPLY, inputs[1], rst_cast(a, dtype));
    if (job->formula == SCALE_AND_ADD && check_shape(0, job->outputs, sum) == RST_OK)
        sum =
            rst_binary(RST_BINARY_ADD, sum, rst_binary(RST_BINARY_MULTIPLY, inputs[3], inputs[2]));
    return rst_cast(sum, dtype);
}

/* Sets the expression of each output. */
static rst_status build(const simple_job *job, rst_graph *graph, rst_expr **inputs,
                        rst_output *outputs) {
    for (size_t k = 0; k < job->n_inputs; k++) {
        const rst_array *x = &job->inputs[k];
        inputs[k] = rst_input(graph, job->names ? job->names[k] : NULL, x->dtype, x->rank, x->shape,
                              x->strides);
        if (rst_expr_status(inputs[k]) != RST_OK)
            return rst_expr_status(inputs[k]);
    }
    if (job->formula == COPY)
        outputs->expr = rst_broadcast(inputs[0], job->outputs->rank, job->outputs->shape);
    else if (job->formula == TRANSPOSE)
        outputs->expr = rst_permute(inputs[0], job->inputs->rank, job->axes);
    else if (job->formula != TEXT)
        outputs->expr = scaled(job, inputs);
    if (job->formula != TEXT)
        return RST_OK;
    size_t count;
    rst_expr *const *results;
    rst_status status = rst_parse_all(graph, job->text, &count, &results);
    if (status == RST_OK && count != job->n_outputs)
        return rsti_fail(RST_ERROR_VALUE, "the expression has %zu outputs, but %zu were given",
                         count, job->n_outputs);
    for (size_t k = 0; status == RST_OK && k < count; k++)
        outputs[k].expr = results[k];
    return status;
}

static rst_status plan_job(const simple_job *job, const rst_queue *queue, rst_plan **plan) {
    rst_output *outputs =
        rsti_allocate(job->n_inputs + job->n_outputs, sizeof(rst_output) + sizeof(rst_expr *));
    if (!outputs)
        return RST_ERROR_MEMORY;
    rst_expr **inputs = (rst_expr **)(outputs + job->n_outputs);
    rst_graph *graph = rst_graph_new();
    rst_status status = build(job, graph, inputs, outputs);
    for (size_t k = 0; status == RST_OK && k < job->n_outputs; k++) {
        const rst_array *array = &job->outputs[k];
        status = check_shape(k, array, outputs[k].expr);
        size_t alias = status == RST_OK ? alias_of(job, array) : job->n_inputs;
        outputs[k].dtype = array->dtype;
        outputs[k].alias = alias < job->n_inputs ? inputs[alias] : NULL;
        outputs[k].strides = alias < job->n_inputs ? NULL : array->strides;
    }
    if (status == RST_OK)
        status =
            rst_plan_create(queue->context, queue->device, job->n_outputs, outputs, NULL, plan);
    rst_graph_free(graph);
    free(outputs);
    return status;
}

/* Counts the bytes of a key, and writes them as far as there is room. */
typedef struct key_writer {
    char *bytes;
    size_t count, capacity;
} key_writer;

static void put(key_writer *key, const void *bytes, size_t count) {
    if (count && key->count + count <= key->capacity)
        memcpy(key->bytes + key->count, bytes, count);
    key->count += count;
}

static void put_string(key_writer *key, const char *string) {
    put(key, &(bool){string != NULL}, sizeof(bool));
    put(key, string, string ? strlen(string) + 1 : 0);
}

static void put_array(key_writer *key, const rst_array *array, size_t alias) {
    uint64_t head[] = {array->dtype, (uint64_t)array->rank << 1 | !array->strides, alias};
    put(key, head, sizeof head);
    put(key, array->shape, (size_t)array->rank * sizeof(int64_t));
    put(key, array->strides, array->strides ? (size_t)array->rank * sizeof(int64_t) : 0);
}

/* False for a job whose arrays cannot be read, which planning refuses. */
static bool put_job(key_writer *key, const simple_job *job) {
    uint64_t head[] = {job->formula << 1 | !job->axes, job->flags, job->n_inputs, job->n_outputs};
    key->count = 0;
    put(key, head, sizeof head);
    for (size_t k = 0; k < job->n_inputs; k++) {
        if (!is_readable(&job->inputs[k]))
            return false;
        put_array(key, &job->inputs[k], 0);
        put_string(key, job->names ? job->names[k] : NULL);
    }
    for (size_t k = 0; k < job->n_outputs; k++) {
        if (!is_readable(&job->outputs[k]))
            return false;
        put_array(key, &job->outputs[k], alias_of(job, &job->outputs[k]));
    }
    put(key, job->axes, job->axes ? (size_t)job->inputs->rank * sizeof(int) : 0);
    put_string(key, job->text);
    return true;
}

static rst_status find_plan(const simple_job *job, const rst_queue *queue,
                            const rst_cached **cached) {
    static const char owner;
    char own[1024];
    key_writer writer = {own, 0, sizeof own};
    bool has_key = put_job(&writer, job);
    if (has_key && writer.count > sizeof own) {
        writer = (key_writer){rsti_allocate(1, writer.count), 0, writer.count};
        if (!writer.bytes)
            return RST_ERROR_MEMORY;
        put_job(&writer, job);
    }
    rst_cache_key key = {queue, &owner, has_key ? writer.bytes : NULL, writer.count};
    rst_plan *plan = NULL;
    *cached = rst_cache_find(&key);
    rst_status status = *cached ? RST_OK : plan_job(job, queue, &plan);
    if (plan)
        status = rst_cache_add(&key, plan, NULL, 0, cached);
    rst_plan_release(plan);
    if (writer.bytes != own)
        free(writer.bytes);
    return status;
}

static rst_status run(rst_queue *queue, const simple_job *job) {
    enum { FEW = 8 };
    size_t count = job->n_inputs + job->n_outputs;
    rst_buffer own[FEW];
    rst_buffer *buffers = count <= FEW ? own : rsti_allocate(count, sizeof *buffers);
    if (!buffers)
        return RST_ERROR_MEMORY;
    for (size_t k = 0; k < count; k++)
        buffers[k] = (rst_buffer){
            .data = (k < job->n_inputs ? job->inputs[k] : job->outputs[k - job->n_inputs]).data};
    const rst_cached *cached = NULL;
    rst_status status = queue ? RST_OK : queue_for(count, buffers, &queue);
    if (status == RST_OK)
        status = find_plan(job, queue, &cached);
    if (status == RST_OK)
        status = rst_run(queue, cached->plan,
                         &(rst_arguments){sizeof(rst_arguments), count, buffers, 0, NULL});
    rst_cached_release(cached);
    if (buffers != own)
        free(buffers);
    return status;
}

static rst_status copy(rst_queue *queue, formula which, const rst_array *to, const rst_array *from,
                       const int *axes) {
    if (!to || !from)
        return rsti_missing(to ? "the source" : "the destination");
    return run(queue, &(simple_job){which, 0, axes, NULL, NULL, 1, 1, from, to});
}

rst_status rst_copy(rst_queue *queue, const rst_array *to, const rst_array *from) {
    return copy(queue, COPY, to, from, NULL);
}

rst_status rst_transpose(rst_queue *queue, const rst_array *to, const rst_array *from,
                         const int *axes) {
    return copy(queue, TRANSPOSE, to, from, axes);
}

/* A float may be zero with either sign. */
static bool is_zero(const unsigned char *element, rst_dtype dtype) {
    rst_kind kind = RST_DTYPE_KIND(dtype);
    size_t size = (size_t)RST_DTYPE_SIZE(dtype), part = kind == RST_KIND_COMPLEX ? size / 2 : size;
    bool has_sign = kind == RST_KIND_FLOAT || kind == RST_KIND_BFLOAT || kind == RST_KIND_COMPLEX;
    bool sign_is_first = (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) == !(dtype & RST_SWAPPED);
    for (size_t k = 0; k < size && part; k++)
        if (element[k] & (has_sign && k % part == (sign_is_first ? 0 : part - 1) ? 0x7f : 0xff))
            return false;
    return true;
}

rst_status rst_axpby(rst_queue *queue, const void *alpha, const rst_array *a, const int *axes,
                     const void *beta, const rst_array *b, uint64_t flags) {
    if (!alpha || !a || !beta || !b)
        return rsti_missing("alpha, a, beta or b");
    if (flags & ~(uint64_t)RST_AXPBY_CONJ)
        return rsti_fail(RST_ERROR_VALUE, "axpby: unknown flags in %#jx", (uintmax_t)flags);
    /* No larger dtype has arithmetic, so planning refuses it. */
    bool adds = RST_DTYPE_SIZE(b->dtype) > 16 || !is_zero(beta, b->dtype);
    const rst_array inputs[] = {
        *a, {(void *)alpha, b->dtype, 0, NULL, NULL}, *b, {(void *)beta, b->dtype, 0, NULL, NULL}};
    static const char *const names[] = {"a", "alpha", "b", "beta"};
    return run(queue, &(simple_job){adds ? SCALE_AND_ADD : SCALE, flags, axes, NULL, names,
                                    adds ? 4 : 2, 1, inputs, b});
}

rst_status rst_evaluate(rst_queue *queue, const char *text, size_t n_inputs,
                        const char *const *names, const rst_array *inputs, size_t n_outputs,
                        const rst_array *outputs) {
    if ((n_inputs && (!names || !inputs)) || (n_outputs && !outputs))
        return rsti_missing("the list of names, inputs or outputs");
    return run(queue,
               &(simple_job){TEXT, 0, NULL, text, names, n_inputs, n_outputs, inputs, outputs});
}
