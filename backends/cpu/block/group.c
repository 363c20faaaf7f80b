/* Finds the boxes that tile a destination together, as those of a pad, a roll or a concatenation
 * do. Their common outer axes are peeled off until what is left of them is small and has no gap. */
#include "cpu/block/group.h"

#include <string.h>

/* Each level of the search is a smaller cluster of boxes. Deeper ones are run box by box. */
enum { MAX_DEPTH = 8 };

/* In bytes. On Zen 4, a transposition with longer runs was faster alone. */
enum { LONGEST_SHARED_RUN = 1024 };
/* The same for elements of a line or more, on Zen 3. */
enum { LONGEST_SHARED_ROW = 8 * LONGEST_SHARED_RUN };

typedef struct group_search {
    int64_t max_cell_bytes;
    rsti_group *groups;
    size_t n_groups;
    rsti_arena *arena;
    bool failed;
} group_search;

/* Members, and the part of the destination that their own axes cover. */
typedef struct cluster {
    rsti_member **members;
    size_t count;
    int64_t low, high, bytes;
    int sources;
} cluster;

/* Where the destination of the axes below `rank` ends. */
static int64_t end_of(const rsti_shape *shape, int rank) {
    int64_t end = shape->to + shape->width;
    for (int axis = 0; axis < rank; axis++)
        end += (shape->axes[axis].extent - 1) * shape->axes[axis].to;
    return end;
}

/* The first member, and all that its destination interleaves with. */
static cluster first_cluster(rsti_member **members, size_t count) {
    cluster found = {
        .members = members, .low = members[0]->shape.to, .high = members[0]->shape.to + 1};
    for (; found.count < count && members[found.count]->shape.to < found.high; found.count++) {
        rsti_shape own = rsti_own_shape(members[found.count]);
        found.high = rsti_cpu_max(found.high, end_of(&own, own.rank));
        found.bytes += rsti_shape_bytes(&own);
        found.sources += members[found.count]->n_sources;
    }
    return found;
}

/* Finds an axis that is outermost in every member, or the outer part of the outermost, and whose
 * positions do not interleave. Its extent is 1 if there is none. */
static rsti_cpu_axis common_axis(rsti_member **members, size_t count) {
    const rsti_cpu_axis none = {.extent = 1};
    rsti_cpu_axis common = none;
    for (size_t i = 0; i < count; i++) {
        if (members[i]->own_rank == 0)
            return none;
        const rsti_cpu_axis *outer = &members[i]->shape.axes[members[i]->own_rank - 1];
        if (outer->to > common.to)
            common = *outer;
    }
    for (size_t i = 0; i < count; i++) {
        const rsti_shape *shape = &members[i]->shape;
        const rsti_cpu_axis *outer = &shape->axes[members[i]->own_rank - 1];
        if (outer->extent * outer->to != common.extent * common.to ||
            (outer->to != common.to && (members[i]->record || common.to % outer->to)))
            return none;
        int64_t end = end_of(shape, members[i]->own_rank - 1) + common.to - outer->to;
        if (end - members[0]->shape.to > common.to)
            return none;
    }
    return common;
}

static bool peel(rsti_member *member, rsti_cpu_axis common, rsti_arena *arena) {
    rsti_shape *shape = &member->shape;
    int outer = member->own_rank - 1;
    if (shape->axes[outer].to == common.to) {
        member->own_rank--;
        return true;
    }
    rsti_cpu_axis axes[RSTI_MAX_AXES];
    memcpy(axes, shape->axes, (size_t)(outer + 1) * sizeof *axes);
    memcpy(axes + outer + 1, shape->axes + outer, (size_t)(shape->rank - outer) * sizeof *axes);
    axes[outer].extent /= common.extent;
    axes[outer + 1] =
        (rsti_cpu_axis){common.extent, axes[outer].extent * axes[outer].from, common.to};
    shape->axes = axes;
    shape->rank++;
    return rsti_shape_keep(shape, arena);
}

static void add_alone(group_search *state, rsti_member **member) {
    (*member)->own_rank = 0;
    if (!(*member)->record)
        rsti_shape_tidy(&(*member)->shape);
    state->groups[state->n_groups++] = (rsti_group){member, 1, (*member)->shape.width};
}

/* Whether the member is a transposition that is better off alone: its runs in the destination are
 * long, or no shared block could use a whole line of its source. */
static bool needs_own_tiles(const rsti_member *member) {
    rsti_shape own = rsti_own_shape(member);
    /* Only a program can write a tile, and its operands' tiles must fit a cache too. */
    if (member->record &&
        (member->record->record.kind != RST_RECORD_COMPUTE ||
         rsti_shape_bytes(&own) / own.width * member->read_bytes > RSTI_LARGEST_STAGED_BLOCK))
        return true;
    if (own.width >= RSTI_LINE_BYTES && own.rank && own.rank < member->shape.rank)
        return own.axes[own.rank].from == own.width && rsti_shape_bytes(&own) > LONGEST_SHARED_ROW;
    bool scattered = false;
    int64_t run = own.width, cells_in_line = 0;
    for (int axis = 0; axis < member->shape.rank && own.width < RSTI_LINE_BYTES; axis++) {
        int64_t stride = rsti_cpu_abs(own.axes[axis].from);
        if (axis < own.rank) {
            scattered |= stride >= RSTI_LINE_BYTES;
            run *= own.axes[axis].to == run ? own.axes[axis].extent : 1;
        } else if (stride) {
            cells_in_line = rsti_cpu_max(cells_in_line, RSTI_LINE_BYTES / stride);
        }
    }
    return scattered && cells_in_line > 1 &&
           (run > LONGEST_SHARED_RUN ||
            rsti_shape_bytes(&own) > RSTI_LARGEST_STAGED_BLOCK / cells_in_line);
}

/* Adds the cluster as a group, if it has any member, and empties it. */
static void close_cell(group_search *state, cluster *cell) {
    bool shares = cell->count > 1;
    for (size_t i = 0; shares && i < cell->count; i++)
        shares = !needs_own_tiles(cell->members[i]);
    for (size_t i = 0; !shares && i < cell->count; i++)
        add_alone(state, &cell->members[i]);
    if (shares)
        state->groups[state->n_groups++] =
            (rsti_group){cell->members, (int)cell->count, cell->bytes};
    cell->count = 0;
}

static bool is_cell(const group_search *state, const cluster *members) {
    return members->high - members->low == members->bytes &&
           members->bytes <= state->max_cell_bytes && members->count <= RSTI_MAX_MEMBERS &&
           members->sources <= RSTI_MAX_SOURCES;
}

static void divide(group_search *state, rsti_member **members, size_t count, int depth) {
    for (rsti_cpu_axis axis; count > 1 && (axis = common_axis(members, count)).extent > 1;) {
        for (size_t i = 0; i < count; i++) {
            state->failed = !peel(members[i], axis, state->arena);
            if (state->failed)
                return;
        }
    }
    cluster cell = {0}, next;
    for (size_t at = 0; at < count && !state->failed; at += next.count) {
        next = first_cluster(members + at, count - at);
        cluster both = {cell.members, cell.count + next.count, cell.low,
                        next.high,    cell.bytes + next.bytes, cell.sources + next.sources};
        if (cell.count && is_cell(state, &both)) {
            cell = both;
            continue;
        }
        close_cell(state, &cell);
        if (is_cell(state, &next))
            cell = next;
        else if (next.count < count && depth < MAX_DEPTH)
            divide(state, next.members, next.count, depth + 1);
        else
            for (size_t i = 0; i < next.count; i++)
                add_alone(state, &next.members[i]);
    }
    close_cell(state, &cell);
}

size_t rsti_find_groups(rsti_member **members, size_t count, int64_t max_cell_bytes,
                        rsti_group *groups, rsti_arena *arena) {
    group_search state = {.max_cell_bytes = max_cell_bytes, .groups = groups, .arena = arena};
    for (size_t first = 0, end = 0; first < count && !state.failed; first = end) {
        for (; end < count && members[end]->to_slot == members[first]->to_slot; end++)
            members[end]->own_rank = members[end]->shape.rank;
        divide(&state, members + first, end - first, 0);
    }
    return state.failed ? 0 : state.n_groups;
}
