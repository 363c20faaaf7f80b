/* safetensors: 8 bytes that count a JSON header, the header, and then the tensors, little-endian
 * and in row-major order, with no gap and no overlap. */
#include "cli/failure.h"
#include "cli/formats/array_file.h"
#include "cli/progress.h"

#include <endian.h>
#include <inttypes.h>
#include <jansson.h>
#include <string.h>

enum { LENGTH_BYTES = 8, LONGEST_DTYPE = 40 };

#define METADATA "__metadata__"
#define LITTLE (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? 0 : RST_SWAPPED)

static const struct named_type {
    const char *name;
    rst_dtype dtype;
} named_types[] = {{"BOOL", RST_BOOL},
                   {"U8", RST_U8},
                   {"I8", RST_I8},
                   {"F8_E4M3", RST_F8_E4M3FN},
                   {"F8_E5M2", RST_F8_E5M2},
                   {"U16", RST_U16 | LITTLE},
                   {"I16", RST_I16 | LITTLE},
                   {"F16", RST_F16 | LITTLE},
                   {"BF16", RST_BF16 | LITTLE},
                   {"U32", RST_U32 | LITTLE},
                   {"I32", RST_I32 | LITTLE},
                   {"F32", RST_F32 | LITTLE},
                   {"U64", RST_U64 | LITTLE},
                   {"I64", RST_I64 | LITTLE},
                   {"F64", RST_F64 | LITTLE},
                   {"C64", RST_C64 | LITTLE}};
enum { N_NAMED = sizeof named_types / sizeof *named_types };

/* Any other float8 is moved as a byte. Other dtypes, such as F4, can only be copied whole. */
static bool read_type(const char *name, stored_array *array) {
    for (size_t i = 0; i < N_NAMED; i++)
        if (strcmp(name, named_types[i].name) == 0)
            return npy_type_from_dtype(named_types[i].dtype, &array->header.type);
    size_t length = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    if (!length || name[length] || length > LONGEST_DTYPE)
        return failure("unknown dtype '%.40s'", name);
    failure("restride does not know its dtype, %s", name);
    return npy_type_from_name(name, 1, &array->header.type) &&
           (strncmp(name, "F8_", 3) == 0 || stored_array_refuse(array));
}

static bool read_count(const json_t *number, int64_t *count) {
    *count = json_is_integer(number) ? json_integer_value(number) : -1;
    return *count >= 0;
}

static bool read_tensor(const json_t *entry, int64_t start, stored_array *array) {
    npy_header *header = &array->header;
    const char *dtype = json_string_value(json_object_get(entry, "dtype"));
    const json_t *shape = json_object_get(entry, "shape");
    const json_t *offsets = json_object_get(entry, "data_offsets");
    int64_t begin, end, room = array->file->seen.st_size - start;
    if (!dtype || !json_is_array(shape) || json_array_size(offsets) != 2)
        return failure("it needs a dtype, a shape and two data_offsets");
    if (json_array_size(shape) > RST_MAX_RANK)
        return failure("the shape has more than %d axes", RST_MAX_RANK);
    for (; header->rank < (int)json_array_size(shape); header->rank++)
        if (!read_count(json_array_get(shape, (size_t)header->rank), &header->shape[header->rank]))
            return failure("its shape must hold whole numbers that are not negative");
    if (!read_count(json_array_get(offsets, 0), &begin) ||
        !read_count(json_array_get(offsets, 1), &end) || end < begin)
        return failure("its data_offsets must be whole numbers, in order and not negative");
    if (!read_type(dtype, array) || !npy_lay_out(header))
        return false;
    if (end > room)
        return failure("its data end at offset %" PRId64 ", outside the %" PRId64
                       " bytes that follow the header: the file may be truncated",
                       end, room);
    if (!array->refusal && end - begin != header->data_bytes)
        return failure("its shape and dtype take %" PRId64 " bytes, and its offsets span %" PRId64,
                       header->data_bytes, end - begin);
    header->data_offset = start + begin;
    header->data_bytes = end - begin;
    return true;
}

static bool read_notes(array_file *file, json_t *notes) {
    const char *key;
    json_t *value;
    if (!json_is_object(notes))
        return json_is_null(notes) || failure(METADATA " is not an object");
    json_object_foreach(notes, key, value) {
        if (!json_is_string(value))
            return failure("'%s' in " METADATA " is not a string", key);
        if (!array_file_add_note(file, key, json_string_value(value)))
            return false;
    }
    return true;
}

static int compare_places(const void *a, const void *b) {
    const stored_array *one = *(stored_array *const *)a, *other = *(stored_array *const *)b;
    const npy_header *x = &one->header, *y = &other->header;
    if (x->data_offset != y->data_offset)
        return x->data_offset < y->data_offset ? -1 : 1;
    if (x->data_bytes != y->data_bytes)
        return x->data_bytes < y->data_bytes ? -1 : 1;
    return strcmp(one->name, other->name);
}

static bool check_places(array_file *file, int64_t start) {
    if (file->n_arrays)
        qsort(file->arrays, file->n_arrays, sizeof *file->arrays, compare_places);
    int64_t end = start;
    for (size_t i = 0; i < file->n_arrays; i++) {
        const stored_array *array = file->arrays[i];
        if (array->header.data_offset < end)
            return failure("the offsets of '%s' and '%s' overlap", file->arrays[i - 1]->name,
                           array->name);
        if (array->header.data_offset > end)
            return failure("its offsets leave a gap before '%s'", array->name);
        end += array->header.data_bytes;
    }
    return end == file->seen.st_size ||
           failure("%" PRId64 " bytes at its end belong to no tensor", file->seen.st_size - end);
}

void *json_read(place from, int64_t bytes) {
    if (bytes > LONGEST_JSON) {
        failure("its JSON of %" PRId64 " bytes is beyond the limit of %d", bytes, LONGEST_JSON);
        return NULL;
    }
    char *text = malloc((size_t)bytes + 1);
    json_t *root = NULL;
    if (text ? place_read(from, text, bytes) : memory_failure()) {
        json_error_t error;
        size_t mark = bytes >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
        root = json_loadb(text + mark, (size_t)bytes - mark, JSON_REJECT_DUPLICATES, &error);
        if (!root)
            failure("its JSON is %s: %s, in line %d, column %d",
                    json_error_code(&error) == json_error_invalid_utf8 ? "not UTF-8"
                    : json_error_code(&error) == json_error_numeric_overflow
                        ? "out of range: a number overflows"
                        : "not valid",
                    error.text, error.line, error.column);
    }
    free(text);
    return root;
}

static bool read_entries(array_file *file, json_t *root, int64_t start) {
    const char *name;
    json_t *entry;
    if (!json_is_object(root))
        return failure("its header is not a JSON object");
    json_object_foreach(root, name, entry) {
        if (strcmp(name, METADATA) == 0) {
            if (!read_notes(file, entry))
                return false;
            continue;
        }
        stored_array *array = array_file_add(file, name, strlen(name));
        if (!array || !read_tensor(entry, start, array))
            return failure("the tensor '%s': %s", name, failure_message());
    }
    return check_places(file, start);
}

static bool safetensors_open(array_file *file, const char *wanted) {
    (void)wanted;
    place start = {file->path, file->descriptor, 0};
    uint64_t length = 0;
    if (file->seen.st_size < LENGTH_BYTES)
        return failure("truncated: the file ends within its header");
    if (!place_read(start, &length, LENGTH_BYTES))
        return false;
    length = le64toh(length);
    if (length > (uint64_t)file->seen.st_size - LENGTH_BYTES)
        return failure("truncated, or not safetensors: its header of %" PRIu64
                       " bytes is longer than the file",
                       length);
    json_t *root = json_read(place_after(start, LENGTH_BYTES), (int64_t)length);
    bool ok = root && read_entries(file, root, LENGTH_BYTES + (int64_t)length);
    json_decref(root);
    return ok;
}

/* ---- Writing ---- */

static const struct named_type *find_named(const npy_type *type) {
    for (size_t i = 0; i < N_NAMED && !type->needs_tag; i++)
        if ((named_types[i].dtype | RST_SWAPPED) == (type->dtype | RST_SWAPPED))
            return &named_types[i];
    return NULL;
}

static bool safetensors_accept(output_array *array) {
    npy_type *type = &array->header.type;
    const struct named_type *named = find_named(type);
    if (strcmp(array->name, METADATA) == 0)
        return failure("that name is safetensors' own");
    if (!named && !(type->is_foreign && type->needs_tag))
        return failure("safetensors cannot hold the dtype %s", type->descr);
    if (named)
        npy_header_free(&array->header);
    return (!named || npy_type_from_dtype(named->dtype, type)) && is_utf8_name(array->name);
}

/* A tensor of the draft: one that is copied from a file, or a new one. */
typedef struct tensor {
    const char *name;
    const npy_header *header;
    const stored_array *stored;
    output_array *array;
    size_t order;
    int64_t offset;
} tensor;

/* With the widest elements first, all are aligned. */
static int compare_widths(const void *a, const void *b) {
    const tensor *one = a, *other = b;
    int64_t x = one->header->type.item_bytes, y = other->header->type.item_bytes;
    return x != y ? (x < y) - (x > y) : (one->order > other->order) - (one->order < other->order);
}

static size_t list_tensors(const output *file, tensor *tensors) {
    size_t count = 0;
    for (size_t i = 0; i < file->old.n_arrays; i++) {
        const stored_array *kept = file->old.arrays[i];
        if (!output_find(file, kept->name))
            tensors[count++] = (tensor){kept->name, &kept->header, kept, NULL, i, 0};
    }
    for (size_t i = 0; i < file->n_arrays; i++) {
        output_array *array = file->arrays[i];
        tensors[count++] = (tensor){
            array->name, &array->header,         array->is_carried ? array->original : NULL,
            array,       file->old.n_arrays + i, 0};
    }
    qsort(tensors, count, sizeof *tensors, compare_widths);
    return count;
}

static json_t *describe(const tensor *one) {
    const npy_header *header = one->header;
    const struct named_type *named = find_named(&header->type);
    const char *dtype = named ? named->name : header->type.descr + 1;
    json_t *shape = json_array();
    for (int d = 0; d < header->rank; d++)
        json_array_append_new(shape, json_integer(header->shape[d]));
    if (json_array_size(shape) != (size_t)header->rank) {
        json_decref(shape);
        return NULL;
    }
    return json_pack("{s:s%,s:o,s:[I,I]}", "dtype", dtype, strcspn(dtype, "'"), "shape", shape,
                     "data_offsets", (json_int_t)one->offset,
                     (json_int_t)one->offset + header->data_bytes);
}

static bool add_notes(json_t *notes, const array_file *from) {
    for (size_t i = 0; from && i < from->n_notes; i++)
        if (json_object_set_new(notes, from->notes[i].key, json_string(from->notes[i].value)) != 0)
            return failure("the metadata '%s' of %s is not UTF-8", from->notes[i].key, from->path);
    return true;
}

/* Sets each tensor's offset. `*bytes` is their total. */
static char *format_header(const output *file, size_t count, tensor *tensors, int64_t *bytes) {
    json_t *root = json_object(), *notes = json_object();
    bool ok = ((root && notes) || memory_failure()) && add_notes(notes, &file->old) &&
              add_notes(notes, file->source) &&
              (!json_object_size(notes) || json_object_set(root, METADATA, notes) == 0 ||
               memory_failure());
    for (size_t i = 0; ok && i < count; i++) {
        tensors[i].offset = *bytes;
        if (tensors[i].header->data_bytes > INT64_MAX - 2 * LONGEST_JSON - *bytes)
            ok = failure("the size of the file overflows 64 bits");
        else
            *bytes += tensors[i].header->data_bytes;
        ok = ok && (json_object_set_new(root, tensors[i].name, describe(&tensors[i])) == 0 ||
                    memory_failure());
    }
    char *text = ok ? json_dumps(root, JSON_COMPACT) : NULL;
    if (ok && !text)
        memory_failure();
    json_decref(notes);
    json_decref(root);
    return text;
}

/* Pads the header with spaces, to align the data. */
static bool write_header(place *draft, const char *text, int64_t data_bytes) {
    int64_t length = (int64_t)strlen(text), padding = -length & (LENGTH_BYTES - 1);
    uint64_t stated = htole64((uint64_t)(length + padding));
    place start = *draft;
    draft->offset = LENGTH_BYTES + length + padding;
    if (length + padding > LONGEST_JSON)
        return failure("its header would be beyond the limit of %d bytes", LONGEST_JSON);
    return place_reserve(start, draft->offset + data_bytes) &&
           place_write(start, &stated, LENGTH_BYTES) &&
           place_write(place_after(start, LENGTH_BYTES), text, length) &&
           place_write(place_after(*draft, -padding), "       ", padding);
}

static bool safetensors_start(output *file) {
    tensor *tensors = calloc(file->old.n_arrays + file->n_arrays + 1, sizeof *tensors);
    if (!tensors)
        return memory_failure();
    size_t count = list_tensors(file, tensors);
    int64_t bytes = 0;
    char *text = format_header(file, count, tensors, &bytes);
    place data = output_file_place(file->draft);
    bool ok = text && write_header(&data, text, bytes);
    for (const tensor *one = tensors; one < tensors + count; one++)
        if (one->array)
            one->array->data = place_after(data, one->offset);
        else
            progress_expect(one->header->data_bytes);
    for (const tensor *one = tensors; ok && one < tensors + count; one++)
        ok = !one->stored || place_copy(place_after(data, one->offset),
                                        stored_array_place(one->stored), one->header->data_bytes);
    free(text);
    free(tensors);
    return ok;
}

const format_methods safetensors_methods = {
    .open = safetensors_open, .accept = safetensors_accept, .start = safetensors_start};
