/* Recording why a call failed. */
#ifndef RSTI_STATUS_H
#define RSTI_STATUS_H

#include <restride.h>
#include <stdarg.h>

/* Longer messages are cut. Recording one never allocates. */
enum { RSTI_MESSAGE_SIZE = 1024 };

/* Makes the printf-style message this thread's rst_last_error(), and returns `status`. An argument
 * may be rst_last_error() itself. */
rst_status rsti_fail(rst_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3), cold));
rst_status rsti_vfail(rst_status status, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0), cold));

/* Copies a caller's sized struct, which may be NULL, older or newer, into `ours`. Fields that the
 * caller lacks are zero. Refuses one whose `size` is unset, or that sets fields we do not know. */
rst_status rsti_read_sized(void *ours, size_t our_size, const void *theirs, const char *what);

/* Copies `ours` into a caller's sized struct, as far as both reach. */
rst_status rsti_write_sized(void *theirs, const void *ours, size_t our_size, const char *what);

#endif
