/* HDF5's datatypes as NumPy's, and back, by h5py's conventions. Neither way changes a byte. */
#include "cli/failure.h"
#include "cli/formats/h5.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NESTING = 64 };

/* A copy of a little-endian type, in either order. */
static hid_t in_order(hid_t little, bool is_big) {
    hid_t type = H5Tcopy(little);
    H5Tset_order(type, is_big ? H5T_ORDER_BE : H5T_ORDER_LE);
    return type;
}

static hid_t make_float(size_t bytes, bool is_big) {
    hid_t type = in_order(bytes <= 4   ? H5T_IEEE_F32LE
                          : bytes == 8 ? H5T_IEEE_F64LE
                                       : H5T_NATIVE_LDOUBLE,
                          is_big);
    if (bytes == 2) {
        H5Tset_fields(type, 15, 10, 5, 0, 10);
        H5Tset_size(type, 2);
        H5Tset_ebias(type, 15);
    }
    return type;
}

/* ---- Reading ---- */

static bool has_members(hid_t type, const char *first, const char *second) {
    return H5Tget_nmembers(type) == 2 && H5Tget_member_index(type, first) == 0 &&
           H5Tget_member_index(type, second) == 1;
}

static bool is_usual_float(hid_t type) {
    hid_t usual = make_float(H5Tget_size(type), H5Tget_order(type) == H5T_ORDER_BE);
    bool is_equal = H5Tequal(type, usual) > 0;
    h5_close(usual);
    return is_equal;
}

static bool is_bool(hid_t type) {
    char no = 1, yes = 0;
    return H5Tget_size(type) == 1 && H5Tget_nmembers(type) == 2 &&
           H5Tenum_valueof(type, "FALSE", &no) >= 0 && H5Tenum_valueof(type, "TRUE", &yes) >= 0 &&
           no == 0 && yes == 1;
}

static bool spell_complex(FILE *descr, hid_t type) {
    if (!has_members(type, "r", "i"))
        return false;
    hid_t real = H5Tget_member_type(type, 0), imaginary = H5Tget_member_type(type, 1);
    size_t half = H5Tget_size(real);
    bool is_complex = H5Tget_class(real) == H5T_FLOAT && half >= 4 && is_usual_float(real) &&
                      H5Tequal(real, imaginary) > 0 && H5Tget_size(type) == 2 * half &&
                      H5Tget_member_offset(type, 1) == half;
    if (is_complex)
        fprintf(descr, "'%cc%zu'", H5Tget_order(real) == H5T_ORDER_BE ? '>' : '<', 2 * half);
    h5_close(real);
    h5_close(imaginary);
    return is_complex;
}

static bool spell(FILE *descr, hid_t type, int depth);

static bool spell_member(FILE *descr, hid_t type, unsigned index, int depth, size_t *end) {
    size_t offset = H5Tget_member_offset(type, index);
    if (offset < *end)
        return failure("the fields of its records overlap");
    if (offset > *end)
        fprintf(descr, "('', '|V%zu'), ", offset - *end);
    char *name = H5Tget_member_name(type, index);
    fputs("('", descr);
    for (const char *at = name; at && *at; at++)
        fprintf(descr,
                (unsigned char)*at < ' ' ? "\\x%02x"
                : strchr("'\\", *at)     ? "\\%c"
                                         : "%c",
                *at);
    fputs("', ", descr);
    H5free_memory(name);

    hid_t member = H5Tget_member_type(type, index);
    bool is_array = H5Tget_class(member) == H5T_ARRAY;
    hid_t element = is_array ? H5Tget_super(member) : H5Tcopy(member);
    bool ok = spell(descr, element, depth + 1);
    hsize_t shape[H5S_MAX_RANK];
    for (int d = 0, rank = is_array ? H5Tget_array_dims2(member, shape) : 0; d < rank; d++)
        fprintf(descr, "%s%llu,%s", d ? "" : ", (", (unsigned long long)shape[d],
                d + 1 < rank ? "" : ")");
    fputs("), ", descr);
    *end = offset + H5Tget_size(member);
    h5_close(element);
    h5_close(member);
    return ok;
}

static int compare_offsets(const void *a, const void *b, void *type) {
    size_t one = H5Tget_member_offset(*(hid_t *)type, *(const unsigned *)a);
    size_t other = H5Tget_member_offset(*(hid_t *)type, *(const unsigned *)b);
    return (one > other) - (one < other);
}

static bool spell_record(FILE *descr, hid_t type, int depth) {
    int count = H5Tget_nmembers(type);
    if (depth == MOST_NESTING)
        return failure("records are nested more than %d deep", MOST_NESTING);
    unsigned *order =
        h5_did(count, "read its type") ? calloc((size_t)count + 1, sizeof *order) : NULL;
    if (!order)
        return count >= 0 && memory_failure();
    for (int k = 0; k < count; k++)
        order[k] = (unsigned)k;
    qsort_r(order, (size_t)count, sizeof *order, compare_offsets, &type);
    size_t end = 0, bytes = H5Tget_size(type);
    bool ok = true;
    fputc('[', descr);
    for (int k = 0; ok && k < count; k++)
        ok = spell_member(descr, type, order[k], depth, &end);
    if (end < bytes)
        fprintf(descr, "('', '|V%zu')", bytes - end);
    fputc(']', descr);
    free(order);
    return ok && (end <= bytes || failure("the fields of its records lie outside them"));
}

static bool spell(FILE *descr, hid_t type, int depth) {
    H5T_class_t class = H5Tget_class(type);
    size_t bytes = H5Tget_size(type);
    char letter = 0;
    if (class == H5T_COMPOUND)
        return spell_complex(descr, type) || spell_record(descr, type, depth);
    if (class == H5T_ENUM && is_bool(type))
        letter = 'b';
    else if ((class == H5T_INTEGER || class == H5T_ENUM || class == H5T_BITFIELD) &&
             H5Tget_precision(type) == 8 * bytes)
        letter = class != H5T_BITFIELD && H5Tget_sign(type) == H5T_SGN_2 ? 'i' : 'u';
    else if (class == H5T_FLOAT && is_usual_float(type))
        letter = 'f';
    else if (class == H5T_STRING && H5Tis_variable_str(type) == 0)
        letter = 'S';
    else if (class == H5T_OPAQUE)
        letter = 'V';
    if (!letter)
        return failure("its elements are %s",
                       class == H5T_STRING || class == H5T_VLEN ? "of variable length"
                       : class == H5T_REFERENCE                 ? "references"
                                                                : "of a type that NumPy lacks");
    fprintf(descr, "'%c%c%zu'", H5Tget_order(type) == H5T_ORDER_BE ? '>' : '<', letter, bytes);
    return true;
}

bool h5_read_type(hid_t stored, npy_type *type) {
    char *text = NULL;
    size_t length;
    FILE *descr = open_memstream(&text, &length);
    *type = (npy_type){0};
    if (!descr)
        return memory_failure();
    bool ok = spell(descr, stored, 0), is_whole = !ferror(descr);
    ok = ((fclose(descr) == 0 && is_whole && text) || memory_failure()) && ok &&
         npy_type_parse(&(literal){text, text + length}, true, type);
    free(text);
    return ok;
}

/* ---- Writing ---- */

static hid_t make_integer(size_t bytes, bool is_signed, bool is_big) {
    hid_t type = in_order(bytes == 1   ? H5T_STD_U8LE
                          : bytes == 2 ? H5T_STD_U16LE
                          : bytes == 4 ? H5T_STD_U32LE
                                       : H5T_STD_U64LE,
                          is_big);
    H5Tset_sign(type, is_signed ? H5T_SGN_2 : H5T_SGN_NONE);
    return type;
}

static bool insert_field(hid_t record, const npy_field *field) {
    hsize_t shape[RST_MAX_RANK];
    for (int d = 0; d < field->rank; d++)
        shape[d] = (hsize_t)field->shape[d];
    hid_t element = h5_make_type(&field->type);
    if (element < 0)
        return false;
    hid_t member =
        field->rank ? H5Tarray_create2(element, (unsigned)field->rank, shape) : H5Tcopy(element);
    bool ok =
        h5_did(member, "hold its records") &&
        h5_did(H5Tinsert(record, field->name, (size_t)field->offset, member), "hold its records");
    h5_close(member);
    h5_close(element);
    return ok;
}

static hid_t make_record(const npy_type *type) {
    npy_fields fields;
    bool ok = npy_type_fields(type, &fields);
    hid_t record = H5Tcreate(fields.count ? H5T_COMPOUND : H5T_OPAQUE, (size_t)type->item_bytes);
    for (size_t k = 0; ok && k < fields.count; k++)
        ok = insert_field(record, &fields.items[k]);
    npy_fields_free(&fields);
    if (!ok)
        h5_close(record);
    return ok ? record : H5I_INVALID_HID;
}

hid_t h5_make_type(const npy_type *type) {
    size_t bytes = (size_t)type->item_bytes;
    bool is_big = type->descr[1] == '>', is_record = type->descr[0] == '[';
    rst_kind kind = RST_DTYPE_KIND(type->dtype);
    hid_t made;
    if (type->is_foreign || !bytes || (type->needs_tag && !is_record) || kind == RST_KIND_UNICODE) {
        failure("HDF5 cannot hold the dtype %s%s", type->descr,
                type->is_foreign ? ": write .safetensors or .raw, or convert with .astype(float32)"
                                 : "");
        return H5I_INVALID_HID;
    }
    if (kind == RST_KIND_INT || kind == RST_KIND_UINT)
        return make_integer(bytes, kind == RST_KIND_INT, is_big);
    if (kind == RST_KIND_FLOAT)
        return make_float(bytes, is_big);
    if (kind == RST_KIND_BOOL) {
        made = H5Tenum_create(H5T_NATIVE_INT8);
        H5Tenum_insert(made, "FALSE", &(int8_t){0});
        H5Tenum_insert(made, "TRUE", &(int8_t){1});
    } else if (kind == RST_KIND_COMPLEX) {
        hid_t part = make_float(bytes / 2, is_big);
        made = H5Tcreate(H5T_COMPOUND, bytes);
        H5Tinsert(made, "r", 0, part);
        H5Tinsert(made, "i", bytes / 2, part);
        h5_close(part);
    } else if (kind == RST_KIND_BYTES) {
        made = H5Tcopy(H5T_C_S1);
        H5Tset_size(made, bytes);
        H5Tset_strpad(made, H5T_STR_NULLPAD);
    } else {
        made = make_record(type);
    }
    return made;
}
