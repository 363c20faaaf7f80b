/* A small box is one nest. Neighbours that are only a few moves each become one list of moves. */
#include "cpu/strided/small.h"
#include "cpu/kernels/flow.h"

/* A kernel's start takes about as long as MOVES_PER_START listed moves. */
enum { MOVES_PER_START = 16, MOST_BATCHED = 32, MOST_BATCHED_RANK = 4 };

/* Boxes between the same two slots, as moves of 2^shift bytes. */
typedef struct batch {
    size_t count;
    int shift;
    int64_t moves;
    rsti_shape shapes[MOST_BATCHED];
    rsti_axis axes[MOST_BATCHED][MOST_BATCHED_RANK];
} batch;

/* Takes boxes from the start of the list. Returns whether listing their moves is worth it. */
static bool find_batch(batch *found, size_t count, const rst_box *const *boxes,
                       const rsti_kernels *kernels) {
    found->shift = kernels->paired[5] ? 5 : 4;
    for (found->count = 0; found->count < count && found->count < MOST_BATCHED; found->count++) {
        const rst_box *box = boxes[found->count];
        if (box->src_slot != boxes[0]->src_slot || box->move.dst_slot != boxes[0]->move.dst_slot ||
            box->move.rank > MOST_BATCHED_RANK)
            break;
        rsti_shape *shape = &found->shapes[found->count];
        shape->axes = found->axes[found->count];
        rsti_shape_from_box(shape, box);
        found->shift = (int)rsti_least(found->shift, rsti_log2(shape->width));
    }
    found->moves = 0;
    for (size_t i = 0; i < found->count; i++) {
        rsti_shape moves = found->shapes[i];
        moves.width = ((moves.width - 1) >> found->shift) + 1;
        found->moves += rsti_shape_bytes(&moves);
    }
    return found->count > 1 && found->moves <= (int64_t)found->count * MOVES_PER_START;
}

static bool list_moves(rsti_nest *nest, const batch *boxes, const rsti_kernels *kernels,
                       rsti_cpu_arena *arena) {
    int64_t *from = rsti_cpu_arena_take(arena, 2 * (size_t)boxes->moves, sizeof *from);
    if (!from)
        return false;
    int64_t *to = from + boxes->moves, size = (int64_t)1 << boxes->shift;
    nest->name = "listed moves";
    nest->kernel = kernels->paired[boxes->shift];
    nest->patch = (rsti_patch){.width = size,
                               .columns.extent = boxes->moves,
                               .layers.extent = 1,
                               .from_columns.offsets = from,
                               .to_rows.offsets = to};
    for (const rsti_shape *shape = boxes->shapes; shape < boxes->shapes + boxes->count; shape++) {
        rsti_walk walk;
        for (rsti_walk_start(&walk, shape); walk.shape; rsti_walk_step(&walk)) {
            for (int64_t at = 0; at < shape->width; at += size) {
                *from++ = walk.from + rsti_least(at, shape->width - size);
                *to++ = walk.to + rsti_least(at, shape->width - size);
            }
        }
    }
    return true;
}

static bool plan_box(rsti_nest *nest, const rst_box *box, const rsti_kernels *kernels,
                     rsti_cpu_arena *arena) {
    rsti_axis axes[RSTI_MAX_AXES];
    rsti_shape shape = {.axes = axes};
    rsti_shape_from_box(&shape, box);
    return rsti_nest_plan(nest, &shape, kernels, false, arena);
}

size_t rsti_plan_small_steps(rsti_small_step *steps, size_t count, const rst_box *const *boxes,
                             const rsti_kernels *kernels, rsti_cpu_arena *arena) {
    size_t n_steps = 0;
    for (size_t at = 0, unbatched_until = 0; at < count; at = steps[n_steps++].end) {
        rsti_small_step *step = &steps[n_steps];
        step->from_slot = boxes[at]->src_slot;
        step->to_slot = boxes[at]->move.dst_slot;
        batch found;
        bool batched = false;
        if (at >= unbatched_until && at + 1 < count) {
            batched = find_batch(&found, count - at, boxes + at, kernels);
            unbatched_until = at + found.count;
        }
        step->end = batched ? unbatched_until : at + 1;
        if (batched ? !list_moves(&step->nest, &found, kernels, arena)
                    : !plan_box(&step->nest, boxes[at], kernels, arena))
            return 0;
    }
    return n_steps;
}
