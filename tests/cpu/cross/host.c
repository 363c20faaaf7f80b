/* What the tests use of the runtime and the host, for cross builds, which have no hwloc. */
#include "cpu/host/pool.h"
#include "cpu/services.h"

#include <stdlib.h>

const rst_services *rsti_cpu_services;

rst_status rst_device_select(const char *selector, rst_device **device) {
    static const rst_services services = {
        .size = sizeof services, .allocate = calloc, .release = free};
    (void)selector;
    *device = NULL;
    rsti_cpu_services = &services;
    return RST_OK;
}

/* The caller plays each thread in turn, from the last. */
void rsti_cpu_share(const rst_backend_queue *queue, const rsti_cpu_loop *loop) {
    (void)queue;
    for (int thread = loop->threads - 1; thread >= 0; thread--) {
        int64_t first = loop->tasks * thread / loop->threads,
                end = loop->tasks * (thread + 1) / loop->threads;
        if (first < end)
            loop->run(loop->work, first, end, thread);
    }
}

int64_t rsti_cpu_now_ns(void) {
    return 0;
}
