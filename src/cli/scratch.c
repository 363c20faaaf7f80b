/* The one intermediate file of a run. */
#include "cli/scratch.h"

#include "cli/failure.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { ALIGNMENT = 4096 };

static int open_nameless(const char *folder) {
    int descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (descriptor >= 0)
        return descriptor;
    char path[PATH_MAX + sizeof "/.restride-XXXXXX"];
    snprintf(path, sizeof path, "%s/.restride-XXXXXX", folder);
    descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    return descriptor;
}

static bool create(scratch *file) {
    char path[PATH_MAX], *label;
    snprintf(path, sizeof path, "%s", file->beside ? file->beside : "memory/");
    const char *folder = file->beside ? dirname(path) : "memory";
    if (asprintf(&label, "the intermediate file in %s", folder) < 0)
        return memory_failure();
    file->label = label;
    file->descriptor = file->beside ? open_nameless(folder) : memfd_create("restride", MFD_CLOEXEC);
    return file->descriptor >= 0 || failure("%s: cannot make it: %s", label, strerror(errno));
}

bool scratch_take(scratch *file, int64_t span, int64_t used, place *at) {
    if (!file->label && !create(file))
        return false;
    *at = (place){file->label, file->descriptor, (file->end / ALIGNMENT + 1) * ALIGNMENT};
    if (span > INT64_MAX - ALIGNMENT - at->offset)
        return failure("%s: its size overflows 64 bits", file->label);
    if (!(span == used ? place_reserve(*at, span) : place_has_room(*at, used)))
        return false;
    if (ftruncate(file->descriptor, at->offset + span) != 0)
        return failure("%s: cannot write it: %s", file->label, strerror(errno));
    file->end = at->offset + span;
    return true;
}

void scratch_rewind(scratch *file, int64_t end) {
    if (end < file->end && ftruncate(file->descriptor, end) == 0)
        file->end = end;
}

void scratch_close(scratch *file) {
    if (file->label && file->descriptor >= 0)
        close(file->descriptor);
    free(file->label);
    *file = (scratch){0};
}
