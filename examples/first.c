/* Shifts a batch of images and cuts it into 7 x 7 windows, in one pass over memory. */
#include <restride.h>
#include <stdio.h>

static float images[2][56][56][96], windows[2][8][8][7][7][96];

int main(void) {
    rst_graph *graph = rst_graph_new();
    rst_expr *x = rst_input(graph, "x", RST_F32, 4, (int64_t[]){2, 56, 56, 96}, NULL);
    x = rst_roll(x, 2, (int64_t[]){-3, -3}, (int[]){1, 2});
    x = rst_reshape(x, 6, (int64_t[]){-1, 8, 7, 8, 7, 96});
    x = rst_permute(x, 6, (int[]){0, 1, 3, 2, 4, 5});

    images[0][3][10][0] = 42;
    rst_buffer buffers[] = {{.data = images}, {.data = windows}};
    rst_arguments arguments = {.size = sizeof arguments, .n_buffers = 2, .buffers = buffers};
    rst_queue *queue = NULL;
    rst_plan *plan = NULL;
    if (rst_queue_create(NULL, NULL, NULL, &queue) ||
        rst_plan_create(NULL, rst_queue_device(queue), 1, &(rst_output){.expr = x}, NULL, &plan) ||
        rst_run(queue, plan, &arguments)) /* as often as you like, on any buffers */
        fprintf(stderr, "%s\n", rst_last_error());

    rst_plan_release(plan);
    rst_queue_release(queue);
    rst_graph_free(graph);
    return windows[0][0][1][0][0][0] == 42 ? 0 : 1;
}
