/* The element type of an array in any file, spelled as the 'descr' in a .npy header. */
#include "cli/npy_type.h"

#include "cli/failure.h"
#include "cli/lists.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NESTING = 64, LONGEST_NAME = 47 };

#define HOST_ORDER (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '<' : '>')
#define OTHER_ORDER (HOST_ORDER == '<' ? '>' : '<')

/* NumPy's letter for each kind. It saves those that it lacks as plain bytes. */
static const char letters[] = {
    [RST_KIND_OPAQUE] = 'V',  [RST_KIND_BOOL] = 'b',          [RST_KIND_INT] = 'i',
    [RST_KIND_UINT] = 'u',    [RST_KIND_FLOAT] = 'f',         [RST_KIND_BFLOAT] = 'V',
    [RST_KIND_COMPLEX] = 'c', [RST_KIND_BYTES] = 'S',         [RST_KIND_UNICODE] = 'U',
    [RST_KIND_TIME] = 'M',    [RST_KIND_FLOAT8_E4M3FN] = 'V', [RST_KIND_FLOAT8_E5M2] = 'V'};

/* A type that has no fields, such as <M8[ns]. */
typedef struct scalar {
    char order, letter;
    int64_t bytes;
    char unit[LONGEST_NAME + 1];
} scalar;

typedef struct reader {
    literal *text;
    bool is_utf8;
    FILE *spelling;
} reader;

static bool has_byte_order(const scalar *type) {
    return type->bytes > 1 && !strchr("SV", type->letter);
}

static void write_scalar(FILE *stream, const scalar *type) {
    fprintf(stream, "'%c%c%" PRId64 "%s'", has_byte_order(type) ? type->order : '|', type->letter,
            type->letter == 'U' ? type->bytes / 4 : type->bytes, type->unit);
}

static scalar scalar_from_dtype(rst_dtype dtype) {
    return (scalar){.order = dtype & RST_SWAPPED ? OTHER_ORDER : HOST_ORDER,
                    .letter = letters[RST_DTYPE_KIND(dtype)],
                    .bytes = RST_DTYPE_SIZE(dtype)};
}

static bool is_float_size(int64_t bytes) {
    return bytes == 2 || bytes == 4 || bytes == 8 || bytes == sizeof(long double);
}

/* Gives 0 if NumPy has no such type. Floats that this host lacks are moved as opaque bytes. */
static rst_kind kind_of(const scalar *type) {
    int64_t bytes = type->bytes;
    bool is_word = bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8;
    switch (type->letter) {
    case 'b':
        return bytes == 1 ? RST_KIND_BOOL : 0;
    case 'i':
        return is_word ? RST_KIND_INT : 0;
    case 'u':
        return is_word ? RST_KIND_UINT : 0;
    case 'f':
        if (is_float_size(bytes))
            return RST_KIND_FLOAT;
        return bytes == 1 || bytes == 12 || bytes == 16 ? RST_KIND_OPAQUE : 0;
    case 'c':
        if (bytes >= 8 && bytes % 2 == 0 && is_float_size(bytes / 2))
            return RST_KIND_COMPLEX;
        return bytes == 4 || bytes == 24 || bytes == 32 ? RST_KIND_OPAQUE : 0;
    case 'M':
    case 'm':
        return bytes == 8 ? RST_KIND_TIME : 0;
    case 'S':
        return RST_KIND_BYTES;
    case 'U':
        return RST_KIND_UNICODE;
    case 'V':
        return RST_KIND_OPAQUE;
    default:
        return 0;
    }
}

/* Reads the usual spelling, after its byte order: a letter, a size, and a unit for times. */
static bool read_letter_and_size(const char *name, scalar *type) {
    if (!name[0] || !isdigit((unsigned char)name[1]))
        return false;
    literal rest = {name + 1, name + strlen(name)};
    type->letter = name[0] == 'a' ? 'S' : name[0];
    if (!literal_count(&rest, &type->bytes) ||
        (type->letter == 'U' && __builtin_mul_overflow(type->bytes, 4, &type->bytes)))
        return false;
    if (!*rest.at)
        return true;
    int length = 0;
    sscanf(rest.at, "[%*[0-9A-Za-z]]%n", &length);
    strcpy(type->unit, rest.at);
    return strchr("Mm", type->letter) && rest.at + length == rest.end;
}

/* Reads what other writers use and NumPy accepts: a C type's letter, or a name like float32. */
static bool read_other_name(const char *name, scalar *type) {
    static const char codes[] = "?bBhHiIqQefdFD";
    static const rst_dtype coded[] = {RST_BOOL, RST_I8,  RST_U8,  RST_I16, RST_U16,
                                      RST_I32,  RST_U32, RST_I64, RST_U64, RST_F16,
                                      RST_F32,  RST_F64, RST_C64, RST_C128};
    const char *code = strlen(name) == 1 ? strchr(codes, name[0]) : NULL;
    rst_dtype dtype = code ? coded[code - codes] : 0;
    if (!code &&
        (rst_dtype_parse(name, &dtype) != RST_OK || RST_DTYPE_KIND(dtype) == RST_KIND_TIME))
        return false;
    char order = type->order;
    *type = scalar_from_dtype(dtype);
    type->order = order;
    return true;
}

static bool read_scalar(reader *in, scalar *type) {
    literal text;
    if (!literal_string(in->text, &text))
        return false;
    char name[LONGEST_NAME + 1] = "";
    for (size_t i = 0; i < LONGEST_NAME && text.at + i < text.end; i++)
        name[i] = isgraph((unsigned char)text.at[i]) ? text.at[i] : ' ';

    const char *bare = name + (name[0] && strchr("<>|=", name[0]));
    *type = (scalar){.order = name[0] == OTHER_ORDER ? OTHER_ORDER : HOST_ORDER};
    if (bare[0] == 'O' || strcmp(bare, "object") == 0)
        return failure("it holds Python objects, which are pickled and have no fixed size");
    if (text.end - text.at > LONGEST_NAME ||
        !(read_letter_and_size(bare, type) || read_other_name(bare, type)) || !kind_of(type))
        return failure("unknown dtype '%s'", name);
    write_scalar(in->spelling, type);
    return true;
}

static bool copy_string(reader *in) {
    literal text;
    if (!literal_string(in->text, &text))
        return false;
    char quote = memchr(text.at, '\'', (size_t)(text.end - text.at)) ? *text.end : '\'';
    fputc(quote, in->spelling);
    for (; text.at < text.end; text.at++) {
        unsigned char byte = (unsigned char)*text.at;
        if (byte < 0x80 || in->is_utf8)
            fputc(byte, in->spelling);
        else
            fprintf(in->spelling, "%c%c", 0xc0 | byte >> 6, 0x80 | (byte & 0x3f));
    }
    fputc(quote, in->spelling);
    return true;
}

/* A name, or (title, name). */
static bool copy_field_name(reader *in) {
    if (!literal_accept(in->text, "("))
        return copy_string(in);
    fputc('(', in->spelling);
    if (!copy_string(in) || !literal_expect(in->text, ","))
        return false;
    fputs(", ", in->spelling);
    if (!copy_string(in) || !literal_end_item(in->text, ')'))
        return false;
    fputc(')', in->spelling);
    return literal_expect(in->text, ")");
}

/* Multiplies `*bytes` by the elements of a field that is an array. */
static bool read_field_shape(reader *in, int64_t *bytes) {
    int rank = 1;
    int64_t shape[RST_MAX_RANK];
    bool is_count = isdigit((unsigned char)literal_peek(in->text));
    if (!(is_count ? literal_count(in->text, shape) : literal_shape(in->text, &rank, shape)))
        return false;
    fputs(", (", in->spelling);
    for (int axis = 0; axis < rank; axis++) {
        fprintf(in->spelling, "%s%" PRId64, axis ? ", " : "", shape[axis]);
        if (__builtin_mul_overflow(*bytes, shape[axis], bytes))
            return failure("the size of a field overflows 64 bits");
    }
    fputs(rank == 1 ? ",)" : ")", in->spelling);
    return literal_end_item(in->text, ')');
}

static bool read_type(reader *in, int depth, scalar *type);

/* (name, type) or (name, type, shape). */
static bool read_field(reader *in, int depth, int64_t *bytes) {
    scalar type;
    fputc('(', in->spelling);
    if (!literal_expect(in->text, "(") || !copy_field_name(in) || !literal_expect(in->text, ","))
        return false;
    fputs(", ", in->spelling);
    if (!read_type(in, depth + 1, &type) || !literal_end_item(in->text, ')'))
        return false;
    *bytes = type.bytes;
    if (literal_peek(in->text) != ')' && !read_field_shape(in, bytes))
        return false;
    fputc(')', in->spelling);
    return literal_expect(in->text, ")");
}

/* A record reads as opaque bytes. Its padding stands in the list, as fields without names. */
static bool read_type(reader *in, int depth, scalar *type) {
    if (!literal_accept(in->text, "["))
        return read_scalar(in, type);
    if (depth == MOST_NESTING)
        return failure("records are nested more than %d deep", MOST_NESTING);
    *type = (scalar){.letter = 'V'};
    fputc('[', in->spelling);
    for (const char *comma = ""; !literal_accept(in->text, "]"); comma = ", ") {
        int64_t bytes;
        fputs(comma, in->spelling);
        if (!read_field(in, depth, &bytes) || !literal_end_item(in->text, ']'))
            return false;
        if (__builtin_add_overflow(type->bytes, bytes, &type->bytes))
            return failure("the size of a record overflows 64 bits");
    }
    fputc(']', in->spelling);
    return true;
}

static bool close_spelling(FILE *spelling, bool ok, npy_type *type) {
    bool is_whole = !ferror(spelling);
    if (fclose(spelling) == 0 && is_whole && ok && type->descr)
        return true;
    free(type->descr);
    type->descr = NULL;
    return ok && memory_failure();
}

bool npy_type_parse(literal *text, bool is_utf8, npy_type *type) {
    size_t length;
    *type = (npy_type){0};
    reader in = {text, is_utf8, open_memstream(&type->descr, &length)};
    if (!in.spelling)
        return memory_failure();
    scalar read = {0};
    bool ok = read_type(&in, 0, &read) &&
              (read.bytes <= INT32_MAX || failure("an element has more than 2^31 - 1 bytes"));
    if (!close_spelling(in.spelling, ok, type))
        return false;

    rst_kind kind = read.bytes ? kind_of(&read) : RST_KIND_OPAQUE;
    type->item_bytes = read.bytes;
    type->dtype = RST_DTYPE(kind, read.bytes ? read.bytes : 1);
    if (kind != RST_KIND_OPAQUE && has_byte_order(&read) && read.order != HOST_ORDER)
        type->dtype |= RST_SWAPPED;
    type->needs_tag = kind == RST_KIND_TIME || type->descr[0] == '[' || !read.bytes ||
                      letters[kind] != read.letter;
    return true;
}

bool npy_type_from_name(const char *name, int64_t bytes, npy_type *type) {
    char *descr;
    *type = (npy_type){RST_DTYPE(RST_KIND_OPAQUE, bytes), bytes, NULL, true, true};
    if (asprintf(&descr, "'%s'", name) < 0)
        return memory_failure();
    type->descr = descr;
    return true;
}

bool npy_type_from_dtype(rst_dtype dtype, npy_type *type) {
    scalar plain = scalar_from_dtype(dtype);
    if ((plain.letter == 'V' && RST_DTYPE_KIND(dtype) != RST_KIND_OPAQUE) ||
        (plain.letter == 'c' && plain.bytes == 4)) {
        bool ok = npy_type_from_name(rst_dtype_name(dtype, (char[RST_DTYPE_NAME_SIZE]){0}),
                                     plain.bytes, type);
        type->dtype = dtype;
        type->needs_tag = false;
        return ok;
    }
    size_t length;
    *type = (npy_type){.dtype = dtype, .item_bytes = plain.bytes};
    FILE *spelling = open_memstream(&type->descr, &length);
    if (!spelling)
        return memory_failure();
    write_scalar(spelling, &plain);
    return close_spelling(spelling, true, type);
}

bool npy_type_copy(npy_type *to, const npy_type *from) {
    *to = *from;
    to->descr = strdup(from->descr);
    return to->descr || memory_failure();
}

char *npy_type_name(const npy_type *type) {
    const char *descr = type->descr, *unit = descr + sizeof "'<M8" - 1;
    char *name, plain[RST_DTYPE_NAME_SIZE];
    int length;
    if (descr[0] == '[')
        length = asprintf(&name, "%s", descr);
    else if (RST_DTYPE_KIND(type->dtype) == RST_KIND_TIME && descr[1] == HOST_ORDER)
        length = asprintf(&name, "%s%.*s", descr[2] == 'M' ? "datetime64" : "timedelta64",
                          (int)strlen(unit) - 1, unit);
    else if (type->needs_tag)
        length = asprintf(&name, "%.*s", (int)strlen(descr) - 2, descr + 1);
    else
        length = asprintf(&name, "%s", rst_dtype_name(type->dtype, plain));
    if (length < 0)
        memory_failure();
    return length < 0 ? NULL : name;
}

/* The spelling is one that this file wrote, so only memory can fail. */
static bool take_field(literal *text, npy_field *field) {
    literal name;
    literal_accept(text, "(");
    bool has_title = literal_accept(text, "(");
    literal_string(text, &name);
    if (has_title && literal_accept(text, ",") && literal_string(text, &name))
        literal_accept(text, ")");
    literal_accept(text, ",");
    field->name = literal_unescape(name);
    if (!field->name || !npy_type_parse(text, true, &field->type))
        return false;
    if (literal_accept(text, ","))
        literal_shape(text, &field->rank, field->shape);
    return literal_expect(text, ")");
}

bool npy_type_fields(const npy_type *type, npy_fields *fields) {
    literal text = {type->descr, type->descr + strlen(type->descr)};
    *fields = (npy_fields){0};
    if (!literal_accept(&text, "["))
        return true;
    for (int64_t offset = 0; !literal_accept(&text, "]"); literal_accept(&text, ",")) {
        npy_field *field = append(&fields->items, &fields->count, sizeof *field);
        if (!field || !take_field(&text, field))
            return false;
        int64_t bytes = field->type.item_bytes;
        for (int axis = 0; axis < field->rank; axis++)
            bytes *= field->shape[axis];
        field->offset = offset;
        offset += bytes;
        if (!*field->name) {
            free(field->name);
            free(field->type.descr);
            fields->count--;
        }
    }
    return true;
}

void npy_fields_free(npy_fields *fields) {
    for (size_t k = 0; k < fields->count; k++) {
        free(fields->items[k].name);
        free(fields->items[k].type.descr);
    }
    free(fields->items);
}
