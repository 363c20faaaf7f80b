/* Lays out the workspace: each array takes the first gap among those that are still in use. */
#include "base/checked.h"
#include "plan/planner.h"

#include <stdlib.h>
#include <string.h>

enum {
    ALIGNMENT = 64,
    /* Looking for a gap takes time for each array in use. Past this many, one gets its own room. */
    MOST_IN_USE = 512
};

static int64_t end_of(const rsti_buffer *buffer, bool *overflow) {
    int64_t end = rsti_add(rsti_add(buffer->base, buffer->high, overflow), ALIGNMENT - 1, overflow);
    return end / ALIGNMENT * ALIGNMENT;
}

typedef struct entry {
    rsti_buffer *buffer;
    size_t age;
} entry;

/* Temporaries come first, and each kind in order of first use. */
static int compare_entries(const void *left, const void *right) {
    const entry *a = left, *b = right;
    if (a->buffer->is_temporary != b->buffer->is_temporary)
        return a->buffer->is_temporary ? -1 : 1;
    if (a->buffer->first_phase != b->buffer->first_phase)
        return a->buffer->first_phase < b->buffer->first_phase ? -1 : 1;
    return a->age > b->age ? -1 : 1;
}

/* Places arrays from `floor` up, and gives where they end. */
static int64_t lay_out(const entry *entries, size_t count, int64_t floor, bool *overflow) {
    rsti_buffer *in_use[MOST_IN_USE]; /* by rising base */
    size_t n_in_use = 0;
    int64_t top = floor;
    for (size_t k = 0; k < count; k++) {
        rsti_buffer *buffer = entries[k].buffer;
        size_t kept = 0;
        for (size_t j = 0; j < n_in_use; j++)
            if (in_use[j]->end_phase > buffer->first_phase)
                in_use[kept++] = in_use[j];
        n_in_use = kept;
        buffer->base = -1;
        if (n_in_use == MOST_IN_USE)
            continue;
        size_t at = 0;
        for (buffer->base = floor; at < n_in_use && end_of(buffer, overflow) > in_use[at]->base;
             at++)
            buffer->base = end_of(in_use[at], overflow);
        memmove(in_use + at + 1, in_use + at, (n_in_use++ - at) * sizeof(rsti_buffer *));
        in_use[at] = buffer;
        top = rsti_max(top, end_of(buffer, overflow));
    }
    for (size_t k = 0; k < count; k++)
        if (entries[k].buffer->base < 0) {
            entries[k].buffer->base = top;
            top = end_of(entries[k].buffer, overflow);
        }
    return top;
}

bool rsti_lay_out_workspace(rsti_planner *planner) {
    size_t count = 0, n_temporaries = 0;
    for (const rsti_buffer *buffer = planner->workspace; buffer; buffer = buffer->older)
        count++;
    entry *entries = rsti_take(&planner->algebra, count, sizeof *entries);
    if (!entries)
        return false;
    count = 0;
    for (rsti_buffer *buffer = planner->workspace; buffer; buffer = buffer->older)
        if (buffer->end_phase) {
            n_temporaries += buffer->is_temporary;
            entries[count] = (entry){buffer, count};
            count++;
        }
    qsort(entries, count, sizeof *entries, compare_entries);
    bool overflow = false;
    int64_t floor = lay_out(entries, n_temporaries, 0, &overflow);
    planner->workspace_bytes =
        lay_out(entries + n_temporaries, count - n_temporaries, floor, &overflow);
    if (overflow) {
        rsti_algebra_overflow(&planner->algebra);
        return false;
    }
    int64_t temporary_bytes = 0;
    bool moved = false;
    for (size_t k = 0; k < count; k++) {
        const rsti_buffer *buffer = entries[k].buffer;
        moved |= buffer->base != 0;
        if (buffer->is_temporary)
            temporary_bytes = rsti_max(temporary_bytes, buffer->base + buffer->high);
    }
    planner->program->temporary_bytes = (uint64_t)temporary_bytes;
    return moved;
}
