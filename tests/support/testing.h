/* cmocka, with the headers that it needs first, and what tests add to it. */
#ifndef TESTS_SUPPORT_TESTING_H
#define TESTS_SUPPORT_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <restride.h>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define UNDER_SANITIZER 1
#elif defined(__has_feature)
#define UNDER_SANITIZER (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define UNDER_SANITIZER 0
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Fails with the library's message unless the call gives RST_OK. */
#define assert_ok(call)                                                                            \
    do {                                                                                           \
        if ((call) != RST_OK)                                                                      \
            fail_msg("%s: %s", #call, rst_last_error());                                           \
    } while (0)

/* For a test that does not apply here, even in CI. */
static inline void skip_because(const char *reason) {
    print_message("skipped: %s\n", reason);
    skip();
}

/* For a missing dependency, which CI must have. */
static inline void skip_or_fail_in_ci(const char *reason) {
    const char *ci = getenv("CI");
    if (ci && strcmp(ci, "true") == 0)
        fail_msg("%s", reason);
    skip_because(reason);
}

#endif
