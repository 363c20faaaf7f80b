/* Writes a piece that computes as a record: a program, and a box or a map for each operand. */
#include "base/checked.h"
#include "base/status.h"
#include "plan/blob.h"

#include <string.h>

typedef struct program {
    rst_instruction instructions[RST_PARAMS_MAX_INSTRUCTIONS];
    const rsti_stage *operands[RST_PARAMS_MAX_OPERANDS];
    unsigned operand_types[RST_PARAMS_MAX_OPERANDS];
    rst_u32 n_instructions, n_operands;
    unsigned stack[RST_PARAMS_MAX_DEPTH]; /* of types */
    rst_u32 depth, most_depth;
    bool too_long;
} program;

/* Appends an instruction that replaces `count` values with one. */
static void append(program *p, rst_instruction instruction, rst_u32 count) {
    p->too_long |= p->n_instructions == RST_PARAMS_MAX_INSTRUCTIONS ||
                   p->depth - count == RST_PARAMS_MAX_DEPTH;
    if (p->too_long)
        return;
    p->instructions[p->n_instructions++] = instruction;
    p->depth -= count;
    p->stack[p->depth++] = instruction.result;
    p->most_depth = p->depth > p->most_depth ? p->depth : p->most_depth;
}

static void exchange(program *p) {
    if (p->too_long)
        return;
    unsigned top = p->stack[p->depth - 1], below = p->stack[p->depth - 2];
    p->stack[p->depth - 2] = top;
    append(p, (rst_instruction){RST_DO_EXCHANGE, top, below, 0}, 1);
}

static void load(program *p, const rsti_stage *stage, unsigned type) {
    rst_u32 k = 0;
    while (k < p->n_operands &&
           (p->operand_types[k] != type ||
            (p->operands[k] != stage && !rsti_lead_the_same_way(p->operands[k], stage))))
        k++;
    p->too_long |= k == RST_PARAMS_MAX_OPERANDS;
    if (k == p->n_operands && !p->too_long) {
        p->operands[p->n_operands] = stage;
        p->operand_types[p->n_operands++] = type;
    }
    append(p, (rst_instruction){RST_DO_LOAD, type, type, k}, 0);
}

/* Orders an instruction's operands so that they need the least stack, which it gives. Exchanges of
 * the top two can restore any order in which operand 0 is no later than second. */
static int find_order(const rsti_stage *stage, size_t order[3]) {
    int depths[3] = {0}, most = 1;
    if (stage->action != RSTI_COMPUTE)
        return 1;
    for (size_t k = 0; k < stage->n_parts; k++)
        depths[k] = find_order(stage->parts[k].stage, order);
    size_t deeper = depths[2] > depths[1] ? 2 : 1;
    bool leads = depths[deeper] > depths[0];
    order[0] = leads ? deeper : 0;
    order[1] = leads ? 0 : deeper;
    order[2] = 3 - deeper;
    for (size_t k = 0; k < stage->n_parts; k++)
        most = (int)rsti_max(most, depths[order[k]] + (int)k);
    return most;
}

static void write_value(program *p, const rsti_stage *stage, unsigned type) {
    if (stage->action != RSTI_COMPUTE) {
        load(p, stage, type);
        return;
    }
    size_t order[3] = {0};
    find_order(stage, order);
    for (size_t k = 0; k < stage->n_parts && !p->too_long; k++) {
        write_value(p, stage->parts[order[k]].stage, rsti_operand_type(stage, order[k]));
        if (k > 0 && order[k] == k - 1)
            exchange(p);
    }
    if (!p->too_long)
        append(p, (rst_instruction){stage->instruction, stage->type, stage->result, 0},
               (rst_u32)stage->n_parts);
}

/* A combining assignment's values, and then the destination's element, make one more instruction.
 * Of two equal numbers, a minimum takes the value and a maximum keeps the element. */
static void write_program(program *p, const rsti_piece *piece) {
    static const rst_u32 actions[] = {[RST_OP_ADD] = RST_DO_ADD,
                                      [RST_OP_MULTIPLY] = RST_DO_MULTIPLY,
                                      [RST_OP_MIN] = RST_DO_MINIMUM,
                                      [RST_OP_MAX] = RST_DO_MAXIMUM};
    unsigned type = rsti_type_for(piece->dtype);
    rst_instruction swap = {RST_DO_SWAP_BYTES, type, type, 0};
    bool swaps = piece->dtype & RST_SWAPPED && rst_type_bytes(type) > 1;
    p->n_instructions = p->n_operands = p->depth = p->most_depth = 0;
    p->too_long = false;
    write_value(p, piece->src.stage, type);
    if (piece->op == RST_OP_SET || p->too_long)
        return;
    if (swaps)
        append(p, swap, 1);
    load(p, piece->dst.stage, type);
    if (swaps)
        append(p, swap, 1);
    if (piece->op == RST_OP_MIN)
        exchange(p);
    append(p, (rst_instruction){actions[piece->op], type, type, 0}, 2);
    if (swaps)
        append(p, swap, 1);
}

bool rsti_program_fits(const rsti_piece *piece) {
    program p;
    write_program(&p, piece);
    return !p.too_long;
}

/* Makes the destination's strides positive, and sorts the variables by them. */
static bool sort_variables(rsti_algebra *algebra, rsti_piece *piece) {
    for (int d = 0; d < piece->rank; d++) {
        const rsti_term *variable = piece->variables[d];
        if (rsti_weight_of(&piece->dst.stage->form, variable) > 0)
            continue;
        rsti_form value = rsti_variable(algebra, variable->length);
        if (!rsti_piece_substitute(algebra, piece, variable,
                                   rsti_affine(algebra, &value, -1, variable->high)))
            return false;
    }
    rsti_term **sorted = rsti_take(algebra, (size_t)piece->rank, sizeof *sorted);
    const rsti_form *dst = &piece->dst.stage->form;
    for (int d = 0; sorted && d < piece->rank; d++) {
        int64_t weight = rsti_weight_of(dst, piece->variables[d]);
        int at = d;
        for (; at > 0 && rsti_weight_of(dst, sorted[at - 1]) < weight; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = piece->variables[d];
    }
    piece->variables = sorted;
    return sorted;
}

static bool has_shared(const rsti_stage *stage) {
    bool found = stage->action == RSTI_SHARED;
    for (size_t k = 0; !found && k < stage->n_parts; k++)
        found = has_shared(stage->parts[k].stage);
    return found;
}

/* An operand as a piece of its own, whose destination is a dense array in no memory. */
typedef struct operand {
    rsti_piece piece;
    rsti_buffer buffer;
    rsti_place place;
} operand;

/* Gives its box, if it is one. */
static rsti_box *start_operand(rsti_algebra *algebra, operand *o, const rsti_piece *piece,
                               const rsti_stage *stage, unsigned type) {
    int64_t size = rst_type_bytes(type), bytes = size;
    bool overflow = false;
    rsti_sum_start(algebra, 0);
    for (int d = piece->rank - 1; d >= 0; d--) {
        rsti_sum_term(algebra, piece->variables[d], bytes);
        bytes = rsti_mul(bytes, piece->variables[d]->length, &overflow);
    }
    rsti_form offset = rsti_sum_end(algebra);
    if (overflow)
        rsti_algebra_overflow(algebra);
    o->buffer = (rsti_buffer){.high = bytes, .grain = size, .element_bytes = size};
    o->place = (rsti_place){.buffer = &o->buffer};
    o->piece = (rsti_piece){.rank = piece->rank,
                            .variables = piece->variables,
                            .src = {stage, has_shared(stage) ? piece->src.shared : NULL},
                            .dst = {rsti_stage_buffer(algebra, &o->place, &offset, size), NULL},
                            .dtype = RST_DTYPE(RST_KIND_OPAQUE, size)};
    bool may_be_box = algebra->simplify && !(stage->computes && stage->n_parts);
    return may_be_box && algebra->status == RST_OK ? rsti_box_as_it_is(algebra, &o->piece) : NULL;
}

static bool reads_destination(const rsti_stage *stage, const rsti_stage *dst) {
    bool found = rsti_stages_coincide(stage, dst);
    for (size_t k = 0; !found && k < stage->n_parts; k++)
        found = reads_destination(stage->parts[k].stage, dst);
    return found;
}

static rst_link write_list(rsti_blob *blob, const void *items, size_t count, size_t size) {
    rst_link link;
    void *room = rsti_blob_table(blob, count, size, &link);
    if (room)
        memcpy(room, items, count * size);
    return link;
}

/* Merges the dimensions of `result`, which is the destination's box, as the operands allow. */
static rst_link write_operands(rsti_blob *blob, const rsti_piece *piece, const program *p,
                               rsti_box *result) {
    rsti_algebra *algebra = &blob->planner->algebra;
    operand operands[RST_PARAMS_MAX_OPERANDS];
    rsti_box *boxes[RST_PARAMS_MAX_OPERANDS + 1];
    rst_link links[RST_PARAMS_MAX_OPERANDS];
    bool all_boxes = true;
    for (rst_u32 k = 0; k < p->n_operands; k++) {
        boxes[k] = start_operand(algebra, &operands[k], piece, p->operands[k], p->operand_types[k]);
        all_boxes &= boxes[k] != NULL;
    }
    boxes[p->n_operands] = result;
    if (all_boxes)
        rsti_boxes_merge(boxes, p->n_operands + 1);
    for (rst_u32 k = 0; k < p->n_operands; k++) {
        if (algebra->status != RST_OK)
            return 0;
        links[k] = boxes[k] ? rsti_emit_box(blob, boxes[k], 0)
                            : rsti_emit_map(blob, &operands[k].piece, &operands[k].buffer);
        if (links[k] && p->operands[k]->computes)
            ((rst_move *)(blob->bytes + links[k]))->flags |= RST_MOVE_POSITION;
    }
    return write_list(blob, links, p->n_operands, sizeof *links);
}

rst_link rsti_emit_compute(rsti_blob *blob, const rsti_piece *unsorted) {
    rsti_algebra *algebra = &blob->planner->algebra;
    rsti_piece piece = *unsorted;
    if (algebra->status != RST_OK || !sort_variables(algebra, &piece))
        return 0;
    rsti_piece alone = piece;
    alone.src = piece.dst;
    alone.op = RST_OP_SET;
    rsti_box *result = rsti_box_as_it_is(algebra, &alone);
    if (!result)
        return 0;
    program p;
    write_program(&p, &piece);
    if (p.too_long) {
        algebra->status = rsti_fail(RST_ERROR_LIMIT, "a computation is too long for one program");
        return 0;
    }
    rst_compute written = {.move = rsti_move_of(blob, &alone),
                           .n_operands = p.n_operands,
                           .n_instructions = p.n_instructions,
                           .depth = p.most_depth};
    written.operands = write_operands(blob, &piece, &p, result);
    written.instructions =
        write_list(blob, p.instructions, p.n_instructions, sizeof *p.instructions);
    for (rst_u32 k = 0; k < p.n_instructions; k++)
        written.types |= 1U << p.instructions[k].type | 1U << p.instructions[k].result;
    if (piece.op != RST_OP_SET || reads_destination(piece.src.stage, piece.dst.stage))
        written.move.flags |= RST_MOVE_IN_PLACE;
    written.dst_offset = rsti_emit_destination(blob, result, &written.move);
    written.move.rank = (rst_u32)result->rank;
    written.move.count = 1;
    size_t bytes = sizeof written + (size_t)result->rank * sizeof(rst_dim);
    written.move.record = (rst_record){RST_RECORD_COMPUTE, (rst_u32)bytes};
    rst_link link;
    rst_compute *room = rsti_blob_append(blob, bytes, &link);
    if (!room)
        return 0;
    rst_dim *dims = (rst_dim *)(room + 1);
    for (int d = 0; d < result->rank; d++) {
        const rsti_box_dim *dim = &result->dims[d];
        dims[d] = (rst_dim){dim->extent, 0, dim->strides[RSTI_DST], RST_DIM_DISTINCT, 0};
        written.move.count *= dim->extent;
    }
    *room = written;
    return link;
}
