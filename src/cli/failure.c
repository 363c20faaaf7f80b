/* The message of the failure that is ending a command. */
#include "cli/failure.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local char message[FAILURE_BYTES];
static _Thread_local int exit_status = EXIT_FAILURE;

__attribute__((format(printf, 2, 0))) static void record(int status, const char *format,
                                                         va_list arguments) {
    char text[sizeof message];
    vsnprintf(text, sizeof text, format, arguments);
    strcpy(message, text);
    exit_status = status;
}

bool failure(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    record(EXIT_FAILURE, format, arguments);
    va_end(arguments);
    return false;
}

bool usage_failure(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    record(EXIT_USAGE, format, arguments);
    va_end(arguments);
    return false;
}

bool memory_failure(void) {
    return failure("out of memory");
}

bool failure_in(const char *name) {
    size_t length = strlen(name);
    if (strncmp(message, name, length) == 0 && message[length] == ':')
        return false;
    return (exit_status == EXIT_USAGE ? usage_failure : failure)("%s: %s", name, message);
}

bool succeeded(rst_status status) {
    return status == RST_OK || failure("%s", rst_last_error());
}

const char *failure_message(void) {
    return message;
}

int failure_exit_status(void) {
    return exit_status;
}
