/* Native binaries kept on disk, so that a module is compiled once for each driver and GPU model.
 * The cache only saves time, so nothing that goes wrong in it is an error. */
#ifndef RESTRIDE_LEVEL_ZERO_CACHE_H
#define RESTRIDE_LEVEL_ZERO_CACHE_H

#include <stddef.h>

struct cache_key {
    const char *target; /* names the driver, the GPU model and the build flags */
    const void *spirv;
    size_t spirv_bytes;
};

/* The binary, to release, or NULL. */
void *cache_load(const struct cache_key *key, size_t *bytes);
void cache_store(const struct cache_key *key, const void *binary, size_t bytes);

#endif
