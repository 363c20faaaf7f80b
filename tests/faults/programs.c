/* Short programs that between them use every call of the runtime. Each checks its own results,
 * cleans up whatever happens, and returns its first failure. */
#include "faults/programs.h"

#include <restride/native.h>

/* Makes a call only if all before it succeeded. */
#define THEN(call) (void)(status == RST_OK && (status = (call)))

#define VECTOR(data, dtype, length) ((rst_array){data, dtype, 1, (int64_t[]){length}, NULL})

static const int32_t values[] = {1, 2, 3, 4};
static const char *const names[] = {"x", "i"};

/* Waits for a chain of events, in which each depends on the one before, and releases them. */
static rst_status end_chain(rst_status status, size_t count, rst_event **events) {
    rst_status first = RST_OK;
    for (size_t k = 0; k < count && events[k]; k++) {
        rst_status own = rst_event_wait(events[k]);
        if (first != RST_OK)
            assert_int_not_equal(own, RST_OK);
        else
            first = own;
        rst_event_release(events[k]);
    }
    return first ? first : status;
}

static rst_status plan_reversal(rst_queue *queue, rst_plan **plan) {
    rst_graph *graph = rst_graph_new();
    rst_output output = {
        .expr = rst_flip(rst_input(graph, "x", RST_I32, 1, (int64_t[]){4}, NULL), 0, NULL)};
    rst_status status =
        rst_plan_create(rst_queue_context(queue), rst_queue_device(queue), 1, &output, NULL, plan);
    rst_graph_free(graph);
    return status;
}

static int increment(void *counter) {
    ++*(int32_t *)counter;
    return 0;
}

static rst_status chain_every_kind_of_work(rst_queue *queue) {
    rst_plan *plan = NULL;
    rst_event *events[6] = {NULL};
    void *memory = NULL;
    int32_t result[4];
    rst_status status = plan_reversal(queue, &plan);
    THEN(rst_malloc(queue, RST_MEMORY_SHARED, sizeof values, &memory));
    THEN(rst_memcpy(queue, memory, values, sizeof values, 0, NULL, &events[0]));
    rst_buffer buffers[] = {{.data = memory}, {.data = memory}};
    rst_arguments arguments = {sizeof arguments, 2, buffers, 1, &events[0]};
    THEN(rst_submit(queue, plan, &arguments, &events[1]));
    THEN(rst_host_task(queue, increment, memory, 1, &events[1], &events[2]));
    THEN(rst_fill(queue, (char *)memory + 12, &(int32_t){9}, 4, 1, 1, &events[2], &events[3]));
    THEN(rst_barrier(queue, 1, &events[3], &events[4]));
    buffers[1].data = result;
    arguments.after = &events[4];
    THEN(rst_submit(queue, plan, &arguments, &events[5]));
    rst_plan_release(plan);
    status = end_chain(status, COUNT_OF(events), events);
    if (status == RST_OK)
        assert_memory_equal(result, ((int32_t[]){9, 2, 3, 5}), sizeof result);
    assert_ok(rst_free(queue, memory));
    return status;
}

static rst_status gather_with_a_bad_index(rst_queue *queue) {
    int64_t indices[] = {3, 4};
    int32_t result[] = {-1, -1};
    rst_array inputs[] = {VECTOR((void *)values, RST_I32, 4), VECTOR(indices, RST_I64, 2)};
    rst_array output = VECTOR(result, RST_I32, 2);
    rst_status status = rst_evaluate(queue, "x[i]", 2, names, inputs, 1, &output);
    assert_int_not_equal(status, RST_OK);
    assert_int_equal(result[0], -1);
    indices[1] = -4;
    if (status == RST_ERROR_INDEX)
        status = rst_evaluate(queue, "x[i]", 2, names, inputs, 1, &output);
    if (status == RST_OK)
        assert_memory_equal(result, ((int32_t[]){4, 1}), sizeof result);
    return status;
}

/* A device stages this in pieces, as the source spans so much. */
static rst_status copy_between_strided_arrays(rst_queue *queue) {
    enum { APART = 3 << 20 };
    static int32_t source[2 * APART + 1];
    int32_t result[5] = {0};
    for (int k = 0; k < 3; k++)
        source[k * APART] = k + 1;
    rst_array from = {source, RST_I32, 1, (int64_t[]){3}, (int64_t[]){APART * 4}};
    rst_array to = {result + 4, RST_I32, 1, (int64_t[]){3}, (int64_t[]){-8}};
    rst_status status = rst_copy(queue, &to, &from);
    if (status == RST_OK)
        assert_memory_equal(result, ((int32_t[]){3, 0, 2, 0, 1}), sizeof result);
    from = VECTOR((void *)values, RST_I32, 3);
    THEN(rst_transpose(queue, &to, &from, NULL));
    return status;
}

static rst_status time_a_copy(rst_queue *queue) {
    int32_t result[4];
    void *memory = NULL;
    rst_event *events[2] = {NULL};
    rst_event_times times = {.size = sizeof times};
    rst_pointer_info info = {.size = sizeof info};
    rst_status status = rst_malloc(queue, RST_MEMORY_DEVICE, sizeof values, &memory);
    THEN(rst_pointer_get_info(rst_queue_context(queue), result, &info));
    THEN(rst_memcpy(queue, memory, values, sizeof values, 0, NULL, &events[0]));
    THEN(rst_memcpy(queue, result, memory, sizeof values, 1, events, &events[1]));
    THEN(rst_event_get_times(events[1], &times));
    status = end_chain(status, COUNT_OF(events), events);
    if (status == RST_OK) {
        assert_memory_equal(result, values, sizeof result);
        assert_in_range(times.start_ns, times.submit_ns, times.end_ns);
    }
    assert_ok(rst_free(queue, memory));
    return status;
}

typedef struct line {
    int32_t base, slope;
} line;

static void draw(const rst_block *block, int32_t *to, line given) {
    for (size_t k = block->begin[0]; k < block->end[0]; k++)
        to[k] = given.base + given.slope * (int32_t)k;
}

static rst_status launch_a_kernel(rst_queue *queue) {
    static const rst_kernel_source source = {
        .size = sizeof source,
        .name = "draw",
        .host = (void (*)(void))draw,
        .opencl_c = "typedef struct { int base, slope; } line;"
                    "kernel void draw(global int *to, line given) {"
                    "    to[get_global_id(0)] = given.base + given.slope * get_global_id(0);"
                    "}"};
    rst_kernel *kernel;
    void *memory = NULL;
    rst_field pair = {.kind = RST_ARG_I32, .length = 2};
    rst_arg args[] = {{.kind = RST_ARG_POINTER, .value = &memory},
                      {RST_ARG_STRUCT, &(line){1, 1}, 1, &pair}};
    rst_status status =
        rst_kernel_create(rst_queue_context(queue), rst_queue_device(queue), &source, &kernel);
    THEN(rst_malloc(queue, RST_MEMORY_HOST, sizeof values, &memory));
    THEN(rst_launch(queue, kernel, &(rst_nd_range){1, {4}, {2}}, 2, args, 0, NULL, NULL));
    rst_kernel_release(kernel);
    THEN(rst_queue_wait(queue));
    if (status == RST_OK)
        assert_memory_equal(memory, values, sizeof values);
    assert_ok(rst_free(queue, memory));
    return status;
}

static rst_status lend_handles_and_adopt_them(rst_queue *queue) {
    rst_native native = {.size = sizeof native};
    rst_context *context = NULL;
    rst_queue *adopted = NULL;
    rst_event *task = NULL, *events[2] = {NULL};
    int32_t count = 0, result = 0;
    void *exported;
    rst_status status = rst_queue_get_native(queue, &native);
    THEN(rst_context_adopt(&native, NULL, &context, NULL));
    THEN(rst_queue_adopt(context, NULL, native.queue, NULL, NULL, &adopted));
    THEN(rst_host_task(queue, increment, &count, 0, NULL, &task));
    THEN(rst_event_get_native(task, &exported));
    THEN(rst_event_import(context, exported, NULL, &events[0]));
    THEN(rst_memcpy(adopted, &result, &count, sizeof count, 1, events, &events[1]));
    status = end_chain(status, COUNT_OF(events), events);
    status = end_chain(status, 1, &task);
    assert_true(status != RST_OK || result == 1);
    rst_queue_release(adopted);
    rst_context_release(context);
    return status;
}

static const struct program {
    const char *name;
    rst_status (*run)(rst_queue *queue);
    uint64_t queue_flags;
    uint64_t aspects; /* of which the device needs one, if there are any */
} programs[] = {
    {"a chain in order", chain_every_kind_of_work, 0, 0},
    {"a chain out of order", chain_every_kind_of_work, RST_QUEUE_OUT_OF_ORDER, 0},
    {"a gather", gather_with_a_bad_index, 0, 0},
    {"strided copies", copy_between_strided_arrays, 0, 0},
    {"profiling", time_a_copy, RST_QUEUE_PROFILING, 0},
    {"a kernel", launch_a_kernel, 0, RST_ASPECT_HOST_ACCESS | RST_ASPECT_OPENCL_C},
    {"native handles", lend_handles_and_adopt_them, 0, RST_ASPECT_OPENCL_C},
};

typedef struct trial {
    const struct program *program;
    rst_device *device;
    weak_point *calls;
    rst_status expected;
    const weak_point *driver;
    long call;
    bool lasting;
    long n_reported;
} trial;

static void require(const trial *t, bool holds, const char *what) {
    if (!holds)
        fail_msg("%s, with call %ld%s failing: %s (%s)", t->program->name, t->call,
                 t->lasting ? " and all after it" : "", what, rst_last_error());
}

/* False if the program ends before the call that is to fail. */
static bool try_program(trial *t) {
    long blocks = allocations.n_live, objects = t->driver ? t->driver->n_live : 0;
    rst_queue_options options = {.size = sizeof options, .flags = t->program->queue_flags};
    rst_context *context;
    rst_queue *queue = NULL;
    fail_at(t->calls, t->call, t->lasting);
    rst_status status = rst_context_create(1, &t->device, &context);
    THEN(rst_queue_create(context, NULL, &options, &queue));
    THEN(t->program->run(queue));
    bool failed = stop_failing(t->calls);
    /* A driver may have no way to tell why it gave no memory. */
    require(t,
            status == RST_OK || (failed && (status == t->expected || status == RST_ERROR_MEMORY)),
            rst_status_name(status));
    t->n_reported += status != RST_OK;
    if (status != RST_OK && queue) {
        require(t, rst_queue_wait(queue) == RST_OK, "a failure was reported twice");
        require(t, t->program->run(queue) == RST_OK, "the queue no longer works");
    }
    rst_queue_release(queue);
    rst_context_release(context);
    require(t, allocations.n_live <= blocks, "host memory was left");
    require(t, !t->driver || t->driver->n_live == objects, "objects of the driver were left");
    return failed;
}

void fail_each_call(const char *selector, weak_point *calls, rst_status expected,
                    const weak_point *driver) {
    trial t = {.calls = calls, .expected = expected, .driver = driver};
    assert_ok(rst_device_select(selector, &t.device));
    for (t.program = programs; t.program < programs + COUNT_OF(programs); t.program++) {
        if (t.program->aspects && !(t.program->aspects & rst_device_get_info(t.device)->aspects))
            continue;
        for (int lasting = 0; lasting < 2; lasting++) {
            t.lasting = lasting;
            t.n_reported = 0;
            for (t.call = 1; try_program(&t); t.call++)
                continue;
            print_message("%s: %ld calls, %ld reported\n", t.program->name, t.call - 1,
                          t.n_reported);
            /* A few are overcome, such as by a second try or a shorter message. */
            require(&t, t.n_reported > t.call / 2, "most failures went unreported");
        }
    }
}
