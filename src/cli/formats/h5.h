/* What the parts of the HDF5 format share. NetCDF-4 files are HDF5 files. */
#ifndef CLI_H5_H
#define CLI_H5_H

#include "cli/formats/array_file.h"

#include <hdf5.h>

/* Whether a call of libhdf5 succeeded. If not, records "cannot WHAT" and the library's cause. */
bool h5_did(int64_t result, const char *what);
/* Closes any handle. One from a call that failed is passed over. */
void h5_close(hid_t handle);
/* How files are opened. To be closed. */
hid_t h5_access(void);

/* ---- h5_type.c ---- */

/* The type whose elements have the very bytes of HDF5's. Free it whatever the result. */
bool h5_read_type(hid_t stored, npy_type *type);
/* The type that h5py would use. To be closed; negative after a failure. */
hid_t h5_make_type(const npy_type *type);

/* ---- h5_tree.c ---- */

typedef enum h5_kind { H5_GROUP, H5_DATASET, H5_NAMED_TYPE, H5_ALIAS, H5_SYMBOLIC } h5_kind;

typedef struct h5_link {
    hobj_ref_t object; /* first, for searches */
    h5_kind kind;
    char *path;         /* from the root, which comes first as "/" */
    const char *target; /* of an alias: the first path to the same object */
} h5_link;

/* Every link of a file, each group's in the order of their creation if that is known. */
typedef struct h5_tree {
    hid_t file;
    size_t count;
    h5_link **links;
    void *by_object;
} h5_tree;

/* Free it whatever the result. */
bool h5_tree_read(h5_tree *tree, hid_t file);
const h5_link *h5_tree_find(const h5_tree *tree, hobj_ref_t object);
void h5_tree_free(h5_tree *tree);

/* ---- h5_read.c ---- */

static inline hid_t h5_file_of(const array_file *file) {
    return *(const hid_t *)file->handle;
}

bool h5_open(array_file *file, const char *wanted);
void h5_close_file(array_file *file);
bool h5_decode(const stored_array *array, const array_part *part, int64_t memory, scratch *file,
               place *copy);
/* A dataset's type and shape, and the offset of its data if they are one range of its file. */
bool h5_describe(hid_t dataset, npy_header *header);
/* Writes all of a dataset from a dense copy. */
bool h5_encode(hid_t dataset, const npy_header *header, int64_t memory, place copy);
/* The text of an attribute that is one string, to be freed; otherwise NULL. */
char *h5_read_text(hid_t object, const char *name);

/* Whether a dataset only stands for a dimension of NetCDF's, and is no variable. */
bool h5_is_bare_dimension(hid_t dataset);

/* ---- h5_metadata.c ---- */

/* Copies the attributes of a tree's objects to those at the same paths in a draft, and makes
 * references lead there too. If the draft began as a copy of the tree's file, `is_copy` leaves out
 * what is there already. */
bool h5_copy_metadata(const h5_tree *from, bool is_copy, const output *file, hid_t draft);
/* Writes a file's notes as attributes of the root. */
bool h5_write_notes(const array_file *from, hid_t draft);

#endif
