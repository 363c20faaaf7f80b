/* The core's plan for a batch of blocks: moves, combinations and arithmetic.
 *
 * Offsets and picks are a plan's arguments, so all batches of one shape share it. */
#include "mpi/block.h"

#include <search.h>

enum { SOURCE = -1, DESTINATION = -2, MOST_INPUTS = RST_PARAMS_MAX_OPERANDS + 2 };

/* An input of a block's plan, beside the picks, which come first. */
typedef struct input {
    int what; /* the number of an operand, or one of the block's sides */
    rsti_mpi_place place;
} input;

/* A block as it is being declared. */
typedef struct draft {
    rst_graph *graph;
    const rsti_mpi_block *block;
    rst_expr *picks[RST_MAX_RANK][2];
} draft;

static bool combines(const rst_mpi_plan *owner, const rsti_mpi_block *block) {
    return owner->is_reversed && block->places[RSTI_MPI_TO].buffer != RSTI_MPI_STAGING;
}

/* The operands beside the block's own that it reads. */
static rst_u32 other_operands(const rsti_mpi_block *block) {
    if (!block->operand)
        return 0;
    const rsti_mpi_program *program = block->operand->program;
    int last = rsti_mpi_is_computed(block, RSTI_MPI_TO) ? program->result : block->operand->sent;
    return program->nodes[last].operands & ~program->nodes[block->operand->load].operands;
}

bool rsti_mpi_updates(const rst_mpi_plan *owner, const rsti_mpi_block *block) {
    bool updates = combines(owner, block) || rsti_mpi_has_picks(block, RSTI_MPI_TO);
    for (rst_u32 others = other_operands(block), k = 0; others >> k; k++)
        updates |= others >> k & 1 && block->operand->program->operands[k].role == RSTI_MPI_HELD;
    return updates;
}

static size_t list_inputs(const rst_mpi_plan *owner, const rsti_mpi_block *block, input *inputs) {
    input *next = inputs;
    if (block->places[RSTI_MPI_FROM].buffer != RSTI_MPI_POSITIONS)
        *next++ = (input){SOURCE, block->places[RSTI_MPI_FROM]};
    if (rsti_mpi_updates(owner, block))
        *next++ = (input){DESTINATION, block->places[RSTI_MPI_TO]};
    for (rst_u32 others = other_operands(block), k = 0; others >> k; k++) {
        const rsti_mpi_operand *operand = &block->operand->program->operands[k];
        if (!(others >> k & 1) || operand->role == RSTI_MPI_HELD)
            continue;
        *next = (input){(int)k, operand->place};
        next++->place.offset += operand->scale * block->places[RSTI_MPI_TO].offset;
    }
    return (size_t)(next - inputs);
}

/* Declares an array with one side's strides times `scale`, and gives the block's elements in it. */
static rst_expr *declare(const draft *own, unsigned side, rst_dtype dtype, int64_t scale,
                         rst_expr **array) {
    const rsti_mpi_block *block = own->block;
    int64_t extents[RST_MAX_RANK] = {0}, shape[RST_MAX_RANK] = {0}, strides[RST_MAX_RANK] = {0};
    for (int d = 0; d < block->rank; d++) {
        extents[d] = block->dims[d].extent;
        strides[d] = block->dims[d].strides[side] * scale;
        shape[d] = strides[d] ? rsti_mpi_reach(&block->dims[d], side) : 1;
    }
    rst_expr *view = *array = rst_input(own->graph, NULL, dtype, block->rank, shape, strides);
    for (int d = 0; d < block->rank; d++)
        if (block->dims[d].picks[side])
            view = rst_take(view, own->picks[d][side], d, RST_MODE_RAISE, NULL);
    return rst_broadcast(view, block->rank, extents);
}

/* The source's offsets themselves. */
static rst_expr *positions(const draft *own) {
    rst_graph *graph = own->graph;
    const rsti_mpi_block *block = own->block;
    rst_expr *sum = rst_constant(graph, RST_I64, 0, NULL, &block->places[RSTI_MPI_FROM].offset);
    for (const rsti_mpi_dim *dim = block->dims; dim < block->dims + block->rank; dim++) {
        rst_expr *along = dim->picks[RSTI_MPI_FROM] ? own->picks[dim - block->dims][RSTI_MPI_FROM]
                                                    : rst_arange(graph, 0, dim->extent, 1);
        rst_expr *stride = rst_constant(graph, RST_I64, 0, NULL, &dim->strides[RSTI_MPI_FROM]);
        sum = rst_binary(RST_BINARY_ADD, rst_new_axis(sum, -1),
                         rst_binary(RST_BINARY_MULTIPLY, along, stride));
    }
    return sum;
}

/* Runs the block's part of its program. `values` has the operands that are not in the output. */
static rst_expr *compute(const rsti_mpi_block *block, rst_expr *source, rst_expr *destination,
                         rst_expr **values) {
    const rsti_mpi_operand *own = block->operand;
    const rsti_mpi_program *program = own->program;
    values[rsti_mpi_is_computed(block, RSTI_MPI_FROM) ? own->load : own->sent] = source;
    if (!rsti_mpi_is_computed(block, RSTI_MPI_TO))
        return rsti_mpi_express(program, values, own->sent);
    for (const rsti_mpi_operand *x = program->operands; x < program->operands + program->n_operands;
         x++)
        if (x->role == RSTI_MPI_HELD)
            values[x->sent] = rst_reinterpret(destination, rsti_mpi_node_dtype(program, x->sent));
    return rsti_mpi_express(program, values, program->result);
}

static rst_output declare_block(const rst_mpi_plan *owner, rst_graph *graph,
                                const rsti_mpi_block *block, int64_t *strides) {
    input inputs[MOST_INPUTS];
    rst_expr *values[RSTI_MPI_MOST_NODES] = {NULL};
    rst_expr *source = NULL, *destination = NULL, *alias = NULL, *array;
    draft own = {.graph = graph, .block = block};
    for (int d = 0; d < block->rank; d++)
        for (unsigned side = 0; side < 2; side++)
            if (block->dims[d].picks[side])
                own.picks[d][side] =
                    rst_input(graph, NULL, RST_I64, 1, &block->dims[d].extent, NULL);
    if (block->places[RSTI_MPI_FROM].buffer == RSTI_MPI_POSITIONS)
        source = rst_reinterpret(positions(&own), rsti_mpi_side_dtype(block, RSTI_MPI_FROM));
    for (size_t k = 0, count = list_inputs(owner, block, inputs); k < count; k++) {
        if (inputs[k].what == SOURCE) {
            source =
                declare(&own, RSTI_MPI_FROM, rsti_mpi_side_dtype(block, RSTI_MPI_FROM), 1, &array);
        } else if (inputs[k].what == DESTINATION) {
            destination =
                declare(&own, RSTI_MPI_TO, rsti_mpi_side_dtype(block, RSTI_MPI_TO), 1, &alias);
        } else {
            const rsti_mpi_operand *x = &block->operand->program->operands[inputs[k].what];
            rst_dtype dtype = rsti_mpi_node_dtype(x->program, x->sent);
            values[x->sent] = x->role == RSTI_MPI_UNIFORM
                                  ? rst_input(graph, NULL, dtype, 0, NULL, NULL)
                                  : declare(&own, RSTI_MPI_TO, dtype, x->scale, &array);
        }
    }
    rst_expr *result = block->operand ? compute(block, source, destination, values) : source;
    if (combines(owner, block) || rsti_mpi_has_picks(block, RSTI_MPI_TO))
        result = rst_assign(alias, destination, result, owner->op);
    for (int d = 0; d < block->rank; d++)
        strides[d] = block->dims[d].strides[RSTI_MPI_TO];
    return (rst_output){.expr = result, .strides = alias ? NULL : strides, .alias = alias};
}

/* Whether a block of the way back may reach an element twice. That takes a device longer. */
static bool may_repeat(const rst_mpi_plan *owner, const rsti_mpi_block *block) {
    bool repeats = false;
    for (int d = 0; combines(owner, block) && d < block->rank; d++) {
        const rsti_mpi_dim *dim = &block->dims[d];
        repeats |= dim->strides[RSTI_MPI_TO] == 0;
        for (int64_t i = 1; dim->picks[RSTI_MPI_TO] && !repeats && i < dim->extent; i++)
            repeats = rsti_mpi_pick(owner, dim, RSTI_MPI_TO, i) <=
                      rsti_mpi_pick(owner, dim, RSTI_MPI_TO, i - 1);
    }
    return repeats;
}

static rst_status plan_blocks(const rst_mpi_plan *owner, size_t count, const rsti_mpi_block *blocks,
                              rst_plan **plan) {
    rst_graph *graph = rst_graph_new();
    rst_output *outputs = calloc(count, sizeof *outputs);
    int64_t(*strides)[RST_MAX_RANK] = calloc(count, sizeof *strides);
    rst_status status = outputs && strides ? RST_OK : rsti_mpi_no_memory();
    for (size_t k = 0; status == RST_OK && k < count; k++)
        outputs[k] = declare_block(owner, graph, &blocks[k], strides[k]);
    rst_plan_options options = {.size = sizeof options,
                                .flags = RST_PLAN_NO_OVERLAP | RST_PLAN_VALID_INDICES |
                                         (may_repeat(owner, blocks) ? 0 : RST_PLAN_UNIQUE_INDICES),
                                .threads = owner->options.threads};
    if (status == RST_OK)
        status = rsti_mpi_core(rst_plan_create(rst_queue_context(owner->queue),
                                               rst_queue_device(owner->queue), count, outputs,
                                               &options, plan));
    rst_graph_free(graph);
    free(outputs);
    free(strides);
    return status;
}

/* All that a plan depends on, as words. The tree of shapes holds no reference to its plans. */
typedef struct shape {
    rst_plan *plan;
    rsti_mpi_list words;
} shape;

static int compare_shapes(const void *first, const void *second) {
    const rsti_mpi_list *a = &((const shape *)first)->words, *b = &((const shape *)second)->words;
    if (a->count != b->count)
        return a->count < b->count ? -1 : 1;
    return memcmp(a->items, b->items, a->count * sizeof(int64_t));
}

static void free_shape(void *own) {
    if (own)
        free(((shape *)own)->words.items);
    free(own);
}

void rsti_mpi_free_shapes(void *shapes) {
    tdestroy(shapes, free_shape);
}

static bool add_shape(const rst_mpi_plan *owner, const rsti_mpi_block *block, shape *own) {
    const rsti_mpi_place *from = &block->places[RSTI_MPI_FROM];
    int64_t head[] = {(int64_t)from->buffer,
                      from->buffer == RSTI_MPI_POSITIONS ? from->offset : 0,
                      (int64_t)block->places[RSTI_MPI_TO].buffer,
                      (int64_t)block->dtype,
                      (intptr_t)block->operand,
                      may_repeat(owner, block),
                      block->rank};
    size_t length = sizeof head / sizeof *head;
    int64_t *next = rsti_mpi_append(&own->words, length + 5 * (size_t)block->rank, sizeof *next);
    if (!next)
        return false;
    next = mempcpy(next, head, sizeof head);
    for (const rsti_mpi_dim *dim = block->dims; dim < block->dims + block->rank; dim++) {
        *next++ = dim->extent;
        for (unsigned side = 0; side < 2; side++) {
            *next++ = dim->strides[side];
            *next++ = dim->picks[side] ? dim->reaches[side] : 0;
        }
    }
    return true;
}

static rst_status find_plan(const rst_mpi_plan *owner, void **shapes, size_t count,
                            const rsti_mpi_block *blocks, rst_plan **plan) {
    shape *own = calloc(1, sizeof *own);
    bool ok = own;
    for (size_t k = 0; ok && k < count; k++)
        ok = add_shape(owner, &blocks[k], own);
    shape **found = ok ? tsearch(own, shapes, compare_shapes) : NULL;
    if (found && *found == own) {
        rst_status status = plan_blocks(owner, count, blocks, plan);
        own->plan = *plan;
        return status;
    }
    free_shape(own);
    if (!found)
        return rsti_mpi_no_memory();
    *plan = rst_plan_retain((*found)->plan);
    return RST_OK;
}

static bool add_place(rst_mpi_plan *owner, rsti_mpi_place place) {
    rsti_mpi_place *room = rsti_mpi_append(&owner->places, 1, sizeof *room);
    if (room)
        *room = place;
    return room;
}

static bool add_inputs(rst_mpi_plan *owner, const rsti_mpi_block *block) {
    bool ok = true;
    for (const rsti_mpi_dim *dim = block->dims; dim < block->dims + block->rank; dim++)
        for (unsigned side = 0; side < 2; side++)
            if (dim->picks[side])
                ok &= add_place(owner, (rsti_mpi_place){RSTI_MPI_PICKS, dim->picks[side] * 8});
    input inputs[MOST_INPUTS];
    for (size_t i = 0, n = list_inputs(owner, block, inputs); i < n; i++)
        ok &= add_place(owner, inputs[i].place);
    return ok;
}

rst_status rsti_mpi_make_step(rst_mpi_plan *owner, void **shapes, size_t count,
                              const rsti_mpi_block *blocks, rsti_mpi_step *step) {
    bool ok = true;
    step->first_place = owner->places.count;
    for (size_t k = 0; k < count; k++)
        ok &= add_inputs(owner, &blocks[k]);
    for (size_t k = 0; k < count; k++)
        ok &= add_place(owner, blocks[k].places[RSTI_MPI_TO]);
    step->n_places = owner->places.count - step->first_place;
    return ok ? find_plan(owner, shapes, count, blocks, &step->plan) : rsti_mpi_no_memory();
}
