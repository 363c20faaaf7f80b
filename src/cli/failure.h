/* The message of the failure that is ending a command. */
#ifndef CLI_FAILURE_H
#define CLI_FAILURE_H

#include <restride.h>

#include <stdbool.h>

enum { EXIT_USAGE = 2 };

/* Each records a message and gives false. The arguments may include failure_message(). */
bool failure(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool usage_failure(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool memory_failure(void);

/* Whether a call of the library succeeded. If not, its message is recorded. */
bool succeeded(rst_status status);

const char *failure_message(void);
/* EXIT_FAILURE or EXIT_USAGE. */
int failure_exit_status(void);

#endif
