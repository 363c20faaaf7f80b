/* Fuzzes text, through planning and running. Its values must be the same with the simplifier on and
 * off, in place, as a view, and when worked out one element at a time. */
#include "expr/node.h"
#include "fuzz/inputs.h"
#include "fuzz/reference.h"
#include "fuzz/target.h"
#include "runtime/plan.h"

#include <string.h>

/* Larger jobs are only planned. */
enum { MOST_OUTPUTS = 8, MOST_BYTES = 1 << 15, MOST_WORK_BYTES = 1 << 18 };

typedef struct job {
    rst_expr *declared[N_INPUTS];
    size_t count;
    rst_output outputs[MOST_OUTPUTS];
    size_t bytes[MOST_OUTPUTS];
    bool is_small;
} job;

static rst_queue *queue;
static rst_buffer given[N_INPUTS];

static void start_up(void) {
    rst_device *device;
    require(rst_device_select("cpu", &device) == RST_OK);
    require(rst_queue_create(NULL, device, NULL, &queue) == RST_OK);
    for (size_t k = 0; k < N_INPUTS; k++)
        given[k] = new_input(&inputs[k]);
}

/* The buffers start with the inputs. RST_ERROR_LIMIT stands for any job that is too large. */
static rst_status run(const job *job, uint64_t flags, const rst_buffer *buffers) {
    rst_plan *plan;
    rst_plan_options options = {.size = sizeof options, .flags = flags, .threads = 1};
    rst_status status =
        rst_plan_create(NULL, rst_queue_device(queue), job->count, job->outputs, &options, &plan);
    if (status != RST_OK) {
        require(status == RST_ERROR_LIMIT && *rst_last_error());
        return status;
    }
    char *words;
    require(rst_plan_explain(plan, flags ? RST_FORMAT_JSON : RST_FORMAT_TEXT, &words) == RST_OK);
    free(words);
    status = RST_ERROR_LIMIT;
    if (job->is_small && plan->program.moved_bytes <= MOST_WORK_BYTES &&
        plan->lease_bytes <= MOST_WORK_BYTES) {
        rst_arguments arguments = {sizeof arguments, N_INPUTS + job->count, buffers, 0, NULL};
        status = rst_run(queue, plan, &arguments);
        require(status == RST_OK || status == RST_ERROR_INDEX);
    }
    rst_plan_release(plan);
    return status;
}

/* Whether `dense` has the elements of an array with the shape of `expr`. */
static bool holds(const char *dense, const rst_expr *expr, size_t bytes, const char *data,
                  const int64_t *strides) {
    int64_t width = RST_DTYPE_SIZE(rst_expr_dtype(expr));
    const int64_t *shape = rst_expr_shape(expr);
    for (int64_t k = 0; k * width < (int64_t)bytes; k++) {
        int64_t offset = 0, rest = k;
        for (int d = rst_expr_rank(expr) - 1; d >= 0; rest /= shape[d--])
            offset += rest % shape[d] * strides[d];
        if (memcmp(dense + k * width, data + offset, width) != 0)
            return false;
    }
    return true;
}

/* Gives whether the bytes of the result are fixed, as they are unless a NaN is computed. */
static bool check_output(const job *job, size_t k, const char *result) {
    const rst_expr *expr = job->outputs[k].expr;
    rst_buffer wanted = new_buffer(0, job->bytes[k], 0);
    verdict verdict = reference_evaluate(expr, given, wanted.data);
    require(verdict != BAD_INDEX);
    require(verdict != WORKED_OUT || memcmp(wanted.data, result, wanted.bytes) == 0);
    free(wanted.data);

    rst_view view = {.size = sizeof view};
    require(rst_expr_view(expr, &view) == RST_OK);
    for (size_t input = 0; input < N_INPUTS && job->bytes[k]; input++)
        if (view.input == job->declared[input])
            require(holds(result, expr, job->bytes[k], (char *)given[input].data + view.offset,
                          view.strides));
    return verdict == WORKED_OUT || (verdict == UNKNOWN && !expr->graph->has_values);
}

/* Runs again with the first output in the place of an input, and the others as they were. */
static void check_in_place(job job, size_t k, const rst_buffer *results) {
    const struct input *input = &inputs[k];
    const rst_expr *expr = job.outputs->expr;
    if (rst_expr_dtype(expr) != input->dtype || rst_expr_rank(expr) != input->rank ||
        (input->rank &&
         memcmp(rst_expr_shape(expr), input->shape, input->rank * sizeof(int64_t)) != 0))
        return;
    rst_buffer buffers[N_INPUTS + MOST_OUTPUTS], *outputs = buffers + N_INPUTS;
    memcpy(buffers, given, sizeof given);
    buffers[k] = outputs[0] = new_input(input);
    for (size_t other = 1; other < job.count; other++)
        outputs[other] = new_buffer(0, job.bytes[other], 0x33);
    job.outputs->alias = job.declared[k];
    rst_status status = run(&job, 0, buffers);
    require(status != RST_ERROR_INDEX);
    if (status == RST_OK) {
        require(holds(results->data, expr, *job.bytes, outputs->data, input->strides));
        for (size_t other = 1; other < job.count; other++)
            require(memcmp(outputs[other].data, results[other].data, job.bytes[other]) == 0);
    }
    free_buffers(job.count, outputs);
}

static void check(const job *job) {
    rst_buffer buffers[2][N_INPUTS + MOST_OUTPUTS];
    const rst_buffer *simplified = buffers[0] + N_INPUTS, *plain = buffers[1] + N_INPUTS;
    rst_status statuses[2];
    for (int way = 0; way < 2; way++) {
        memcpy(buffers[way], given, sizeof given);
        for (size_t k = 0; k < job->count; k++)
            buffers[way][N_INPUTS + k] = new_buffer(0, job->bytes[k], 0x11 << way);
        statuses[way] = run(job, way ? RST_PLAN_NO_SIMPLIFY : 0, buffers[way]);
    }
    require(statuses[0] == statuses[1] || statuses[0] == RST_ERROR_LIMIT ||
            statuses[1] == RST_ERROR_LIMIT);
    bool are_fixed = statuses[0] == RST_OK;
    for (size_t k = 0; k < job->count && statuses[0] == RST_OK; k++) {
        if (!check_output(job, k, simplified[k].data))
            are_fixed = false;
        else if (statuses[1] == RST_OK)
            require(!memcmp(simplified[k].data, plain[k].data, job->bytes[k]));
    }
    for (size_t k = 0; k < N_INPUTS && are_fixed; k++)
        check_in_place(*job, k, simplified);
    free_buffers(job->count, simplified);
    free_buffers(job->count, plain);
}

static void add_output(job *job, rst_expr *expr) {
    int64_t bytes = RST_DTYPE_SIZE(rst_expr_dtype(expr));
    require(rst_expr_rank(expr) >= 0 && rst_expr_rank(expr) <= RST_MAX_RANK);
    for (int d = 0; d < rst_expr_rank(expr); d++)
        require(!__builtin_mul_overflow(bytes, rst_expr_shape(expr)[d], &bytes) && bytes >= 0);
    job->is_small &= bytes <= MOST_BYTES;
    job->bytes[job->count] = bytes <= MOST_BYTES ? bytes : 0;
    job->outputs[job->count++] = (rst_output){.expr = expr};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!queue)
        start_up();
    rst_graph *graph = rst_graph_new();
    job job = {.is_small = true};
    declare_inputs(graph, job.declared);
    char *text = strndup((const char *)data, size);
    size_t count;
    rst_expr *const *exprs;
    rst_status status = rst_parse_all(graph, text, &count, &exprs);
    free(text);
    require(status <= RST_ERROR_LIMIT && (status == RST_OK || *rst_last_error()));
    for (size_t k = 0; status == RST_OK && k < count && k < MOST_OUTPUTS; k++)
        add_output(&job, exprs[k]);
    if (job.count)
        check(&job);
    rst_graph_free(graph);
    return 0;
}
