/* Lays out the workspace: each array, the largest first, takes the lowest gap among those that are
 * in use with it. */
#include "base/checked.h"
#include "plan/planner.h"

#include <stdlib.h>

enum {
    ALIGNMENT = 64,
    /* Looking for a gap takes time for each array before it. So they are placed this many at a
     * time, in order of first use, among as many that are still in use. Others get their own room.
     */
    BATCH = 512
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

static int compare_sizes(const void *left, const void *right) {
    const entry *a = left, *b = right;
    if (a->buffer->high != b->buffer->high)
        return a->buffer->high > b->buffer->high ? -1 : 1;
    return a->age > b->age ? -1 : 1;
}

typedef struct region {
    int64_t floor, top;
    bool overflow;
    size_t count;
    rsti_buffer *placed[2 * BATCH]; /* by rising base */
} region;

static void place(region *r, rsti_buffer *buffer) {
    buffer->base = r->floor;
    for (size_t k = 0; k < r->count && end_of(buffer, &r->overflow) > r->placed[k]->base; k++) {
        const rsti_buffer *other = r->placed[k];
        if (other->first_phase < buffer->end_phase && buffer->first_phase < other->end_phase)
            buffer->base = rsti_max(buffer->base, end_of(other, &r->overflow));
    }
    size_t at = r->count++;
    for (; at > 0 && r->placed[at - 1]->base > buffer->base; at--)
        r->placed[at] = r->placed[at - 1];
    r->placed[at] = buffer;
    r->top = rsti_max(r->top, end_of(buffer, &r->overflow));
}

/* Places arrays above the region's top. */
static void lay_out(region *r, entry *entries, size_t count) {
    r->floor = r->top;
    r->count = 0;
    for (size_t first = 0; first < count; first += BATCH) {
        size_t kept = 0, batch = count - first < BATCH ? count - first : BATCH;
        for (size_t k = 0; k < r->count; k++)
            if (r->placed[k]->end_phase > entries[first].buffer->first_phase)
                r->placed[kept++] = r->placed[k];
        r->count = kept > BATCH ? 0 : kept;
        r->floor = kept > BATCH ? r->top : r->floor;
        qsort(entries + first, batch, sizeof *entries, compare_sizes);
        for (size_t k = first; k < first + batch; k++)
            place(r, entries[k].buffer);
    }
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
    region r; /* not zeroed: most of it is the list */
    r.top = 0;
    r.overflow = false;
    lay_out(&r, entries, n_temporaries);
    lay_out(&r, entries + n_temporaries, count - n_temporaries);
    planner->workspace_bytes = r.top;
    if (r.overflow) {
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
