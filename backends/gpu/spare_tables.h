/* Device memory that held the tables of plans that are gone, for the next plans to use. Allocating
 * and freeing it would cost a program whose shapes change more than planning does. */
#ifndef RESTRIDE_GPU_SPARE_TABLES_H
#define RESTRIDE_GPU_SPARE_TABLES_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

enum { RSTI_GPU_SPARE_BYTES = 16 << 10, RSTI_GPU_MOST_SPARES = 16 };

/* Zeroed, it is empty. Any thread may use it. */
typedef struct rsti_gpu_spare_tables {
    void *_Atomic blocks[RSTI_GPU_MOST_SPARES];
} rsti_gpu_spare_tables;

/* What to allocate for tables of this size, so that the block can be kept. */
static inline size_t rsti_gpu_tables_room(size_t bytes) {
    return bytes < RSTI_GPU_SPARE_BYTES ? RSTI_GPU_SPARE_BYTES : bytes;
}

/* NULL if there is none that is large enough. */
static inline void *rsti_gpu_take_spare(rsti_gpu_spare_tables *spares, size_t bytes) {
    void *block = NULL;
    for (int k = 0; k < RSTI_GPU_MOST_SPARES && !block && bytes <= RSTI_GPU_SPARE_BYTES; k++)
        block = atomic_exchange(&spares->blocks[k], NULL);
    return block;
}

/* False if the caller must free the block instead. */
static inline bool rsti_gpu_keep_spare(rsti_gpu_spare_tables *spares, void *block, size_t bytes) {
    for (int k = 0; k < RSTI_GPU_MOST_SPARES && bytes <= RSTI_GPU_SPARE_BYTES; k++)
        if (atomic_compare_exchange_strong(&spares->blocks[k], &(void *){NULL}, block))
            return true;
    return false;
}

#endif
