/* The GPU's form of the kernel in stencil.c. docs/sycl.md shows how to compile it to SPIR-V. */

typedef struct {
    ushort born, survives;
} life_rule;

kernel void generation(global uchar *cells, global const uchar *padded, life_rule rule) {
    size_t column = get_global_id(0), row = get_global_id(1), columns = get_global_size(0);
    size_t pitch = columns + 2;
    global const uchar *above = padded + row * pitch + column;
    global const uchar *beside = above + pitch, *below = beside + pitch;
    int neighbours =
        above[0] + above[1] + above[2] + beside[0] + beside[2] + below[0] + below[1] + below[2];
    cells[row * columns + column] = (beside[1] ? rule.survives : rule.born) >> neighbours & 1;
}
