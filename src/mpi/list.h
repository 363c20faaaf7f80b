/* An array that grows. */
#ifndef RSTI_MPI_LIST_H
#define RSTI_MPI_LIST_H

#include <stdlib.h>
#include <string.h>

/* Starts zeroed, and ends with free(items). */
typedef struct rsti_mpi_list {
    void *items;
    size_t count, capacity;
} rsti_mpi_list;

/* `count` more zeroed items of `size` bytes, or NULL. Earlier items may move. */
static inline void *rsti_mpi_append(rsti_mpi_list *list, size_t count, size_t size) {
    if (!list->items || list->count + count > list->capacity) {
        size_t capacity = 2 * (list->count + count) + 1;
        void *items = reallocarray(list->items, capacity, size);
        if (!items)
            return NULL;
        list->items = items;
        list->capacity = capacity;
    }
    list->count += count;
    return memset((char *)list->items + (list->count - count) * size, 0, count * size);
}

#endif
