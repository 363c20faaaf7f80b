/* Files that appear whole or not at all. For one thread; failures go to "cli/failure.h".
 *
 * The data goes to a draft in the destination's folder, which takes the destination's place in one
 * step. The first output_file_open() installs handlers that remove the drafts when a signal ends
 * the program, and that turn a fault in a mapped file into a message and EXIT_FAILURE. */
#ifndef CLI_OUTPUT_FILE_H
#define CLI_OUTPUT_FILE_H

#include "cli/place.h"

#include <stddef.h>

typedef struct output_file {
    const char *path;  /* as the user gave it */
    char *destination; /* absolute, with links followed */
    char *draft;       /* the draft's path, which exists only if `has_name` */
    int descriptor;
    _Atomic bool has_name;
    bool replaces;
    struct stat old; /* of what it replaces */
    /* Set by a caller who keeps parts of the old file: if another program writes the destination
     * meanwhile, the draft is stale, and is not put in its place. */
    bool is_update;
    struct output_file *next;
} output_file;

typedef enum output_draft {
    /* Has no name where the file system allows that, so that not even SIGKILL leaves it behind. */
    DRAFT_HIDDEN,
    /* Other processes can open `draft`. */
    DRAFT_NAMED
} output_draft;

/* Makes a draft of `bytes` zero bytes, with the disk space reserved. `file` starts zeroed, must not
 * move, and must be closed whatever the result. */
bool output_file_open(output_file *file, const char *path, int64_t bytes, output_draft kind);

static inline place output_file_place(const output_file *file) {
    return (place){file->path, file->descriptor, 0};
}

/* A path by which this process can open the draft, even if that has no name. */
enum { DRAFT_LINK_BYTES = sizeof "/proc/self/fd/2147483647" };
const char *output_file_link(const output_file *file, char link[DRAFT_LINK_BYTES]);

/* Puts the drafts in place. None moves until all are complete, and signals wait until all have. */
bool output_files_commit(size_t count, output_file *files);

/* Removes the draft, if it is still there. A zeroed file may be closed too. */
void output_file_close(output_file *file);

#endif
