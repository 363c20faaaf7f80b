/* Carries attributes and references from one HDF5 file to another. A reference is an address, so it
 * is made anew from its object's path. NetCDF-4 ties variables to their dimensions that way. */
#include "cli/failure.h"
#include "cli/formats/h5.h"

#include <stdlib.h>
#include <string.h>

typedef struct carrier {
    const h5_tree *from;
    hid_t draft;
    /* Of the object in hand: */
    hid_t to;
    bool only_references, is_replaced, is_reshaped, has_failed;
} carrier;

static bool has_references(hid_t type) {
    return H5Tdetect_class(type, H5T_REFERENCE) > 0;
}

/* One to an object that has no path leads nowhere afterwards. */
static bool translate_reference(const carrier *c, hid_t type, char *value) {
    hobj_ref_t object;
    bool is_region = H5Tequal(type, H5T_STD_REF_DSETREG) > 0;
    size_t bytes = H5Tget_size(type);
    if (!is_region && H5Tequal(type, H5T_STD_REF_OBJ) <= 0)
        return failure("it has a kind of reference that cannot be copied");
    hid_t region = is_region ? H5Rget_region(c->from->file, H5R_DATASET_REGION, value) : -1;
    memcpy(&object, value, sizeof object);
    if (is_region) {
        hid_t dataset = H5Rdereference2(c->from->file, H5P_DEFAULT, H5R_DATASET_REGION, value);
        if (dataset < 0 || H5Rcreate(&object, dataset, ".", H5R_OBJECT, -1) < 0)
            memset(&object, 0, sizeof object);
        h5_close(dataset);
    }
    const h5_link *link = h5_tree_find(c->from, object);
    union {
        hobj_ref_t object;
        hdset_reg_ref_t region;
    } made;
    memset(&made, 0, sizeof made);
    bool ok = !link || h5_did(H5Rcreate(&made, c->draft, link->path,
                                        is_region ? H5R_DATASET_REGION : H5R_OBJECT, region),
                              "copy a reference");
    memcpy(value, &made, bytes);
    h5_close(region);
    return ok;
}

static bool translate(const carrier *c, hid_t type, char *values, size_t count) {
    H5T_class_t class = H5Tget_class(type);
    size_t bytes = H5Tget_size(type);
    bool ok = true;
    if (!has_references(type))
        return true;
    int n_parts = class == H5T_COMPOUND ? H5Tget_nmembers(type) : class != H5T_REFERENCE;
    for (size_t i = 0; ok && class == H5T_REFERENCE && i < count; i++)
        ok = translate_reference(c, type, values + i * bytes);
    for (unsigned k = 0; ok && (int)k < n_parts; k++) {
        hid_t part = class == H5T_COMPOUND ? H5Tget_member_type(type, k) : H5Tget_super(type);
        for (char *value = values; ok && value < values + count * bytes; value += bytes) {
            hvl_t list = {class == H5T_ARRAY ? bytes / H5Tget_size(part) : 1,
                          class == H5T_COMPOUND ? value + H5Tget_member_offset(type, k) : value};
            if (class == H5T_VLEN)
                memcpy(&list, value, sizeof list);
            ok = translate(c, part, list.p, list.len);
        }
        h5_close(part);
    }
    return ok;
}

/* All the values of an attribute or a dataset, in memory. */
typedef struct values {
    hid_t type, space;
    char *data;
} values;

static bool read_values(const carrier *c, hid_t object, values *read) {
    bool is_dataset = H5Iget_type(object) == H5I_DATASET;
    hid_t stored = is_dataset ? H5Dget_type(object) : H5Aget_type(object);
    *read =
        (values){H5Tcopy(stored), is_dataset ? H5Dget_space(object) : H5Aget_space(object), NULL};
    h5_close(stored);
    hssize_t count = H5Sget_simple_extent_npoints(read->space);
    if (!h5_did(count, "read its shape"))
        return false;
    read->data = calloc((size_t)count + 1, H5Tget_size(read->type));
    return (read->data || memory_failure()) &&
           h5_did(is_dataset
                      ? H5Dread(object, read->type, H5S_ALL, H5S_ALL, H5P_DEFAULT, read->data)
                      : H5Aread(object, read->type, read->data),
                  "read it") &&
           translate(c, read->type, read->data, (size_t)count);
}

static void free_values(values *read) {
    if (read->data)
        H5Dvlen_reclaim(read->type, read->space, H5P_DEFAULT, read->data);
    free(read->data);
    h5_close(read->space);
    h5_close(read->type);
}

static bool write_attribute(hid_t object, const char *name, hid_t type, const values *given) {
    if (H5Aexists(object, name) > 0 && !h5_did(H5Adelete(object, name), "replace it"))
        return false;
    hid_t attribute = H5Acreate2(object, name, type, given->space, H5P_DEFAULT, H5P_DEFAULT);
    bool ok = h5_did(attribute, "write it") &&
              h5_did(H5Awrite(attribute, given->type, given->data), "write it");
    h5_close(attribute);
    return ok;
}

static bool is_number(hid_t type) {
    return H5Tget_class(type) == H5T_INTEGER || H5Tget_class(type) == H5T_FLOAT;
}

static bool copy_attribute(const carrier *c, hid_t attribute, const char *name) {
    values read;
    bool ok = read_values(c, attribute, &read);
    /* NetCDF wants a variable's fill value in its own type. */
    bool is_fill = c->is_replaced && strcmp(name, "_FillValue") == 0 && is_number(read.type);
    hid_t own = is_fill ? H5Dget_type(c->to) : H5I_INVALID_HID;
    ok = ok && write_attribute(c->to, name, is_fill && is_number(own) ? own : read.type, &read);
    h5_close(own);
    free_values(&read);
    return ok || failure("the attribute '%s': %s", name, failure_message());
}

static herr_t visit_attribute(hid_t from, const char *name, const H5A_info_t *about, void *user) {
    (void)about;
    carrier *c = user;
    bool names_axes = !strcmp(name, "DIMENSION_LIST") || !strcmp(name, "DIMENSION_LABELS") ||
                      !strcmp(name, "_Netcdf4Coordinates");
    if ((c->is_reshaped && names_axes) ||
        (c->is_replaced && !strcmp(name, "NAME") && h5_is_bare_dimension(from)))
        return 0;
    if (c->is_reshaped && strcmp(name, "REFERENCE_LIST") == 0) {
        c->has_failed = !failure("it is a dimension of other arrays, so its shape cannot change");
        return -1;
    }
    hid_t attribute = H5Aopen(from, name, H5P_DEFAULT);
    c->has_failed = !h5_did(attribute, "open an attribute");
    hid_t type = H5Aget_type(attribute);
    if (!c->has_failed &&
        (!c->only_references || (has_references(type) && H5Aexists(c->to, name) > 0)))
        c->has_failed = !copy_attribute(c, attribute, name);
    h5_close(type);
    h5_close(attribute);
    return c->has_failed ? -1 : 0;
}

static bool copy_attributes(carrier *c, hid_t from, h5_kind kind) {
    hid_t made_with = kind == H5_GROUP     ? H5Gget_create_plist(from)
                      : kind == H5_DATASET ? H5Dget_create_plist(from)
                                           : H5Tget_create_plist(from);
    unsigned order = 0;
    H5Pget_attr_creation_order(made_with, &order);
    h5_close(made_with);
    herr_t status = H5Aiterate2(from, order ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, H5_ITER_INC, NULL,
                                visit_attribute, c);
    return !c->has_failed && h5_did(status, "list its attributes");
}

static bool copy_references(const carrier *c, hid_t from) {
    hid_t type = H5Dget_type(from);
    bool is_needed = has_references(type);
    h5_close(type);
    if (!is_needed)
        return true;
    values read;
    bool ok = read_values(c, from, &read) &&
              h5_did(H5Dwrite(c->to, read.type, read.space, read.space, H5P_DEFAULT, read.data),
                     "write it");
    free_values(&read);
    return ok;
}

static bool has_shape(hid_t dataset, const npy_header *header) {
    hsize_t shape[H5S_MAX_RANK];
    hid_t space = H5Dget_space(dataset);
    bool is_same = H5Sget_simple_extent_dims(space, shape, NULL) == header->rank;
    for (int d = 0; is_same && d < header->rank; d++)
        is_same = shape[d] == (hsize_t)header->shape[d];
    h5_close(space);
    return is_same;
}

static bool copy_object(carrier *c, const h5_link *link, bool is_copy, const output *file) {
    const output_array *array = link->kind == H5_DATASET ? output_find(file, link->path + 1) : NULL;
    if (is_copy && array && array->is_carried &&
        !is_same_file(&array->original->file->seen, &file->old.seen))
        return true;
    hid_t from = H5Oopen(c->from->file, link->path, H5P_DEFAULT);
    c->to = from < 0 ? from : H5Oopen(c->draft, link->path, H5P_DEFAULT);
    bool ok = h5_did(c->to, "open it");
    c->is_replaced = array && !array->is_carried;
    c->is_reshaped = c->is_replaced && !has_shape(from, &array->header);
    c->only_references = is_copy && !c->is_replaced;
    ok = ok && copy_attributes(c, from, link->kind) &&
         (link->kind != H5_DATASET || c->is_replaced || copy_references(c, from));
    h5_close(c->to);
    h5_close(from);
    return ok || failure_in(link->path);
}

bool h5_copy_metadata(const h5_tree *from, bool is_copy, const output *file, hid_t draft) {
    carrier c = {.from = from, .draft = draft};
    bool ok = true;
    for (size_t k = 0; ok && k < from->count; k++)
        ok = from->links[k]->kind >= H5_ALIAS || copy_object(&c, from->links[k], is_copy, file);
    return ok;
}

bool h5_write_notes(const array_file *from, hid_t draft) {
    values text = {H5Tcopy(H5T_C_S1), H5Screate(H5S_SCALAR), NULL};
    H5Tset_size(text.type, H5T_VARIABLE);
    H5Tset_cset(text.type, H5T_CSET_UTF8);
    bool ok = true;
    for (size_t k = 0; ok && k < from->n_notes; k++) {
        text.data = (char *)&from->notes[k].value;
        ok = write_attribute(draft, from->notes[k].key, text.type, &text) ||
             failure("the metadata '%s': %s", from->notes[k].key, failure_message());
    }
    h5_close(text.space);
    h5_close(text.type);
    return ok;
}
