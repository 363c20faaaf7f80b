/* The plan cache: a hash table, and a list in order of use. The order lock guards both. */
#include <restride/cache.h>

#include "base/alloc.h"
#include "expr/table.h"
#include "runtime/counted.h"
#include "runtime/workers.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PLANS = 256, MOST_BYTES = 64 << 20, N_BUCKETS = 2 * MOST_PLANS };

typedef struct cache_entry {
    rst_cached cached;
    atomic_size_t references;
    rst_cache_key key;
    uint64_t hash;
    size_t bytes;             /* counted against MOST_BYTES */
    struct cache_entry *next; /* in its bucket, or among those that were dropped */
    struct cache_entry *older, *newer;
    _Alignas(16) char memory[]; /* the note, then the key's bytes */
} cache_entry;

static cache_entry *buckets[N_BUCKETS];
/* A ring: the newest entry is `older` than this, and the oldest is `newer`. */
static cache_entry ends = {.older = &ends, .newer = &ends};
static rst_cache_info totals = {.size = sizeof totals};

static bool is_valid(const rst_cache_key *key) {
    return key && key->queue && key->bytes;
}

static uint64_t hash_of(const rst_cache_key *key) {
    return rsti_hash_bytes((uintptr_t)key->queue, key->bytes, key->n_bytes);
}

static cache_entry *look_up(const rst_cache_key *key, uint64_t hash) {
    cache_entry *entry = buckets[hash % N_BUCKETS];
    while (entry && (entry->hash != hash || entry->key.queue != key->queue ||
                     entry->key.owner != key->owner || entry->key.n_bytes != key->n_bytes ||
                     memcmp(entry->key.bytes, key->bytes, key->n_bytes) != 0))
        entry = entry->next;
    return entry;
}

static void leave_ring(cache_entry *entry) {
    entry->older->newer = entry->newer;
    entry->newer->older = entry->older;
}

static void make_newest(cache_entry *entry) {
    entry->older = ends.older;
    entry->newer = &ends;
    ends.older->newer = entry;
    ends.older = entry;
}

/* Releasing a plan may call a driver, so that waits until the lock is let go. */
static void drop(cache_entry *entry, cache_entry **dropped) {
    cache_entry **link = &buckets[entry->hash % N_BUCKETS];
    while (*link != entry)
        link = &(*link)->next;
    *link = entry->next;
    leave_ring(entry);
    totals.plans--;
    totals.bytes -= entry->bytes;
    entry->next = *dropped;
    *dropped = entry;
}

static void release_all(cache_entry *dropped) {
    for (cache_entry *next; dropped; dropped = next) {
        next = dropped->next;
        rst_cached_release(&dropped->cached);
    }
}

const rst_cached *rst_cache_find(const rst_cache_key *key) {
    if (!is_valid(key))
        return NULL;
    uint64_t hash = hash_of(key);
    rsti_lock();
    cache_entry *entry = look_up(key, hash);
    if (entry) {
        rsti_count_up(&entry->references);
        leave_ring(entry);
        make_newest(entry);
        totals.hits++;
    }
    rsti_unlock();
    return entry ? &entry->cached : NULL;
}

static void keep(cache_entry *entry) {
    cache_entry *dropped = NULL;
    rsti_lock();
    totals.additions++;
    if (entry->bytes <= MOST_BYTES) {
        cache_entry *twin = look_up(&entry->key, entry->hash);
        if (twin)
            drop(twin, &dropped);
        while (totals.plans == MOST_PLANS || totals.bytes + entry->bytes > MOST_BYTES)
            drop(ends.newer, &dropped);
        rsti_count_up(&entry->references);
        entry->next = buckets[entry->hash % N_BUCKETS];
        buckets[entry->hash % N_BUCKETS] = entry;
        make_newest(entry);
        totals.plans++;
        totals.bytes += entry->bytes;
    }
    rsti_unlock();
    release_all(dropped);
}

rst_status rst_cache_add(const rst_cache_key *key, rst_plan *plan, const void *note,
                         size_t note_bytes, const rst_cached **cached) {
    if (!cached)
        return rsti_missing("the place for the entry");
    *cached = NULL;
    if (!is_valid(key) || !plan || (note_bytes && !note))
        return rsti_missing("the key, its queue, its bytes, the plan or the note");
    if (key->n_bytes > PTRDIFF_MAX / 4 || note_bytes > PTRDIFF_MAX / 4)
        return rsti_fail(RST_ERROR_LIMIT, "the key or the note is larger than any memory");
    size_t own_bytes = sizeof(cache_entry) + note_bytes + key->n_bytes;
    cache_entry *entry = rsti_reallocate(NULL, 1, own_bytes);
    if (!entry)
        return RST_ERROR_MEMORY;
    *entry = (cache_entry){
        .cached = {rst_plan_retain(plan), entry->memory, note_bytes},
        .references = 1,
        .key = *key,
        .hash = hash_of(key),
        .bytes = own_bytes + rst_plan_get_info(plan)->params_bytes,
    };
    if (note_bytes)
        memcpy(entry->memory, note, note_bytes);
    entry->key.bytes = memcpy(entry->memory + note_bytes, key->bytes, key->n_bytes);
    keep(entry);
    *cached = &entry->cached;
    return RST_OK;
}

void rst_cached_release(const rst_cached *cached) {
    cache_entry *entry = (cache_entry *)cached;
    if (!entry || !rsti_count_down(&entry->references))
        return;
    rst_plan_release(entry->cached.plan);
    free(entry);
}

void rst_cache_clear(const rst_queue *queue) {
    cache_entry *dropped = NULL;
    rsti_lock();
    for (cache_entry *entry = ends.newer, *newer; entry != &ends; entry = newer) {
        newer = entry->newer;
        if (!queue || entry->key.queue == queue)
            drop(entry, &dropped);
    }
    rsti_unlock();
    release_all(dropped);
}

rst_status rst_cache_get_info(rst_cache_info *info) {
    rsti_lock();
    rst_cache_info own = totals;
    rsti_unlock();
    return rsti_write_sized(info, &own, sizeof own, "rst_cache_info");
}
