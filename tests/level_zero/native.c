/* A program that uses Level Zero itself shares its handles with restride. */
#include "level_zero/fixture.h"

#include <restride/native.h>
#include <semaphore.h>

enum { LENGTH = 64, BYTES = LENGTH * sizeof(int32_t) };

#define assert_ze(call) assert_int_equal(call, ZE_RESULT_SUCCESS)

struct application {
    rst_native native;
    ze_event_pool_handle_t pool;
    ze_event_handle_t events[2];
    int32_t *memory;
};

static ze_command_list_handle_t new_list(const rst_native *native) {
    ze_command_queue_desc_t compute = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, .ordinal = 1};
    ze_command_list_handle_t list = NULL;
    assert_ze(zeCommandListCreateImmediate(native->context, native->device, &compute, &list));
    return list;
}

static struct application start_application(void) {
    ze_driver_handle_t platform = NULL;
    ze_device_handle_t device = NULL;
    ze_context_handle_t context = NULL;
    uint32_t one = 1;
    assert_ze(zeInit(0));
    assert_ze(zeDriverGet(&one, &platform));
    assert_ze(zeDeviceGet(platform, &one, &device));
    assert_ze(zeContextCreate(
        platform, &(ze_context_desc_t){.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC}, &context));
    struct application app = {
        .native = {sizeof app.native, "level_zero", platform, device, context, NULL}};
    app.native.queue = new_list(&app.native);
    ze_event_pool_desc_t pool = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL,
                                 ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 2};
    assert_ze(zeEventPoolCreate(context, &pool, 0, NULL, &app.pool));
    for (uint32_t i = 0; i < 2; i++) {
        ze_event_desc_t event = {ZE_STRUCTURE_TYPE_EVENT_DESC, NULL, i, ZE_EVENT_SCOPE_FLAG_HOST,
                                 0};
        assert_ze(zeEventCreate(app.pool, &event, &app.events[i]));
    }
    ze_device_mem_alloc_desc_t memory = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    assert_ze(zeMemAllocDevice(context, &memory, 8 * BYTES, 0, device, (void **)&app.memory));
    return app;
}

/* The application writes, restride reverses, and the application reads, all on a held device. */
static void pass_data_through(struct application *app, const struct gpu *gpu, rst_event *written) {
    int32_t seen[8 * LENGTH] = {0}; /* more than the driver would copy inside the append */
    rst_plan *plan = NULL;
    rst_event *reversed = NULL;
    void *native_reversed = NULL;
    ze_command_list_handle_t writer = new_list(&app->native);
    ze_command_list_handle_t reader = new_list(&app->native);
    driver()->hold(true);
    assert_ze(zeCommandListAppendMemoryFill(writer, app->memory, &(int32_t){42}, sizeof(int32_t),
                                            BYTES, app->events[0], 0, NULL));
    assert_ok(plan_text(gpu, "x[::-1]", LENGTH, &plan));
    assert_ok(
        submit(gpu->queue, plan, app->memory, NULL, app->memory + LENGTH, written, &reversed));
    assert_ok(rst_event_get_native(reversed, &native_reversed));
    ze_event_handle_t wait = native_reversed;
    assert_ze(zeCommandListAppendMemoryCopy(reader, seen, app->memory, sizeof seen, app->events[1],
                                            1, &wait));
    driver()->hold(false);
    assert_ze(zeEventHostSynchronize(app->events[1], UINT64_MAX));
    assert_int_equal(seen[LENGTH], 42);
    assert_ok(rst_event_wait(reversed));
    rst_event_release(reversed);
    rst_plan_release(plan);
    assert_ze(zeCommandListDestroy(writer));
    assert_ze(zeCommandListDestroy(reader));
}

static void lend_and_finish(rst_ownership ownership) {
    struct application app = start_application();
    const rst_loan loan = {.size = sizeof loan, .ownership = ownership, .submitted = 1};
    struct gpu gpu = {0};
    rst_event *written = NULL;
    assert_ok(rst_context_adopt(&app.native, &loan, &gpu.context, &gpu.device));
    assert_ok(rst_queue_adopt(gpu.context, gpu.device, app.native.queue, &loan, NULL, &gpu.queue));
    assert_ok(rst_event_import(gpu.context, app.events[0], &loan, &written));
    rst_native exported = {.size = sizeof exported};
    assert_ok(rst_queue_get_native(gpu.queue, &exported));
    assert_string_equal(exported.backend, "level_zero");
    assert_ptr_equal(exported.platform, app.native.platform);
    assert_ptr_equal(exported.device, app.native.device);
    assert_ptr_equal(exported.context, app.native.context);
    assert_ptr_equal(exported.queue, app.native.queue);
    pass_data_through(&app, &gpu, written);

    rst_event_release(written);
    rst_queue_release(gpu.queue);
    if (ownership == RST_KEEP) {
        assert_ze(zeEventDestroy(app.events[0]));
        assert_ze(zeCommandListDestroy(app.native.queue));
    }
    assert_ze(zeEventDestroy(app.events[1]));
    assert_ze(zeEventPoolDestroy(app.pool));
    assert_ze(zeMemFree(app.native.context, app.memory));
    rst_context_release(gpu.context);
    if (ownership == RST_KEEP)
        assert_ze(zeContextDestroy(app.native.context));
    assert_int_equal(driver()->live_objects(), 0);
}

static void kept_handles_stay_the_applications_and_nothing_is_enumerated(void **state) {
    (void)state;
    lend_and_finish(RST_KEEP);
    assert_int_equal(driver()->calls("zeDeviceGetSubDevices"), 0);
}

static void transferred_handles_are_destroyed_by_restride(void **state) {
    (void)state;
    lend_and_finish(RST_TRANSFER);
}

static int wait_for_turn(void *turn) {
    return sem_wait(turn);
}

/* The test driver aborts on a list that was destroyed, which stands for one that is in use. */
static void a_lent_list_is_left_alone_once_the_submit_has_returned(void **state) {
    (void)state;
    struct gpu gpu = open_gpu("level_zero:0");
    rst_native native = {.size = sizeof native};
    assert_ok(rst_queue_get_native(gpu.queue, &native));
    ze_command_list_handle_t list = new_list(&native);
    rst_queue *lent = NULL;
    sem_t turn;
    sem_init(&turn, 0, 0);
    int32_t *x = counting(&gpu, LENGTH);
    assert_ok(rst_queue_adopt(gpu.context, gpu.device, list, NULL, NULL, &lent));
    assert_ok(rst_host_task(lent, wait_for_turn, &turn, 0, NULL, NULL));
    assert_ok(rst_memcpy(lent, x, x + 7, sizeof *x, 0, NULL, NULL));
    assert_ze(zeCommandListDestroy(list));
    sem_post(&turn);
    assert_ok(rst_queue_wait(lent));
    assert_int_equal(peek(&gpu, x), 7);
    rst_queue_release(lent);
    assert_ok(rst_free(gpu.queue, x));
    close_gpu(&gpu);
}

static void an_adopted_device_is_the_discovered_one(void **state) {
    (void)state;
    struct gpu gpu = open_gpu("level_zero:0");
    rst_native native = {.size = sizeof native};
    rst_context *context = NULL;
    rst_device *device = NULL;
    assert_ok(rst_queue_get_native(gpu.queue, &native));
    assert_ok(rst_context_adopt(&native, NULL, &context, &device));
    assert_ptr_equal(device, gpu.device);
    rst_context_release(context);
    native.platform = NULL;
    assert_refused(rst_context_adopt(&native, NULL, &context, NULL), RST_ERROR_VALUE, "");
    close_gpu(&gpu);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kept_handles_stay_the_applications_and_nothing_is_enumerated),
        cmocka_unit_test(transferred_handles_are_destroyed_by_restride),
        cmocka_unit_test(a_lent_list_is_left_alone_once_the_submit_has_returned),
        cmocka_unit_test(an_adopted_device_is_the_discovered_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
