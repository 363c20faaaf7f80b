/* Queues and their memory, for the module. */
#include "binding.h"

#include <stdatomic.h>

/* Out of order, so that calls from different threads do not take turns. */
static rst_status open_queue(const char *selector, rst_queue **queue) {
    rst_device *device = NULL;
    rst_queue_options options = {.size = sizeof options, .flags = RST_QUEUE_OUT_OF_ORDER};
    rst_status status = rst_device_select(selector, &device);
    return status == RST_OK ? rst_queue_create(NULL, device, &options, queue) : status;
}

rst_status rstf_find_queue(rst_queue **queue) {
    static _Atomic(rst_queue *) cpu;
    if (!*queue)
        *queue = cpu;
    if (*queue)
        return RST_OK;
    rst_queue *made = NULL;
    rst_status status = open_queue("cpu", &made);
    if (atomic_compare_exchange_strong(&cpu, queue, made))
        *queue = made;
    else
        rst_queue_release(made);
    return status;
}

int rst_fortran_queue_create(const char *selector, rst_queue **queue, char *message) {
    return (int)rstf_checked(message, open_queue(selector, queue));
}

int rst_fortran_malloc(rst_queue *queue, int kind, size_t bytes, void **address, char *message) {
    *address = NULL;
    rst_status status = rstf_find_queue(&queue);
    if (status == RST_OK)
        status = rst_malloc(queue, (rst_memory)kind, bytes, address);
    return (int)rstf_checked(message, status);
}

int rst_fortran_free(rst_queue *queue, void *address, char *message) {
    rst_status status = rstf_find_queue(&queue);
    return (int)rstf_checked(message, status == RST_OK ? rst_free(queue, address) : status);
}
