/* The ceiling: how fast a device copies, on buffers that it has copied before. */
#ifndef CLI_CEILING_H
#define CLI_CEILING_H

#include <restride.h>

#include <stdbool.h>

/* On the CPU: memcpy, non-temporal stores and prefetched plain stores, on all threads and without
 * the library. On other devices: the driver's copy, and twice the library's own copy kernel. */
enum { CEILING_METHODS = 3 };

typedef struct ceiling {
    rst_queue *queue;
    size_t bytes;
    void *to, *from;
    rst_plan *plan; /* NULL on the CPU */
} ceiling;

/* `bytes` is not 0. Close it whatever the result. */
bool ceiling_open(ceiling *copy, rst_queue *queue, size_t bytes);
void ceiling_close(ceiling *copy);

/* The seconds that one of `repeats` copies takes. */
bool ceiling_time(const ceiling *copy, int method, long repeats, double *seconds);

/* The same for any plan: a host waits for each run, and a device is kept busy. */
bool time_plan(rst_queue *queue, rst_plan *plan, const rst_arguments *arguments, long repeats,
               double *seconds);

bool queue_is_on_host(const rst_queue *queue);
double monotonic_seconds(void);

#endif
