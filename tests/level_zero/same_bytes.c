/* Every backend is handed the same parameters. same_bytes.sh puts a recorder before each. */
#include "level_zero/fixture.h"
#include "level_zero/workloads.h"

#include <limits.h>
#include <stdio.h>

/* Takes what the backend's recorder has written since the last call. */
static size_t take_record(const char *backend, unsigned char *record, size_t capacity) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/restride-%s.so.params", getenv("RESTRIDE_PLUGIN_PATH"),
                   backend);
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    size_t bytes = fread(record, 1, capacity, file);
    (void)fclose(file);
    assert_int_equal(remove(path), 0);
    return bytes;
}

static void each_backend_gets_the_bytes_of_the_plan_for_no_device(void **state) {
    (void)state;
    static const char *const selectors[] = {"cpu", "level_zero:0", "opencl:0"};
    static unsigned char record[1 << 16];
    for (size_t w = 0; w < workload_count; w++) {
        rst_plan *reference = NULL;
        assert_ok(plan_workload(&workloads[w], NULL, &reference));
        const rst_plan_info *info = rst_plan_get_info(reference);
        for (size_t s = 0; s < sizeof selectors / sizeof *selectors; s++) {
            rst_device *device = NULL;
            rst_plan *plan = NULL;
            assert_ok(rst_device_select(selectors[s], &device));
            assert_ok(plan_workload(&workloads[w], device, &plan));
            rst_plan_release(plan);
            const char *backend = rst_device_get_info(device)->backend;
            assert_memory_equal(backend, selectors[s], strlen(backend));
            assert_int_equal(take_record(backend, record, sizeof record), info->params_bytes);
            assert_memory_equal(record, info->params, info->params_bytes);
        }
        rst_plan_release(reference);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_backend_gets_the_bytes_of_the_plan_for_no_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
