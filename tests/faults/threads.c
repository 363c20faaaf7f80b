/* Many threads share plans, queues, events, kernels and memory. `./dev test threads` runs this
 * under ThreadSanitizer. */
#include "runtime/fixture.h"
#include "support/random.h"

#include <link.h>
#include <pthread.h>
#include <stdio.h>

/* An array is large enough for the CPU backend to share its work among its own threads. */
enum { THREADS = 6, ROUNDS = 10, SIDE = 512, LENGTH = SIDE * SIDE };

#define require(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "line %d: not true: %s (%s)\n", __LINE__, #condition,                  \
                    rst_last_error());                                                             \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

static pthread_barrier_t together;

/* Each thread gets its number, and all start at once. */
static void on_every_thread(void *(*body)(void *number)) {
    static int numbers[THREADS];
    pthread_t threads[THREADS];
    pthread_barrier_init(&together, NULL, THREADS);
    for (int k = 0; k < THREADS; k++) {
        numbers[k] = k;
        assert_int_equal(pthread_create(&threads[k], NULL, body, &numbers[k]), 0);
    }
    for (int k = 0; k < THREADS; k++)
        pthread_join(threads[k], NULL);
    pthread_barrier_destroy(&together);
}

static rst_context *default_contexts[THREADS];

static void *start_up(void *number) {
    int own = *(int *)number;
    int32_t x[] = {own, 1, 2, 3}, y[4];
    rst_array from = {x, RST_I32, 2, (int64_t[]){2, 2}, NULL}, to = from;
    to.data = y;
    rst_queue *queue;
    size_t count;
    pthread_barrier_wait(&together);
    for (int step = own; step < own + 3; step++) {
        if (step % 3 == 0)
            require(rst_transpose(NULL, &to, &from, NULL) == RST_OK && y[0] == own && y[1] == 2);
        if (step % 3 == 1)
            require(rst_device_list(0, NULL, &count) == RST_OK && count == 6);
        for (size_t k = 0; step % 3 == 2 && rst_plugin_get_info(k); k++) {
            const char *skipped = rst_plugin_get_info(k)->skipped;
            require(!skipped || strlen(skipped) > 0);
        }
    }
    require(rst_queue_create(NULL, NULL, NULL, &queue) == RST_OK);
    default_contexts[own] = rst_queue_context(queue);
    rst_queue_release(queue);
    return NULL;
}

static void the_first_calls_may_come_from_many_threads(void **state) {
    (void)state;
    on_every_thread(start_up);
    for (int k = 1; k < THREADS; k++)
        assert_ptr_equal(default_contexts[k], default_contexts[0]);
}

static int is_refused_plugin(struct dl_phdr_info *library, size_t size, void *unused) {
    (void)size, (void)unused;
    return strstr(library->dlpi_name, "restride-future") != NULL;
}

/* Were it closed, ThreadSanitizer would see a race with any thread that reads its name, as a first
 * copy does when it looks for GPU drivers. */
static void a_refused_plugin_is_not_closed_under_other_threads(void **state) {
    (void)state;
    for (size_t k = 0; rst_plugin_get_info(k); k++)
        continue;
    assert_true(dl_iterate_phdr(is_refused_plugin, NULL));
}

static int32_t transposed(int32_t k) {
    return k % SIDE * SIDE + k / SIDE;
}

static int32_t reversed(int32_t k) {
    return LENGTH - 1 - k;
}

static int32_t rolled_twice(int32_t k) {
    return transposed((transposed((k + 5) % LENGTH) + 7) % LENGTH);
}

/* Over x, which counts up, and i, which counts down. One for each kind of kernel. */
static struct shared_plan {
    const char *text;
    int32_t (*value)(int32_t position);
    rst_plan *plan;
} plans[] = {
    {"x.reshape(512, 512).T.ravel()", transposed, NULL},
    {"x[::-1]", reversed, NULL},
    {"x[i]", reversed, NULL},
    {"at(x)[i].set(x)", reversed, NULL},
    {"roll(roll(x.reshape(512, 512).T, -7).T, -5).ravel()", rolled_twice, NULL},
};

static int64_t indices[LENGTH];
static rst_queue *queues[3];
static rst_kernel *kernel;
static rst_event *latest;
static pthread_mutex_t latest_lock = PTHREAD_MUTEX_INITIALIZER;

static void number_elements(const rst_block *block, int32_t *x) {
    for (size_t k = block->begin[0]; k < block->end[0]; k++)
        x[k] = (int32_t)k;
}

/* Leaves an event for another thread, and takes the one that was left. */
static rst_event *swap_event(rst_event *event) {
    pthread_mutex_lock(&latest_lock);
    rst_event *other = latest;
    latest = rst_event_retain(event);
    pthread_mutex_unlock(&latest_lock);
    return other ? other : rst_event_retain(event);
}

static void run_a_shared_plan(const struct shared_plan *shared, random_state *random, int32_t *x,
                              int32_t *y) {
    rst_event *after[2], *done = NULL;
    rst_arg arg = {.kind = RST_ARG_POINTER, .value = &x};
    rst_nd_range range = {.rank = 1, .global = {LENGTH}};
    require(!rst_launch(RANDOM_ITEM(random, queues), kernel, &range, 1, &arg, 0, NULL, after));
    after[1] = swap_event(after[0]);
    rst_arguments arguments = {BUFFERS({.data = x}, {.data = indices}, {.data = y}), .n_after = 2,
                               .after = after};
    rst_queue *queue = RANDOM_ITEM(random, queues);
    if (random_one_in(random, 2)) {
        require(rst_run(queue, shared->plan, &arguments) == RST_OK);
    } else {
        require(rst_submit(queue, shared->plan, &arguments, &done) == RST_OK);
        require((random_one_in(random, 3) ? rst_queue_wait(queue) : rst_event_wait(done)) ==
                RST_OK);
        require(rst_event_get_state(done) == RST_EVENT_COMPLETE);
    }
    for (int32_t k = 0; k < LENGTH; k += 97)
        require(y[k] == shared->value(k));
    rst_event_release(after[0]);
    rst_event_release(after[1]);
    rst_event_release(done);
}

static void *share_plans(void *number) {
    random_state random = {*(int *)number};
    pthread_barrier_wait(&together);
    for (int round = 0; round < ROUNDS; round++) {
        void *memory;
        require(!rst_malloc(queues[0], RST_MEMORY_SHARED, 2 * sizeof(int32_t[LENGTH]), &memory));
        int32_t *x = memory;
        run_a_shared_plan(&plans[round % COUNT_OF(plans)], &random, x,
                          random_one_in(&random, 3) ? x : x + LENGTH);
        require(rst_free(queues[1], memory) == RST_OK);
    }
    return NULL;
}

static void large_jobs_share_plans_queues_and_the_pool(void **state) {
    (void)state;
    for (size_t k = 0; k < COUNT_OF(queues); k++)
        queues[k] = queue_on("cpu", k ? RST_QUEUE_OUT_OF_ORDER | (k - 1) * RST_QUEUE_PROFILING : 0);
    for (size_t k = 0; k < COUNT_OF(plans); k++)
        assert_ok(try_plan(queues[0], plans[k].text, LENGTH, LENGTH, false, &plans[k].plan));
    for (int32_t k = 0; k < LENGTH; k++)
        indices[k] = reversed(k);
    rst_kernel_source source = {.size = sizeof source, .host = (void (*)(void))number_elements};
    assert_ok(rst_kernel_create(NULL, device_for("cpu"), &source, &kernel));
    on_every_thread(share_plans);
    rst_event_release(latest);
    rst_kernel_release(kernel);
    for (size_t k = 0; k < COUNT_OF(plans); k++)
        rst_plan_release(plans[k].plan);
    for (size_t k = 0; k < COUNT_OF(queues); k++)
        rst_queue_release(queues[k]);
}

static rst_plan *gather;
static atomic_long n_unread, n_handled;

static void handle(void *unused, rst_status status, const char *message) {
    (void)unused;
    require(status == RST_ERROR_INDEX && strstr(message, "index 10"));
    add_relaxed(&n_handled, 1);
}

static void *fail_often(void *number) {
    int own = *(int *)number;
    static int64_t bad[THREADS];
    static int32_t x[4], y[THREADS];
    char words[32];
    bad[own] = 100 + own;
    (void)snprintf(words, sizeof words, "index %d ", 100 + own);
    rst_arguments arguments = {BUFFERS({.data = x}, {.data = &bad[own]}, {.data = &y[own]})};
    pthread_barrier_wait(&together);
    for (int round = 0; round < 100; round++) {
        require(rst_submit(queues[0], gather, &arguments, NULL) == RST_OK);
        add_relaxed(&n_unread, 1);
        require(rst_run(queues[0], gather, &arguments) == RST_ERROR_INDEX);
        require(strstr(rst_last_error(), words));
        require(round % 8 != own || rst_queue_wait(queues[0]) == RST_OK);
    }
    /* The last of these closes the queue, on whichever thread it happens. */
    rst_plan_release(gather);
    rst_queue_release(queues[0]);
    return NULL;
}

static void each_thread_gets_its_own_failures_and_the_handler_all_the_rest(void **state) {
    rst_queue_options options = {.size = sizeof options, .on_error = handle};
    assert_ok(rst_queue_create(NULL, device_for(*state), &options, &queues[0]));
    assert_ok(try_plan(queues[0], "x[i]", 4, 1, false, &gather));
    for (int k = 1; k < THREADS; k++) {
        rst_queue_retain(queues[0]);
        rst_plan_retain(gather);
    }
    on_every_thread(fail_often);
    assert_int_equal(n_handled, n_unread);
}

int main(void) {
    use_mock_plugins();
    setenv("RESTRIDE_NUM_THREADS", "4", 1);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_calls_may_come_from_many_threads),
        cmocka_unit_test(a_refused_plugin_is_not_closed_under_other_threads),
        cmocka_unit_test(large_jobs_share_plans_queues_and_the_pool),
        ON_BOTH(each_thread_gets_its_own_failures_and_the_handler_all_the_rest)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
