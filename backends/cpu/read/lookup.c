/* One pass loads, folds and scales each index. Those already on their axis cost one branch. */
#include "cpu/read/lookup.h"

static uintptr_t fold_outside(const rst_lookup *lookup, int64_t index, uint64_t *reciprocal,
                              uint32_t *marks, int64_t k) {
    if (lookup->fold == RST_FOLD_GUARD) {
        uint32_t *mark = &marks[k];
        if (lookup->side == RST_SIDE_DESTINATION)
            *mark = RSTI_CPU_DROPPED;
        else if (!*mark)
            *mark = lookup->fill;
        return 0;
    }
    if (!*reciprocal)
        *reciprocal = rst_reciprocal(lookup->length);
    int is_unsigned = (lookup->index_type & RST_INDEX_UNSIGNED) != 0;
    return (uintptr_t)rst_fold(lookup->fold, index, is_unsigned, lookup->length, *reciprocal);
}

RSTI_INLINE void look_up(const rst_lookup *lookup, rsti_cpu_track indices, rsti_area area,
                         const rsti_cpu_track *given, uintptr_t *restrict sums, uint32_t *marks,
                         uint32_t type, bool adds) {
    const uint64_t length = (uint64_t)lookup->length, stride = (uint64_t)lookup->stride;
    const uint64_t wrap = (uint64_t)rsti_cpu_wrap_of(lookup->fold, type, lookup->length);
    rsti_cpu_track base = adds ? (rsti_cpu_track){0} : *given;
    uint64_t reciprocal = 0;
    for (int64_t k = 0, count = area.rows * area.columns; k < count;) {
        uintptr_t address = indices.start, start = base.start;
        for (int64_t end = k + area.columns; k < end; k++) {
            int64_t index = rsti_cpu_load_index(address, type);
            uint64_t place = (uint64_t)index + ((uint64_t)(index >> 63) & wrap);
            if (__builtin_expect(place >= length, 0))
                place = fold_outside(lookup, index, &reciprocal, marks, k);
            sums[k] = (adds ? sums[k] : start) + place * stride;
            address += (uintptr_t)indices.step;
            start += (uintptr_t)base.step;
        }
        indices.start += (uintptr_t)indices.row_step;
        base.start += (uintptr_t)base.row_step;
    }
}

RSTI_INLINE void look_up_by_type(const rst_lookup *lookup, rsti_cpu_track indices, rsti_area area,
                                 const rsti_cpu_track *base, uintptr_t *sums, uint32_t *marks,
                                 bool adds) {
    if (lookup->index_type == 8)
        look_up(lookup, indices, area, base, sums, marks, 8, adds);
    else if (lookup->index_type == 4)
        look_up(lookup, indices, area, base, sums, marks, 4, adds);
    else if (lookup->index_type == (1 | RST_INDEX_UNSIGNED))
        look_up(lookup, indices, area, base, sums, marks, 1 | RST_INDEX_UNSIGNED, adds);
    else
        look_up(lookup, indices, area, base, sums, marks, lookup->index_type, adds);
}

void rsti_cpu_look_up(const rst_lookup *lookup, const rsti_cpu_track *indices, rsti_area area,
                      const rsti_cpu_track *base, uintptr_t *sums, uint32_t *marks) {
    if (base)
        look_up_by_type(lookup, *indices, area, base, sums, marks, false);
    else
        look_up_by_type(lookup, *indices, area, NULL, sums, marks, true);
}
