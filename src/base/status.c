/* Statuses, the thread's last message, and sized structs. */
#include "base/status.h"

#include <stdio.h>
#include <string.h>

#define QUOTED(x) #x
#define VERSION_TEXT(major, minor, patch) QUOTED(major) "." QUOTED(minor) "." QUOTED(patch)

/* No struct of the API comes near this, so a larger `size` is garbage. */
enum { LARGEST_STRUCT = 4096 };

static _Thread_local char last_error[RSTI_MESSAGE_SIZE];

const char *rst_version(void) {
    return VERSION_TEXT(RST_VERSION_MAJOR, RST_VERSION_MINOR, RST_VERSION_PATCH);
}

const char *rst_status_name(rst_status status) {
    static const char *const names[] = {
        [RST_OK] = "success",
        [RST_ERROR_VALUE] = "value error",
        [RST_ERROR_INDEX] = "index error",
        [RST_ERROR_AXIS] = "axis error",
        [RST_ERROR_TYPE] = "type error",
        [RST_ERROR_SYNTAX] = "syntax error",
        [RST_ERROR_LIMIT] = "limit exceeded",
        [RST_ERROR_MEMORY] = "out of memory",
        [RST_ERROR_NO_DEVICE] = "no such device",
        [RST_ERROR_UNSUPPORTED] = "unsupported",
        [RST_ERROR_DEVICE] = "device error",
        [RST_ERROR_SYSTEM] = "system error",
        [RST_ERROR_DEPENDENCY] = "dependency failed",
        [RST_ERROR_TASK] = "host task failed",
    };
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown status";
}

const char *rst_last_error(void) {
    return last_error;
}

rst_status rsti_vfail(rst_status status, const char *format, va_list arguments) {
    char message[RSTI_MESSAGE_SIZE];
    (void)vsnprintf(message, sizeof message, format, arguments);
    memcpy(last_error, message, strlen(message) + 1);
    return status;
}

rst_status rsti_fail(rst_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    rsti_vfail(status, format, arguments);
    va_end(arguments);
    return status;
}

static rst_status check_size(size_t size, const char *what) {
    if (size < sizeof size || size > LARGEST_STRUCT)
        return rsti_fail(RST_ERROR_VALUE, "%s has size %zu: set it to the struct's sizeof", what,
                         size);
    return RST_OK;
}

rst_status rsti_read_sized(void *ours, size_t our_size, const void *theirs, const char *what) {
    memset(ours, 0, our_size);
    size_t size = theirs ? *(const size_t *)theirs : 0;
    if (theirs) {
        if (check_size(size, what) != RST_OK)
            return RST_ERROR_VALUE;
        memcpy(ours, theirs, size < our_size ? size : our_size);
    }
    for (size_t k = our_size; k < size; k++)
        if (((const char *)theirs)[k])
            return rsti_fail(RST_ERROR_UNSUPPORTED, "%s sets fields that restride %s does not have",
                             what, rst_version());
    *(size_t *)ours = our_size;
    return RST_OK;
}

rst_status rsti_write_sized(void *theirs, const void *ours, size_t our_size, const char *what) {
    if (!theirs)
        return rsti_fail(RST_ERROR_VALUE, "%s is NULL", what);
    size_t size = *(size_t *)theirs;
    if (check_size(size, what) != RST_OK)
        return RST_ERROR_VALUE;
    memset(theirs, 0, size);
    memcpy(theirs, ours, size < our_size ? size : our_size);
    *(size_t *)theirs = size;
    return RST_OK;
}
