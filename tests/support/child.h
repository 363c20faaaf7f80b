/* Running part of a test in a process of its own. */
#ifndef TESTS_SUPPORT_CHILD_H
#define TESTS_SUPPORT_CHILD_H

#include "support/testing.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

/* A child that exits with this skips its test. */
enum { CHILD_SKIPPED = 77 };

/* Fails unless `body` returns in a forked child, which then calls `leave`. A hang kills it. */
static inline void in_child(void (*body)(void), void (*leave)(int status)) {
    enum { PATIENCE_SECONDS = 300 };
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        alarm(PATIENCE_SECONDS);
        body();
        leave(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    if (WIFEXITED(status) && WEXITSTATUS(status) == CHILD_SKIPPED)
        skip();
    assert_int_equal(status, 0);
}

#endif
