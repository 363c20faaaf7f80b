/* Copies, fills, and the order of work. Each piece of work here consumes what the one before made,
 * and the host waits only at the end, so a dependency that is lost gives a wrong result. */
#include "conformance/suite.h"

#include <unistd.h>

enum { COUNT = 70001, BYTES = COUNT * sizeof(int32_t), HOPS = 12 };

/* Buffers that hand an array on, each hop rolling it by one. */
typedef struct relay {
    rst_plan *roll;
    int32_t *start, *finish;
    void *buffers[HOPS + 1];
} relay;

/* The kind, or the next best on a device that lacks it. */
static rst_memory available(rst_memory kind) {
    if (kind == RST_MEMORY_SHARED && !(suite.device->aspects & RST_ASPECT_SHARED_MEMORY))
        kind = RST_MEMORY_HOST;
    return kind == RST_MEMORY_HOST && !suite.has_host_memory ? RST_MEMORY_PLAIN : kind;
}

static void *allocate(rst_memory kind, size_t bytes) {
    kind = available(kind);
    void *memory = kind == RST_MEMORY_PLAIN ? malloc(bytes) : NULL;
    if (kind != RST_MEMORY_PLAIN)
        assert_ok(rst_malloc(suite.in_order, kind, bytes, &memory));
    assert_non_null(memory);
    return memory;
}

static void release(rst_memory kind, void *memory) {
    if (available(kind) == RST_MEMORY_PLAIN)
        free(memory);
    else
        assert_ok(rst_free(suite.in_order, memory));
}

static rst_plan *plan_text(const char *text) {
    rst_graph *graph = rst_graph_new();
    rst_input(graph, "x", RST_I32, 1, (int64_t[]){COUNT}, NULL);
    rst_plan *plan = NULL;
    assert_ok(rst_plan_create(NULL, rst_queue_device(suite.in_order), 1,
                              &(rst_output){.expr = rst_parse(graph, text)}, NULL, &plan));
    rst_graph_free(graph);
    return plan;
}

static int set_up_relay(void **state) {
    relay *r = *state = calloc(1, sizeof *r);
    r->roll = plan_text("roll(x, 1)");
    r->start = allocate(RST_MEMORY_HOST, BYTES);
    r->finish = memset(allocate(RST_MEMORY_HOST, BYTES), 0xff, BYTES);
    for (int32_t i = 0; i < COUNT; i++)
        r->start[i] = i;
    for (int k = 0; k <= HOPS; k++) {
        r->buffers[k] = allocate(RST_MEMORY_DEVICE, BYTES);
        assert_ok(rst_fill(suite.in_order, r->buffers[k], "\xff", 1, BYTES, 0, NULL, NULL));
    }
    assert_ok(rst_queue_wait(suite.in_order));
    return 0;
}

static int tear_down_relay(void **state) {
    relay *r = *state;
    assert_ok(rst_queue_wait(suite.in_order));
    assert_ok(rst_queue_wait(suite.out_of_order));
    for (int k = 0; k <= HOPS; k++)
        release(RST_MEMORY_DEVICE, r->buffers[k]);
    release(RST_MEMORY_HOST, r->start);
    release(RST_MEMORY_HOST, r->finish);
    rst_plan_release(r->roll);
    free(r);
    return 0;
}

/* Copies if there is no plan. Takes over `after`, which may be NULL. */
static rst_event *move(rst_queue *queue, rst_plan *plan, void *to, void *from, rst_event *after) {
    rst_event *event = NULL;
    rst_buffer buffers[] = {{from, BYTES, NULL}, {to, BYTES, NULL}};
    rst_arguments arguments = {sizeof arguments, 2, buffers, after != NULL, &after};
    assert_ok(plan ? rst_submit(queue, plan, &arguments, &event)
                   : rst_memcpy(queue, to, from, BYTES, after != NULL, &after, &event));
    rst_event_release(after);
    return event;
}

static void finish(rst_event *event) {
    assert_ok(rst_event_wait(event));
    assert_int_equal(rst_event_get_state(event), RST_EVENT_COMPLETE);
    rst_event_release(event);
}

static void assert_rolled(const int32_t *data, int shift) {
    for (int i = 0; i < COUNT; i++)
        if (data[(i + shift) % COUNT] != i)
            fail_msg("element %d is %d", i, data[(i + shift) % COUNT]);
}

typedef enum link_kind { BY_QUEUE, BY_EVENT, BY_BARRIER } link_kind;

/* What the next piece of work must name to come after `event`. */
static rst_event *link_after(rst_queue *queue, link_kind link, rst_event *event) {
    if (link == BY_EVENT)
        return event;
    rst_event_release(event);
    if (link == BY_BARRIER)
        assert_ok(rst_barrier(queue, 0, NULL, NULL));
    return NULL;
}

/* Hops take turns between two queues, and every third is a plain copy. */
static void run_relay(relay *r, rst_queue *even, rst_queue *odd, link_kind link) {
    rst_event *event = link_after(odd, link, move(odd, NULL, r->buffers[0], r->start, NULL));
    for (int k = 0; k < HOPS; k++) {
        rst_queue *queue = k % 2 ? odd : even;
        event = move(queue, k % 3 ? r->roll : NULL, r->buffers[k + 1], r->buffers[k], event);
        event = link_after(queue, link, event);
    }
    finish(move(even, NULL, r->finish, r->buffers[HOPS], event));
    assert_rolled(r->finish, HOPS * 2 / 3);
}

static void an_in_order_queue_keeps_its_order(void **state) {
    run_relay(*state, suite.in_order, suite.in_order, BY_QUEUE);
}

static void events_order_an_out_of_order_queue(void **state) {
    run_relay(*state, suite.out_of_order, suite.out_of_order, BY_EVENT);
}

static void barriers_order_an_out_of_order_queue(void **state) {
    run_relay(*state, suite.out_of_order, suite.out_of_order, BY_BARRIER);
}

static void events_order_work_across_queues(void **state) {
    run_relay(*state, suite.in_order, suite.out_of_order, BY_EVENT);
}

static void work_waits_for_all_of_its_events(void **state) {
    relay *r = *state;
    rst_event *pieces[HOPS], *rolled = NULL;
    for (size_t k = 0; k < HOPS; k++) {
        size_t start = BYTES * k / HOPS, bytes = BYTES * (k + 1) / HOPS - start;
        assert_ok(rst_memcpy(k % 4 ? suite.out_of_order : suite.in_order,
                             (char *)r->buffers[0] + start, (char *)r->start + start, bytes, 0,
                             NULL, &pieces[k]));
    }
    rst_buffer buffers[] = {{.data = r->buffers[0]}, {.data = r->finish}};
    rst_arguments arguments = {sizeof arguments, 2, buffers, HOPS, pieces};
    assert_ok(rst_submit(suite.out_of_order, r->roll, &arguments, &rolled));
    for (int k = 0; k < HOPS; k++)
        rst_event_release(pieces[k]);
    finish(rolled);
    assert_rolled(r->finish, 1);
}

/* Late enough that work which does not wait for it gets there first. */
static int produce_late(void *user) {
    relay *r = user;
    usleep(20000);
    memcpy(r->finish, r->start, BYTES);
    return 0;
}

static int consume(void *user) {
    relay *r = user;
    memcpy(r->finish, r->start, BYTES);
    return 0;
}

static void host_tasks_take_their_place_among_the_work(void **state) {
    relay *r = *state;
    rst_queue *queue = suite.out_of_order;
    rst_event *event = NULL, *consumed = NULL;
    assert_ok(rst_host_task(queue, produce_late, r, 0, NULL, &event));
    event = move(queue, r->roll, r->buffers[0], r->finish, event);
    event = move(queue, r->roll, r->start, r->buffers[0], event);
    assert_ok(rst_host_task(queue, consume, r, 1, &event, &consumed));
    rst_event_release(event);
    finish(consumed);
    assert_rolled(r->finish, 2);
}

/* Each submit overlaps itself, so each needs workspace that no other may share. */
static void submits_in_flight_together_keep_their_own_workspace(void **state) {
    relay *r = *state;
    rst_event *events[HOPS];
    for (int k = 0; k < HOPS; k++) {
        events[k] = move(suite.out_of_order, NULL, r->buffers[k], r->start, NULL);
        for (int turn = 0; turn < k % 4; turn++)
            events[k] = move(suite.out_of_order, r->roll, r->buffers[k], r->buffers[k], events[k]);
    }
    for (int k = 0; k < HOPS; k++) {
        finish(move(suite.out_of_order, NULL, r->finish, r->buffers[k], events[k]));
        assert_rolled(r->finish, k % 4);
    }
}

static void a_failure_reaches_its_dependants_and_spares_the_queue(void **state) {
    relay *r = *state;
    rst_plan *gather = plan_text("x[x]");
    r->start[60000] = COUNT;
    rst_event *failed = move(suite.in_order, gather, r->buffers[0], r->start, NULL);
    rst_event *dependant =
        move(suite.out_of_order, r->roll, r->buffers[1], r->buffers[0], rst_event_retain(failed));
    assert_int_equal(rst_event_wait(dependant), RST_ERROR_DEPENDENCY);
    assert_int_equal(rst_event_wait(failed), RST_ERROR_INDEX);
    assert_non_null(strstr(rst_last_error(), "index 70001 at position 60000"));
    rst_event_release(failed);
    rst_event_release(dependant);
    r->start[60000] = 60000;
    finish(move(suite.in_order, gather, r->finish, r->start, NULL));
    assert_rolled(r->finish, 0);
    rst_plan_release(gather);
}

static void copy(void *to, const void *from, size_t bytes) {
    assert_ok(rst_memcpy(suite.in_order, to, from, bytes, 0, NULL, NULL));
}

static void assert_holds(const void *memory, const void *expected, size_t bytes) {
    void *seen = allocate(RST_MEMORY_PLAIN, bytes);
    copy(seen, memory, bytes);
    assert_ok(rst_queue_wait(suite.in_order));
    bool same = memcmp(seen, expected, bytes) == 0;
    free(seen);
    assert_true(same);
}

static void copies_work_between_all_kinds_of_memory(void **state) {
    (void)state;
    enum { SIZE = 1200000 };
    static const size_t sizes[] = {0, 1, 4099, SIZE - 16};
    static char source[SIZE], expected[SIZE];
    random_state random = {1};
    random_bytes(&random, source, SIZE);
    for (int pair = 0; pair < 16; pair++) {
        char *from = allocate(pair / 4, SIZE), *to = allocate(pair % 4, SIZE);
        copy(from, source, SIZE);
        for (size_t k = 0; k < COUNT_OF(sizes); k++) {
            size_t span = sizes[k] + 16, skip = (size_t)random_below(&random, 8);
            copy(to, memset(expected, 7, span), span);
            assert_ok(rst_queue_wait(suite.in_order));
            copy(to + k, from + skip, sizes[k]);
            memcpy(expected + k, source + skip, sizes[k]);
            assert_holds(to, expected, span);
        }
        release(pair / 4, from);
        release(pair % 4, to);
    }
}

static void fills_take_patterns_of_any_size(void **state) {
    (void)state;
    enum { SIZE = 600000 };
    static const size_t sizes[] = {1, 2, 3, 4, 8, 12, 16, 128, 1000};
    static char expected[SIZE], pattern[1000];
    random_state random = {2};
    for (int kind = 0; kind < 4; kind++) {
        char *memory = allocate(kind, SIZE);
        copy(memory, memset(expected, 7, SIZE), SIZE);
        assert_ok(rst_queue_wait(suite.in_order));
        for (size_t k = 0; k < COUNT_OF(sizes); k++) {
            size_t skip = (k + (size_t)kind) % 3, count = (k % 4 ? 5000 : SIZE - 3) / sizes[k];
            random_bytes(&random, pattern, sizes[k]);
            for (size_t i = 0; i < count; i++)
                memcpy(expected + skip + i * sizes[k], pattern, sizes[k]);
            assert_ok(
                rst_fill(suite.in_order, memory + skip, pattern, sizes[k], count, 0, NULL, NULL));
            memset(pattern, 0, sizeof pattern);
            assert_holds(memory, expected, SIZE);
        }
        release(kind, memory);
    }
}

#define RELAY_TEST(test) cmocka_unit_test_setup_teardown(test, set_up_relay, tear_down_relay)

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(copies_work_between_all_kinds_of_memory),
    cmocka_unit_test(fills_take_patterns_of_any_size),
    RELAY_TEST(an_in_order_queue_keeps_its_order),
    RELAY_TEST(events_order_an_out_of_order_queue),
    RELAY_TEST(barriers_order_an_out_of_order_queue),
    RELAY_TEST(events_order_work_across_queues),
    RELAY_TEST(work_waits_for_all_of_its_events),
    RELAY_TEST(host_tasks_take_their_place_among_the_work),
    RELAY_TEST(submits_in_flight_together_keep_their_own_workspace),
    RELAY_TEST(a_failure_reaches_its_dependants_and_spares_the_queue),
};
const test_list ordering_tests = {tests, COUNT_OF(tests)};
