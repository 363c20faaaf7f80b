/* Small jobs, in which starting a kernel costs more than moving the bytes. A box is one step, and
 * neighbours that are only a few moves each become one list of moves. */
#include "cpu/block/step.h"

#include <stdio.h>

/* A kernel's start takes about as long as MOVES_PER_START listed moves. */
enum { MOVES_PER_START = 16, MAX_BATCHED = 32, MAX_BATCHED_RANK = 4 };

/* Boxes between the same two slots, as moves of 2^shift bytes. */
typedef struct move_batch {
    size_t count;
    int shift;
    int64_t moves;
    rsti_shape shapes[MAX_BATCHED];
    rsti_cpu_axis axes[MAX_BATCHED][MAX_BATCHED_RANK];
} move_batch;

/* Takes boxes from the start of the list. Returns whether listing their moves is worth it. */
static bool find_batch(move_batch *found, size_t count, const rst_record *const *records,
                       const rsti_kernels *kernels) {
    found->shift = kernels->paired[5] ? 5 : 4;
    for (found->count = 0; found->count < count && found->count < MAX_BATCHED; found->count++) {
        const rst_box *box = (const rst_box *)records[found->count],
                      *first = (const rst_box *)*records;
        if (box->src_slot != first->src_slot || box->move.dst_slot != first->move.dst_slot ||
            box->move.rank > MAX_BATCHED_RANK)
            break;
        rsti_shape *shape = &found->shapes[found->count];
        shape->axes = found->axes[found->count];
        rsti_shape_from_box(shape, box);
        rsti_shape_tidy(shape);
        found->shift = (int)rsti_cpu_min(found->shift, rsti_log2(shape->width));
    }
    found->moves = 0;
    for (size_t i = 0; i < found->count; i++) {
        rsti_shape moves = found->shapes[i];
        moves.width = ((moves.width - 1) >> found->shift) + 1;
        found->moves += rsti_shape_bytes(&moves);
    }
    return found->count > 1 && found->moves <= (int64_t)found->count * MOVES_PER_START;
}

static bool list_moves(rsti_builder *builder, const move_batch *boxes, int from_slot, int to_slot) {
    int64_t *from = rsti_cpu_take(builder->request->arena, 2 * (size_t)boxes->moves, sizeof *from);
    if (!from)
        return false;
    int64_t *to = from + boxes->moves, size = (int64_t)1 << boxes->shift;
    builder->label = (rsti_label){"listed moves", size};
    const rsti_patch patch = {.width = size,
                              .columns.extent = boxes->moves,
                              .layers.extent = 1,
                              .from_columns.offsets = from,
                              .to_rows.offsets = to};
    for (const rsti_shape *shape = boxes->shapes; shape < boxes->shapes + boxes->count; shape++) {
        rsti_runs walk;
        for (rsti_runs_start(&walk, shape); walk.shape; rsti_runs_step(&walk)) {
            for (int64_t at = 0; at < shape->width; at += size) {
                *from++ = walk.from + rsti_cpu_min(at, shape->width - size);
                *to++ = walk.to + rsti_cpu_min(at, shape->width - size);
            }
        }
    }
    return rsti_plan_patch(builder, builder->request->kernels->paired[boxes->shift], &patch,
                           from_slot, to_slot);
}

static bool plan_box(rsti_builder *builder, const rst_box *box) {
    rsti_cpu_axis axes[RSTI_MAX_AXES];
    rsti_shape shape = {.axes = axes};
    rsti_shape_from_box(&shape, box);
    return rsti_plan_move(builder, &shape, (int)box->src_slot, (int)box->move.dst_slot);
}

typedef struct small_job {
    rsti_cpu_job base;
    rsti_cpu_step *steps;
    rsti_label labels[]; /* for each box */
} small_job;

static bool run(const rsti_cpu_job *job, int64_t first, int64_t end, const rsti_cpu_call *call) {
    (void)first, (void)end;
    rsti_block block;
    block.places = call->addresses;
    block.pipeline = NULL;
    for (const rsti_cpu_step *step = ((const small_job *)job)->steps; step; step = step->next)
        step->run(step, &block);
    return true;
}

static void describe(const rsti_cpu_job *job, size_t record, char *text, size_t capacity) {
    rsti_label label = ((const small_job *)job)->labels[record];
    snprintf(text, capacity, "%s of %lld-byte elements", label.kernel, (long long)label.width);
}

static int64_t estimate(const rsti_cpu_request *request, const rst_record *record) {
    const rst_move *move = (const rst_move *)record;
    bool fits = request->plain_bytes <= request->resources->l1_bytes / 2 &&
                !(move->flags & RST_MOVE_EXCHANGE);
    return fits && rsti_is_plain_box(record) ? move->count * move->element_bytes : RSTI_DECLINED;
}

static rsti_cpu_job *plan(const rsti_cpu_request *request) {
    const size_t count = request->count;
    const rst_record *const *records = request->records;
    small_job *job = rsti_cpu_take(request->arena, 1, sizeof *job + count * sizeof(rsti_label));
    if (!job)
        return NULL;
    job->base = (rsti_cpu_job){run, describe, .tasks = 1, .cost = request->plain_bytes};
    rsti_builder builder = {request, &job->steps, .job_bytes = request->plain_bytes};
    for (size_t at = 0, unbatched_until = 0; at < count;) {
        const rst_box *box = (const rst_box *)records[at];
        move_batch found;
        bool batched = false;
        if (at >= unbatched_until && at + 1 < count) {
            batched = find_batch(&found, count - at, records + at, request->kernels);
            unbatched_until = at + found.count;
        }
        if (batched ? !list_moves(&builder, &found, (int)box->src_slot, (int)box->move.dst_slot)
                    : !plan_box(&builder, box))
            return NULL;
        for (size_t end = batched ? unbatched_until : at + 1; at < end; at++)
            job->labels[at] = builder.label;
    }
    return &job->base;
}

const rsti_cpu_strategy rsti_small_strategy = {1 << RST_RECORD_BOX, true, estimate, plan};
