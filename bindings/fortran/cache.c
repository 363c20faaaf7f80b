/* Keeps the plans of recent calls, so that a call in a loop is planned once. */
#include "binding.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { N_ENTRIES = 128 };

/* All that a plan depends on, but for the call's source. */
struct key {
    size_t count;
    uint64_t words[4 + (N_INPUTS + 1) * sizeof(struct layout) / sizeof(uint64_t)];
};

struct entry {
    struct planned planned;
    atomic_int holders; /* the table, and each call that is running it */
    size_t key_bytes, source_bytes;
    char bytes[]; /* the key's words, then the source */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct entry *table[N_ENTRIES]; /* the most recent first */

/* A plan keeps its context alive, so no other can come to have that address. */
static void make_key(const struct call *call, const rst_queue *queue, struct key *key) {
    uint64_t *word = key->words;
    *word++ = (uintptr_t)rst_queue_context(queue);
    *word++ = (uintptr_t)rst_queue_device(queue);
    *word++ = call->in_place;
    *word++ = call->is_text;
    for (const struct layout *layout = call->layouts; layout <= call->layouts + N_INPUTS;
         layout++) {
        size_t count = 2 + 2 * (size_t)layout->rank;
        memcpy(word, layout, count * sizeof *word);
        word += count;
    }
    key->count = (size_t)(word - key->words);
}

static bool matches(const struct entry *entry, const struct key *key, const struct call *call) {
    return entry->key_bytes == key->count * sizeof *key->words &&
           entry->source_bytes == call->source_bytes &&
           memcmp(entry->bytes, key->words, entry->key_bytes) == 0 &&
           memcmp(entry->bytes + entry->key_bytes, call->source, call->source_bytes) == 0;
}

/* Returns what was at `place`. */
static struct entry *put_first(struct entry *entry, size_t place) {
    struct entry *replaced = table[place];
    memmove(table + 1, table, place * sizeof(struct entry *));
    table[0] = entry;
    entry->holders++;
    return replaced;
}

static struct entry *find(const struct key *key, const struct call *call) {
    struct entry *found = NULL;
    pthread_mutex_lock(&lock);
    for (size_t place = 0; !found && place < N_ENTRIES && table[place]; place++)
        if (matches(table[place], key, call))
            found = put_first(table[place], place);
    pthread_mutex_unlock(&lock);
    return found;
}

static rst_status add(const struct key *key, const struct call *call, rst_queue *queue,
                      struct entry **added) {
    size_t key_bytes = key->count * sizeof *key->words;
    struct entry *entry = calloc(1, sizeof *entry + key_bytes + call->source_bytes);
    if (!entry)
        return rstf_fail(call->message, RST_ERROR_MEMORY, "out of memory for a plan");
    rst_status status = rstf_plan(call, queue, &entry->planned);
    if (status != RST_OK) {
        free(entry);
        return status;
    }
    entry->holders = 1;
    entry->key_bytes = key_bytes;
    entry->source_bytes = call->source_bytes;
    memcpy(entry->bytes, key->words, key_bytes);
    memcpy(entry->bytes + key_bytes, call->source, call->source_bytes);

    pthread_mutex_lock(&lock);
    struct entry *oldest = put_first(entry, N_ENTRIES - 1);
    pthread_mutex_unlock(&lock);
    if (oldest)
        rstf_return_plan(&oldest->planned);
    *added = entry;
    return RST_OK;
}

rst_status rstf_borrow_plan(const struct call *call, rst_queue *queue, struct planned **planned) {
    struct key key;
    make_key(call, queue, &key);
    struct entry *entry = find(&key, call);
    rst_status status = entry ? RST_OK : add(&key, call, queue, &entry);
    *planned = (struct planned *)entry;
    return status;
}

void rstf_return_plan(struct planned *planned) {
    struct entry *entry = (struct entry *)planned;
    if (--entry->holders > 0)
        return;
    rst_plan_release(planned->plan);
    free(planned->conversions);
    free(entry);
}
