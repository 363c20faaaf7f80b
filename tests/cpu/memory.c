/* The memory that a planned call takes on the CPU, beyond its inputs and outputs. */
#include "support/testing.h"

#include <stdatomic.h>

enum { THREADS = 4, ROOM = 1 << 22 };

static atomic_long n_allocations;

#define COUNTED(type, name, parameters, arguments)                                                 \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        n_allocations++;                                                                           \
        return __real_##name arguments;                                                            \
    }
COUNTED(void *, malloc, (size_t bytes), (bytes))
COUNTED(void *, calloc, (size_t count, size_t bytes), (count, bytes))
COUNTED(void *, realloc, (void *old, size_t bytes), (old, bytes))
COUNTED(void *, aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes))
COUNTED(int, posix_memalign, (void **made, size_t alignment, size_t bytes),
        (made, alignment, bytes))

/* Over x and y, which are square, i, which is as long as a side, and j, which is square. */
static const struct {
    const char *text;
    int in_place, general;
} calls[] = {
    {"x.T", 0, 0},
    {"roll(x, (-2, -2), axis=(0, 1)).reshape(2, -1, 2, 4).transpose(0, 2, 1, 3)", 0, 0},
    {"take(x, i, axis=0)", 0, 0},
    {"take(x, i, axis=1)", 0, 0},
    {"oindex(x)[i, i]", 0, 0},
    {"take_along_axis(x, j, axis=1)", 0, 0},
    {"at(y)[i].set(x)", 1, 0},
    {"at(y)[i].add(x)", 1, 0},
    {"scatter_along_axis(y, j, x, 0)", 1, 0},
    {"take(pad(x, 2, mode='reflect').T, j)", 0, 1},
};

static rst_device *cpu;

static rst_plan *plan_call(size_t k, int64_t side) {
    const int64_t square[] = {side, side};
    rst_graph *graph = rst_graph_new();
    rst_input(graph, "x", RST_F32, 2, square, NULL);
    rst_input(graph, "i", RST_I64, 1, square, NULL);
    rst_input(graph, "j", RST_I32, 2, square, NULL);
    rst_expr *y = rst_input(graph, "y", RST_F32, 2, square, NULL);
    rst_output output = {rst_parse(graph, calls[k].text), .alias = calls[k].in_place ? y : NULL};
    rst_plan *plan;
    assert_ok(rst_plan_create(NULL, cpu, 1, &output, NULL, &plan));
    rst_graph_free(graph);
    return plan;
}

/* The allocations of a run and a submit on a new queue, after some others. */
static long allocations_of(size_t k, int64_t side, int warming) {
    static _Alignas(64) char zeros[ROOM], result[ROOM];
    rst_buffer buffers[] = {
        {.data = zeros}, {.data = zeros}, {.data = zeros}, {.data = result}, {.data = result}};
    rst_arguments arguments = {sizeof arguments, COUNT_OF(buffers), buffers, 0, NULL};
    long before = n_allocations;
    rst_plan *plan = plan_call(k, side);
    assert_true(n_allocations > before);
    rst_queue *queue;
    assert_ok(rst_queue_create(NULL, cpu, NULL, &queue));
    while (warming-- > 0)
        assert_ok(rst_run(queue, plan, &arguments));
    before = n_allocations;
    assert_ok(rst_run(queue, plan, &arguments));
    if (side <= 16) {
        rst_event *event;
        assert_ok(rst_submit(queue, plan, &arguments, &event));
        assert_ok(rst_event_wait(event));
        rst_event_release(event);
    }
    long count = n_allocations - before;
    rst_queue_release(queue);
    rst_plan_release(plan);
    return count;
}

static void a_tiny_call_allocates_nothing(void **state) {
    (void)state;
    for (size_t k = 0; k < COUNT_OF(calls); k++)
        if (allocations_of(k, 16, calls[k].general) != 0)
            fail_msg("%s allocates", calls[k].text);
}

static void nor_does_a_large_one_on_a_warm_queue(void **state) {
    (void)state;
    for (size_t k = 0; k < COUNT_OF(calls); k++)
        if (allocations_of(k, 1024, 1) != 0)
            fail_msg("%s allocates", calls[k].text);
}

static void workspace_stays_within_a_mebibyte_for_each_thread(void **state) {
    (void)state;
    for (size_t k = 0; k < COUNT_OF(calls); k++)
        for (int64_t side = 16; side <= 1 << 22; side *= 4) {
            rst_plan *plan = plan_call(k, side);
            assert_in_range(rst_plan_get_info(plan)->temporary_bytes, 0,
                            calls[k].general ? 8 << 20 : 0);
            assert_in_range(rst_plan_get_info(plan)->workspace_bytes, 0, THREADS << 20);
            rst_plan_release(plan);
        }
}

static void a_tight_budget_is_met_with_fewer_threads(void **state) {
    (void)state;
    enum { BUDGET = 300 << 10 };
    rst_graph *graph = rst_graph_new();
    rst_expr *x = rst_input(graph, "x", RST_F32, 2, (int64_t[]){3000, 3000}, NULL);
    rst_output output = {.expr = rst_parse(graph, "x.T"), .alias = x};
    rst_plan_options options = {.size = sizeof options, .workspace_budget = BUDGET};
    rst_plan *plan;
    assert_ok(rst_plan_create(NULL, cpu, 1, &output, &options, &plan));
    assert_in_range(rst_plan_get_info(plan)->workspace_bytes, 1, BUDGET);
    rst_plan_release(plan);
    rst_graph_free(graph);
}

static void a_flip_in_place_is_one_pass_where_it_is_exchanged(void **state) {
    (void)state;
    rst_graph *graph = rst_graph_new();
    rst_expr *x = rst_input(graph, "x", RST_F32, 2, (int64_t[]){3000, 3000}, NULL);
    rst_output output = {.expr = rst_parse(graph, "x[::-1]"), .alias = x};
    for (int on_cpu = 0; on_cpu < 2; on_cpu++) {
        rst_plan *plan;
        assert_ok(rst_plan_create(NULL, on_cpu ? cpu : NULL, 1, &output, NULL, &plan));
        assert_int_equal(rst_plan_get_info(plan)->passes, on_cpu ? 1 : 2);
        rst_plan_release(plan);
    }
    rst_graph_free(graph);
}

int main(void) {
    setenv("RESTRIDE_NUM_THREADS", "4", 1);
    if (rst_device_select("cpu", &cpu) != RST_OK)
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tight_budget_is_met_with_fewer_threads),
        cmocka_unit_test(a_flip_in_place_is_one_pass_where_it_is_exchanged),
        cmocka_unit_test(a_tiny_call_allocates_nothing),
        cmocka_unit_test(nor_does_a_large_one_on_a_warm_queue),
        cmocka_unit_test(workspace_stays_within_a_mebibyte_for_each_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
