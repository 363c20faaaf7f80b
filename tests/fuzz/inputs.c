/* Small arrays of awkward layouts and types, and one that is vast but takes no memory. */
#include "fuzz/inputs.h"

#include "fuzz/target.h"

#include <string.h>

#define BIG (INT64_C(1) << 30)

static const int64_t wild[] = {INT64_MIN, -7, INT64_MAX, 2, -1, INT64_MIN + 1};

const struct input inputs[N_INPUTS] = {
    {"x", RST_I32, 2, {4, 6}, {24, 4}, 0, 96, NULL},
    {"y", RST_I32, 2, {2, 6}, {-55, 9}, 55, 104, NULL},
    {"v", RST_I32, 1, {7}, {4}, 0, 28, NULL},
    {"t", RST_I32, 3, {2, 3, 4}, {4, 8, 24}, 0, 96, NULL},
    {"z", RST_I32, 0, {0}, {0}, 0, 4, NULL},
    {"e", RST_I32, 2, {0, 3}, {INT64_MAX, INT64_MIN}, 0, 1, NULL},
    {"h", RST_I32, 3, {BIG, 5, BIG / 4}, {0, 4, 0}, 0, 20, NULL},
    {"b", RST_U8, 3, {9, 35, 3}, {105, 3, 1}, 0, 945, NULL},
    {"f", RST_F16, 2, {3, 4}, {8, 2}, 0, 24, NULL},
    {"c", RST_C128, 1, {3}, {16}, 0, 48, NULL},
    {"r", RST_DTYPE(RST_KIND_BYTES, 3), 2, {4, 6}, {18, 3}, 0, 72, NULL},
    {"s", RST_I8, 0, {0}, {0}, 0, 1, "\1"},
    {"i", RST_I64, 1, {2}, {8}, 0, 16, (const int64_t[]){-1, 0}},
    {"j", RST_U8, 2, {4, 6}, {6, 1}, 0, 24, "\3\0\2\2\1\0\0\1\2\3\3\2\1\1\1\1\1\1\3\2\1\0\0\3"},
    {"k", RST_I16 | RST_SWAPPED, 1, {3}, {-2}, 4, 6, "\0\1\377\377\0\0"},
    {"w", RST_I64, 1, {6}, {8}, 0, sizeof wild, wild},
    {"u", RST_U64, 2, {3, 2}, {16, 8}, 0, sizeof wild, wild},
};

void declare_inputs(rst_graph *graph, rst_expr *declared[N_INPUTS]) {
    for (size_t k = 0; k < N_INPUTS; k++) {
        const struct input *in = &inputs[k];
        declared[k] = rst_input(graph, in->name, in->dtype, in->rank, in->shape, in->strides);
        require(rst_expr_status(declared[k]) == RST_OK);
    }
}

rst_buffer new_buffer(size_t origin, size_t bytes, int filler) {
    char *base = malloc(bytes ? bytes : 1);
    require(base);
    memset(base, filler, bytes);
    return (rst_buffer){base + origin, bytes, base};
}

rst_buffer new_input(const struct input *input) {
    rst_buffer buffer = new_buffer(input->origin, input->bytes, 0);
    unsigned char *bytes = (unsigned char *)buffer.base;
    const unsigned char *values = input->values;
    for (size_t k = 0; k < input->bytes; k++)
        bytes[k] = values ? values[k] : (unsigned char)((k + *input->name * 37) % 251);
    return buffer;
}

void free_buffers(size_t count, const rst_buffer *buffers) {
    for (size_t k = 0; k < count; k++)
        free((void *)buffers[k].base);
}
