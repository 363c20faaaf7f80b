/* Finds the sources of operands, and reads them: by the strided kernels, by a gather or by a map.
 */
#include "cpu/block/operands.h"

#include "cpu/read/gather.h"
#include "cpu/read/map.h"

enum {
    MIN_PLAIN_BYTES = 2048,
    MAX_ROW_BYTES = 32 << 10,
};

/* Further than any run of a source. */
#define FAR_APART ((int64_t)1 << 40)

int rsti_count_operands(const rst_move *record) {
    return record->record.kind == RST_RECORD_COMPUTE
               ? (int)((const rst_compute *)record)->n_operands
               : 1;
}

const rst_move *rsti_operand_of(const rst_header *params, const rst_move *record, int k) {
    return record->record.kind == RST_RECORD_COMPUTE
               ? rst_operand(params, (const rst_compute *)record, (rst_u32)k)
               : record;
}

static const rst_box *as_box(const rst_move *operand) {
    return operand->record.kind == RST_RECORD_BOX ? (const rst_box *)operand : NULL;
}

int rsti_sources_of(const rst_move *operand) {
    return 1 + (as_box(operand) ? (int)as_box(operand)->n_lookups : 0);
}

/* Whether its lookups can be done apart from its elements. */
static bool is_unguarded(const rst_header *params, const rst_box *box) {
    const rst_lookup *lookups = rst_follow(params, box->lookups);
    for (uint32_t k = 0; k < box->n_lookups; k++)
        if (lookups[k].fold == RST_FOLD_GUARD)
            return false;
    return true;
}

int rsti_plain_rank(const rst_header *params, const rst_box *box) {
    int first = (int)box->move.rank;
    int64_t bytes = box->move.element_bytes, pitch = INT64_MAX;
    for (; first > 0 && !rsti_lookups_along(params, box, first - 1, first); first--) {
        bytes = rsti_cpu_cost(bytes, rst_dims(&box->move.record)[first - 1].extent);
        pitch = rsti_cpu_min(pitch, rsti_source_pitch(params, box, first - 1));
    }
    /* Boxes that share the source's lines are better read together. */
    bool pays = bytes >= MIN_PLAIN_BYTES && (pitch < RSTI_LINE_BYTES || first == 0);
    return pays && is_unguarded(params, box) ? (int)box->move.rank - first : 0;
}

/* The bytes of the row that a box's only lookup picks from, if that is short; otherwise 0. */
static int64_t row_reach(const rst_header *params, const rst_move *operand) {
    const rst_box *box = as_box(operand);
    if (!box || box->n_lookups != 1 || operand->flags & RST_MOVE_POSITION)
        return 0;
    const rst_lookup *lookup = rst_follow(params, box->lookups);
    bool is_row = lookup->stride > 0 && lookup->stride < RSTI_LINE_BYTES &&
                  lookup->length < MAX_ROW_BYTES / lookup->stride;
    return is_row ? lookup->length * lookup->stride : 0;
}

/* The stride that stands for a dimension when blocks are shaped. A map is taken to be dense. */
static int64_t nominal_stride(const rst_header *params, const rst_move *operand, int dim) {
    const rst_box *box = as_box(operand);
    if (!box)
        return rst_dims(&operand->record)[dim].dst_stride;
    int64_t pitch = rsti_source_pitch(params, box, dim);
    return pitch >= RSTI_LINE_BYTES && rsti_lookups_along(params, box, dim, dim + 1) ? FAR_APART
                                                                                     : pitch;
}

void rsti_set_operands(rsti_member *member, const rst_header *params, const rst_move *record) {
    const int rank = (int)record->rank;
    const rst_dim *dims = rst_dims(&record->record);
    const rst_move *leader = rsti_operand_of(params, record, 0);
    double heaviest = 0;
    member->record = record;
    for (int k = 0; k < rsti_count_operands(record); k++) {
        const rst_move *operand = rsti_operand_of(params, record, k);
        member->n_sources += rsti_sources_of(operand);
        /* The lines that it would read without tiles, less those that a broadcast reads again. */
        double weight = operand->element_bytes;
        for (int d = rank - 1, inner = 1; d >= 0; d--) {
            int64_t stride = nominal_stride(params, operand, d);
            if (stride == 0)
                weight /= (double)rsti_cpu_min(dims[d].extent, RSTI_LINE_BYTES);
            else if (inner && stride > operand->element_bytes)
                weight *= (double)rsti_cpu_min(stride, RSTI_LINE_BYTES) / operand->element_bytes;
            inner &= dims[d].extent < 8 && stride < RSTI_LINE_BYTES;
        }
        member->read_bytes += operand->element_bytes;
        leader = weight > heaviest ? operand : leader;
        heaviest = weight > heaviest ? weight : heaviest;
    }
    member->source_width = leader->element_bytes;
    member->looks_within_rows =
        row_reach(params, leader) && rsti_box_transposes(params, as_box(leader));
    member->shape.width = record->element_bytes;
    member->shape.rank = rank;
    member->shape.to =
        as_box(record) ? as_box(record)->dst_offset : ((const rst_compute *)record)->dst_offset;
    for (int d = 0; d < rank; d++)
        member->shape.axes[rank - 1 - d] =
            (rsti_cpu_axis){dims[d].extent, nominal_stride(params, leader, d), dims[d].dst_stride};
    if (as_box(record) && rsti_plain_rank(params, as_box(record)))
        member->block_rank = rsti_plain_rank(params, as_box(record));
}

/* Whether a box's indices stay the same throughout each block. */
static bool is_plain_in_blocks(const rst_header *params, const rst_box *box, int own_rank,
                               const int64_t *extents) {
    for (int rank = (int)box->move.rank, axis = 0; axis < rank; axis++)
        if ((axis < own_rank || extents[axis - own_rank] > 1) &&
            rsti_lookups_along(params, box, rank - 1 - axis, rank - axis))
            return false;
    return is_unguarded(params, box) && !(box->move.flags & RST_MOVE_POSITION);
}

/* Source 0 of a box is its elements, and the others are its indices. That of a map is its position.
 */
static void set_source(rsti_source *source, const rst_header *params, const rst_move *operand,
                       int k) {
    const rst_box *box = as_box(operand);
    const rst_lookup *lookup =
        k ? (const rst_lookup *)rst_follow(params, box->lookups) + (k - 1) : NULL;
    rsti_shape *shape = &source->shape;
    source->slot = k                                              ? lookup->slot
                   : box && !(operand->flags & RST_MOVE_POSITION) ? box->src_slot
                                                                  : RSTI_NO_SLOT;
    shape->width = k ? lookup->index_type & RST_INDEX_SIZE : operand->element_bytes;
    shape->from = k ? lookup->offset : box ? box->src_offset : 0;
    shape->rank = (int)operand->rank;
    const rst_dim *dims = rst_dims(&operand->record);
    for (int64_t d = shape->rank - 1, positions = 1; d >= 0; positions *= dims[d--].extent) {
        int64_t stride = k     ? ((const rst_i64 *)rst_follow(params, lookup->strides))[d]
                         : box ? dims[d].src_stride
                               : positions;
        shape->axes[shape->rank - 1 - d] =
            (rsti_cpu_axis){.extent = dims[d].extent, .from = stride};
    }
    source->lookup = lookup;
}

bool rsti_list_sources(const rsti_cpu_request *request, const rsti_member *member,
                       const int64_t *extents, rsti_source *sources) {
    for (int k = 0, first = 0; k < rsti_count_operands(member->record); k++) {
        const rst_move *operand = rsti_operand_of(request->params, member->record, k);
        bool plain = as_box(operand) && is_plain_in_blocks(request->params, as_box(operand),
                                                           member->own_rank, extents);
        for (int i = 0; i < rsti_sources_of(operand); i++) {
            rsti_source *source = &sources[first + i];
            source->shape.axes =
                rsti_cpu_take(request->arena, operand->rank, sizeof(rsti_cpu_axis));
            if (!source->shape.axes)
                return false;
            set_source(source, request->params, operand, i);
            source->is_strided = plain || i > 0;
            source->prefetched = source->is_strided ||
                                 (member->looks_within_rows && row_reach(request->params, operand));
            if (!source->is_strided)
                source->shape.width = rsti_cpu_max(row_reach(request->params, operand), 1);
            source->lookup = plain ? source->lookup : NULL;
            source->moved_place = member->place + first;
        }
        first += rsti_sources_of(operand);
    }
    return true;
}

/* ---- Reading ---- */

rsti_block_view rsti_take_view(rsti_builder *builder, const rsti_shape *part, int64_t width,
                               const int *order, int row_rank, const int64_t *repeats) {
    rsti_block_view tile = {RSTI_PLACE_TILES, .width = width};
    int64_t bytes = width;
    for (int k = 0; k < part->rank; k++) {
        int axis = order ? order[k] : k;
        if (k && k == row_rank && bytes % (4 * RSTI_LINE_BYTES) == 0)
            bytes = rsti_odd_lines(bytes);
        if (repeats && k >= row_rank && repeats[axis] == 0)
            continue;
        tile.strides[axis] = bytes;
        bytes *= part->axes[axis].extent;
    }
    tile.offset = rsti_take_tile(builder, bytes);
    return tile;
}

rsti_block_view rsti_view_of(const rsti_shape *shape, int place, bool as_source) {
    rsti_block_view view = {place, as_source ? shape->from : shape->to, .width = shape->width};
    for (int axis = 0; axis < shape->rank; axis++)
        view.strides[axis] = as_source ? shape->axes[axis].from : shape->axes[axis].to;
    return view;
}

bool rsti_move_view(rsti_builder *builder, const rsti_shape *part, const rsti_block_view *from,
                    const rsti_block_view *to) {
    rsti_cpu_axis axes[RSTI_MAX_AXES];
    rsti_shape shape = {from->width, from->offset, to->offset, part->rank, axes};
    for (int axis = 0; axis < part->rank; axis++)
        axes[axis] = (rsti_cpu_axis){to->strides[axis] ? part->axes[axis].extent : 1,
                                     from->strides[axis], to->strides[axis]};
    return rsti_plan_move(builder, &shape, from->place, to->place);
}

/* A job that walks, run for one block. */
typedef struct reader_step {
    rsti_cpu_step step;
    const rsti_walk_job *job;
    int place;
} reader_step;

static void run_reader(const rsti_cpu_step *step, const rsti_block *block) {
    const reader_step *reader = (const reader_step *)step;
    const rsti_walk_job *job = reader->job;
    if (job->record->kind == RST_RECORD_MAP) {
        char *tile = (char *)block->places[RSTI_PLACE_TILES] + job->box.dst_offset;
        rsti_read_map(job, &block->call, (intptr_t)block->places[reader->place], tile);
    } else {
        job->base.run(&job->base, 0, 1,
                      &(rsti_cpu_call){block->places, .scratch = block->call.scratch});
    }
}

/* Points a gather's arrays at the block's places, with its dimensions along `axes`. */
static bool aim_gather(rsti_walk_job *job, rsti_arena *arena, const rsti_source *sources, int place,
                       const int *axes) {
    const rst_box *box = (const rst_box *)job->record;
    const size_t rank = job->box.move.rank;
    rst_lookup *lookups = rsti_cpu_take(arena, box->n_lookups, sizeof *lookups);
    rst_i64 *strides = rsti_cpu_take(arena, box->n_lookups * rank, sizeof *strides);
    if (!lookups || !strides)
        return false;
    job->box.src_slot = (uint32_t)place;
    job->box.src_offset = box->src_offset;
    job->box.n_lookups = box->n_lookups;
    job->lookups = lookups;
    for (uint32_t k = 0; k < box->n_lookups; k++) {
        lookups[k] = ((const rst_lookup *)rst_follow(job->params, box->lookups))[k];
        lookups[k].slot = (uint32_t)place + 1 + k;
        job->index_strides[k] = strides;
        for (size_t d = 0; d < rank; d++)
            *strides++ = sources[1 + k].shape.axes[axes[d]].from;
    }
    return true;
}

/* Adds a step that reads a gather or a map into `to`, visiting the axes in `order`. */
static bool add_reader(rsti_builder *builder, const rsti_shape *part, const rst_move *operand,
                       const rsti_source *sources, int place, const int *order,
                       const rsti_block_view *to) {
    const rsti_cpu_request *request = builder->request;
    rsti_walk_job *job = rsti_new_walk_job(request, &operand->record);
    rst_dim *dims = rsti_cpu_take(request->arena, (size_t)part->rank, sizeof *dims);
    reader_step *step = rsti_add_step(builder, sizeof *step, run_reader);
    if (!job || !dims || !step)
        return false;
    rst_move *move = &job->box.move;
    *move = (rst_move){.element_bytes = operand->element_bytes,
                       .flags = operand->flags & RST_MOVE_POSITION,
                       .dst_slot = (uint32_t)to->place,
                       .count = 1};
    int axes[RSTI_MAX_AXES];
    for (int k = part->rank - 1; k >= 0; k--) {
        int axis = axes[move->rank] = order ? order[k] : k;
        move->count *= part->axes[axis].extent;
        if (part->axes[axis].extent > 1 || !as_box(operand))
            dims[move->rank++] = (rst_dim){part->axes[axis].extent, sources->shape.axes[axis].from,
                                           .dst_stride = to->strides[axis]};
    }
    job->base.store_kind = 0;
    job->mover = rsti_cpu_mover_for(request->kernels, move);
    job->is_reader = true;
    job->dims = dims;
    job->box.dst_offset = to->offset;
    if (!as_box(operand))
        rsti_choose_map(job, 1);
    else if (aim_gather(job, request->arena, sources, place, axes))
        rsti_choose_gather(job, 1, request->resources->l2_bytes);
    else
        return false;
    step->job = job;
    step->place = place;
    builder->scratch_bytes =
        (size_t)rsti_cpu_max((int64_t)builder->scratch_bytes, (int64_t)job->base.scratch_bytes);
    return true;
}

/* A gather that transposes goes by way of a tile in the source's order.
 */
bool rsti_read_operand(rsti_builder *builder, const rsti_shape *part, const rst_move *operand,
                       const rsti_source *sources, int place, const rsti_block_view *to) {
    if (sources->is_strided) {
        rsti_block_view from = rsti_view_of(&sources->shape, place, true);
        return rsti_move_view(builder, part, &from, to);
    }
    const rst_header *params = builder->request->params;
    if (!as_box(operand) || !rsti_box_transposes(params, as_box(operand)))
        return add_reader(builder, part, operand, sources, place, NULL, to);
    int order[RSTI_MAX_AXES], row_rank = 0;
    uint64_t pitches[RSTI_MAX_AXES];
    for (int axis = 0; axis < part->rank; axis++) {
        /* A broadcast goes last. */
        pitches[axis] =
            (uint64_t)rsti_source_pitch(params, as_box(operand), part->rank - 1 - axis) - 1;
        row_rank += pitches[axis] < RSTI_LINE_BYTES - 1;
        int at = axis;
        for (; at > 0 && pitches[order[at - 1]] > pitches[axis]; at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    rsti_block_view tile = rsti_take_view(builder, part, to->width, order, row_rank, NULL);
    bool planned = add_reader(builder, part, operand, sources, place, order, &tile) &&
                   rsti_move_view(builder, part, &tile, to);
    builder->tile_top = tile.offset;
    return planned;
}
