/* The core and the CPU backend, with each allocation and each call to a mock driver failing. */
#include "faults/programs.h"
#include "runtime/fixture.h"

#include <sys/mman.h>
#include <unistd.h>

static rst_status use_every_plugin(void) {
    int32_t x[] = {1, 2, 3, 4}, y[4];
    rst_array from = {x, RST_I32, 2, (int64_t[]){2, 2}, NULL}, to = from;
    to.data = y;
    size_t count;
    rst_queue *queue = NULL;
    rst_status status = rst_transpose(NULL, &to, &from, NULL);
    if (status == RST_OK)
        status = rst_queue_create(NULL, NULL, NULL, &queue);
    if (status == RST_OK)
        status = rst_device_list(0, NULL, &count);
    if (status == RST_OK) {
        assert_memory_equal(y, ((int32_t[]){1, 3, 2, 4}), sizeof y);
        assert_ptr_equal(rst_queue_device(queue), device_for("level_zero:0"));
        assert_int_equal(count, 6);
    }
    rst_queue_release(queue);
    return status;
}

/* Shared with the children. */
static struct {
    long call, n_reported;
    bool reached;
} * start;

static void start_up(void) {
    fail_at(&allocations, start->call, false);
    rst_status status = use_every_plugin();
    start->reached = stop_failing(&allocations);
    start->n_reported += status != RST_OK;
    assert_true(status == RST_OK || (status == RST_ERROR_MEMORY && start->reached));
    assert_ok(use_every_plugin());
}

/* Each try needs a process of its own, in which the library has not been used. */
static void any_allocation_of_the_first_calls_may_fail(void **state) {
    (void)state;
    start = mmap(NULL, sizeof *start, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(start, MAP_FAILED);
    do {
        start->call++;
        in_child(start_up, _exit);
    } while (start->reached);
    assert_in_range(start->n_reported, 20, start->call);
}

static void any_allocation_may_fail(void **state) {
    fail_each_call(*state, &allocations, RST_ERROR_MEMORY, &controls_of("level_zero")->calls);
}

static void any_call_to_the_driver_may_fail(void **state) {
    (void)state;
    weak_point *calls = &controls_of("level_zero")->calls;
    fail_each_call("gpu", calls, RST_ERROR_DEVICE, calls);
}

int main(void) {
    use_mock_plugins();
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_allocation_of_the_first_calls_may_fail),
                                       ON_BOTH(any_allocation_may_fail),
                                       cmocka_unit_test(any_call_to_the_driver_may_fail)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
