/* What the benchmark times from C, beside the loops that it shares with `restride bench`. */
#include "cli/ceiling.h"
#include "cli/failure.h"

const int ceiling_methods = CEILING_METHODS;

/* The buffers are kept from call to call, so that they stay warm. */
bool time_ceiling(rst_queue *queue, size_t bytes, int method, long repeats, double *seconds) {
    static ceiling largest;
    if (bytes > largest.bytes) {
        if (largest.queue)
            ceiling_close(&largest);
        if (!ceiling_open(&largest, queue, bytes))
            return false;
    }
    ceiling part = largest;
    part.bytes = bytes;
    return ceiling_time(&part, method, repeats, seconds);
}

/* The chain that planning.py gives as text. */
static rst_expr *six_steps(rst_expr *x) {
    x = rst_slice(x, 0, RST_NONE, RST_NONE, 2);
    x = rst_roll(x, 2, (int64_t[]){-3, -3}, (int[]){1, 2});
    x = rst_reshape(x, 6, (int64_t[]){-1, 8, 7, 8, 7, 96});
    x = rst_permute(x, 6, (int[]){0, 1, 3, 2, 4, 5});
    x = rst_flip(x, 1, (int[]){0});
    return rst_reshape(x, 3, (int64_t[]){-1, 49, 96});
}

/* From no graph to a plan, and back. The expression is `text`, or with NULL six_steps(). */
bool time_planning(rst_device *device, const char *text, int rank, const int64_t *shape,
                   long repeats, double *seconds) {
    bool ok = true;
    double start = monotonic_seconds();
    for (long i = 0; ok && i < repeats; i++) {
        rst_graph *graph = rst_graph_new();
        rst_expr *x = rst_input(graph, "x", RST_F32, rank, shape, NULL);
        rst_output output = {.expr = text ? rst_parse(graph, text) : six_steps(x)};
        rst_plan *plan = NULL;
        ok = succeeded(rst_plan_create(NULL, device, 1, &output, NULL, &plan));
        rst_plan_release(plan);
        rst_graph_free(graph);
    }
    *seconds = (monotonic_seconds() - start) / (double)repeats;
    return ok;
}
