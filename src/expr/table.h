/* A hash table whose entries are embedded in the things that it holds. */
#ifndef RSTI_TABLE_H
#define RSTI_TABLE_H

#include "base/alloc.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct rsti_entry {
    struct rsti_entry *next; /* in the same bucket */
    uint64_t hash;
} rsti_entry;

/* A zeroed table is empty. */
typedef struct rsti_table {
    rsti_entry **buckets;
    size_t n_buckets; /* a power of two */
    size_t n_entries;
} rsti_table;

static inline uint64_t rsti_hash_word(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 32;
}

uint64_t rsti_hash_bytes(uint64_t hash, const void *bytes, size_t count);

/* The first of a list that has every entry with this hash, among others. */
static inline rsti_entry *rsti_table_bucket(const rsti_table *table, uint64_t hash) {
    return table->buckets ? table->buckets[hash & (table->n_buckets - 1)] : NULL;
}

/* False, with the table unchanged, if memory ran out. */
bool rsti_table_insert(rsti_table *table, rsti_arena *arena, rsti_entry *entry);

#endif
