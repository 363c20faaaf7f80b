/* What a build without libhdf5, libzip and jansson says on meeting their files. */
#include "cli/failure.h"
#include "cli/outputs.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

static const struct {
    const char *suffix, start[12], *option;
} kinds[] = {{".h5", "\x89HDF\r\n\x1a\n", "--with-hdf5"},
             {".npz", "PK\3\4", "--with-zip"},
             {".safetensors", "\2\0\0\0\0\0\0\0{}", "--with-json"},
             {".index.json", "{}", "--with-json"}};

/* Reads it, and then writes to it. */
static void assert_refused(size_t kind, const char *suffix) {
    char path[64];
    snprintf(path, sizeof path, "/tmp/restride-XXXXXX%s", suffix);
    int descriptor = mkstemps(path, (int)strlen(suffix));
    assert_true(write(descriptor, kinds[kind].start, sizeof kinds->start) > 0);
    close(descriptor);

    array_file file;
    assert_false(array_file_open(&file, path, NULL));
    assert_non_null(strstr(failure_message(), kinds[kind].option));
    array_file_close(&file);

    outputs set = {0};
    assert_null(outputs_file(&set, path, &(const char *){NULL}));
    assert_non_null(strstr(failure_message(), kinds[kind].option));
    assert_null(strstr(failure_message(), "remove it"));
    outputs_close(&set);
    unlink(path);
}

static void a_file_of_a_format_that_is_not_built_names_the_option(void **state) {
    (void)state;
    for (size_t k = 0; k < sizeof kinds / sizeof *kinds; k++)
        assert_refused(k, kinds[k].suffix);
}

static void its_contents_are_enough_to_tell(void **state) {
    (void)state;
    for (size_t k = 0; k < 3; k++)
        assert_refused(k, ".dat");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_of_a_format_that_is_not_built_names_the_option),
        cmocka_unit_test(its_contents_are_enough_to_tell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
