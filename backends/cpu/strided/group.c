/* Finds the boxes that tile a destination together, as those of a pad, a roll or a concatenation
 * do. Their common outer axes are peeled off until what is left of them is small and has no gap. */
#include "cpu/strided/group.h"

#include <string.h>

/* Each level of the search is a smaller tangle of boxes. Deeper ones are run box by box. */
enum { MOST_DEPTH = 8 };

/* In bytes. On Zen 4, a transposition with longer runs was faster alone. */
enum { LONGEST_SHARED_RUN = 1024 };

typedef struct search {
    int64_t most_cell_bytes;
    rsti_group *groups;
    size_t n_groups;
    rsti_cpu_arena *arena;
    bool failed;
} search;

/* Pieces, and the part of the destination that their own axes cover. */
typedef struct tangle {
    rsti_piece **pieces;
    size_t count;
    int64_t low, high, bytes;
} tangle;

/* Where the destination of the axes below `rank` ends. */
static int64_t end_of(const rsti_shape *shape, int rank) {
    int64_t end = shape->to + shape->width;
    for (int axis = 0; axis < rank; axis++)
        end += (shape->axes[axis].extent - 1) * shape->axes[axis].to;
    return end;
}

/* The first piece, and all that its destination interleaves with. */
static tangle first_tangle(rsti_piece **pieces, size_t count) {
    tangle found = {.pieces = pieces, .low = pieces[0]->shape.to, .high = pieces[0]->shape.to + 1};
    for (; found.count < count && pieces[found.count]->shape.to < found.high; found.count++) {
        rsti_shape own = rsti_own_shape(pieces[found.count]);
        found.high = rsti_most(found.high, end_of(&own, own.rank));
        found.bytes += rsti_shape_bytes(&own);
    }
    return found;
}

/* Finds an axis that is outermost in every piece, or the outer part of the outermost, and whose
 * positions do not interleave. Its extent is 1 if there is none. */
static rsti_axis common_axis(rsti_piece **pieces, size_t count) {
    const rsti_axis none = {.extent = 1};
    rsti_axis common = none;
    for (size_t i = 0; i < count; i++) {
        if (pieces[i]->own_rank == 0)
            return none;
        const rsti_axis *outer = &pieces[i]->shape.axes[pieces[i]->own_rank - 1];
        if (outer->to > common.to)
            common = *outer;
    }
    for (size_t i = 0; i < count; i++) {
        const rsti_shape *shape = &pieces[i]->shape;
        const rsti_axis *outer = &shape->axes[pieces[i]->own_rank - 1];
        if (outer->extent * outer->to != common.extent * common.to ||
            (outer->to != common.to && common.to % outer->to))
            return none;
        int64_t end = end_of(shape, pieces[i]->own_rank - 1) + common.to - outer->to;
        if (end - pieces[0]->shape.to > common.to)
            return none;
    }
    return common;
}

static bool peel(rsti_piece *piece, rsti_axis common, rsti_cpu_arena *arena) {
    rsti_shape *shape = &piece->shape;
    int outer = piece->own_rank - 1;
    if (shape->axes[outer].to == common.to) {
        piece->own_rank--;
        return true;
    }
    rsti_axis axes[RSTI_MAX_AXES];
    memcpy(axes, shape->axes, (size_t)(outer + 1) * sizeof *axes);
    memcpy(axes + outer + 1, shape->axes + outer, (size_t)(shape->rank - outer) * sizeof *axes);
    axes[outer].extent /= common.extent;
    axes[outer + 1] = (rsti_axis){common.extent, axes[outer].extent * axes[outer].from, common.to};
    shape->axes = axes;
    shape->rank++;
    return rsti_shape_keep(shape, arena);
}

static void add_alone(search *state, rsti_piece **piece) {
    (*piece)->own_rank = 0;
    rsti_shape_tidy(&(*piece)->shape);
    state->groups[state->n_groups++] = (rsti_group){piece, 1, (*piece)->shape.width};
}

/* Whether the piece is a transposition that is better off alone: its runs in the destination are
 * long, or no shared block could use a whole line of its source. */
static bool needs_own_tiles(const rsti_piece *piece) {
    rsti_shape own = rsti_own_shape(piece);
    bool scattered = false;
    int64_t run = own.width, cells_in_line = 0;
    for (int axis = 0; axis < piece->shape.rank && own.width < RSTI_LINE_BYTES; axis++) {
        int64_t stride = rsti_magnitude(own.axes[axis].from);
        if (axis < own.rank) {
            scattered |= stride >= RSTI_LINE_BYTES;
            run *= own.axes[axis].to == run ? own.axes[axis].extent : 1;
        } else if (stride) {
            cells_in_line = rsti_most(cells_in_line, RSTI_LINE_BYTES / stride);
        }
    }
    return scattered && cells_in_line > 1 &&
           (run > LONGEST_SHARED_RUN ||
            rsti_shape_bytes(&own) > RSTI_LARGEST_STAGED_BLOCK / cells_in_line);
}

/* Adds the tangle as a group, if it has any piece, and empties it. */
static void close_cell(search *state, tangle *cell) {
    bool shares = cell->count > 1;
    for (size_t i = 0; shares && i < cell->count; i++)
        shares = !needs_own_tiles(cell->pieces[i]);
    for (size_t i = 0; !shares && i < cell->count; i++)
        add_alone(state, &cell->pieces[i]);
    if (shares)
        state->groups[state->n_groups++] =
            (rsti_group){cell->pieces, (int)cell->count, cell->bytes};
    cell->count = 0;
}

static bool is_cell(const search *state, const tangle *pieces) {
    return pieces->high - pieces->low == pieces->bytes && pieces->bytes <= state->most_cell_bytes &&
           pieces->count <= RSTI_MAX_MEMBERS;
}

static void divide(search *state, rsti_piece **pieces, size_t count, int depth) {
    for (rsti_axis axis; count > 1 && (axis = common_axis(pieces, count)).extent > 1;) {
        for (size_t i = 0; i < count; i++) {
            state->failed = !peel(pieces[i], axis, state->arena);
            if (state->failed)
                return;
        }
    }
    tangle cell = {0}, next;
    for (size_t at = 0; at < count && !state->failed; at += next.count) {
        next = first_tangle(pieces + at, count - at);
        tangle both = {cell.pieces, cell.count + next.count, cell.low, next.high,
                       cell.bytes + next.bytes};
        if (cell.count && is_cell(state, &both)) {
            cell = both;
            continue;
        }
        close_cell(state, &cell);
        if (is_cell(state, &next))
            cell = next;
        else if (next.count < count && depth < MOST_DEPTH)
            divide(state, next.pieces, next.count, depth + 1);
        else
            for (size_t i = 0; i < next.count; i++)
                add_alone(state, &next.pieces[i]);
    }
    close_cell(state, &cell);
}

size_t rsti_find_groups(rsti_piece **pieces, size_t count, int64_t most_cell_bytes,
                        rsti_group *groups, rsti_cpu_arena *arena) {
    search state = {.most_cell_bytes = most_cell_bytes, .groups = groups, .arena = arena};
    for (size_t first = 0, end = 0; first < count && !state.failed; first = end) {
        for (; end < count && pieces[end]->to_slot == pieces[first]->to_slot; end++)
            pieces[end]->own_rank = pieces[end]->shape.rank;
        divide(&state, pieces + first, end - first, 0);
    }
    return state.failed ? 0 : state.n_groups;
}
