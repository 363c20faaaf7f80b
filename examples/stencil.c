/* The Game of Life on a torus. restride makes the halo, a kernel of our own applies the stencil,
 * and the host waits only at the end.
 *
 *     stencil [stencil.spv]
 *
 * It runs on the default device. A GPU needs the SPIR-V of stencil.cl. */
#include <restride.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 6, COLUMNS = 10, GENERATIONS = 44 };

/* Bit n says what a dead or a living cell with n neighbours becomes. */
typedef struct {
    uint16_t born, survives;
} life_rule;

/* The CPU's form of the kernel. It is called for each block of the range, on any thread. */
static void generation(const rst_block *block, uint8_t *cells, const uint8_t *padded,
                       life_rule rule) {
    size_t columns = block->global[0], pitch = columns + 2;
    for (size_t row = block->begin[1]; row < block->end[1]; row++)
        for (size_t column = block->begin[0]; column < block->end[0]; column++) {
            const uint8_t *above = padded + row * pitch + column;
            const uint8_t *beside = above + pitch, *below = beside + pitch;
            int neighbours = above[0] + above[1] + above[2] + beside[0] + beside[2] + below[0] +
                             below[1] + below[2];
            cells[row * columns + column] =
                (beside[1] ? rule.survives : rule.born) >> neighbours & 1;
        }
}

static void check(rst_status status) {
    if (status != RST_OK) {
        fprintf(stderr, "stencil: %s\n", rst_last_error());
        exit(1);
    }
}

static rst_kernel *make_kernel(rst_queue *queue, const char *spirv_path) {
    static uint32_t spirv[1 << 14];
    rst_kernel_source source = {
        .size = sizeof source, .name = "generation", .host = (void (*)(void))generation};
    if (spirv_path) {
        FILE *file = fopen(spirv_path, "rb");
        if (!file) {
            perror(spirv_path);
            exit(1);
        }
        source.spirv = spirv;
        source.spirv_bytes = fread(spirv, 1, sizeof spirv, file);
        fclose(file);
    }
    rst_kernel *kernel;
    check(rst_kernel_create(NULL, rst_queue_device(queue), &source, &kernel));
    return kernel;
}

static rst_plan *make_plan(rst_queue *queue, const char *text) {
    rst_graph *graph = rst_graph_new();
    rst_input(graph, "cells", RST_U8, 2, (int64_t[]){ROWS, COLUMNS}, NULL);
    rst_output output = {.expr = rst_parse(graph, text)};
    rst_plan *plan;
    check(rst_plan_create(NULL, rst_queue_device(queue), 1, &output, NULL, &plan));
    rst_graph_free(graph);
    return plan;
}

static void submit(rst_queue *queue, rst_plan *plan, void *from, void *to) {
    rst_buffer buffers[] = {{.data = from}, {.data = to}};
    rst_arguments arguments = {.size = sizeof arguments, .n_buffers = 2, .buffers = buffers};
    check(rst_submit(queue, plan, &arguments, NULL));
}

int main(int argc, char **argv) {
    uint8_t picture[ROWS][COLUMNS] = {{0, 1, 0}, {0, 0, 1}, {1, 1, 1}}; /* a glider */
    rst_queue *queue;
    void *cells, *padded;
    check(rst_queue_create(NULL, NULL, NULL, &queue));
    check(rst_malloc(queue, RST_MEMORY_DEVICE, ROWS * COLUMNS, &cells));
    check(rst_malloc(queue, RST_MEMORY_DEVICE, (ROWS + 2) * (COLUMNS + 2), &padded));
    rst_kernel *kernel = make_kernel(queue, argc > 1 ? argv[1] : NULL);
    rst_plan *add_halo = make_plan(queue, "pad(cells, 1, mode='wrap')");
    rst_plan *centre = make_plan(queue, "roll(cells, (2, 3), (0, 1))");

    const life_rule rule = {.born = 1 << 3, .survives = 1 << 2 | 1 << 3};
    const rst_field rule_fields[] = {{.kind = RST_ARG_U16}, {.kind = RST_ARG_U16}};
    const rst_arg args[] = {
        {.kind = RST_ARG_POINTER, .value = &cells},
        {.kind = RST_ARG_POINTER, .value = &padded},
        {.kind = RST_ARG_STRUCT, .value = &rule, .n_fields = 2, .fields = rule_fields},
    };
    const rst_nd_range range = {.rank = 2, .global = {COLUMNS, ROWS}};

    check(rst_memcpy(queue, cells, picture, sizeof picture, 0, NULL, NULL));
    for (int step = 0; step < GENERATIONS; step++) {
        submit(queue, add_halo, cells, padded);
        check(rst_launch(queue, kernel, &range, 3, args, 0, NULL, NULL));
    }
    submit(queue, centre, cells, picture);
    check(rst_queue_wait(queue));

    printf("%s\n", rst_device_get_info(rst_queue_device(queue))->backend);
    for (int row = 0; row < ROWS; row++) {
        for (int column = 0; column < COLUMNS; column++)
            putchar(picture[row][column] ? '#' : '.');
        putchar('\n');
    }
    rst_plan_release(add_halo);
    rst_plan_release(centre);
    rst_kernel_release(kernel);
    check(rst_free(queue, cells));
    check(rst_free(queue, padded));
    rst_queue_release(queue);
    return 0;
}
