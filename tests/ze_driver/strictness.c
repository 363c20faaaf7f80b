/* The test driver catches what hardware would punish. Each scene plays in a process of its own,
 * since most of them end it. */
#include "control.h"

#include <level_zero/ze_api.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum { ITEMS = 16, BYTES = ITEMS * sizeof(int), WRONG = 3 };

#define EXPECT(condition) expect(condition, #condition)
#define CALL(call) expect((call) == ZE_RESULT_SUCCESS, #call)

static ze_driver_handle_t driver;
static ze_device_handle_t device;
static ze_context_handle_t context;
static ze_command_list_handle_t list;
static ze_event_handle_t events[2];
static bool careless; /* makes a scene leave out the one step that it is about */

static void expect(bool holds, const char *what) {
    if (!holds) {
        (void)fprintf(stderr, "not so: %s\n", what);
        _exit(WRONG);
    }
}

static void set_stage(void) {
    uint32_t one = 1;
    CALL(zeInit(0));
    CALL(zeDriverGet(&one, &driver));
    CALL(zeDeviceGet(driver, &one, &device));
    CALL(zeContextCreate(driver, &(ze_context_desc_t){.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC},
                         &context));
    ze_command_queue_desc_t queue = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, .ordinal = 1};
    CALL(zeCommandListCreateImmediate(context, device, &queue, &list));
    ze_event_pool_desc_t pool_description = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL,
                                             ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 2};
    ze_event_pool_handle_t pool = NULL;
    CALL(zeEventPoolCreate(context, &pool_description, 0, NULL, &pool));
    for (uint32_t i = 0; i < 2; i++) {
        ze_event_desc_t event = {ZE_STRUCTURE_TYPE_EVENT_DESC, NULL, i, ZE_EVENT_SCOPE_FLAG_HOST,
                                 0};
        CALL(zeEventCreate(pool, &event, &events[i]));
    }
}

/* Plays a scene with one variable set ("NAME=value", or NULL), and returns what it said if it
 * ended badly. A sanitizer's handler would turn a fault into an ordinary exit. */
static const char *play(void (*scene)(void), bool be_careless, char *setting) {
    static char said[512];
    FILE *output = tmpfile();
    assert_non_null(output);
    (void)fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        dup2(fileno(output), STDERR_FILENO);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        (void)signal(SIGSEGV, SIG_DFL);
        careless = be_careless;
        EXPECT(!setting || putenv(setting) == 0);
        set_stage();
        scene();
        _exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    rewind(output);
    said[fread(said, 1, sizeof said - 1, output)] = 0;
    (void)fclose(output);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV)
        return "fault";
    return status == 0 ? "" : *said ? said : "a silent failure";
}

static void assert_caught(void (*scene)(void), char *setting, const char *complaint) {
    assert_string_equal(play(scene, false, setting), "");
    const char *said = play(scene, true, setting);
    if (!strstr(said, complaint))
        fail_msg("expected \"%s\", and got \"%s\"", complaint, said);
}

static int *device_memory(size_t bytes) {
    void *memory = NULL;
    ze_device_mem_alloc_desc_t description = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    CALL(zeMemAllocDevice(context, &description, bytes, 0, device, &memory));
    return memory;
}

static void finish(void) {
    CALL(zeCommandListAppendBarrier(list, events[0], 0, NULL));
    CALL(zeEventHostSynchronize(events[0], UINT64_MAX));
    CALL(zeEventHostReset(events[0]));
}

static int read_back(const int *memory) {
    int value = 0;
    finish();
    CALL(zeCommandListAppendMemoryCopy(list, &value, memory, sizeof value, NULL, 0, NULL));
    finish();
    return value;
}

static ze_kernel_handle_t probe(const char *name, uint32_t group_size) {
    static uint8_t spirv[1 << 16];
    FILE *file = fopen("tests/ze_driver/probes.spv", "rb");
    EXPECT(file != NULL);
    ze_module_desc_t source = {.stype = ZE_STRUCTURE_TYPE_MODULE_DESC, .pInputModule = spirv};
    source.inputSize = fread(spirv, 1, sizeof spirv, file);
    (void)fclose(file);
    ze_module_handle_t module = NULL;
    ze_kernel_handle_t kernel = NULL;
    CALL(zeModuleCreate(context, device, &source, &module, NULL));
    CALL(zeKernelCreate(module, &(ze_kernel_desc_t){ZE_STRUCTURE_TYPE_KERNEL_DESC, NULL, 0, name},
                        &kernel));
    CALL(zeKernelSetGroupSize(kernel, group_size, 1, 1));
    /* LLVM, beneath the driver, has installed a handler of its own by now. */
    (void)signal(SIGSEGV, SIG_DFL);
    return kernel;
}

static void launch(ze_kernel_handle_t kernel, uint32_t groups) {
    CALL(zeCommandListAppendLaunchKernel(list, kernel, &(ze_group_count_t){groups, 1, 1}, NULL, 0,
                                         NULL));
}

static void count_and_reverse(void) {
    int *data = device_memory(BYTES);
    struct {
        char step;
        int64_t first;
    } numbers = {3, 100};
    ze_kernel_handle_t count = probe("count", 4);
    CALL(zeKernelSetArgumentValue(count, 0, sizeof data, &data));
    EXPECT(zeKernelSetArgumentValue(count, 1, 12, &numbers) ==
           ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE);
    CALL(zeKernelSetArgumentValue(count, 1, sizeof numbers, &numbers));
    launch(count, ITEMS / 4 + careless);
    finish();
    ze_kernel_handle_t reverse = probe("reverse_groups", 8);
    CALL(zeKernelSetArgumentValue(reverse, 0, sizeof data, &data));
    CALL(zeKernelSetArgumentValue(reverse, 1, 8 * sizeof(int), NULL));
    launch(reverse, ITEMS / 8);
    EXPECT(read_back(&data[0]) == 121 && read_back(&data[15]) == 124);
}

static void kernels_run_and_fault_past_an_allocation(void **state) {
    (void)state;
    assert_caught(count_and_reverse, NULL, "fault");
}

static void store_through_a_table(void) {
    int *target = device_memory(BYTES);
    int *table = device_memory(sizeof target);
    CALL(zeCommandListAppendMemoryCopy(list, table, &target, sizeof target, NULL, 0, NULL));
    finish();
    ze_kernel_handle_t kernel = probe("store_through", 1);
    CALL(zeKernelSetIndirectAccess(kernel, careless ? 0 : ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE));
    CALL(zeKernelSetArgumentValue(kernel, 0, sizeof table, &table));
    CALL(zeKernelSetArgumentValue(kernel, 1, sizeof(int), &(int){7}));
    launch(kernel, 1);
    EXPECT(read_back(target) == 7);
}

static void a_pointer_in_a_table_needs_indirect_access(void **state) {
    (void)state;
    assert_caught(store_through_a_table, NULL, "fault");
}

static void look_at_device_memory(void) {
    int *memory = device_memory(BYTES);
    EXPECT((careless ? *(volatile int *)memory : read_back(memory)) != 0);
}

static void device_memory_faults_when_the_host_touches_it(void **state) {
    (void)state;
    assert_caught(look_at_device_memory, NULL, "fault");
}

static void fill_then_copy(bool by_event) {
    int *memory = device_memory(sizeof(int[512]));
    for (int round = 1; round <= 8; round++) {
        int seen[512] = {0}; /* too large a copy for the host to do */
        CALL(zeCommandListAppendMemoryFill(list, memory, &round, sizeof round, BYTES, events[1], 0,
                                           NULL));
        if (!by_event && !careless)
            CALL(zeCommandListAppendBarrier(list, NULL, 0, NULL));
        CALL(zeCommandListAppendMemoryCopy(list, seen, memory, sizeof seen, NULL,
                                           by_event && !careless, &events[1]));
        EXPECT(*seen == 0);
        finish();
        CALL(zeEventHostReset(events[1]));
        EXPECT(*seen == round);
    }
}

static void order_by_barrier(void) {
    fill_then_copy(false);
}

static void order_by_event(void) {
    fill_then_copy(true);
}

static void commands_are_deferred_and_overtake_unless_ordered(void **state) {
    (void)state;
    assert_caught(order_by_barrier, NULL, "seen == round");
    assert_caught(order_by_event, NULL, "seen == round");
}

static void copy_plain_memory(void) {
    int *memory = device_memory(BYTES);
    int seen = 0;
    CALL(zeCommandListAppendMemoryFill(list, memory, &(int){5}, sizeof seen, BYTES, NULL, 0, NULL));
    CALL(zeCommandListAppendMemoryCopy(list, &seen, memory, sizeof seen, NULL, 0, NULL));
    EXPECT(seen == 5);
}

static void wait_in_another_list(void) {
    ze_command_queue_desc_t queue = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                     .ordinal = careless};
    ze_command_list_handle_t other = NULL;
    CALL(zeCommandListCreateImmediate(context, device, &queue, &other));
    CALL(zeCommandListAppendWaitOnEvents(other, 1, &events[1]));
    CALL(zeCommandListAppendSignalEvent(list, events[0]));
    CALL(zeEventHostSynchronize(events[0], 1000000));
}

static void small_copies_block_and_a_wait_holds_up_its_whole_engine(void **state) {
    (void)state;
    assert_string_equal(play(copy_plain_memory, false, NULL), "");
    assert_caught(wait_in_another_list, NULL, "zeEventHostSynchronize");
}

static void free_after_use(void) {
    int *memory = device_memory(BYTES);
    CALL(zeCommandListAppendMemoryFill(list, memory, "", 1, BYTES, NULL, 0, NULL));
    if (!careless)
        finish();
    CALL(zeMemFree(context, memory));
}

static void signal_twice(void) {
    CALL(zeEventHostSignal(events[1]));
    if (!careless)
        CALL(zeEventHostReset(events[1]));
    CALL(zeCommandListAppendSignalEvent(list, events[1]));
}

static void undefined_use_ends_the_program_with_the_cause(void **state) {
    (void)state;
    assert_caught(free_after_use, NULL, "zeMemFree: a pending command uses the allocation");
    assert_caught(signal_twice, NULL, "events do not reset themselves");
}

static void allocate_up_to_the_limit(void) {
    (void)device_memory(4096 + careless);
}

static void limits_can_be_made_small(void **state) {
    (void)state;
    assert_caught(allocate_up_to_the_limit, "ZE_TEST_MAX_ALLOCATION=4096", "zeMemAllocDevice");
}

static void fail_and_lose(void) {
    const struct ze_test_control *control = ze_test_find_control();
    control->inject("zeContextGet", 2, ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY);
    CALL(zeContextGetStatus(context));
    EXPECT(zeContextGetStatus(context) == ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY);
    CALL(zeContextGetStatus(context));
    EXPECT(control->calls("zeContextGetStatus") == 3 && control->live_objects() == 5);
    CALL(zeCommandListAppendSignalEvent(list, events[0]));
    control->hold(true);
    EXPECT(zeEventHostSynchronize(events[0], 1000) == ZE_RESULT_NOT_READY);
    EXPECT(control->pending_commands() == 1);
    control->lose_device();
    EXPECT(zeEventHostSynchronize(events[0], UINT64_MAX) == ZE_RESULT_ERROR_DEVICE_LOST);
}

static void calls_are_counted_and_can_be_made_to_fail(void **state) {
    (void)state;
    assert_string_equal(play(fail_and_lose, false, NULL), "");
}

static void leave(void) {
    if (careless)
        exit(0);
}

static void leaks_are_reported_at_exit(void **state) {
    (void)state;
    assert_caught(leave, "ZE_TEST_LEAKS=1", "leaked: event x 2");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_run_and_fault_past_an_allocation),
        cmocka_unit_test(a_pointer_in_a_table_needs_indirect_access),
        cmocka_unit_test(device_memory_faults_when_the_host_touches_it),
        cmocka_unit_test(commands_are_deferred_and_overtake_unless_ordered),
        cmocka_unit_test(small_copies_block_and_a_wait_holds_up_its_whole_engine),
        cmocka_unit_test(undefined_use_ends_the_program_with_the_cause),
        cmocka_unit_test(limits_can_be_made_small),
        cmocka_unit_test(calls_are_counted_and_can_be_made_to_fail),
        cmocka_unit_test(leaks_are_reported_at_exit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
