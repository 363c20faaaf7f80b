/* The data of an input of `bench` or `selftest`, in memory. */
#include "cli/fill.h"

#include <string.h>

/* Values that nobody described repeat after about this many bytes, to be quick to make. */
enum { PERIOD_BYTES = 1000003 };

bool input_is_unbounded(const input *array) {
    return array->source == INPUT_ANY && widest_bound(array->header.type.dtype);
}

/* Knuth's MMIX generator, whose low bits are weak until the high ones are folded in. */
static uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (*state ^ *state >> 32) >> 1;
}

static void store_integer(unsigned char *element, rst_dtype dtype, uint64_t value) {
    int64_t size = RST_DTYPE_SIZE(dtype);
    bool low_first = (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__) == !(dtype & RST_SWAPPED);
    for (int64_t i = 0; i < size; i++)
        element[low_first ? i : size - 1 - i] = (unsigned char)(value >> 8 * i);
}

static void fill_permutation(unsigned char *data, rst_dtype dtype, int64_t count, uint64_t seed) {
    int64_t size = RST_DTYPE_SIZE(dtype);
    for (int64_t i = 0; i < count; i++) {
        unsigned char *other = data + (int64_t)(next_random(&seed) % (uint64_t)(i + 1)) * size;
        memmove(data + i * size, other, (size_t)size);
        store_integer(other, dtype, (uint64_t)i);
    }
}

static bool read_stored(const stored_array *array, void *data) {
    enum { SLAB_BYTES = 64 << 20 };
    scratch memory = {0};
    place from;
    bool ok = stored_array_locate(array, NULL, SLAB_BYTES, &memory, &from) &&
              place_read(from, data, array->header.data_bytes);
    scratch_close(&memory);
    return ok;
}

bool input_fill(const input *array, uint64_t seed, int64_t any_bound, void *data) {
    if (array->source == INPUT_FILE)
        return read_stored(array->stored, data);
    const npy_header *header = &array->header;
    unsigned char *bytes = data;
    rst_dtype dtype = header->type.dtype;
    int64_t size = RST_DTYPE_SIZE(dtype), total = header->data_bytes, made = total;
    if (array->source == INPUT_ANY && total > PERIOD_BYTES + size)
        made = (PERIOD_BYTES / size + 1) * size;

    if (array->source == INPUT_PERMUTATION) {
        fill_permutation(bytes, dtype, array->bound, seed);
    } else if (widest_bound(dtype)) {
        int64_t bound = array->source == INPUT_BELOW ? array->bound : any_bound;
        bound = bound < widest_bound(dtype) ? bound : widest_bound(dtype);
        for (int64_t at = 0; at < made; at += size)
            store_integer(bytes + at, dtype, next_random(&seed) % (uint64_t)bound);
    } else if (RST_DTYPE_KIND(dtype) == RST_KIND_BOOL) {
        for (int64_t at = 0; at < made; at++)
            bytes[at] = next_random(&seed) & 1;
    } else {
        /* Floats of any width made of these bytes are normal, so arithmetic has its usual speed. */
        for (int64_t at = 0; at < made; at++)
            bytes[at] = (unsigned char)(0x30 + next_random(&seed) % 0x20);
    }
    for (int64_t at = made; at < total; at += made)
        memcpy(bytes + at, bytes, (size_t)(total - at < made ? total - at : made));
    return true;
}
