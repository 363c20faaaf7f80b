/* Reads and writes bytes at a place in an open file, from any thread. */
#ifndef CLI_PLACE_H
#define CLI_PLACE_H

#include "base/layout.h"
#include "runtime/packing.h"

#include <sys/stat.h>

typedef struct place {
    const char *path; /* for messages */
    int descriptor;
    int64_t offset;
} place;

static inline place place_after(place at, int64_t bytes) {
    at.offset += bytes;
    return at;
}

/* A file that ends early is a failure. What is written counts as progress. */
bool place_read(place from, void *data, int64_t bytes);
bool place_write(place to, const void *data, int64_t bytes);
bool place_copy(place to, place from, int64_t bytes);

/* Moves the elements of a layout, which `packed` holds in the order in which they lie. */
bool place_read_layout(place from, const rsti_layout *layout, void *packed);
bool place_write_layout(place to, const rsti_layout *layout, const void *packed);

/* Whether the file system has room for that many more bytes. */
bool place_has_room(place at, int64_t bytes);
/* Takes the disk space for these bytes, if there is room, and makes the file at least that long. */
bool place_reserve(place at, int64_t bytes);

int64_t runs_count(const rsti_runs *runs);
int64_t runs_offset(const rsti_runs *runs, int64_t index);

bool is_same_file(const struct stat *a, const struct stat *b);
/* The same file, and nobody has written to it in between. */
bool is_unchanged(const struct stat *before, const struct stat *after);
/* Says what happened to an input that is not. */
bool changed_failure(const struct stat *before, const struct stat *after);

/* Raises the soft limit on open files to the hard one. */
void allow_many_files(void);

#endif
