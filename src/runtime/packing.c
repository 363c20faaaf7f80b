/* Walking over the contiguous runs of a strided array on the host. */
#include "runtime/packing.h"

#include "base/checked.h"

#include <string.h>

/* Lists the dimensions that move, by rising stride. */
static int sort_dimensions(const rsti_layout *layout, int *order) {
    int count = 0;
    for (int d = 0; d < layout->rank; d++) {
        if (layout->shape[d] < 2 || layout->strides[d] == 0)
            continue;
        uint64_t stride = rsti_magnitude(layout->strides[d]);
        int k = count++;
        for (; k > 0 && rsti_magnitude(layout->strides[order[k - 1]]) > stride; k--)
            order[k] = order[k - 1];
        order[k] = d;
    }
    return count;
}

void rsti_runs_of(const rsti_layout *layout, rsti_runs *runs) {
    int order[RSTI_LAYOUT_MAX_RANK];
    int count = sort_dimensions(layout, order);
    *runs = (rsti_runs){.first = layout->offset,
                        .run_bytes = layout->element_bytes,
                        .packed_bytes = layout->element_bytes};
    for (int k = 0; k < count; k++) {
        int d = order[k];
        int64_t extent = layout->shape[d], stride = layout->strides[d];
        runs->packed_strides[d] = stride < 0 ? -runs->packed_bytes : runs->packed_bytes;
        if (stride < 0) {
            runs->first += (extent - 1) * stride;
            runs->packed_offset += (extent - 1) * runs->packed_bytes;
            stride = -stride;
        }
        runs->packed_bytes *= extent;
        if (runs->rank == 0 && stride == runs->run_bytes) {
            runs->run_bytes *= extent;
        } else {
            runs->extents[runs->rank] = extent;
            runs->strides[runs->rank++] = stride;
        }
    }
}

typedef struct cursor {
    int64_t offset;
    int64_t position[RSTI_LAYOUT_MAX_RANK];
} cursor;

static bool advance(cursor *at, const rsti_runs *runs) {
    for (int d = 0; d < runs->rank; d++) {
        if (++at->position[d] < runs->extents[d]) {
            at->offset += runs->strides[d];
            return true;
        }
        at->position[d] = 0;
        at->offset -= (runs->extents[d] - 1) * runs->strides[d];
    }
    return false;
}

void rsti_runs_pack(const rsti_runs *runs, char *packed, const char *array) {
    cursor at = {.offset = runs->first};
    do
        packed = mempcpy(packed, array + at.offset, runs->run_bytes);
    while (advance(&at, runs));
}

void rsti_runs_unpack(const rsti_runs *runs, char *array, const char *packed) {
    cursor at = {.offset = runs->first};
    do {
        memcpy(array + at.offset, packed, runs->run_bytes);
        packed += runs->run_bytes;
    } while (advance(&at, runs));
}

void rsti_runs_merge(const rsti_runs *runs, char *array, const char *image, int64_t low,
                     int64_t high) {
    cursor at = {.offset = runs->first};
    do {
        int64_t begin = rsti_max(at.offset, low), end = rsti_min(at.offset + runs->run_bytes, high);
        if (begin < end)
            memcpy(array + begin, image + (begin - low), end - begin);
    } while (advance(&at, runs));
}
