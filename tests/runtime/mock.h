/* Control of the mock plugin, which plays an asynchronous device. A command runs only when a thread
 * waits for it or for one that follows it, so a dependency that is left out gives a wrong result.
 * Anything that the plugin ABI forbids aborts the program. */
#ifndef TESTS_RUNTIME_MOCK_H
#define TESTS_RUNTIME_MOCK_H

#include "faults/injection.h"

#include <restride/backend.h>
#include <stdatomic.h>
#include <stdbool.h>

typedef struct mock_controls {
    weak_point calls;
    atomic_size_t memory_limit; /* of all allocations together, or 0 */
    atomic_bool eager;          /* a poll that does not wait runs commands too */

    atomic_long n_discoveries, n_waits, n_allocations, n_commands;
    atomic_size_t memory_bytes, peak_bytes;
} mock_controls;

/* The native handles of the mock. An event is complete once `signalled` is set. */
typedef struct mock_handle {
    atomic_bool signalled, destroyed;
} mock_handle;

/* A kernel's `host` is one of these, and is called once for the whole range. */
typedef void mock_kernel(const rst_command *command);

mock_controls *mock_get_controls(void);

#endif
