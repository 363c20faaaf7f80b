/* What these tests use of cmocka, for cross builds: distributions have no cross package of it.
 * The first failure ends the program. */
#ifndef TESTS_CPU_CROSS_CMOCKA_H
#define TESTS_CPU_CROSS_CMOCKA_H

#include <stdio.h>
#include <stdlib.h>

struct CMUnitTest {
    const char *name;
    void (*run)(void **state);
};

#define print_error(...) fprintf(stderr, __VA_ARGS__)
#define fail_msg(...) (print_error(__VA_ARGS__), print_error("\n"), exit(EXIT_FAILURE))
#define assert_true(claim) ((claim) ? (void)0 : fail_msg("%s:%d: %s", __FILE__, __LINE__, #claim))
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#define assert_int_equal(a, b) assert_true((long long)(a) == (long long)(b))

#define print_message print_error
#define skip() fail_msg("skipped")

#define cmocka_unit_test(test) ((struct CMUnitTest){#test, test})
#define cmocka_run_group_tests(tests, setup, teardown)                                             \
    run_each_test(tests, sizeof(tests) / sizeof *(tests), setup)

static inline int run_each_test(const struct CMUnitTest *tests, size_t count,
                                int (*setup)(void **)) {
    assert_true(!setup || setup(NULL) == 0);
    for (size_t i = 0; i < count; i++) {
        print_error("%s\n", tests[i].name);
        tests[i].run(NULL);
    }
    return EXIT_SUCCESS;
}

#endif
