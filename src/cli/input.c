/* One NAME=VALUE argument: an array in a file, a number, or the description of an array to make up.
 */
#include "cli/input.h"

#include "cli/lists.h"
#include "cli/options.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int64_t widest_bound(rst_dtype dtype) {
    if (RST_DTYPE_KIND(dtype) != RST_KIND_INT && RST_DTYPE_KIND(dtype) != RST_KIND_UINT)
        return 0;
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
    if (!widest_bound(header->type.dtype))
        return failure("only integers can have a bound or be a permutation");
    if ((array->bound == 0 && header->data_bytes) ||
        array->bound > widest_bound(header->type.dtype))
        return failure("this type cannot hold the values from 0 to %" PRId64, array->bound - 1);
    return true;
}

static bool read_description(input *array, const char *value) {
    literal text = {value, value + strlen(value)};
    return (raw_read_shape(&text, &array->header) && read_values(array, &array->header, &text)) ||
           failure_in(value);
}

static bool is_number(const char *value) {
    char *end;
    strtod(value, &end);
    return !*end || strcmp(value, "True") == 0 || strcmp(value, "False") == 0;
}

static bool read_number(input *number, const char *value) {
    const char *digits = value + (*value == '-' || *value == '+');
    int base = strncasecmp(digits, "0x", 2) == 0 ? 16 : 10;
    char *end;
    errno = 0;
    rst_dtype dtype = RST_I64;
    number->number.integer = strtoll(value, &end, base);
    if (*value == 'T' || *value == 'F') {
        dtype = RST_BOOL;
        number->number.truth = *value == 'T';
    } else if (*end) {
        dtype = RST_F64;
        number->number.real = strtod(value, NULL);
    } else if (errno == ERANGE) {
        errno = *value == '-' ? ERANGE : 0;
        dtype = RST_U64;
        number->number.large = strtoull(value, NULL, base);
        if (errno == ERANGE)
            return failure("%s: the integer does not fit 64 bits", value);
    }
    number->source = INPUT_NUMBER;
    return npy_type_from_dtype(dtype, &number->header.type);
}

static bool read_item(input *list, literal *text) {
    input_value *item = append(&list->listed, &list->n_listed, sizeof *item);
    if (item && list->header.type.dtype == RST_F64) {
        char *end;
        item->real = strtod(text->at, &end);
        bool is_read = end > text->at;
        text->at = end;
        return is_read || literal_unexpected(text, "a number");
    }
    bool is_negative = literal_accept(text, "-");
    if (!item || !literal_count(text, &item->integer))
        return false;
    item->integer = is_negative ? -item->integer : item->integer;
    return true;
}

/* The first list at each depth gives the length of the others. */
static bool read_items(input *list, literal *text, int depth) {
    npy_header *header = &list->header;
    if (depth == header->rank)
        return read_item(list, text);
    int64_t count = 0;
    bool ok = literal_expect(text, "[");
    for (; ok && !literal_accept(text, "]"); count++)
        ok = read_items(list, text, depth + 1) && literal_end_item(text, ']');
    if (header->shape[depth] < 0)
        header->shape[depth] = count;
    return ok && (header->shape[depth] == count || failure("its rows differ in length"));
}

static bool read_list(input *list, const char *value) {
    literal text = {value, value + strlen(value)};
    for (literal start = text; list->header.rank < RST_MAX_RANK && literal_accept(&start, "[");)
        list->header.shape[list->header.rank++] = -1;
    list->source = INPUT_NUMBER;
    bool has_reals = strpbrk(value, ".eEnN"); /* 0.5, 1e3, inf, nan */
    return npy_type_from_dtype(has_reals ? RST_F64 : RST_I64, &list->header.type) &&
           read_items(list, &text, 0) &&
           (!literal_peek(&text) || literal_unexpected(&text, "nothing more"));
}

static bool take_stored(input *array, const stored_array *stored) {
    array->stored = stored;
    array->header = stored->header;
    return npy_type_copy(&array->header.type, &stored->header.type);
}

static bool read_file(input *array, const char *value) {
    const char *name;
    array->file = calloc(1, sizeof *array->file);
    if (!array->file)
        return memory_failure();
    const stored_array *stored = array_file_open_argument(array->file, value, &name)
                                     ? array_file_pick(array->file, name)
                                     : NULL;
    return stored && take_stored(array, stored);
}

bool input_open(input *array, const char *argument, bool may_describe) {
    size_t length = options_name_length(argument);
    const char *value = argument + length + 1;
    *array = (input){.name = strndup(argument, length)};
    if (!array->name)
        return memory_failure();
    if (access(value, F_OK) == 0)
        return read_file(array, value);
    if (*value == '[' && value[strlen(value) - 1] == ']')
        return read_list(array, value) || failure_in(value);
    if (is_number(value))
        return read_number(array, value);
    bool is_description = value[strcspn(value, "[:/.")] == '[' && !strpbrk(value, "/.");
    return may_describe && is_description ? read_description(array, value)
                                          : read_file(array, value);
}

bool input_borrow(input *array, const char *name, const stored_array *stored) {
    *array = (input){.name = strdup(name)};
    return (array->name || memory_failure()) && take_stored(array, stored);
}

void input_close(input *array) {
    if (array->file)
        array_file_close(array->file);
    npy_header_free(&array->header);
    free(array->listed);
    free(array->file);
    free(array->name);
}

rst_expr *input_define_number(const input *number, rst_graph *graph) {
    const npy_header *header = &number->header;
    rst_expr *constant = rst_constant(graph, header->type.dtype, header->rank, header->shape,
                                      header->rank ? number->listed : &number->number);
    return rst_define(header->rank ? constant : rst_weak(constant), number->name);
}
