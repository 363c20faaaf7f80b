/* Writes an HDF5 file. The draft starts as a copy of the old file, so that all else in it stays.
 * libhdf5 then lays out each contiguous dataset, whose data are written past it. */
#include "cli/failure.h"
#include "cli/formats/h5.h"
#include "cli/progress.h"

#include <stdlib.h>
#include <string.h>

/* NetCDF can add only to groups that know the order of their links. */
#define ORDERED (H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED)

typedef struct writer {
    output *file;
    hid_t draft;
    hid_t new_link, new_group;
    bool has_removed; /* so references to the old objects must be made anew */
} writer;

static bool h5_accept(output_array *array) {
    size_t length = strlen(array->name);
    if (strstr(array->name, "//") || strstr(array->name, "/./") || !strncmp(array->name, "./", 2) ||
        !strcmp(array->name, ".") || has_extension(array->name, length, "/ /. "))
        return failure("that is not a path in an HDF5 file");
    h5_close(h5_access());
    hid_t type = h5_make_type(&array->header.type);
    h5_close(type);
    return type >= 0;
}

/* Makes the groups above a path. Each that is there must be the draft's own: a link to another
 * file would let this one be written before the output is whole. */
static bool make_groups(const writer *w, const char *path, bool last_too) {
    char *name = strdup(path);
    bool ok = name || memory_failure();
    for (size_t end = 1; ok && path[end - 1]; end++) {
        H5L_info_t link;
        if (path[end] != '/' && (path[end] || !last_too))
            continue;
        name[end] = 0;
        bool exists = H5Lget_info(w->draft, name, &link, H5P_DEFAULT) >= 0;
        if (exists && link.type != H5L_TYPE_HARD)
            ok = failure("%s is a link: write to where it leads", name);
        hid_t group = !ok      ? H5I_INVALID_HID
                      : exists ? H5Gopen2(w->draft, name, H5P_DEFAULT)
                               : H5Gcreate2(w->draft, name, w->new_link, w->new_group, H5P_DEFAULT);
        ok = ok && (exists ? group >= 0 || failure("%s is not a group", name)
                           : h5_did(group, "make a group"));
        h5_close(group);
        name[end] = path[end];
    }
    free(name);
    return ok;
}

static bool exists(const writer *w, const char *path) {
    return H5Lexists(w->draft, path, H5P_DEFAULT) > 0;
}

/* Removes what a dataset or a link is to replace. That is never a group with all that it holds. */
static bool make_way(writer *w, const char *path) {
    H5L_info_t link;
    if (H5Lget_info(w->draft, path, &link, H5P_DEFAULT) < 0)
        return true;
    hid_t group = link.type == H5L_TYPE_HARD ? H5Gopen2(w->draft, path, H5P_DEFAULT) : -1;
    h5_close(group);
    w->has_removed = true;
    return group < 0 ? h5_did(H5Ldelete(w->draft, path, H5P_DEFAULT), "replace it")
                     : failure("it is a group, and would be lost");
}

static bool has_same_shape(const npy_header *a, const npy_header *b) {
    return a->rank == b->rank &&
           memcmp(a->shape, b->shape, (size_t)a->rank * sizeof *a->shape) == 0;
}

/* Opens the dataset that an array comes from or replaces, if it lends the new one its form. */
static hid_t open_model(const stored_array *model, const output_array *array) {
    if (!model || model->file->format != &hdf5_format || model->refusal || model->is_link ||
        !has_same_shape(&model->header, &array->header))
        return H5I_INVALID_HID;
    hid_t dataset = H5Dopen2(h5_file_of(model->file), model->name, H5P_DEFAULT);
    hid_t made_with = H5Dget_create_plist(dataset);
    bool is_own = H5Pget_layout(made_with) != H5D_VIRTUAL && H5Pget_external_count(made_with) == 0;
    h5_close(made_with);
    if (!is_own)
        h5_close(dataset);
    return is_own ? dataset : H5I_INVALID_HID;
}

/* Takes the model's chunks, and of its filters those that suit any type and lose nothing. */
static void copy_storage(hid_t to, hid_t from) {
    hsize_t chunk[H5S_MAX_RANK];
    H5Pset_chunk(to, H5Pget_chunk(from, H5S_MAX_RANK, chunk), chunk);
    for (int k = 0; k < H5Pget_nfilters(from); k++) {
        unsigned level = 0;
        H5Z_filter_t filter =
            H5Pget_filter2(from, (unsigned)k, &(unsigned){0}, &(size_t){1}, &level, 0, NULL, NULL);
        if (filter == H5Z_FILTER_SHUFFLE)
            H5Pset_shuffle(to);
        else if (filter == H5Z_FILTER_DEFLATE)
            H5Pset_deflate(to, level);
        else if (filter == H5Z_FILTER_FLETCHER32)
            H5Pset_fletcher32(to);
    }
}

static bool is_lossless(hid_t dataset) {
    hid_t made_with = H5Dget_create_plist(dataset), plain = H5Pcreate(H5P_DATASET_CREATE);
    if (H5Pget_layout(made_with) == H5D_CHUNKED)
        copy_storage(plain, made_with);
    bool has_no_others = H5Pget_nfilters(plain) == H5Pget_nfilters(made_with);
    h5_close(plain);
    h5_close(made_with);
    return has_no_others;
}

/* It is converted to the new type, where libhdf5 can. */
static void copy_fill_value(hid_t to, hid_t from, hid_t type) {
    H5D_fill_value_t kind = H5D_FILL_VALUE_UNDEFINED;
    void *value = calloc(1, H5Tget_size(type));
    H5Pfill_value_defined(from, &kind);
    if (value && kind == H5D_FILL_VALUE_USER_DEFINED && H5Pget_fill_value(from, type, value) >= 0)
        H5Pset_fill_value(to, type, value);
    free(value);
}

static hid_t create_dataset(const writer *w, const output_array *array, hid_t model) {
    const npy_header *header = &array->header;
    hsize_t shape[RST_MAX_RANK];
    for (int d = 0; d < header->rank; d++)
        shape[d] = (hsize_t)header->shape[d];
    hid_t like = model < 0 ? model : H5Dget_create_plist(model),
          storage = H5Pcreate(H5P_DATASET_CREATE);
    bool is_chunked = like >= 0 && H5Pget_layout(like) == H5D_CHUNKED;
    hid_t space = is_chunked ? H5Dget_space(model) : H5Screate_simple(header->rank, shape, NULL);
    hid_t type = h5_make_type(&header->type);
    H5Pset_attr_creation_order(storage, ORDERED);
    H5Pset_obj_track_times(storage, false);
    if (like >= 0)
        copy_fill_value(storage, like, type);
    if (is_chunked) {
        copy_storage(storage, like);
    } else {
        H5Pset_alloc_time(storage, H5D_ALLOC_TIME_EARLY);
        H5Pset_fill_time(storage, H5D_FILL_TIME_NEVER);
    }
    hid_t dataset =
        H5Dcreate2(w->draft, array->name, type, space, w->new_link, storage, H5P_DEFAULT);
    h5_did(dataset, "make it");
    h5_close(type);
    h5_close(space);
    h5_close(storage);
    h5_close(like);
    return dataset;
}

/* A dataset that keeps its shape and type is written over, and so keeps all else. */
static hid_t open_for_data(writer *w, const output_array *array) {
    const stored_array *old = array_file_find(&w->file->old, array->name);
    hid_t model = open_model(old, array), dataset = H5I_INVALID_HID;
    if (model >= 0 && !strcmp(old->header.type.descr, array->header.type.descr) &&
        is_lossless(model)) {
        dataset = H5Dopen2(w->draft, array->name, H5P_DEFAULT);
        h5_did(dataset, "open it");
    } else if (make_way(w, array->name)) {
        if (model < 0)
            model = open_model(array->original, array);
        dataset = create_dataset(w, array, model);
    }
    h5_close(model);
    return dataset;
}

/* NetCDF's library skips a variable of another type, or crashes on it. */
static bool suits_netcdf(const npy_type *type) {
    static const char *const lacking[] = {"<f2'", ">f2'", "<f16'", ">f16'", "<c32'", ">c32'"};
    bool suits = strncmp(type->descr, "'|V", 3) != 0;
    for (size_t i = 0; i < sizeof lacking / sizeof *lacking; i++)
        suits &= !strstr(type->descr, lacking[i]);
    return suits ||
           failure("NetCDF cannot hold the dtype %s: write .h5, or convert it with .astype",
                   type->descr);
}

static bool add_array(writer *w, output_array *array) {
    if (has_extension(w->file->path, strlen(w->file->path), ".nc .nc4 ") &&
        !suits_netcdf(&array->header.type))
        return false;
    hid_t dataset = make_groups(w, array->name, false) ? open_for_data(w, array) : H5I_INVALID_HID;
    npy_header stored = {0};
    int64_t bytes = array->header.data_bytes;
    bool ok = dataset >= 0 && h5_describe(dataset, &stored);
    array->data = place_after(output_file_place(w->file->draft), stored.data_offset);
    array->is_spooled = stored.data_offset < 0 && bytes > 0;
    ok = ok && (!array->is_spooled || scratch_take(w->file->scratch, bytes, bytes, &array->data));
    npy_header_free(&stored);
    h5_close(dataset);
    return ok;
}

/* ---- The rest of a file that is converted ---- */

static bool copy_object(writer *w, hid_t from, const char *path) {
    const output_array *array = output_find(w->file, path + 1);
    hid_t choices = H5Pcreate(H5P_OBJECT_COPY), dataset = H5Dopen2(from, path, H5P_DEFAULT);
    H5Pset_copy_object(choices, H5O_COPY_WITHOUT_ATTR_FLAG);
    int64_t bytes = dataset < 0 ? 0 : (int64_t)H5Dget_storage_size(dataset);
    bool ok = make_way(w, path) && place_has_room(output_file_place(w->file->draft), bytes) &&
              h5_did(H5Ocopy(from, path, w->draft, path, choices, w->new_link), "copy it");
    progress_add(array ? array->header.data_bytes : 0);
    h5_close(dataset);
    h5_close(choices);
    return ok;
}

static bool copy_symbolic(const writer *w, hid_t from, const char *path) {
    H5L_info_t link;
    if (!h5_did(H5Lget_info(from, path, &link, H5P_DEFAULT), "read it"))
        return false;
    char *value = calloc(link.u.val_size + 1, 1);
    bool ok = (value || memory_failure()) &&
              h5_did(H5Lget_val(from, path, value, link.u.val_size, H5P_DEFAULT), "read it") &&
              h5_did(link.type == H5L_TYPE_SOFT
                         ? H5Lcreate_soft(value, w->draft, path, w->new_link, H5P_DEFAULT)
                         : H5Lcreate_ud(w->draft, path, link.type, value, link.u.val_size,
                                        w->new_link, H5P_DEFAULT),
                     "copy it");
    free(value);
    return ok;
}

static bool carry_link(writer *w, hid_t from, const h5_link *link, bool is_in_place) {
    output_array *array = link->kind == H5_DATASET ? output_find(w->file, link->path + 1) : NULL;
    if (array && !array->is_carried)
        return add_array(w, array);
    if (link->kind == H5_ALIAS) {
        hid_t dataset = H5Dopen2(from, link->path, H5P_DEFAULT);
        h5_close(dataset);
        return (dataset < 0 && exists(w, link->path)) ||
               (make_way(w, link->path) &&
                h5_did(H5Lcreate_hard(w->draft, link->target, w->draft, link->path, w->new_link,
                                      H5P_DEFAULT),
                       "link it"));
    }
    if (is_in_place) {
        progress_add(array ? array->header.data_bytes : 0);
        return true;
    }
    if (link->kind == H5_GROUP)
        return make_groups(w, link->path + 1, true);
    if (link->kind == H5_SYMBOLIC)
        return make_way(w, link->path) && copy_symbolic(w, from, link->path);
    return copy_object(w, from, link->path);
}

static bool write_contents(writer *w) {
    output *file = w->file;
    const array_file *source = file->source;
    bool is_hdf5 = source && source->format == &hdf5_format;
    bool is_in_place = is_hdf5 && file->old.format && is_same_file(&source->seen, &file->old.seen);
    h5_tree carried = {0}, old = {0};
    bool ok = !is_hdf5 || h5_tree_read(&carried, h5_file_of(source));
    for (size_t k = 0; ok && k < carried.count; k++)
        ok = carry_link(w, carried.file, carried.links[k], is_in_place) ||
             failure_in(carried.links[k]->path);
    for (size_t k = 0; ok && k < file->n_arrays; k++) {
        output_array *array = file->arrays[k];
        ok = array->is_carried || array->data.path || add_array(w, array) ||
             failure("/%s: %s", array->name, failure_message());
    }
    if (ok && w->has_removed && file->old.format)
        ok = h5_tree_read(&old, h5_file_of(&file->old)) &&
             h5_copy_metadata(&old, true, file, w->draft);
    if (ok && source && !is_in_place)
        ok = is_hdf5 ? h5_copy_metadata(&carried, false, file, w->draft)
                     : h5_write_notes(source, w->draft);
    h5_tree_free(&old);
    h5_tree_free(&carried);
    return ok;
}

/* ---- The draft ---- */

/* The bytes before an HDF5 file's own, where MATLAB keeps its header. */
static int64_t user_block_bytes(const array_file *file) {
    hsize_t bytes = 0;
    if (file && file->format == &hdf5_format) {
        hid_t made_with = H5Fget_create_plist(h5_file_of(file));
        H5Pget_userblock(made_with, &bytes);
        h5_close(made_with);
    }
    return (int64_t)bytes;
}

static bool copy_start(const output *file, const array_file *from, int64_t bytes) {
    place draft = output_file_place(file->draft);
    progress_expect(bytes);
    return !bytes || (place_reserve(draft, bytes) &&
                      place_copy(draft, (place){from->path, from->descriptor, 0}, bytes));
}

static bool open_draft(const output *file, bool is_new, hid_t *draft) {
    hid_t access = h5_access(), creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_link_creation_order(creation, ORDERED);
    H5Pset_attr_creation_order(creation, ORDERED);
    H5Pset_obj_track_times(creation, false);
    H5Pset_userblock(creation, (hsize_t)user_block_bytes(file->source));
    /* The default driver resolves a link to a real path, which a nameless draft lacks. */
    H5Pset_fapl_stdio(access);
    char link[DRAFT_LINK_BYTES];
    const char *path = output_file_link(file->draft, link);
    *draft = is_new ? H5Fcreate(path, H5F_ACC_TRUNC, creation, access)
                    : H5Fopen(path, H5F_ACC_RDWR, access);
    bool ok = h5_did(*draft, "write it");
    h5_close(creation);
    h5_close(access);
    return ok;
}

static bool close_draft(hid_t draft, bool ok) {
    if (!ok)
        h5_close(draft);
    return ok && h5_did(H5Fclose(draft), "write it");
}

static bool h5_start(output *file) {
    writer w = {.file = file};
    bool is_new = !file->old.format;
    if ((!is_new && !copy_start(file, &file->old, file->old.seen.st_size)) ||
        !open_draft(file, is_new, &w.draft))
        return false;
    w.new_link = H5Pcreate(H5P_LINK_CREATE);
    w.new_group = H5Pcreate(H5P_GROUP_CREATE);
    H5Pset_char_encoding(w.new_link, H5T_CSET_UTF8);
    H5Pset_link_creation_order(w.new_group, ORDERED);
    H5Pset_attr_creation_order(w.new_group, ORDERED);
    H5Pset_obj_track_times(w.new_group, false);
    bool ok = write_contents(&w);
    h5_close(w.new_group);
    h5_close(w.new_link);
    struct stat draft = {0};
    return close_draft(w.draft, ok) &&
           (!is_new || copy_start(file, file->source, user_block_bytes(file->source))) &&
           (fstat(file->draft->descriptor, &draft) != 0 ||
            place_reserve(output_file_place(file->draft), draft.st_size));
}

static bool h5_finish(output *file, int64_t memory) {
    hid_t draft = H5I_INVALID_HID;
    bool ok = true;
    for (size_t k = 0; ok && k < file->n_arrays; k++) {
        const output_array *array = file->arrays[k];
        if (!array->is_spooled)
            continue;
        if (draft < 0 && !open_draft(file, false, &draft))
            return false;
        hid_t dataset = H5Dopen2(draft, array->name, H5P_DEFAULT);
        ok = h5_did(dataset, "write it") && h5_encode(dataset, &array->header, memory, array->data);
        if (ok)
            ok = h5_did(H5Dclose(dataset), "write it");
        else
            h5_close(dataset);
    }
    return draft < 0 || close_draft(draft, ok);
}

const format_methods hdf5_methods = {h5_open,   h5_close_file, h5_decode,
                                     h5_accept, h5_start,      h5_finish};
