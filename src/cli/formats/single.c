/* The formats that hold one array: .npy, and raw bytes that the command line describes. */
#include "cli/failure.h"
#include "cli/formats/array_file.h"
#include "cli/progress.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* gfortran and Intel's compiler cut a longer record into parts, with markers in between. */
#define LONGEST_SUBRECORD 2147483639

/* Copies what follows an array in its file to that place in the draft. */
static bool keep_rest(const stored_array *array, place to) {
    int64_t end = array->header.data_offset + array->header.data_bytes;
    int64_t rest = array->file->seen.st_size - end;
    progress_expect(rest);
    return place_reserve(to, rest) &&
           place_copy(to, place_after(stored_array_place(array), array->header.data_bytes), rest);
}

/* ---- .npy ---- */

static bool npy_open(array_file *file, const char *wanted) {
    (void)wanted;
    place start = {file->path, file->descriptor, 0};
    int64_t size = file->seen.st_size;
    char prefix[NPY_PREFIX_BYTES] = "";
    if (!place_read(start, prefix, size < NPY_PREFIX_BYTES ? size : NPY_PREFIX_BYTES))
        return false;
    size_t bytes = npy_header_bytes(prefix, size);
    char *text = malloc(bytes);
    stored_array *array = text ? array_file_add(file, "", 0) : NULL;
    bool ok = (array || memory_failure()) && place_read(start, text, (int64_t)bytes) &&
              npy_parse(text, bytes, size, &array->header);
    free(text);
    return ok;
}

bool npy_has_more(const array_file *file) {
    const npy_header *first = &file->arrays[0]->header;
    char start[sizeof "NUMPY"];
    return pread(file->descriptor, start, sizeof start, first->data_offset + first->data_bytes) ==
               sizeof start &&
           memcmp(start, "\x93NUMPY", sizeof start) == 0;
}

bool npy_accept(output_array *array) {
    return !array->header.type.is_foreign ||
           failure("NumPy's files cannot hold %s: write .safetensors or .raw, or convert with "
                   ".astype(float32), or keep the bits with .view(uint%" PRId64 ")",
                   array->header.type.descr, 8 * array->header.type.item_bytes);
}

/* np.save() may have been called again on the open file, and those arrays stay. */
static bool npy_start(output *file) {
    output_array *array = file->arrays[0];
    place draft = output_file_place(file->draft);
    char *text;
    bool ok = npy_format(&array->header, &text) &&
              place_reserve(draft, array->header.data_offset + array->header.data_bytes) &&
              place_write(draft, text, array->header.data_offset);
    free(text);
    array->data = place_after(draft, array->header.data_offset);
    return ok &&
           (!file->old.format ||
            keep_rest(file->old.arrays[0], place_after(array->data, array->header.data_bytes)));
}

const format_methods npy_methods = {.open = npy_open, .accept = npy_accept, .start = npy_start};

/* ---- Raw ---- */

static bool read_dtype(literal *text, rst_dtype *dtype) {
    char name[2 * RST_DTYPE_NAME_SIZE] = "";
    size_t length = strcspn(text->at, "[");
    strncat(name, text->at, length < sizeof name ? length : sizeof name - 1);
    text->at += length;
    return succeeded(rst_dtype_parse(name, dtype));
}

bool raw_is_description(const char *text) {
    return strchr(text, '[') && read_dtype(&(literal){text, text + strlen(text)}, &(rst_dtype){0});
}

bool raw_read_shape(literal *text, npy_header *header) {
    rst_dtype dtype;
    return read_dtype(text, &dtype) && npy_type_from_dtype(dtype, &header->type) &&
           literal_shape(text, &header->rank, header->shape) && npy_lay_out(header);
}

static bool read_settings(literal *text, npy_header *header, bool *has_offset) {
    while (literal_peek(text)) {
        if (literal_accept(text, ":order=F"))
            header->fortran_order = true;
        else if (literal_accept(text, ":order=C"))
            header->fortran_order = false;
        else if (!literal_accept(text, ":offset="))
            return literal_unexpected(text, ":order=C, :order=F or :offset=BYTES");
        else if (!(*has_offset = literal_count(text, &header->data_offset)))
            return false;
    }
    return npy_lay_out(header);
}

static bool is_one_record(const stored_array *array) {
    uint32_t marker = 0, continued = (uint32_t)-LONGEST_SUBRECORD;
    if (array->header.data_offset < 4 || array->header.data_bytes <= LONGEST_SUBRECORD)
        return true;
    return place_read(place_after(stored_array_place(array), -4), &marker, 4) &&
           ((marker != continued && __builtin_bswap32(marker) != continued) ||
            failure("it is a Fortran record of over 2 GiB, which has markers among its data: write "
                    "it with access='stream'"));
}

bool raw_open(array_file *file, const char *description) {
    literal text = {description, description + strlen(description)};
    stored_array *array = array_file_add(file, "", 0);
    bool has_offset = false;
    if (!array || !raw_read_shape(&text, &array->header) ||
        !read_settings(&text, &array->header, &has_offset))
        return false;
    int64_t wanted = array->header.data_bytes, size = file->seen.st_size;
    if (wanted > size - array->header.data_offset)
        return failure("truncated: the array takes %" PRId64 " bytes from offset %" PRId64
                       ", and the file has %" PRId64,
                       wanted, array->header.data_offset, size);
    /* A wrong shape or a forgotten record marker would otherwise give wrong values. */
    if (!has_offset && wanted < size)
        return failure("the array takes %" PRId64 " bytes, and the file has %" PRId64
                       ": if it is a part of the file, say where, with :offset=0, or :offset=4 "
                       "for a Fortran record",
                       wanted, size);
    return is_one_record(array);
}

/* In place on a part of a file, the bytes around that part stay. */
static bool raw_start(output *file) {
    output_array *array = file->arrays[0];
    const stored_array *old = file->raw_input;
    int64_t bytes = array->header.data_bytes;
    place draft = array->data = output_file_place(file->draft);
    if (!output_is_part(file))
        return place_reserve(draft, bytes);
    if (bytes != old->header.data_bytes)
        return failure("the input is only a part of this file, and a result of another size "
                       "would displace the rest: write it under another name");
    int64_t before = old->header.data_offset;
    array->data.offset = before;
    progress_expect(before);
    return place_reserve(draft, before + bytes) &&
           place_copy(draft, place_after(stored_array_place(old), -before), before) &&
           keep_rest(old, place_after(array->data, bytes));
}

const format_methods raw_methods = {.start = raw_start};
