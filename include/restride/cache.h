/* The library's one cache of plans, for code that plans on its caller's behalf, such as a binding.
 * The one-call functions use it too.
 *
 * It holds the 256 plans that were used last, and at most 64 MiB of keys, notes and parameters. A
 * queue's last release drops its plans. Any thread may call these functions. */
#ifndef RESTRIDE_CACHE_H
#define RESTRIDE_CACHE_H

#include <restride.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rst_cache_key {
    const rst_queue *queue; /* where the plan runs */
    const void *owner;      /* an address of the caller's, which keeps its keys apart from others */
    const void *bytes;      /* all else that the plan depends on */
    size_t n_bytes;
} rst_cache_key;

/* Valid until rst_cached_release(), even if the cache drops it sooner. */
typedef struct rst_cached {
    rst_plan *plan;
    const void *note; /* what the caller keeps with the plan, aligned to 16 bytes */
    size_t note_bytes;
} rst_cached;

/* The entry for a key, to release, or NULL. */
const rst_cached *rst_cache_find(const rst_cache_key *key);
/* Retains the plan, and copies the key and the note. Sets `*cached` to an entry to release. */
rst_status rst_cache_add(const rst_cache_key *key, rst_plan *plan, const void *note,
                         size_t note_bytes, const rst_cached **cached);
void rst_cached_release(const rst_cached *cached);

/* Drops the plans of a queue, or with NULL all plans. */
void rst_cache_clear(const rst_queue *queue);

typedef struct rst_cache_info {
    size_t size;
    size_t plans, bytes; /* held now */
    uint64_t hits;       /* calls of rst_cache_find() that found an entry */
    uint64_t additions;
} rst_cache_info;

rst_status rst_cache_get_info(rst_cache_info *info);

#ifdef __cplusplus
}
#endif

#endif
