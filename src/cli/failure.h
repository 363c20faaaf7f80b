/* The message of the failure that is ending a command. Each thread has its own. */
#ifndef CLI_FAILURE_H
#define CLI_FAILURE_H

#include <restride.h>

#include <stdbool.h>

enum { EXIT_USAGE = 2, FAILURE_BYTES = 8192 };

/* Each records a message and gives false. The arguments may include failure_message(). */
bool failure(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool usage_failure(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool memory_failure(void);
/* Puts "NAME: " before the message, unless it starts so. */
bool failure_in(const char *name);

/* Whether a call of the library succeeded. If not, its message is recorded. */
bool succeeded(rst_status status);

const char *failure_message(void);
/* EXIT_FAILURE or EXIT_USAGE. */
int failure_exit_status(void);

#endif
