/* Arrays that grow at their end. Each starts as NULL with a count of 0. */
#ifndef CLI_LISTS_H
#define CLI_LISTS_H

#include "cli/failure.h"

#include <stdlib.h>
#include <string.h>

/* Adds a zeroed item to the array whose address is `list`, and gives it. NULL after a failure. */
static inline void *append(void *list, size_t *count, size_t size) {
    char *items;
    memcpy(&items, list, sizeof items);
    if ((*count & (*count - 1)) == 0) { /* the capacity is a power of two */
        items = reallocarray(items, *count ? 2 * *count : 1, size);
        if (!items) {
            memory_failure();
            return NULL;
        }
        memcpy(list, &items, sizeof items);
    }
    return memset(items + (*count)++ * size, 0, size);
}

/* The same for an array of pointers, whose items never move. Each is to be freed. */
static inline void *append_new(void *list, size_t *count, size_t size) {
    void *item = calloc(1, size), *slot = item ? append(list, count, sizeof item) : NULL;
    if (slot) {
        memcpy(slot, &item, sizeof item);
        return item;
    }
    free(item);
    memory_failure();
    return NULL;
}

/* For tdestroy(), on a tree that does not own its items. */
static inline void keep_item(void *item) {
    (void)item;
}

#endif
