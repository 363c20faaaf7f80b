/* The ways of Intel's driver that the specification does not mention, and that the test driver
 * shares. A test that would deadlock ends the program by an alarm. usage: quirks [PATTERN] */
#include "level_zero/fixture.h"

#include <restride/native.h>
#include <unistd.h>

enum { LENGTH = 64, BYTES = LENGTH * sizeof(int32_t), PATIENCE_SECONDS = 600 };

#define assert_ze(call) assert_int_equal(call, ZE_RESULT_SUCCESS)

static rst_native handles_of(const struct gpu *gpu) {
    rst_native native = {.size = sizeof native};
    assert_ok(rst_queue_get_native(gpu->queue, &native));
    return native;
}

static void *memory_on(const struct gpu *gpu, rst_memory kind) {
    void *memory = NULL;
    assert_ok(rst_malloc(gpu->queue, kind, BYTES, &memory));
    return memory;
}

static rst_array vector(void *data) {
    static const int64_t shape[] = {LENGTH};
    return (rst_array){data, RST_I32, 1, shape, NULL};
}

static void host_memory_takes_no_atomics(void **state) {
    (void)state;
    struct gpu gpu = open_gpu(NULL);
    int32_t *bins = memset(memory_on(&gpu, RST_MEMORY_HOST), 0, BYTES), picks[LENGTH];
    for (int k = 0; k < LENGTH; k++)
        picks[k] = k * k % 3;
    const rst_array inputs[] = {vector(bins), vector(picks)};
    assert_ok(rst_evaluate(gpu.queue, "at(x)[i].add(2)", 2, (const char *[]){"x", "i"}, inputs, 1,
                           inputs));
    assert_memory_equal(bins, ((int32_t[]){44, 84, 0}), 3 * sizeof *bins);
    assert_ok(rst_free(gpu.queue, bins));
    close_gpu(&gpu);
}

/* With more buffers than a kernel has arguments. */
static void copy_last_of_many(const struct gpu *gpu, int32_t *from, int32_t *to) {
    static const char *const names[] = {"a", "b", "c", "d", "e", "f", "g", "h", "j", "k", "l", "x"};
    rst_array inputs[COUNT_OF(names)], output = vector(to);
    for (size_t k = 0; k < COUNT_OF(names); k++)
        inputs[k] = vector(from);
    assert_ok(rst_evaluate(gpu->queue, "x[::-1]", COUNT_OF(names), names, inputs, 1, &output));
}

static void indirect_access_is_never_withdrawn_from_a_kernel_or_a_list(void **state) {
    (void)state;
    struct gpu gpu = open_gpu(NULL);
    int32_t *x = counting(&gpu, 2 * LENGTH), *shared = memory_on(&gpu, RST_MEMORY_SHARED);
    uint64_t before = driver()->migrations();
    copy_last_of_many(&gpu, x, shared);
    assert_int_equal(shared[0], LENGTH - 1);
    rst_kernel_source source = probe_source("store_through");
    rst_kernel *kernel = NULL;
    memcpy(shared, &x, sizeof x);
    const rst_arg args[] = {{RST_ARG_POINTER, &shared, 0, NULL}, {RST_ARG_I32, &(int){7}, 0, NULL}};
    assert_ok(rst_kernel_create(gpu.context, gpu.device, &source, &kernel));
    assert_ok(rst_launch(gpu.queue, kernel, &(rst_nd_range){1, {1}, {0}}, 2, args, 0, NULL, NULL));
    assert_true(driver()->migrations() > before);

    before = driver()->migrations();
    rst_plan *plan = NULL;
    assert_ok(plan_text(&gpu, "x[::-1]", LENGTH, &plan));
    assert_ok(submit(gpu.queue, plan, x, NULL, x + LENGTH, NULL, NULL));
    copy_last_of_many(&gpu, x + LENGTH, x);
    assert_int_equal(peek(&gpu, x), 7);
    assert_int_equal(driver()->migrations(), before);
    rst_plan_release(plan);
    rst_kernel_release(kernel);
    assert_ok(rst_free(gpu.queue, x));
    assert_ok(rst_free(gpu.queue, shared));
    close_gpu(&gpu);
}

/* An event that the program signals from the host. */
struct gate {
    ze_event_pool_handle_t pool;
    ze_event_handle_t native;
    rst_event *event;
};

static struct gate close_gate(const struct gpu *gpu) {
    struct gate gate = {0};
    ze_event_pool_desc_t pool = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL,
                                 ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 1};
    ze_event_desc_t event = {ZE_STRUCTURE_TYPE_EVENT_DESC, NULL, 0, ZE_EVENT_SCOPE_FLAG_HOST, 0};
    assert_ze(zeEventPoolCreate(handles_of(gpu).context, &pool, 0, NULL, &gate.pool));
    assert_ze(zeEventCreate(gate.pool, &event, &gate.native));
    assert_ok(rst_event_import(gpu->context, gate.native, NULL, &gate.event));
    return gate;
}

static void open_gate(const struct gpu *gpu, struct gate *gate) {
    assert_ze(zeEventHostSignal(gate->native));
    assert_ok(rst_queue_wait(gpu->queue));
}

static void end_with_gate(struct gpu *gpu, struct gate *gate) {
    rst_event_release(gate->event);
    rst_queue_release(gpu->queue);
    gpu->queue = NULL;
    assert_ze(zeEventDestroy(gate->native));
    assert_ze(zeEventPoolDestroy(gate->pool));
    close_gpu(gpu);
}

static void a_copy_of_plain_memory_waits_inside_the_append(void **state) {
    (void)state;
    struct gpu gpu = open_gpu(NULL);
    struct gate gate = close_gate(&gpu);
    int32_t *x = counting(&gpu, LENGTH), value = 1;
    assert_ok(rst_memcpy(gpu.queue, x, &value, sizeof value, 1, &gate.event, NULL));
    value = 42;
    open_gate(&gpu, &gate);
    assert_int_equal(peek(&gpu, x), 42);
    assert_ok(rst_free(gpu.queue, x));
    end_with_gate(&gpu, &gate);
}

static void a_wait_for_an_event_holds_up_every_list(void **state) {
    (void)state;
    struct gpu gpu = open_gpu(NULL), other = gpu;
    struct gate gate = close_gate(&gpu);
    assert_ok(rst_queue_create(gpu.context, gpu.device, NULL, &other.queue));
    int32_t *x = counting(&gpu, 3 * LENGTH);
    rst_plan *plan = NULL;
    assert_ok(plan_text(&gpu, "x[::-1]", LENGTH, &plan));
    assert_ok(submit(gpu.queue, plan, x + LENGTH, NULL, x + 2 * LENGTH, gate.event, NULL));
    assert_ok(submit(other.queue, plan, x, NULL, x + LENGTH, NULL, NULL));
    assert_int_equal(peek(&other, x + 2 * LENGTH), 2 * LENGTH);
    open_gate(&gpu, &gate);
    assert_int_equal(peek(&gpu, x + 2 * LENGTH + 5), 5);
    rst_plan_release(plan);
    rst_queue_release(other.queue);
    assert_ok(rst_free(gpu.queue, x));
    end_with_gate(&gpu, &gate);
}

static void work_that_is_held_back_is_handed_over_when_its_event_is_asked_for(void **state) {
    (void)state;
    struct gpu gpu = open_gpu(NULL);
    struct gate gate = close_gate(&gpu);
    int32_t *x = counting(&gpu, LENGTH);
    rst_event *copied = NULL;
    void *native = NULL;
    assert_ok(rst_memcpy(gpu.queue, x, x + 9, sizeof *x, 1, &gate.event, &copied));
    assert_ok(rst_event_get_native(copied, &native));
    assert_int_equal(zeEventQueryStatus(native), ZE_RESULT_NOT_READY);
    rst_plan *unused = NULL; /* its upload must get past the stalled engine */
    assert_ok(plan_text(&gpu, "x[::-1]", LENGTH, &unused));
    rst_plan_release(unused);
    open_gate(&gpu, &gate);
    assert_int_equal(peek(&gpu, x), 9);
    rst_event_release(copied);
    assert_ok(rst_free(gpu.queue, x));
    end_with_gate(&gpu, &gate);
}

static void every_context_recognises_the_memory_of_all(void **state) {
    (void)state;
    struct gpu gpu = open_gpu("level_zero:0"), other = {0}, twin = {0};
    assert_ok(rst_device_select("level_zero:1", &other.device));
    assert_ok(rst_context_create(1, &other.device, &other.context));
    assert_ok(rst_queue_create(other.context, NULL, NULL, &other.queue));
    int32_t *x = counting(&gpu, LENGTH), *host = memory_on(&gpu, RST_MEMORY_HOST), plain[LENGTH];
    rst_array from = vector(x), to = vector(plain);
    assert_refused(rst_copy(other.queue, &to, &from), RST_ERROR_VALUE, "in another context");
    from = vector(memset(host, 1, BYTES));
    assert_ok(rst_copy(other.queue, &to, &from));
    assert_memory_equal(plain, host, BYTES);

    rst_native native = handles_of(&gpu);
    assert_ok(rst_context_adopt(&native, NULL, &twin.context, NULL));
    assert_ok(rst_queue_create(twin.context, NULL, NULL, &twin.queue));
    assert_int_equal(peek(&twin, x + 3), 3);
    rst_queue_release(twin.queue);
    rst_context_release(twin.context);
    rst_queue_release(other.queue);
    rst_context_release(other.context);
    assert_ok(rst_free(gpu.queue, x));
    assert_ok(rst_free(gpu.queue, host));
    close_gpu(&gpu);
}

static void each_mapping_of_a_reserved_range_is_an_allocation(void **state) {
    (void)state;
    enum { PART = 1 << 16, N_PARTS = 3, COUNT = N_PARTS * PART / sizeof(int32_t) };
    struct gpu gpu = open_gpu(NULL);
    rst_native native = handles_of(&gpu);
    ze_physical_mem_handle_t parts[N_PARTS];
    ze_physical_mem_desc_t part = {.stype = ZE_STRUCTURE_TYPE_PHYSICAL_MEM_DESC, .size = PART};
    char *range = NULL;
    assert_ze(zeVirtualMemReserve(native.context, NULL, (N_PARTS + 1) * PART, (void **)&range));
    for (int k = 0; k < N_PARTS; k++) {
        assert_ze(zePhysicalMemCreate(native.context, native.device, &part, &parts[k]));
        assert_ze(zeVirtualMemMap(native.context, range + k * PART, PART, parts[k], 0,
                                  ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE));
    }
    int32_t *x = counting(&gpu, COUNT), *mapped = (int32_t *)range;
    rst_array from = {x, RST_I32, 1, (int64_t[]){COUNT}, NULL};
    rst_array to = {mapped + COUNT - 1, RST_I32, 1, from.shape, (int64_t[]){-4}};
    assert_ok(rst_copy(gpu.queue, &to, &from));
    assert_int_equal(peek(&gpu, mapped), COUNT - 1);
    assert_ok(rst_memcpy(gpu.queue, x, mapped, N_PARTS * PART, 0, NULL, NULL));
    assert_int_equal(peek(&gpu, x + 1), COUNT - 2);
    assert_refused(rst_memcpy(gpu.queue, x, mapped + 1, N_PARTS * PART, 0, NULL, NULL),
                   RST_ERROR_VALUE, "allocation of 196608");
    for (int k = 0; k < N_PARTS; k++) {
        assert_ze(zeVirtualMemUnmap(native.context, range + k * PART, PART));
        assert_ze(zePhysicalMemDestroy(native.context, parts[k]));
    }
    assert_ok(rst_free(gpu.queue, x));
    close_gpu(&gpu);
}

static void host_memory_is_allocated_on_every_gpu_of_its_context(void **state) {
    (void)state;
    struct gpu gpu = open_gpu("level_zero:1");
    assert_ok(rst_free(gpu.queue, counting(&gpu, LENGTH)));
    assert_int_equal(driver()->gpus_touched(), 1 << 1);
    close_gpu(&gpu);
}

static void a_checked_gather_takes_three_appends_where_lists_keep_their_order(void **state) {
    (void)state;
    enum { MANY = 50000 };
    struct gpu gpu = open_gpu(NULL);
    int32_t *x = counting(&gpu, 2 * MANY + 1);
    rst_array from = {x, RST_I32, 1, (int64_t[]){MANY}, NULL}, to = from;
    to.data = x + MANY + 1;
    rst_graph *graph = rst_graph_new();
    rst_input(graph, "x", RST_I32, 1, from.shape, NULL);
    rst_input(graph, "i", RST_I32, 1, from.shape, NULL);
    rst_plan *plan = NULL;
    rst_output gather = {.expr = rst_parse(graph, "x[::-1][i]")};
    assert_ok(rst_plan_create(gpu.context, gpu.device, 1, &gather, NULL, &plan));
    uint64_t appends = driver()->calls("zeCommandListAppend");
    assert_ok(submit(gpu.queue, plan, x, x, to.data, NULL, NULL));
    appends = driver()->calls("zeCommandListAppend") - appends;
    assert_in_range(appends, 1, 3);
    assert_int_equal(peek(&gpu, to.data), MANY - 1);
    assert_ok(submit(gpu.queue, plan, x, x + 1, to.data, NULL, NULL));
    assert_refused(rst_queue_wait(gpu.queue), RST_ERROR_INDEX, "index 50000");
    rst_plan_release(plan);
    rst_graph_free(graph);
    assert_ok(rst_free(gpu.queue, x));
    close_gpu(&gpu);
}

static void do_nothing(const rst_block *block, void *pointer) {
    (void)block, (void)pointer;
}

static rst_status launch_on_the_cpu(void *pointer) {
    rst_kernel_source source = {.size = sizeof source, .host = (void (*)(void))do_nothing};
    rst_device *cpu = NULL;
    rst_queue *queue = NULL;
    rst_kernel *kernel = NULL;
    assert_ok(rst_device_select("cpu", &cpu));
    assert_ok(rst_queue_create(NULL, cpu, NULL, &queue));
    assert_ok(rst_kernel_create(NULL, cpu, &source, &kernel));
    rst_status status = rst_launch(queue, kernel, &(rst_nd_range){1, {1}, {0}}, 1,
                                   &(rst_arg){RST_ARG_POINTER, &pointer, 0, NULL}, 0, NULL, NULL);
    rst_kernel_release(kernel);
    rst_queue_release(queue);
    return status;
}

/* This one leaves a default context behind, so it comes last. */
static void a_programs_own_device_pointer_is_refused_where_it_cannot_be_reached(void **state) {
    (void)state;
    struct gpu gpu = open_gpu("level_zero:0");
    rst_native native = handles_of(&gpu);
    ze_device_mem_alloc_desc_t kind = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    int32_t plain[LENGTH] = {[3] = 33}, *own = NULL;
    assert_ze(zeMemAllocDevice(native.context, &kind, BYTES, 0, native.device, (void **)&own));
    rst_array on_host = vector(plain), on_gpu = vector(own);
    assert_refused(rst_copy(NULL, &on_gpu, &on_host), RST_ERROR_VALUE,
                   "output 0 is device memory of Test GPU 0, which this queue cannot reach. Use a "
                   "queue of the context that owns it: rst_context_adopt()");
    static const char *const selectors[] = {"cpu", "opencl:0", "level_zero:1", "level_zero:0"};
    for (size_t k = 0; k < COUNT_OF(selectors); k++) {
        struct gpu other = {0};
        assert_ok(rst_device_select(selectors[k], &other.device));
        assert_ok(rst_queue_create(NULL, other.device, NULL, &other.queue));
        rst_status status = rst_memcpy(other.queue, own, plain, BYTES, 0, NULL, NULL);
        status = status ? status : rst_queue_wait(other.queue);
        if (other.device == gpu.device)
            assert_ok(status);
        else
            assert_refused(status, k < 2 ? RST_ERROR_VALUE : RST_ERROR_UNSUPPORTED, "cannot reach");
        rst_queue_release(other.queue);
    }
    assert_int_equal(peek(&gpu, own + 3), 33);
    assert_refused(launch_on_the_cpu(own), RST_ERROR_VALUE, "argument 0 is device memory of Test");
    assert_ze(zeMemFree(native.context, own));
    assert_ok(launch_on_the_cpu(own)); /* a kernel need not follow its pointers */
    assert_refused(rst_copy(NULL, &on_host, &on_gpu), RST_ERROR_VALUE, "the host can read");
    rst_queue_release(gpu.queue);
    rst_context_release(gpu.context);
}

/* The loader is linked, so this is a process with a GPU library that uses no GPU. */
static void plain_memory_starts_no_driver(void **state) {
    (void)state;
    int32_t from[LENGTH] = {5}, to[LENGTH];
    rst_array source = vector(from), destination = vector(to);
    assert_ok(rst_copy(NULL, &destination, &source));
    assert_int_equal(to[0], 5);
    assert_int_equal(driver()->calls("ze"), 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_memory_starts_no_driver),
        cmocka_unit_test(host_memory_is_allocated_on_every_gpu_of_its_context),
        cmocka_unit_test(host_memory_takes_no_atomics),
        cmocka_unit_test(indirect_access_is_never_withdrawn_from_a_kernel_or_a_list),
        cmocka_unit_test(a_copy_of_plain_memory_waits_inside_the_append),
        cmocka_unit_test(a_wait_for_an_event_holds_up_every_list),
        cmocka_unit_test(work_that_is_held_back_is_handed_over_when_its_event_is_asked_for),
        cmocka_unit_test(every_context_recognises_the_memory_of_all),
        cmocka_unit_test(each_mapping_of_a_reserved_range_is_an_allocation),
        cmocka_unit_test(a_checked_gather_takes_three_appends_where_lists_keep_their_order),
        cmocka_unit_test(a_programs_own_device_pointer_is_refused_where_it_cannot_be_reached),
    };
    setenv("ZE_TEST_GPUS", "2", 1);
    setenv("ZE_TEST_API_MINOR", "7", 1);
    alarm(PATIENCE_SECONDS);
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
