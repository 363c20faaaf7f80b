/* Users' SPIR-V kernels, and the cache that their modules and the library's own go through. */
#include "level_zero/fixture.h"

#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LENGTH = 600 };

static const rst_field series_fields[] = {{.kind = RST_ARG_I8}, {.kind = RST_ARG_I64}};
static const struct {
    int8_t step;
    int64_t first;
} series = {2, 1000};

static rst_kernel *make_probe(const struct gpu *gpu, const char *name) {
    rst_kernel *kernel = NULL;
    rst_kernel_source source = probe_source(name);
    assert_ok(rst_kernel_create(gpu->context, gpu->device, &source, &kernel));
    return kernel;
}

static rst_status run(const struct gpu *gpu, rst_kernel *kernel, rst_nd_range range, size_t count,
                      const rst_arg *args) {
    rst_status status = rst_launch(gpu->queue, kernel, &range, count, args, 0, NULL, NULL);
    return status != RST_OK ? status : rst_queue_wait(gpu->queue);
}

static void a_kernel_takes_pointers_and_structs_over_any_range(void **state) {
    (void)state;
    struct gpu gpu = open_gpu(NULL);
    rst_kernel *kernel = make_probe(&gpu, "count");
    const rst_nd_range ranges[] = {
        {1, {LENGTH}, {0}}, {1, {LENGTH}, {100}}, {2, {20, 30}, {0}}, {2, {20, 30}, {5, 6}}};
    for (size_t r = 0; r < sizeof ranges / sizeof *ranges; r++) {
        int32_t *out = counting(&gpu, LENGTH);
        const rst_arg args[] = {{RST_ARG_POINTER, &out, 0, NULL},
                                {RST_ARG_STRUCT, &series, 2, series_fields}};
        assert_ok(run(&gpu, kernel, ranges[r], 2, args));
        for (int k = 0; k < LENGTH; k++)
            assert_int_equal(peek(&gpu, &out[k]), 1000 + 2 * k);
        assert_ok(rst_free(gpu.queue, out));
    }
    rst_kernel_release(kernel);
    close_gpu(&gpu);
}

static void a_kernel_may_follow_a_pointer_that_it_finds_in_memory(void **state) {
    (void)state;
    struct gpu gpu = open_gpu(NULL);
    rst_kernel *kernel = make_probe(&gpu, "store_through");
    int32_t *target = counting(&gpu, 1);
    int32_t *table = counting(&gpu, 2);
    assert_ok(rst_memcpy(gpu.queue, table, &target, sizeof target, 0, NULL, NULL));
    const rst_arg args[] = {{RST_ARG_POINTER, &table, 0, NULL},
                            {RST_ARG_I32, &(int32_t){77}, 0, NULL}};
    assert_ok(run(&gpu, kernel, (rst_nd_range){1, {1}, {0}}, 2, args));
    assert_int_equal(peek(&gpu, target), 77);
    assert_ok(rst_free(gpu.queue, target));
    assert_ok(rst_free(gpu.queue, table));
    rst_kernel_release(kernel);
    close_gpu(&gpu);
}

static void bad_sources_are_refused_with_the_cause(void **state) {
    (void)state;
    struct gpu gpu = open_gpu(NULL);
    rst_kernel *kernel = NULL;
    rst_kernel_source source = probe_source("absent");
    assert_refused(rst_kernel_create(gpu.context, gpu.device, &source, &kernel), RST_ERROR_VALUE,
                   "no such kernel");
    source.spirv_bytes = 28 + sizeof(uint32_t);
    assert_refused(rst_kernel_create(gpu.context, gpu.device, &source, &kernel), RST_ERROR_DEVICE,
                   "does not build");
    source.spirv = "kernel void f() { /* this is source, and no SPIR-V */ }";
    assert_refused(rst_kernel_create(gpu.context, gpu.device, &source, &kernel), RST_ERROR_VALUE,
                   "not SPIR-V");
    source =
        (rst_kernel_source){.size = sizeof source, .name = "f", .opencl_c = "kernel void f() {}"};
    assert_refused(rst_kernel_create(gpu.context, gpu.device, &source, &kernel),
                   RST_ERROR_UNSUPPORTED, "SPIR-V");
    close_gpu(&gpu);
}

static void bad_launches_are_refused_with_the_cause(void **state) {
    (void)state;
    struct gpu gpu = open_gpu(NULL);
    rst_kernel *kernel = make_probe(&gpu, "count");
    int32_t *out = counting(&gpu, LENGTH);
    const rst_nd_range one = {1, {1}, {0}};
    rst_arg args[] = {{RST_ARG_POINTER, &out, 0, NULL},
                      {RST_ARG_STRUCT, &series, 2, series_fields}};
    assert_refused(run(&gpu, kernel, one, 1, args), RST_ERROR_VALUE, "takes 2 arguments, not 1");
    assert_refused(run(&gpu, kernel, (rst_nd_range){2, {20, 30}, {20, 30}}, 2, args),
                   RST_ERROR_LIMIT, "256");
    assert_refused(run(&gpu, kernel, (rst_nd_range){1, {(size_t)1 << 42}, {0}}, 2, args),
                   RST_ERROR_LIMIT, "17179869184 groups");
    args[1].n_fields = 1;
    assert_refused(run(&gpu, kernel, one, 2, args), RST_ERROR_TYPE, "argument 1 of kernel count");
    args[0].value = &(const void *){&one};
    assert_refused(run(&gpu, kernel, one, 2, args), RST_ERROR_VALUE, "plain host memory");
    assert_int_equal(peek(&gpu, out), 0);
    assert_ok(rst_free(gpu.queue, out));
    rst_kernel_release(kernel);
    close_gpu(&gpu);
}

static bool probe_is_compiled(const struct gpu *gpu) {
    uint64_t before = driver()->compilations();
    rst_kernel_release(make_probe(gpu, "count"));
    return driver()->compilations() != before;
}

static void flip_byte(const char *path, long position) {
    FILE *file = fopen(path, "r+b");
    assert_non_null(file);
    assert_int_equal(fseek(file, position, SEEK_SET), 0);
    int byte = fgetc(file);
    assert_int_equal(fseek(file, position, SEEK_SET), 0);
    assert_int_not_equal(fputc(byte ^ 1, file), EOF);
    assert_int_equal(fclose(file), 0);
}

static void a_damaged_or_rejected_cache_entry_is_replaced(void **state) {
    (void)state;
    char folder[] = "tests/level_zero/cache-XXXXXX";
    char pattern[sizeof folder + 2];
    assert_non_null(mkdtemp(folder));
    (void)snprintf(pattern, sizeof pattern, "%s/*", folder);
    setenv("RESTRIDE_CACHE_DIR", folder, 1);
    struct gpu gpu = open_gpu(NULL);
    assert_true(probe_is_compiled(&gpu));
    assert_false(probe_is_compiled(&gpu));

    glob_t entries;
    struct stat entry;
    assert_int_equal(glob(pattern, 0, NULL, &entries), 0);
    assert_int_equal(entries.gl_pathc, 1);
    const char *path = entries.gl_pathv[0];
    assert_int_equal(stat(path, &entry), 0);
    const long places[] = {0, 16, 40, entry.st_size / 4, entry.st_size - 1};
    for (size_t i = 0; i < 2 * sizeof places / sizeof *places; i++) {
        if (i % 2)
            flip_byte(path, places[i / 2]);
        else
            assert_int_equal(truncate(path, places[i / 2]), 0);
        /* A real driver may crash on a damaged binary, so it must never be offered one. */
        uint64_t offers = driver()->calls("zeModuleCreate");
        assert_true(probe_is_compiled(&gpu));
        assert_int_equal(driver()->calls("zeModuleCreate"), offers + 1);
        assert_false(probe_is_compiled(&gpu));
    }
    driver()->inject("zeModuleCreate", 1, ZE_RESULT_ERROR_INVALID_NATIVE_BINARY);
    assert_true(probe_is_compiled(&gpu));

    assert_int_equal(unlink(path), 0);
    assert_int_equal(rmdir(folder), 0);
    globfree(&entries);
    close_gpu(&gpu);
}

static void a_cache_that_is_off_or_cannot_be_written_costs_only_time(void **state) {
    (void)state;
    struct gpu gpu = open_gpu(NULL);
    const char *const folders[] = {"off", "tests/ze_driver/probes.spv/below-a-file"};
    for (size_t i = 0; i < 4; i++) {
        setenv("RESTRIDE_CACHE_DIR", folders[i / 2], 1);
        assert_true(probe_is_compiled(&gpu));
    }
    close_gpu(&gpu);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_takes_pointers_and_structs_over_any_range),
        cmocka_unit_test(a_kernel_may_follow_a_pointer_that_it_finds_in_memory),
        cmocka_unit_test(bad_sources_are_refused_with_the_cause),
        cmocka_unit_test(bad_launches_are_refused_with_the_cause),
        cmocka_unit_test(a_damaged_or_rejected_cache_entry_is_replaced),
        cmocka_unit_test(a_cache_that_is_off_or_cannot_be_written_costs_only_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
