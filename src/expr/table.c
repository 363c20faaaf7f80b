/* Hashing, and the growth of tables. */
#include "expr/table.h"

#include <string.h>

enum { FIRST_BUCKETS = 16, GROWTH = 4 };

uint64_t rsti_hash_bytes(uint64_t hash, const void *bytes, size_t count) {
    const unsigned char *next = bytes;
    uint64_t word = 0;
    for (; count >= sizeof word; count -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = rsti_hash_word(hash, word);
    }
    for (word = 0; count; count--)
        word = word << 8 | *next++;
    return rsti_hash_word(rsti_hash_word(hash, word), 0);
}

static void link_entry(rsti_table *table, rsti_entry *entry) {
    rsti_entry **bucket = &table->buckets[entry->hash & (table->n_buckets - 1)];
    entry->next = *bucket;
    *bucket = entry;
}

static bool grow(rsti_table *table, rsti_arena *arena) {
    rsti_table old = *table;
    size_t n_buckets = old.n_buckets ? old.n_buckets * GROWTH : FIRST_BUCKETS;
    rsti_entry **buckets = rsti_arena_take(arena, n_buckets, sizeof *buckets);
    if (!buckets)
        return false;
    table->buckets = memset(buckets, 0, n_buckets * sizeof *buckets);
    table->n_buckets = n_buckets;
    for (size_t k = 0; k < old.n_buckets; k++)
        for (rsti_entry *entry = old.buckets[k], *next; entry; entry = next) {
            next = entry->next;
            link_entry(table, entry);
        }
    return true;
}

bool rsti_table_insert(rsti_table *table, rsti_arena *arena, rsti_entry *entry) {
    if (table->n_entries == table->n_buckets && !grow(table, arena))
        return false;
    link_entry(table, entry);
    table->n_entries++;
    return true;
}
