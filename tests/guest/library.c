/* Calls the library through dlsym, and finds its threads in /proc. */
#include "guest/library.h"

#include "cpu/host/quota.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>

enum { SIDE = 1024 };

void *library;

rst_device *load_library(void) {
    library = dlopen(LIBRARY_PATH, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        fail_msg("%s", dlerror());
    rst_device *device;
    if (CALL(rst_device_select)("cpu", &device) != RST_OK)
        fail_msg("%s", CALL(rst_last_error)());
    return device;
}

int threads_of(const rst_device *device) {
    return CALL(rst_device_get_info)(device)->compute_units;
}

void keep_two_cpus(void) {
    if (rsti_cpu_quota("") < 2)
        leave_skipped("the cgroup's quota is one CPU");
    keep_cpus(2);
}

rst_device *load_library_with_two_threads(void) {
    keep_two_cpus();
    rst_device *device = load_library();
    assert_int_equal(threads_of(device), 2);
    return device;
}

void transpose_large(rst_queue *queue) {
    int32_t(*x)[SIDE] = malloc(sizeof(int32_t[2][SIDE][SIDE])), (*y)[SIDE] = x + SIDE;
    assert_non_null(x);
    for (int k = 0; k < 2 * SIDE * SIDE; k++)
        x[k / SIDE][k % SIDE] = k;
    rst_array from = {x, RST_I32, 2, (int64_t[]){SIDE, SIDE}, NULL}, to = from;
    to.data = y;
    assert_int_equal(CALL(rst_transpose)(queue, &to, &from, NULL), RST_OK);
    int wrong = 0;
    for (int k = 0; k < SIDE * SIDE; k++)
        wrong += y[k / SIDE][k % SIDE] != k % SIDE * SIDE + k / SIDE;
    assert_int_equal(wrong, 0);
    free(x);
}

int count_workers(pid_t *last) {
    DIR *tasks = opendir("/proc/self/task");
    assert_non_null(tasks);
    int count = 0;
    for (const struct dirent *task; (task = readdir(tasks));) {
        char path[PATH_MAX], name[32];
        snprintf(path, sizeof path, "/proc/self/task/%s/comm", task->d_name);
        FILE *file = fopen(path, "r");
        if (!file)
            continue;
        if (fgets(name, sizeof name, file) && strcmp(name, "restride-cpu\n") == 0) {
            count++;
            if (last)
                *last = (pid_t)strtol(task->d_name, NULL, 10);
        }
        fclose(file);
    }
    closedir(tasks);
    return count;
}
