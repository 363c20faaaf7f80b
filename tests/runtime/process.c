/* The library as a guest in a process. Each test runs in a fresh one, and a hang kills it. */
#include "fixture.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fnmatch.h>
#include <stdio.h>
#include <unistd.h>

static void asking_for_the_cpu_or_adopting_starts_no_other_driver(void) {
    mock_controls *level_zero = controls_of("level_zero"), *opencl = controls_of("opencl");
    rst_queue_release(queue_on("cpu", 0));
    mock_handle handle;
    rst_native native = {sizeof native, "level_zero", NULL, "device", &handle, NULL};
    rst_context *context;
    rst_device *adopted;
    assert_ok(rst_context_adopt(&native, NULL, &context, &adopted));
    assert_int_equal(level_zero->n_discoveries + opencl->n_discoveries, 0);
    assert_ptr_equal(device_for("level_zero:1"), adopted);
    assert_non_null(device_for(NULL));
    assert_true(level_zero->n_discoveries == 1 && opencl->n_discoveries == 0);
    assert_int_equal(n_threads_started, 0);
    rst_context_release(context);
}

static void the_backend_with_the_higher_priority_is_chosen_and_the_other_stays_idle(void) {
    setenv("MOCK_FAVOURITE", "opencl", 1);
    assert_string_equal(rst_device_get_info(device_for(NULL))->backend, "opencl");
    assert_int_equal(controls_of("level_zero")->n_discoveries, 0);
}

/* What a run of x[i] on plain memory prints to standard error. */
static const char *trace_of(const char *selector, int64_t index) {
    static char text[1024];
    FILE *file = tmpfile();
    int original = dup(STDERR_FILENO);
    dup2(fileno(file), STDERR_FILENO);
    int32_t x[6] = {0}, y[2];
    rst_graph *graph = rst_graph_new();
    rst_expr *rows = rst_input(graph, "two\nlines", RST_I32, 2, (int64_t[]){3, 2}, NULL);
    rst_output output = {.expr = rst_take(rows, rst_input(graph, "i", RST_I64, 0, NULL, NULL), 0,
                                          RST_MODE_RAISE, NULL)};
    rst_queue *queue = queue_on(selector, 0);
    rst_plan *plan;
    assert_ok(rst_plan_create(NULL, rst_queue_device(queue), 1, &output, NULL, &plan));
    (void)rst_run(queue, plan,
                  &(rst_arguments){BUFFERS({.data = x}, {.data = &index}, {.data = y})});
    rst_plan_release(plan);
    rst_queue_release(queue);
    rst_graph_free(graph);
    dup2(original, STDERR_FILENO);
    close(original);
    rewind(file);
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    (void)fclose(file);
    return text;
}

static void assert_line(const char *text, const char *pattern) {
    if (fnmatch(pattern, text, FNM_NOESCAPE) != 0 || strchr(text, '\n') != text + strlen(text) - 1)
        fail_msg("the trace is: %s", text);
}

static void each_run_prints_one_line_if_asked(void) {
    assert_string_equal(trace_of("cpu", 1), "");
    setenv("RESTRIDE_VERBOSE", "0", 1);
    assert_string_equal(trace_of("cpu", 1), "");
    setenv("RESTRIDE_VERBOSE", "1", 1);
    assert_line(trace_of("cpu", 1),
                "restride: rank 0 | cpu:0 | two?lines=int32[[]3,2] i=int64[[]] -> "
                "int32[[]2] | kernels (?*) | staged 0 B | * us | *.* GB/s\n");
    setenv("PMI_RANK", "12", 1);
    assert_line(trace_of("level_zero:1.0", 1),
                "restride: rank 12 | level_zero:1.0 | * (mock kernel 1 of "
                "2) | staged 40 B | workspace [1-9]* B | *GB/s\n");
    assert_line(trace_of("cpu", 3), "* | failed: index error\n");
}

static bool finds_mocks(void) {
    const rst_plugin_info *plugin;
    for (size_t k = 0; (plugin = rst_plugin_get_info(k)); k++)
        if (strstr(plugin->path, "mocks"))
            return true;
    return false;
}

static void the_current_folder_is_never_searched(void) {
    assert_int_equal(chdir(MOCKS), 0);
    setenv("RESTRIDE_PLUGIN_PATH", ":/nowhere::", 1);
    assert_false(finds_mocks());
}

/* The kernel counts a program as privileged if its real and effective groups differ. */
static void look_for_mocks_in_another_group(void) {
    assert_int_equal(setegid(getgid() + 1), 0);
    execl("/proc/self/exe", "process", "look for mocks", NULL);
    fail();
}

static void a_privileged_program_ignores_the_path_variable(void **state) {
    (void)state;
    if (setegid(getgid() + 1) != 0)
        skip_because("only root can change its group");
    assert_int_equal(setegid(getgid()), 0);
    in_child(look_for_mocks_in_another_group, _exit);
}

static int wait_for_inner_task(void *unused) {
    rst_queue *queue = queue_on("cpu", 0);
    assert_ok(rst_host_task(queue, return_seven, unused, 0, NULL, NULL));
    rst_status status = rst_queue_wait(queue);
    rst_queue_release(queue);
    return status != RST_ERROR_TASK;
}

static void work_is_done_when_threads_cannot_be_started(void) {
    for (threads_allowed = 0; threads_allowed < 2; threads_allowed++) {
        rst_queue *cpu = queue_on("cpu", 0), *gpu = queue_on("gpu", 0);
        int32_t values[3] = {7};
        rst_event *copied;
        sem_t done;
        sem_init(&done, 0, 0);
        assert_ok(rst_memcpy(gpu, &values[1], &values[0], 4, 0, NULL, &copied));
        assert_ok(rst_memcpy(cpu, &values[2], &values[1], 4, 1, &copied, NULL));
        assert_ok(rst_host_task(cpu, wait_for_inner_task, NULL, 0, NULL, NULL));
        assert_ok(rst_host_task(cpu, open_gate, &done, 0, NULL, NULL));
        sem_wait(&done);
        assert_int_equal(values[2], 7);
        assert_ok(rst_queue_wait(cpu));
        assert_int_equal(n_threads_started, threads_allowed);
        rst_event_release(copied);
        rst_queue_release(cpu);
        rst_queue_release(gpu);
    }
}

static rst_queue *cpu_queue, *gpu_queue;
static rst_event *unfinished;
static sem_t gate;

static void block_the_cpu_queue(void) {
    cpu_queue = queue_on("cpu", 0);
    sem_init(&gate, 0, 0);
    assert_ok(rst_host_task(cpu_queue, wait_at_gate, &gate, 0, NULL, NULL));
    assert_ok(rst_barrier(cpu_queue, 0, NULL, &unfinished));
}

static void after_the_fork(void) {
    assert_fails(rst_event_wait(unfinished), RST_ERROR_SYSTEM, "forked");
    assert_ok(rst_host_task(cpu_queue, return_seven, NULL, 0, NULL, NULL));
    assert_int_equal(rst_queue_wait(cpu_queue), RST_ERROR_TASK);
    assert_fails(rst_barrier(gpu_queue, 0, NULL, NULL), RST_ERROR_DEVICE, "before a fork");
    rst_device *device;
    assert_fails(rst_device_select("level_zero:0", &device), RST_ERROR_NO_DEVICE, "before a fork");
    rst_queue_release(gpu_queue);
    rst_queue_release(cpu_queue);
}

static void a_forked_child_keeps_its_cpu_queues_and_is_refused_the_gpu(void) {
    gpu_queue = queue_on("gpu", 0);
    assert_ok(rst_barrier(gpu_queue, 0, NULL, NULL));
    block_the_cpu_queue();
    /* A sanitizer's allocator may not be forked while a thread is starting. */
    sem_t started;
    sem_init(&started, 0, 0);
    rst_queue *other = queue_on("cpu", 0);
    assert_ok(rst_host_task(other, open_gate, &started, 0, NULL, NULL));
    rst_queue_release(other);
    in_child(after_the_fork, _exit);
    sem_post(&gate);
    assert_ok(rst_event_wait(unfinished));
    assert_ok(rst_queue_wait(gpu_queue));
}

static void exit_does_not_wait_for_work_in_flight(void) {
    block_the_cpu_queue();
    assert_ok(rst_barrier(queue_on("gpu", 0), 1, &unfinished, NULL));
}

static int count_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    for (const struct dirent *task; (task = readdir(tasks));)
        count += task->d_name[0] != '.';
    closedir(tasks);
    return count;
}

#define CALL(library, function) ((__typeof__(function) *)dlsym(library, #function))

static void a_privately_loaded_library_works_and_leaves_nothing_behind(void) {
    static const char path[] = ".libs/librestride.so";
    static int32_t x[1 << 20] = {1}, y[COUNT_OF(x)];
    rst_array from = {x, RST_I32, 2, (int64_t[]){1 << 10, 1 << 10}, NULL}, to = from;
    to.data = y;
    int threads = count_threads();
    mock_controls *mock = controls_of("level_zero");
    for (int round = 0; round < 2; round++) {
        void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        assert_non_null(library);
        rst_queue *queue;
        y[0] = 0;
        assert_int_equal(CALL(library, rst_transpose)(NULL, &to, &from, NULL), RST_OK);
        assert_int_equal(y[0], 1);
        assert_int_equal(CALL(library, rst_queue_create)(NULL, NULL, NULL, &queue), RST_OK);
        CALL(library, rst_host_task)(queue, return_seven, NULL, 0, NULL, NULL);
        assert_int_equal(CALL(library, rst_queue_wait)(queue), RST_ERROR_TASK);
        CALL(library, rst_queue_release)(queue);
        assert_true(count_threads() > threads && mock->calls.n_live > 0);
        dlclose(library);
        assert_null(dlopen(path, RTLD_NOW | RTLD_NOLOAD));
        assert_null(dlopen("plugins/.libs/restride-cpu.so", RTLD_NOW | RTLD_NOLOAD));
        assert_int_equal(mock->calls.n_live, 0);
        while (count_threads() > threads) /* the kernel may list a joined thread a moment longer */
            usleep(1000);
    }
}

static void a_limit_of_one_thread_binds_plans_that_were_made_before(void) {
    enum { LENGTH = 4 << 20 };
    static int32_t x[LENGTH], y[LENGTH];
    setenv("RESTRIDE_NUM_THREADS", "3", 1);
    rst_queue *queue = queue_on("cpu", 0);
    rst_plan *plan = plan_of(queue, "x[::-1]", LENGTH);
    int threads = count_threads();
    assert_fails(rst_set_num_threads(-1), RST_ERROR_VALUE, "-1");
    for (int limit = 1; limit >= 0; limit--) {
        assert_ok(rst_set_num_threads(limit));
        assert_int_equal(rst_get_num_threads(), limit ? 1 : 3);
        assert_ok(rst_run(queue, plan, &(rst_arguments){FROM_TO(x, y)}));
        assert_int_equal(count_threads() > threads, !limit);
    }
    rst_plan_release(plan);
    rst_queue_release(queue);
}

int main(int argc, char **argv) {
    (void)argv;
    use_mock_plugins();
    if (argc > 1) /* LeakSanitizer cannot look into a privileged process at exit */
        _exit(finds_mocks());
    const struct CMUnitTest tests[] = {
        IN_FRESH_PROCESS(asking_for_the_cpu_or_adopting_starts_no_other_driver),
        IN_FRESH_PROCESS(the_backend_with_the_higher_priority_is_chosen_and_the_other_stays_idle),
        IN_FRESH_PROCESS(a_limit_of_one_thread_binds_plans_that_were_made_before),
        IN_FRESH_PROCESS(each_run_prints_one_line_if_asked),
        IN_FRESH_PROCESS(the_current_folder_is_never_searched),
        cmocka_unit_test(a_privileged_program_ignores_the_path_variable),
        IN_FRESH_PROCESS(work_is_done_when_threads_cannot_be_started),
        IN_FRESH_PROCESS(a_forked_child_keeps_its_cpu_queues_and_is_refused_the_gpu),
        IN_FRESH_PROCESS(exit_does_not_wait_for_work_in_flight),
        IN_FRESH_PROCESS(a_privately_loaded_library_works_and_leaves_nothing_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
