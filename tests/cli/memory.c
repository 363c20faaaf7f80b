/* The memory that a run takes by default, on made-up machines. */
#include "cli/engine/memory.h"

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

static char root[] = "/tmp/restride-memory-XXXXXX";

static void put(const char *name, const char *text) {
    char path[200];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + sizeof root; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = 0;
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int remove_one(const char *path, const struct stat *about, int kind, struct FTW *where) {
    (void)about, (void)kind, (void)where;
    return remove(path);
}

static void the_least_that_the_machine_or_any_group_leaves_counts(void **state) {
    (void)state;
    assert_non_null(mkdtemp(root));
    put("proc/meminfo", "MemTotal: 9000 kB\nMemFree: 10 kB\nMemAvailable:    8000 kB\n");
    put("proc/self/cgroup", "0::/job/step\n");
    put("sys/fs/cgroup/job/step/memory.max", "max\n");
    assert_int_equal(memory_available(root), 8000 * 1024);

    put("sys/fs/cgroup/job/memory.max", "5000000\n");
    put("sys/fs/cgroup/job/memory.current", "4000000\n");
    put("sys/fs/cgroup/job/memory.stat", "anon 1\ninactive_file 1000000\nactive_file 2000000\n");
    assert_int_equal(memory_available(root), 4000000);
    put("sys/fs/cgroup/job/step/memory.high", "3000000\n");
    assert_int_equal(memory_available(root), 3000000);

    put("proc/self/cgroup", "5:cpu:/job\n4:memory:/elsewhere/job\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "2000000\n");
    put("sys/fs/cgroup/memory/memory.usage_in_bytes", "700000\n");
    put("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 200000\n");
    assert_int_equal(memory_available(root), 1500000);
    assert_int_equal(nftw(root, remove_one, 8, FTW_DEPTH | FTW_PHYS), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_least_that_the_machine_or_any_group_leaves_counts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
