/* The file formats: what each can hold, and how it reads and writes all but the arrays' data. That
 * is moved by whoever evaluates, from and to plain ranges of bytes. */
#ifndef CLI_FORMAT_H
#define CLI_FORMAT_H

#include "cli/npy.h"
#include "cli/output_file.h"
#include "cli/scratch.h"

typedef struct format format;
typedef struct array_file array_file;

/* ---- Files that are read ---- */

typedef struct stored_array {
    char *name; /* first, for searches; "" in a format without names */
    array_file *file;
    /* Its `data_offset` is -1 if the data are not one plain range of the file. */
    npy_header header;
    char *refusal; /* why it can only be copied as it is, within its format; usually NULL */
    int64_t entry; /* its number in an archive */
    bool is_link;  /* another name for an array, in this file or another */
} stored_array;

/* A piece of metadata that is text. */
typedef struct note {
    char *key, *value;
} note;

struct array_file {
    char *path;
    const format *format;
    int descriptor;
    struct stat seen;
    size_t n_arrays, n_notes, n_shards;
    stored_array **arrays; /* an index lists its shards' arrays, but does not own them */
    void *by_name;
    note *notes;
    array_file **shards;
    void *handle; /* the format's own */
};

/* The positions begin[d] <= i[d] < end[d] of an array. */
typedef struct array_part {
    int64_t begin[RST_MAX_RANK], end[RST_MAX_RANK];
} array_part;

/* ---- Files that are written ---- */

typedef struct output_array {
    char *name; /* first, for searches */
    npy_header header;
    const stored_array *original; /* what `convert` makes it from; otherwise NULL */
    bool is_carried;              /* the format copies the original by itself */
    bool is_spooled;              /* `data` is in the intermediate file, not in the draft */
    place data;                   /* where its elements must go, unless it is carried */
} output_array;

typedef struct output {
    char *path;
    const format *format;
    output_file *draft;
    scratch *scratch;
    array_file old;                /* what is there, and is kept; its format is NULL if nothing */
    const stored_array *raw_input; /* an input that is a part of this very file */
    const array_file *source;      /* the file that is converted, for its metadata */
    size_t n_arrays;
    output_array **arrays;
    void *by_name;
    size_t n_shards; /* an index has these in place of arrays */
    struct output **shards;
} output;

/* Failures need not name the file. What a format has no use for is NULL. */
typedef struct format_methods {
    /* Adds the arrays and the notes. If there is an array called `wanted`, it may add only that. */
    bool (*open)(array_file *file, const char *wanted);
    void (*close)(array_file *file);
    /* Gives a dense copy of at least that part, in about `memory`. What is packed goes to the
     * intermediate file. */
    bool (*decode)(const stored_array *array, const array_part *part, int64_t memory, scratch *file,
                   place *copy);
    /* Whether it can hold the array. It may change the type to the other byte order. */
    bool (*accept)(output_array *array);
    /* Writes the draft, and says where each array's data go. When they are there, it finishes. */
    bool (*start)(output *file);
    bool (*finish)(output *file, int64_t memory);
} format_methods;

struct format {
    const char *name;
    const char *extensions;   /* each followed by a space */
    const char *default_name; /* of an array; NULL if the format holds just one */
    const char *root;         /* what names are shown to start with, and may start with */
    bool has_fortran_order;
    const char *option;            /* of configure */
    const format_methods *methods; /* NULL in a build without that option */
};

extern const format npy_file_format, raw_format, npz_format, safetensors_format, index_format,
    hdf5_format;
extern const format_methods npy_methods, raw_methods, npz_methods, safetensors_methods,
    index_methods, hdf5_methods;

/* Whether the first `length` bytes of a path end in one of these, in any case. */
bool has_extension(const char *path, size_t length, const char *extensions);
/* NULL if the extension is none of ours. */
const format *format_of_name(const char *path, size_t length);
/* NULL if the first bytes are none of ours. */
const format *format_of_contents(int descriptor, int64_t bytes);
/* Whether this build has it. */
bool format_is_built(const format *kind);
/* A name without the format's root. */
const char *format_bare_name(const format *kind, const char *name);

bool is_utf8_name(const char *name);
/* Whether a .npy file can hold it. */
bool npy_accept(output_array *array);
/* Whether np.save() was called again on an open .npy file. */
bool npy_has_more(const array_file *file);

/* Reads a raw array's description, such as >f8[512,256]:order=F:offset=4. */
bool raw_open(array_file *file, const char *description);
bool raw_is_description(const char *text);
/* Reads a description's dtype and shape, and passes them. */
bool raw_read_shape(literal *text, npy_header *header);

/* A json_t, to be released; NULL after a failure. */
enum { LONGEST_JSON = 32 << 20 };
void *json_read(place from, int64_t bytes);

/* Whether it overwrites a raw input that is only a part of its file. */
static inline bool output_is_part(const output *file) {
    return file->raw_input &&
           file->raw_input->header.data_bytes < file->raw_input->file->seen.st_size;
}

output_array *output_find(const output *file, const char *name);
/* For tsearch(), on structs that start with their name. */
int compare_names(const void *a, const void *b);

#endif
