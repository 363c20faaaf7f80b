/* One NAME=VALUE argument: a mapped .npy file, or the description of an array to make up. */
#include "cli/input.h"

#include "cli/failure.h"
#include "cli/options.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

/* Values that nobody described repeat after about this many bytes, to be quick to make. */
enum { PERIOD_BYTES = 1000003 };

static bool map_descriptor(input *array, int descriptor) {
    struct stat file;
    if (fstat(descriptor, &file) != 0)
        return failure("%s", strerror(errno));
    if (!S_ISREG(file.st_mode))
        return failure("%s", S_ISDIR(file.st_mode) ? strerror(EISDIR)
                                                   : "not a regular file, so it cannot be mapped");
    if (file.st_size == 0)
        return true;
    void *mapping = mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (mapping == MAP_FAILED)
        return failure("cannot map it: %s", strerror(errno));
    array->mapping = mapping;
    array->mapping_bytes = (size_t)file.st_size;
    return true;
}

static bool read_file(input *array, npy_header *header, const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe must not block */
    if (descriptor < 0)
        return failure("%s", strerror(errno));
    bool ok = map_descriptor(array, descriptor);
    close(descriptor);
    return ok &&
           npy_parse(array->mapping, array->mapping_bytes, (int64_t)array->mapping_bytes, header);
}

static bool is_integer(rst_dtype dtype) {
    return RST_DTYPE_KIND(dtype) == RST_KIND_INT || RST_DTYPE_KIND(dtype) == RST_KIND_UINT;
}

/* The largest bound whose values all fit an integer type. */
static int64_t widest_bound(rst_dtype dtype) {
    int64_t bits = 8 * RST_DTYPE_SIZE(dtype) - (RST_DTYPE_KIND(dtype) == RST_KIND_INT);
    return bits >= 63 ? INT64_MAX : (int64_t)1 << bits;
}

static bool read_values(input *array, const npy_header *header, literal *text) {
    array->source = INPUT_ANY;
    if (literal_accept(text, "<")) {
        array->source = INPUT_BELOW;
        if (!literal_count(text, &array->bound))
            return false;
    } else if (literal_accept(text, ":permutation")) {
        array->source = INPUT_PERMUTATION;
        array->bound = header->data_bytes / header->type.item_bytes;
    }
    if (literal_peek(text))
        return literal_unexpected(text, "<BOUND, :permutation or nothing");
    if (array->source == INPUT_ANY)
        return true;
    if (!is_integer(header->type.dtype))
        return failure("only integers can have a bound or be a permutation");
    if ((array->bound == 0 && header->data_bytes) ||
        array->bound > widest_bound(header->type.dtype))
        return failure("this type cannot hold the values from 0 to %" PRId64, array->bound - 1);
    return true;
}

static bool read_description(input *array, npy_header *header, const char *value) {
    literal text = {strchr(value, '['), value + strlen(value)};
    char *name = strndup(value, (size_t)(text.at - value));
    rst_dtype dtype;
    bool ok = (name || memory_failure()) && succeeded(rst_dtype_parse(name, &dtype));
    free(name);
    return ok && npy_type_from_dtype(dtype, &header->type) &&
           literal_shape(&text, &header->rank, header->shape) && npy_lay_out(header) &&
           read_values(array, header, &text);
}

bool input_open(input *array, npy_header *header, const char *argument, bool may_describe) {
    size_t length = options_name_length(argument);
    const char *value = argument + length + 1;
    *array = (input){.name = strndup(argument, length)};
    *header = (npy_header){0};
    if (!array->name)
        return memory_failure();
    bool is_described =
        may_describe && strchr(value, '[') && !strpbrk(value, "/.") && access(value, F_OK) != 0;
    return (is_described ? read_description : read_file)(array, header, value) ||
           failure("%s: %s", value, failure_message());
}

void input_close(input *array) {
    if (array->mapping)
        munmap(array->mapping, array->mapping_bytes);
    free(array->name);
}

bool input_is_unbounded(const input *array, const npy_header *header) {
    return array->source == INPUT_ANY && is_integer(header->type.dtype);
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

void input_fill(const input *array, const npy_header *header, uint64_t seed, int64_t any_bound,
                void *data) {
    unsigned char *bytes = data;
    rst_dtype dtype = header->type.dtype;
    int64_t size = RST_DTYPE_SIZE(dtype), total = header->data_bytes, made = total;
    if (array->source == INPUT_ANY && total > PERIOD_BYTES + size)
        made = (PERIOD_BYTES / size + 1) * size;

    if (array->source == INPUT_FILE) {
        memcpy(data, (char *)array->mapping + header->data_offset, (size_t)total);
    } else if (array->source == INPUT_PERMUTATION) {
        fill_permutation(bytes, dtype, array->bound, seed);
    } else if (is_integer(dtype)) {
        int64_t bound = array->source == INPUT_BELOW ? array->bound : any_bound;
        bound = bound < widest_bound(dtype) ? bound : widest_bound(dtype);
        for (int64_t at = 0; at < made; at += size)
            store_integer(bytes + at, dtype, next_random(&seed) % (uint64_t)bound);
    } else {
        /* Floats of any width made of these bytes are normal, so arithmetic has its usual speed. */
        for (int64_t at = 0; at < made; at++)
            bytes[at] = (unsigned char)(0x30 + next_random(&seed) % 0x20);
    }
    for (int64_t at = made; at < total; at += made)
        memcpy(bytes + at, bytes, (size_t)(total - at < made ? total - at : made));
}
