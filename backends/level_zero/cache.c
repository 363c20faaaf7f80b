/* The cache of native binaries. Many ranks on many nodes may share its folder, and cluster file
 * systems often lack locks. So an entry appears whole, by renaming, and a reader trusts it only if
 * it holds the very key that was asked for and its checksum is right.
 *
 * An entry is a header, the key's target and SPIR-V, and the binary. */
#include "level_zero/cache.h"
#include "level_zero/plugin.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

struct entry_header {
    uint64_t target_bytes, spirv_bytes, binary_bytes, binary_hash;
};

/* FNV-1a. */
static const uint64_t hash_seed = 0xcbf29ce484222325;

static uint64_t hash_more(uint64_t hash, const void *data, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 0x100000001b3;
    return hash;
}

static bool find_path(const struct cache_key *key, char path[PATH_MAX]) {
    const char *folder = services->setting("RESTRIDE_CACHE_DIR");
    const char *below = "";
    if (folder && strcmp(folder, "off") == 0)
        return false;
    if (!folder) {
        folder = secure_getenv("XDG_CACHE_HOME");
        below = "/restride";
        if (!folder || *folder != '/') {
            folder = secure_getenv("HOME");
            below = "/.cache/restride";
        }
    }
    if (!folder || !*folder)
        return false;
    uint64_t hash = hash_more(hash_seed, key->target, strlen(key->target));
    hash = hash_more(hash, key->spirv, key->spirv_bytes);
    int length = snprintf(path, PATH_MAX, "%s%s/level_zero-%016" PRIx64, folder, below, hash);
    return length > 0 && length < PATH_MAX;
}

static uint64_t bytes_before_binary(const struct cache_key *key) {
    return sizeof(struct entry_header) + strlen(key->target) + key->spirv_bytes;
}

/* An entry is code that will run on this user's data, so it must be this user's or root's. */
static unsigned char *read_entry(const char *path, size_t *bytes) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return NULL;
    struct stat file;
    unsigned char *entry = NULL;
    if (fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode) && file.st_size > 0 &&
        file.st_size < INT_MAX && (file.st_uid == geteuid() || file.st_uid == 0)) {
        *bytes = (size_t)file.st_size;
        entry = services->allocate(*bytes, 1);
    }
    if (entry && read(descriptor, entry, *bytes) != file.st_size) {
        services->release(entry);
        entry = NULL;
    }
    close(descriptor);
    return entry;
}

static struct entry_header header_for(const struct cache_key *key, const void *binary,
                                      size_t bytes) {
    return (struct entry_header){strlen(key->target), key->spirv_bytes, bytes,
                                 hash_more(hash_seed, binary, bytes)};
}

static bool entry_matches(const unsigned char *entry, size_t bytes, const struct cache_key *key) {
    size_t start = bytes_before_binary(key);
    if (bytes <= start)
        return false;
    struct entry_header header = header_for(key, entry + start, bytes - start);
    return memcmp(entry, &header, sizeof header) == 0 &&
           memcmp(entry + sizeof header, key->target, header.target_bytes) == 0 &&
           memcmp(entry + start - key->spirv_bytes, key->spirv, key->spirv_bytes) == 0;
}

void *cache_load(const struct cache_key *key, size_t *bytes) {
    char path[PATH_MAX];
    unsigned char *entry = find_path(key, path) ? read_entry(path, bytes) : NULL;
    if (!entry)
        return NULL;
    if (!entry_matches(entry, *bytes, key)) {
        services->release(entry);
        return NULL;
    }
    *bytes -= bytes_before_binary(key);
    return memmove(entry, entry + bytes_before_binary(key), *bytes);
}

static void make_parent_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(path, 0700);
        *slash = '/';
    }
}

static bool write_whole(int descriptor, const void *data, size_t bytes) {
    return write(descriptor, data, bytes) == (ssize_t)bytes;
}

void cache_store(const struct cache_key *key, const void *binary, size_t bytes) {
    /* Writing past the limit on a file's size would end the process with a signal. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < bytes_before_binary(key) + bytes)
        return;
    char path[PATH_MAX];
    char draft[PATH_MAX + 8];
    if (!find_path(key, path))
        return;
    make_parent_folders(path);
    (void)snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int descriptor = mkostemp(draft, O_CLOEXEC);
    if (descriptor < 0)
        return;
    struct entry_header header = header_for(key, binary, bytes);
    bool written = write_whole(descriptor, &header, sizeof header) &&
                   write_whole(descriptor, key->target, header.target_bytes) &&
                   write_whole(descriptor, key->spirv, key->spirv_bytes) &&
                   write_whole(descriptor, binary, bytes);
    if (close(descriptor) != 0 || !written || rename(draft, path) != 0)
        (void)unlink(draft);
}
