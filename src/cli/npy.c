/* Reads and writes the header of a .npy file, in memory. */
#include "cli/npy.h"

#include "cli/failure.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const unsigned char magic[] = {0x93, 'N', 'U', 'M', 'P', 'Y'};

/* After the magic come two bytes of version, and the length of the rest in two bytes or four. */
enum { LENGTH_OFFSET = sizeof magic + 2, DATA_ALIGNMENT = 64 };

enum { KEY_DESCR, KEY_ORDER, KEY_SHAPE, KEYS };
static const char *const keys[KEYS] = {"descr", "fortran_order", "shape"};

static size_t prefix_bytes(int version) {
    return LENGTH_OFFSET + (version == 1 ? 2 : 4);
}

static bool read_value(literal *text, int key, int version, npy_header *header) {
    if (key == KEY_DESCR)
        return npy_type_parse(text, version == 3, &header->type);
    if (key == KEY_SHAPE)
        return literal_shape(text, &header->rank, header->shape);
    header->fortran_order = literal_accept(text, "True");
    return header->fortran_order || literal_accept(text, "False") ||
           literal_unexpected(text, "True or False");
}

static bool read_dictionary(literal *text, int version, npy_header *header) {
    bool seen[KEYS] = {false};
    if (!literal_expect(text, "{"))
        return false;
    while (!literal_accept(text, "}")) {
        literal place = *text, name;
        if (!literal_string(text, &name))
            return false;
        int key = 0;
        while (key < KEYS && !literal_equals(name, keys[key]))
            key++;
        if (key == KEYS)
            return literal_unexpected(&place, "'descr', 'fortran_order' or 'shape'");
        if (seen[key])
            return failure("'%s' is given twice", keys[key]);
        seen[key] = true;
        if (!literal_expect(text, ":") || !read_value(text, key, version, header) ||
            !literal_end_item(text, '}'))
            return false;
    }
    for (int key = 0; key < KEYS; key++)
        if (!seen[key])
            return failure("'%s' is missing", keys[key]);
    return !literal_peek(text) || literal_unexpected(text, "only padding");
}

static uint64_t stated_length(const unsigned char *bytes) {
    size_t prefix = prefix_bytes(bytes[sizeof magic]);
    uint64_t length = 0;
    for (size_t i = prefix; i-- > LENGTH_OFFSET;)
        length = length << 8 | bytes[i];
    return prefix + length;
}

size_t npy_header_bytes(const void *start, int64_t file_bytes) {
    uint64_t length = stated_length(start);
    if (length < NPY_PREFIX_BYTES || length > NPY_LONGEST_HEADER)
        length = NPY_PREFIX_BYTES;
    return length < (uint64_t)file_bytes ? length : (size_t)file_bytes;
}

static bool read_prefix(const unsigned char *bytes, size_t available, npy_header *header) {
    if (available == 0)
        return failure("the file is empty");
    if (memcmp(bytes, magic, available < sizeof magic ? available : sizeof magic) != 0)
        return failure("not a .npy file: it does not start with \\x93NUMPY");
    if (available < LENGTH_OFFSET || available < prefix_bytes(bytes[sizeof magic]))
        return failure("truncated: the file ends within its header");
    int version = bytes[sizeof magic], minor = bytes[sizeof magic + 1];
    if (version < 1 || version > 3 || minor != 0)
        return failure("format version %d.%d is not one of 1.0, 2.0 and 3.0", version, minor);

    uint64_t length = stated_length(bytes);
    if (length > NPY_LONGEST_HEADER)
        return failure("a header of %" PRIu64 " bytes is beyond the limit of %zu", length,
                       NPY_LONGEST_HEADER);
    if (length > available)
        return failure("truncated: the file ends within its header");
    /* The data would be read from the wrong place. */
    if (length > prefix_bytes(version) && bytes[length - 1] == '\r')
        return failure("its line ends were changed: it was written or copied in text mode");
    header->data_offset = (int64_t)length;
    return true;
}

bool npy_parse(const void *start, size_t available, int64_t file_bytes, npy_header *header) {
    const char *bytes = start;
    *header = (npy_header){0};
    if (!read_prefix(start, available, header))
        return false;
    int version = (unsigned char)bytes[sizeof magic];
    literal text = {bytes + prefix_bytes(version), bytes + header->data_offset};
    bool ok = (read_dictionary(&text, version, header) ||
               failure("cannot use its header: %s", failure_message())) &&
              npy_lay_out(header);
    if (ok && header->data_bytes > file_bytes - header->data_offset)
        ok = failure("truncated: the header promises %" PRId64 " bytes of data, and %" PRId64
                     " follow",
                     header->data_bytes, file_bytes - header->data_offset);
    if (!ok)
        npy_header_free(header);
    return ok;
}

void npy_header_free(npy_header *header) {
    free(header->type.descr);
    header->type.descr = NULL;
}

bool npy_lay_out(npy_header *header) {
    bool is_empty = false;
    int64_t bytes = header->type.item_bytes;
    for (int i = 0; i < header->rank; i++) {
        int axis = header->fortran_order ? i : header->rank - 1 - i;
        header->strides[axis] = bytes;
        if (header->shape[axis] == 0)
            is_empty = true;
        else if (__builtin_mul_overflow(bytes, header->shape[axis], &bytes))
            return failure("the size of the array overflows 64 bits");
    }
    header->data_bytes = is_empty ? 0 : bytes;
    return true;
}

/* Takes the oldest version that can hold the dictionary, as NumPy does. */
static bool wrap_dictionary(const char *dictionary, npy_header *header, char **text) {
    size_t length = strlen(dictionary);
    int version = length + DATA_ALIGNMENT > UINT16_MAX ? 2 : 1;
    for (size_t i = 0; i < length; i++)
        if (dictionary[i] & 0x80)
            version = 3;
    size_t prefix = prefix_bytes(version);
    size_t total = ((prefix + length) / DATA_ALIGNMENT + 1) * DATA_ALIGNMENT;
    char *bytes = *text = malloc(total + 1);
    if (!bytes)
        return memory_failure();
    memcpy(bytes, magic, sizeof magic);
    bytes[sizeof magic] = (char)version;
    bytes[sizeof magic + 1] = 0;
    for (size_t i = LENGTH_OFFSET; i < prefix; i++)
        bytes[i] = (char)((total - prefix) >> 8 * (i - LENGTH_OFFSET));
    snprintf(bytes + prefix, total + 1 - prefix, "%-*s\n", (int)(total - prefix - 1), dictionary);
    header->data_offset = (int64_t)total;
    return true;
}

bool npy_format(npy_header *header, char **text) {
    *text = NULL;
    char shape[RST_MAX_RANK * sizeof "9223372036854775807, "] = "", *end = shape, *dictionary;
    for (int axis = 0; axis < header->rank; axis++)
        end += sprintf(end, "%s%" PRId64, axis ? ", " : "", header->shape[axis]);
    if (asprintf(&dictionary, "{'descr': %s, 'fortran_order': %s, 'shape': (%s%s), }",
                 header->type.descr, header->fortran_order ? "True" : "False", shape,
                 header->rank == 1 ? "," : "") < 0)
        return memory_failure();
    bool ok = wrap_dictionary(dictionary, header, text);
    free(dictionary);
    return ok && (header->data_bytes <= INT64_MAX - header->data_offset ||
                  failure("the size of the file overflows 64 bits"));
}
