/* Telling a program's own device pointers from plain memory, on a queue whose context does not know
 * them. Touching one would end the process.
 *
 * Each test is dearer than the one before: this thread has seen the page, no GPU driver is
 * loaded, the host can read the byte, a driver knows it as shared memory that is now on a device.
 */
#include "runtime/memory.h"

#include <errno.h>
#include <link.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WAY_OUT                                                                                    \
    "Use a queue of the context that owns it: rst_context_adopt() in <restride/native.h>, or "     \
    "restride::queue in <restride/sycl.hpp>"

_Thread_local uintptr_t rsti_seen_pages[1 << RSTI_SEEN_BITS];
static atomic_bool driver_is_loaded;
static unsigned long long n_loads_searched; /* under the allocations' lock */

static int look_for_driver(struct dl_phdr_info *library, size_t size, void *n_loads) {
    static const char *const names[] = {"libze_", "libOpenCL", "libigdrcl", "libcuda", "libamdhip"};
    (void)size;
    *(unsigned long long *)n_loads = library->dlpi_adds;
    if (library->dlpi_adds == n_loads_searched)
        return 1;
    for (size_t k = 0; k < sizeof names / sizeof *names; k++)
        if (strstr(library->dlpi_name, names[k]))
            driver_is_loaded = true;
    return driver_is_loaded;
}

/* The lock keeps a fork from copying the loader's own while it is held. */
static bool has_driver(void) {
    if (!driver_is_loaded) {
        unsigned long long n_loads = 0;
        pthread_mutex_lock(&rsti_allocations_lock);
        dl_iterate_phdr(look_for_driver, &n_loads);
        n_loads_searched = n_loads;
        pthread_mutex_unlock(&rsti_allocations_lock);
    }
    return driver_is_loaded;
}

/* Linux reads a signal mask before it looks at what to do with it. So this call always fails and
 * changes nothing, and its error tells whether the mask could be read. */
static bool is_readable(const void *byte) {
    enum { NO_ACTION = -1, MASK_BYTES = _NSIG / 8 };
    uintptr_t mask = (uintptr_t)byte / MASK_BYTES * MASK_BYTES;
    int before = errno;
    bool faults = syscall(SYS_rt_sigprocmask, NO_ACTION, mask, NULL, MASK_BYTES) && errno == EFAULT;
    errno = before;
    return !faults;
}

/* Intel's drivers answer for all their contexts, so any one of each driver will do. */
static void ask_plugin(rsti_plugin *plugin, const void *byte, rst_pointer_info *info) {
    pthread_mutex_lock(&rsti_plugins_lock);
    size_t count = rsti_plugin_discover(plugin) == RST_OK ? plugin->n_listed : 0;
    pthread_mutex_unlock(&rsti_plugins_lock);
    for (size_t k = 0; k < count && info->kind == RST_MEMORY_PLAIN; k++) {
        rst_device *device = plugin->listed[k];
        rst_context *context = NULL;
        if (plugin->backend.execute || (k && device->platform == plugin->listed[k - 1]->platform))
            continue;
        if (rsti_context_resolve(&context, &device) != RST_OK ||
            rsti_memory_query(context, byte, info) != RST_OK)
            info->kind = RST_MEMORY_PLAIN;
    }
}

static rst_status judge_unreadable(const void *byte, bool must_exist) {
    rst_pointer_info info = {.kind = RST_MEMORY_PLAIN};
    for (rsti_plugin *plugin = rsti_plugins_found(); plugin && info.kind == RST_MEMORY_PLAIN;
         plugin = plugin->next)
        ask_plugin(plugin, byte, &info);
    if (info.kind == RST_MEMORY_PLAIN && must_exist)
        return rsti_fail(RST_ERROR_VALUE,
                         "is not memory that the host can read. Is it a GPU's? " WAY_OUT);
    if (info.kind != RST_MEMORY_DEVICE)
        return RST_OK;
    return rsti_fail(RST_ERROR_VALUE,
                     "is device memory of %s, which this queue cannot reach. " WAY_OUT,
                     info.device ? info.device->info.name : "a GPU");
}

rst_status rsti_refuse_device_memory(const void *pointer) {
    return !has_driver() || is_readable(pointer) ? RST_OK : judge_unreadable(pointer, false);
}

rst_status rsti_require_host_memory(const void *byte) {
    if (*rsti_seen_place((uintptr_t)byte) == rsti_page_of((uintptr_t)byte))
        return RST_OK;
    rst_status status = !has_driver() || is_readable(byte) ? RST_OK : judge_unreadable(byte, true);
    if (status == RST_OK)
        *rsti_seen_place((uintptr_t)byte) = rsti_page_of((uintptr_t)byte);
    return status;
}
