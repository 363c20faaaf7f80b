/* Turns a box's index arrays into offsets. */
#ifndef RESTRIDE_CPU_READ_LOOKUP_H
#define RESTRIDE_CPU_READ_LOOKUP_H

#include "cpu/block/walk.h"

/* What guards have said of a position: nothing yet, this, or the link to its fill value. */
#define RSTI_CPU_DROPPED UINT32_MAX

/* For each position of an area, sets sums[k] to the address on `base` plus the lookup's offset.
 * With a NULL `base`, adds the offset to sums[k] instead. Only a guard touches `marks`. */
void rsti_cpu_look_up(const rst_lookup *lookup, const rsti_cpu_track *indices, rsti_area area,
                      const rsti_cpu_track *base, uintptr_t *sums, uint32_t *marks);

/* The offset that a lookup without a guard gives, when its slot is at `base`. */
static inline int64_t rsti_cpu_look_up_one(const rst_lookup *lookup, uintptr_t base) {
    int64_t index = rsti_cpu_load_index(base + (uintptr_t)lookup->offset, lookup->index_type);
    if (index < 0 || index >= lookup->length)
        index = rst_fold(lookup->fold, index, (lookup->index_type & RST_INDEX_UNSIGNED) != 0,
                         lookup->length, rst_reciprocal(lookup->length));
    return index * lookup->stride;
}

/* What a fold adds to an index from -length to -1, if that is all that it does; otherwise 0. */
static inline int64_t rsti_cpu_wrap_of(uint32_t fold, uint32_t index_type, int64_t length) {
    bool wraps = fold == RST_FOLD_FROM_END || fold == RST_FOLD_WRAP;
    return wraps && !(index_type & RST_INDEX_UNSIGNED) ? length : 0;
}

#endif
