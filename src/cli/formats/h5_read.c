/* Opens an HDF5 file, describes its datasets, and moves those that only libhdf5 can reach. */
#include "base/checked.h"
#include "cli/failure.h"
#include "cli/formats/h5.h"
#include "cli/progress.h"
#include "plan/pieces.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LARGEST_SLAB = 32 << 20, SHORTEST_RUN = 64 << 10, CAUSE_BYTES = 400 };

/* The innermost error comes first, and is the cause. */
static herr_t take_cause(unsigned depth, const H5E_error2_t *error, void *cause) {
    if (depth == 0)
        snprintf(cause, CAUSE_BYTES, "%s", error->desc);
    return 0;
}

bool h5_did(int64_t result, const char *what) {
    char cause[CAUSE_BYTES] = "libhdf5 gives no cause";
    if (result >= 0)
        return true;
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_cause, cause);
    for (char *end; (end = strchr(cause, '\n'));)
        *end = ' ';
    return failure("cannot %s: %s", what, cause);
}

void h5_close(hid_t handle) {
    if (handle >= 0)
        H5Idec_ref(handle);
}

hid_t h5_access(void) {
    H5dont_atexit(); /* its handler crashes on a file that could not be closed, as on a full disk */
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_LATEST); /* for large attributes */
    return access;
}

char *h5_read_text(hid_t object, const char *name) {
    if (H5Aexists(object, name) <= 0)
        return NULL;
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    hid_t type = H5Aget_type(attribute), space = H5Aget_space(attribute);
    char *text = NULL, *stored = NULL;
    if (H5Tget_class(type) == H5T_STRING && H5Sget_simple_extent_npoints(space) == 1) {
        if (H5Tis_variable_str(type) > 0) {
            if (H5Aread(attribute, type, &stored) >= 0)
                text = strdup(stored ? stored : "");
            H5free_memory(stored);
        } else if ((text = calloc(H5Tget_size(type) + 1, 1)) &&
                   H5Aread(attribute, type, text) < 0) {
            free(text);
            text = NULL;
        }
    }
    h5_close(space);
    h5_close(type);
    h5_close(attribute);
    return text;
}

static bool has_its_filters(hid_t made_with) {
    for (int k = 0; k < H5Pget_nfilters(made_with); k++) {
        char name[80] = "";
        H5Z_filter_t filter = H5Pget_filter2(made_with, (unsigned)k, &(unsigned){0}, &(size_t){0},
                                             NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            return failure("it is compressed by the filter %d (%s), which libhdf5 lacks: set "
                           "HDF5_PLUGIN_PATH to a folder that has it",
                           filter, name);
    }
    return true;
}

bool h5_describe(hid_t dataset, npy_header *header) {
    hid_t type = H5Dget_type(dataset), space = H5Dget_space(dataset);
    hid_t made_with = H5Dget_create_plist(dataset);
    hsize_t shape[H5S_MAX_RANK];
    int rank = H5Sget_simple_extent_dims(space, shape, NULL);
    *header = (npy_header){.data_offset = -1};
    bool ok = h5_did(rank, "read its shape") &&
              (H5Sget_simple_extent_type(space) != H5S_NULL || failure("it has no shape"));
    for (int d = 0; ok && d < rank; d++) {
        header->shape[header->rank++] = (int64_t)(shape[d] & INT64_MAX);
        ok = shape[d] <= INT64_MAX || failure("the size of the array overflows 64 bits");
    }
    ok = ok && h5_read_type(type, &header->type) && npy_lay_out(header) &&
         has_its_filters(made_with);
    haddr_t offset = ok ? H5Dget_offset(dataset) : HADDR_UNDEF;
    if (offset <= INT64_MAX && H5Dget_storage_size(dataset) >= (hsize_t)header->data_bytes &&
        header->data_bytes > 0)
        header->data_offset = (int64_t)offset;
    h5_close(made_with);
    h5_close(space);
    h5_close(type);
    return ok;
}

/* A path may lead through an external link, to a dataset in another file. */
static struct stat home_of(hid_t dataset) {
    char path[PATH_MAX];
    struct stat home;
    return H5Fget_name(dataset, path, sizeof path) > 0 && stat(path, &home) == 0 ? home
                                                                                 : (struct stat){0};
}

bool h5_is_bare_dimension(hid_t dataset) {
    static const char no_variable[] = "This is a netCDF dimension but not a netCDF variable";
    char *label = h5_read_text(dataset, "NAME");
    bool is_dimension = label && strncmp(label, no_variable, sizeof no_variable - 1) == 0;
    free(label);
    return is_dimension;
}

static bool add_dataset(array_file *file, hid_t dataset, const char *name, bool is_link) {
    if (h5_is_bare_dimension(dataset))
        return true;
    stored_array *array = array_file_add(file, name, strlen(name));
    if (!array)
        return false;
    array->is_link = is_link;
    npy_header *header = &array->header;
    if (!h5_describe(dataset, header))
        return stored_array_refuse(array);
    struct stat home = home_of(dataset);
    if (!is_same_file(&home, &file->seen))
        header->data_offset = -1;
    if (header->data_offset >= 0 && header->data_bytes > file->seen.st_size - header->data_offset)
        return failure("truncated: the data of /%s lie outside it", name);
    return true;
}

static herr_t add_note(hid_t root, const char *name, const H5A_info_t *about, void *file) {
    (void)about;
    char *text = strcmp(name, "_NCProperties") != 0 ? h5_read_text(root, name) : NULL;
    bool ok = !text || array_file_add_note(file, name, text);
    free(text);
    return ok ? 0 : -1;
}

static bool add_all(array_file *file) {
    h5_tree tree;
    bool ok = h5_tree_read(&tree, h5_file_of(file));
    for (size_t k = 0; ok && k < tree.count; k++) {
        const h5_link *link = tree.links[k];
        bool is_link = link->kind >= H5_ALIAS;
        if (link->kind != H5_DATASET && !is_link)
            continue;
        hid_t dataset = H5Dopen2(tree.file, link->path, H5P_DEFAULT);
        ok = dataset >= 0 ? add_dataset(file, dataset, link->path + 1, is_link)
                          : is_link || h5_did(dataset, "open a dataset");
        h5_close(dataset);
    }
    h5_tree_free(&tree);
    return ok && h5_did(H5Aiterate_by_name(h5_file_of(file), "/", H5_INDEX_NAME, H5_ITER_INC, NULL,
                                           add_note, file, H5P_DEFAULT),
                        "read its attributes");
}

bool h5_open(array_file *file, const char *wanted) {
    hid_t *handle = file->handle = malloc(sizeof *handle);
    if (!handle)
        return memory_failure();
    hid_t access = h5_access();
    *handle = H5Fopen(file->path, H5F_ACC_RDONLY, access);
    bool ok = h5_did(*handle, "open it as HDF5");
    h5_close(access);
    hid_t dataset = ok && wanted ? H5Dopen2(*handle, wanted, H5P_DEFAULT) : H5I_INVALID_HID;
    ok = ok && (dataset < 0 || add_dataset(file, dataset, wanted, false)) &&
         (file->n_arrays || add_all(file));
    h5_close(dataset);
    return ok;
}

void h5_close_file(array_file *file) {
    h5_close(h5_file_of(file));
    free(file->handle);
}

/* ---- Chunked, compressed and scattered datasets ---- */

/* A part of a dataset in slabs of whole chunks, so that each is unpacked or packed once. */
typedef struct slabs {
    const npy_header *header;
    array_part part;
    int64_t chunk[RST_MAX_RANK];
    rsti_pieces grid; /* in chunks */
    int64_t bytes, slab_bytes;
} slabs;

/* libhdf5 reaches into a large chunk that has no filter. One that has is held whole: packed,
 * unpacked, and in the slab. */
static bool find_chunk(slabs *cut, hid_t dataset, int64_t memory) {
    enum { COPIES = 3, SMALL_CHUNK = 4 << 20 };
    const npy_header *header = cut->header;
    hsize_t chunk[H5S_MAX_RANK], bytes = (hsize_t)header->type.item_bytes;
    hid_t made_with = H5Dget_create_plist(dataset);
    bool is_chunked = H5Pget_chunk(made_with, H5S_MAX_RANK, chunk) == header->rank;
    bool is_packed = H5Pget_nfilters(made_with) > 0;
    h5_close(made_with);
    for (int d = 0; is_chunked && d < header->rank; d++)
        bytes *= chunk[d];
    bool fits = bytes <= (hsize_t)rsti_max(memory / COPIES, SMALL_CHUNK);
    for (int d = 0; d < header->rank; d++)
        cut->chunk[d] =
            is_chunked && fits ? rsti_min(rsti_max((int64_t)chunk[d], 1), header->shape[d]) : 1;
    return fits || !is_packed ||
           failure("each of its compressed chunks takes %" PRIu64
                   " MiB to unpack or pack: give a larger --memory",
                   (uint64_t)(COPIES * bytes >> 20));
}

static void cut_slabs(slabs *cut, int64_t memory) {
    const npy_header *header = cut->header;
    rsti_side side = {.element_bytes = header->type.item_bytes};
    cut->bytes = cut->slab_bytes = header->type.item_bytes;
    cut->grid.rank = header->rank;
    for (int d = 0; d < header->rank; d++) {
        int64_t length = header->shape[d], *begin = &cut->part.begin[d], *end = &cut->part.end[d];
        int64_t step = cut->chunk[d];
        if (header->strides[d] * length <= SHORTEST_RUN) {
            *begin = 0;
            *end = length;
        }
        *begin -= *begin % step;
        cut->grid.extents[d] = (*end - *begin - 1) / step + 1;
        *end += rsti_min(rsti_floor_mod(-*end, step), length - *end);
        cut->bytes *= *end - *begin;
        side.strides[d] = header->strides[d] * step;
        side.element_bytes *= step;
    }
    rsti_pieces_fit(&cut->grid, 1, &side, rsti_min(memory / 2, LARGEST_SLAB));
    for (int d = 0; d < header->rank; d++)
        cut->slab_bytes *= rsti_min(cut->grid.steps[d] * cut->chunk[d], header->shape[d]);
}

static bool move_slab(const slabs *cut, int64_t index, hid_t dataset, void *buffer, place copy,
                      bool is_writing) {
    const npy_header *header = cut->header;
    int64_t first[RST_MAX_RANK], shape[RST_MAX_RANK];
    hsize_t start[RST_MAX_RANK], count[RST_MAX_RANK];
    rsti_layout layout = {0, header->type.item_bytes, header->rank, shape, header->strides};
    rsti_pieces_get(&cut->grid, index, first, shape);
    for (int d = 0; d < header->rank; d++) {
        int64_t begin = cut->part.begin[d] + first[d] * cut->chunk[d];
        shape[d] = rsti_min(shape[d] * cut->chunk[d], cut->part.end[d] - begin);
        layout.offset += begin * header->strides[d];
        start[d] = (hsize_t)begin;
        count[d] = (hsize_t)shape[d];
    }
    hid_t type = H5Dget_type(dataset), in_file = H5Dget_space(dataset);
    hid_t in_memory = H5Screate_simple(header->rank, count, NULL);
    bool ok = !header->rank ||
              h5_did(H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start, NULL, count, NULL),
                     "select a slab");
    if (is_writing) {
        ok = ok && place_read_layout(copy, &layout, buffer) &&
             h5_did(H5Dwrite(dataset, type, in_memory, in_file, H5P_DEFAULT, buffer), "write it");
        progress_add(cut->bytes / rsti_pieces_count(&cut->grid));
    } else {
        memset(buffer, 0,
               (size_t)cut->slab_bytes); /* a dataset need not fill what was not written */
        ok = ok &&
             h5_did(H5Dread(dataset, type, in_memory, in_file, H5P_DEFAULT, buffer), "read it") &&
             place_write_layout(copy, &layout, buffer);
    }
    h5_close(in_memory);
    h5_close(in_file);
    h5_close(type);
    return ok;
}

static bool move_slabs(const slabs *cut, hid_t dataset, place copy, bool is_writing) {
    void *buffer = malloc((size_t)cut->slab_bytes);
    bool ok = buffer || memory_failure();
    for (int64_t k = 0, count = rsti_pieces_count(&cut->grid); ok && k < count; k++)
        ok = move_slab(cut, k, dataset, buffer, copy, is_writing);
    free(buffer);
    return ok;
}

bool h5_decode(const stored_array *array, const array_part *part, int64_t memory, scratch *file,
               place *copy) {
    hid_t dataset = H5Dopen2(h5_file_of(array->file), array->name, H5P_DEFAULT);
    if (!h5_did(dataset, "open it"))
        return false;
    slabs cut = {.header = &array->header, .part = *part};
    struct stat before = home_of(dataset);
    bool ok = find_chunk(&cut, dataset, memory);
    cut_slabs(&cut, memory);
    progress_expect(cut.bytes);
    ok = ok && scratch_take(file, array->header.data_bytes, cut.bytes, copy) &&
         move_slabs(&cut, dataset, *copy, false);
    /* libhdf5 reads zeros beyond the end of a file, which may be another than the input. */
    struct stat after = home_of(dataset);
    h5_close(dataset);
    return (is_unchanged(&before, &after) || changed_failure(&before, &after)) && ok;
}

bool h5_encode(hid_t dataset, const npy_header *header, int64_t memory, place copy) {
    slabs cut = {.header = header};
    memcpy(cut.part.end, header->shape, sizeof cut.part.end);
    if (!find_chunk(&cut, dataset, memory))
        return false;
    cut_slabs(&cut, memory);
    return move_slabs(&cut, dataset, copy, true);
}
