/* Reads and writes bytes at a place in an open file. */
#include "cli/place.h"

#include "base/checked.h"
#include "cli/failure.h"
#include "cli/progress.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { COPY_BYTES = 1 << 19, STAT_BLOCK_BYTES = 512 };

static bool cannot_write(place to) {
    return failure("%s: cannot write it: %s", to.path, strerror(errno));
}

bool place_read(place from, void *data, int64_t bytes) {
    for (int64_t done = 0; done < bytes;) {
        ssize_t got =
            pread(from.descriptor, (char *)data + done, (size_t)(bytes - done), from.offset + done);
        if (got < 0)
            return failure("%s: cannot read it: %s", from.path, strerror(errno));
        if (got == 0)
            return failure("%s: it was truncated while it was being read", from.path);
        done += got;
    }
    return true;
}

bool place_write(place to, const void *data, int64_t bytes) {
    for (int64_t done = 0; done < bytes;) {
        ssize_t put = pwrite(to.descriptor, (const char *)data + done, (size_t)(bytes - done),
                             to.offset + done);
        if (put < 0)
            return cannot_write(to);
        done += put;
    }
    progress_add(bytes);
    return true;
}

bool place_copy(place to, place from, int64_t bytes) {
    char *buffer = malloc(COPY_BYTES);
    bool ok = buffer || memory_failure();
    for (int64_t done = 0; ok && done < bytes; done += COPY_BYTES) {
        int64_t count = rsti_min(COPY_BYTES, bytes - done);
        ok = place_read(place_after(from, done), buffer, count) &&
             place_write(place_after(to, done), buffer, count);
    }
    free(buffer);
    return ok;
}

int64_t runs_count(const rsti_runs *runs) {
    int64_t count = 1;
    for (int d = 0; d < runs->rank; d++)
        if (__builtin_mul_overflow(count, runs->extents[d], &count))
            return INT64_MAX;
    return count;
}

int64_t runs_offset(const rsti_runs *runs, int64_t index) {
    int64_t offset = runs->first;
    for (int d = 0; d < runs->rank; index /= runs->extents[d++])
        offset += index % runs->extents[d] * runs->strides[d];
    return offset;
}

static bool move_layout(place at, const rsti_layout *layout, char *packed, bool is_writing) {
    rsti_runs runs;
    rsti_runs_of(layout, &runs);
    bool ok = true;
    for (int64_t k = 0, count = runs_count(&runs); ok && k < count; k++, packed += runs.run_bytes) {
        place run = place_after(at, runs_offset(&runs, k));
        ok = is_writing ? place_write(run, packed, runs.run_bytes)
                        : place_read(run, packed, runs.run_bytes);
    }
    return ok;
}

bool place_read_layout(place from, const rsti_layout *layout, void *packed) {
    return move_layout(from, layout, packed, false);
}

bool place_write_layout(place to, const rsti_layout *layout, const void *packed) {
    return move_layout(to, layout, (char *)packed, true);
}

bool place_has_room(place at, int64_t bytes) {
    struct statvfs disk;
    if (fstatvfs(at.descriptor, &disk) != 0 || disk.f_blocks == 0) /* it does not say */
        return true;
    uint64_t free_bytes = (uint64_t)disk.f_bavail * disk.f_frsize;
    return bytes <= 0 || (uint64_t)bytes <= free_bytes ||
           failure("%s: cannot write it: %s: %" PRId64 " bytes are needed, and %" PRIu64
                   " are free",
                   at.path, strerror(ENOSPC), bytes, free_bytes);
}

bool place_reserve(place at, int64_t bytes) {
    struct stat file;
    if (fstat(at.descriptor, &file) != 0)
        return cannot_write(at);
    int64_t taken = file.st_size > at.offset ? file.st_blocks * STAT_BLOCK_BYTES : 0;
    if (!place_has_room(at, bytes - taken))
        return false;
    errno = bytes ? posix_fallocate(at.descriptor, at.offset, bytes) : 0;
    return errno == 0 || cannot_write(at);
}

bool is_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool is_unchanged(const struct stat *before, const struct stat *after) {
    return is_same_file(before, after) && before->st_size == after->st_size &&
           before->st_mtim.tv_sec == after->st_mtim.tv_sec &&
           before->st_mtim.tv_nsec == after->st_mtim.tv_nsec;
}

bool changed_failure(const struct stat *before, const struct stat *after) {
    return failure("it was %s while it was being read",
                   after->st_size < before->st_size ? "truncated" : "changed");
}

void allow_many_files(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < files.rlim_max) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}
