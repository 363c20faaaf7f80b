/* Cuts the records of the global plan into pieces, which are linear in the arrays' coordinates. */
#include "base/checked.h"
#include "mpi/planner.h"
#include "mpi/trace.h"

/* Bounds the time to a few seconds, whatever the size of the arrays. */
enum { MOST_TRACES = 1 << 23 };

typedef struct cutter {
    rsti_mpi_planner *planner;
    const rst_move *moves[2]; /* they differ for an operand */
    rsti_mpi_tracer tracer;
    rsti_mpi_range *own; /* for each buffer, the global byte offsets of this process's boxes */
    rsti_mpi_piece piece;
    int64_t traces;
} cutter;

static rst_status cut_domain(cutter *c, rsti_mpi_domain domain);

static rsti_mpi_domain narrowed(const rsti_mpi_domain *whole, const rsti_mpi_region *region) {
    rsti_mpi_domain part = *whole;
    part.region.rank = 0;
    for (int d = 0; d < region->rank; d++) {
        part.origin[whole->sources[d]] += region->begin[d] * whole->scales[d];
        if (region->end[d] - region->begin[d] > 1) {
            part.sources[part.region.rank] = whole->sources[d];
            part.scales[part.region.rank] = whole->scales[d];
            part.region.end[part.region.rank++] = region->end[d] - region->begin[d];
        }
    }
    return part;
}

typedef struct parent {
    cutter *cutter;
    const rsti_mpi_domain *domain;
} parent;

static rst_status cut_part(void *user, const rsti_mpi_region *region) {
    const parent *p = user;
    return cut_domain(p->cutter, narrowed(p->domain, region));
}

static rst_status cut_at_level(cutter *c, const rsti_mpi_domain *domain) {
    rsti_mpi_form form = c->tracer.cut.form;
    rsti_mpi_range range = rsti_mpi_range_of(&form, &domain->region);
    int64_t levels[] = {range.low, c->tracer.cut.at, range.high + 1};
    rst_status status = RST_OK;
    for (int half = 0; half < 2 && status == RST_OK; half++)
        status = rsti_mpi_clip(&domain->region,
                               (rsti_mpi_bounds){1, &form, &levels[half], &levels[half + 1]},
                               cut_part, &(parent){c, domain});
    return status;
}

/* The first `count` positions of a dimension, as rows of `length`. */
static rsti_mpi_domain head_of(const rsti_mpi_domain *domain, int dim, int64_t count,
                               int64_t length) {
    rsti_mpi_domain head = *domain;
    head.region.end[dim] = length;
    if (count > length) {
        head.sources[head.region.rank] = head.sources[dim];
        head.scales[head.region.rank] = head.scales[dim] * length;
        head.region.end[head.region.rank++] = count / length;
    }
    return narrowed(&head, &head.region);
}

static bool refuse(cutter *c, rst_status status) {
    c->tracer.cut.kind = RSTI_MPI_CUT_REFUSED;
    c->tracer.cut.status = status;
    return false;
}

static bool find_buffer(cutter *c, rst_u32 slot, unsigned side) {
    const rsti_mpi_planner *planner = c->planner;
    size_t buffer = c->piece.buffers[side] = c->moves[side]->flags & RST_MOVE_POSITION
                                                 ? RSTI_MPI_POSITIONS
                                                 : planner->buffer_of_slot[slot];
    if (side == RSTI_MPI_FROM && buffer >= RSTI_MPI_ARRAYS + planner->plan->n_inputs)
        return refuse(c, rsti_mpi_refuse_assignment());
    if (buffer == 0 && slot != RST_SLOT_PARAMS)
        return refuse(
            c, rsti_mpi_fail(RST_ERROR_VALUE,
                             "the expression reads an input that is not among the plan's inputs"));
    return true;
}

static bool find_coordinates(cutter *c, unsigned side, rsti_mpi_form *offset) {
    if (c->planner->plan->buffers[c->piece.buffers[side]].is_local) {
        c->piece.bytes[side] = *offset;
        return true;
    }
    const rsti_mpi_outline *array = &c->planner->layouts[c->piece.buffers[side]].outline;
    bool linear = rsti_mpi_trace_divide(&c->tracer, offset, RST_DTYPE_SIZE(array->dtype),
                                        &c->piece.bytes[side]);
    for (int64_t d = array->rank - 1; linear && d >= 0; d--)
        linear = rsti_mpi_trace_divide(&c->tracer, offset, array->shape[d],
                                       &c->piece.coordinates[side][d]);
    return linear;
}

/* Whether a view's elements reach over several of the array's, which may lie far apart. */
static bool straddles(const cutter *c, unsigned side, const rsti_mpi_region *region) {
    const rsti_mpi_buffer *buffer = &c->planner->plan->buffers[c->piece.buffers[side]];
    int64_t bytes =
        c->piece.operand ? c->moves[side]->element_bytes : RST_DTYPE_SIZE(c->piece.dtype);
    return !buffer->is_local && rsti_mpi_range_of(&c->piece.bytes[side], region).high + bytes >
                                    RST_DTYPE_SIZE(buffer->dtype);
}

static rst_status cut_bytewise(cutter *c, rsti_mpi_domain domain) {
    rst_dtype dtype = c->piece.dtype;
    int d = domain.region.rank++;
    if (c->piece.operand || d == RST_MAX_RANK)
        return rsti_mpi_fail(RST_ERROR_UNSUPPORTED,
                             "arithmetic on a view that joins elements of an array is not "
                             "supported across processes: declare the array with the view's dtype");
    domain.region.end[d] = RST_DTYPE_SIZE(dtype);
    domain.sources[d] = (int)c->moves[RSTI_MPI_FROM]->rank;
    domain.scales[d] = 1;
    c->piece.dtype = RST_DTYPE(RST_KIND_OPAQUE, 1);
    rst_status status = cut_domain(c, domain);
    c->piece.dtype = dtype;
    return status;
}

/* Gives false if the domain must be cut. Otherwise it is done with, and `*status` says how. */
static bool settle(cutter *c, const rsti_mpi_domain *domain, rst_status *status) {
    rsti_mpi_form offsets[2];
    bool is_ours = false;
    c->tracer.domain = domain;
    for (unsigned side = 0; side < 2; side++) {
        rst_u32 slot;
        if (!rsti_mpi_trace(&c->tracer, c->moves[side], side, &slot, &offsets[side]) ||
            !find_buffer(c, slot, side))
            return false;
        rsti_mpi_range range = rsti_mpi_range_of(&offsets[side], &domain->region);
        rsti_mpi_range own = c->own[c->piece.buffers[side]];
        is_ours |= range.low <= own.high && own.low < range.high + c->moves[side]->element_bytes;
    }
    if (!is_ours)
        return true;
    if (!find_coordinates(c, RSTI_MPI_FROM, &offsets[RSTI_MPI_FROM]) ||
        !find_coordinates(c, RSTI_MPI_TO, &offsets[RSTI_MPI_TO]))
        return false;
    c->piece.number++;
    c->piece.region = &domain->region;
    *status =
        straddles(c, RSTI_MPI_FROM, &domain->region) || straddles(c, RSTI_MPI_TO, &domain->region)
            ? cut_bytewise(c, *domain)
            : rsti_mpi_add_transfers(c->planner, &c->piece);
    return true;
}

/* Loops on the rest of a dimension, since a long list of indices would recurse too deep. */
static rst_status cut_domain(cutter *c, rsti_mpi_domain domain) {
    const rsti_mpi_cut *cut = &c->tracer.cut;
    rst_status status = RST_OK;
    while (status == RST_OK && !settle(c, &domain, &status)) {
        if (cut->kind == RSTI_MPI_CUT_REFUSED)
            return cut->status;
        if (++c->traces > MOST_TRACES)
            return rsti_mpi_fail(
                RST_ERROR_LIMIT,
                "the expression is too irregular: it needs over %d cuts, at indices "
                "or at reshapes whose factors do not align",
                MOST_TRACES);
        if (cut->kind == RSTI_MPI_CUT_LEVEL)
            return cut_at_level(c, &domain);
        int dim = cut->dim;
        rsti_mpi_region rest = domain.region;
        rest.begin[dim] =
            cut->kind == RSTI_MPI_CUT_HEAD ? cut->at : rest.end[dim] / cut->at * cut->at;
        status = cut_domain(c, head_of(&domain, dim, rest.begin[dim], cut->at));
        if (rest.begin[dim] == rest.end[dim])
            break;
        domain = narrowed(&domain, &rest);
    }
    return status;
}

static rsti_mpi_range own_offsets(const rst_mpi_layout *layout) {
    rsti_mpi_range all = {INT64_MAX, -1};
    bool listed = layout->outline.kind == RSTI_MPI_LISTED;
    /* A grid's boxes come in row-major order, so its first and last are enough. */
    for (int64_t k = 0; k < layout->count; k += listed ? 1 : rsti_max(layout->count - 1, 1)) {
        rst_mpi_box box;
        rst_mpi_layout_box(layout, (size_t)k, &box);
        rsti_mpi_range range = {0, 0};
        for (int64_t d = 0; d < layout->outline.rank; d++) {
            range.low = range.low * layout->outline.shape[d] + box.begin[d];
            range.high = range.high * layout->outline.shape[d] + box.end[d] - 1;
        }
        all.low = rsti_min(all.low, range.low * RST_DTYPE_SIZE(layout->outline.dtype));
        all.high = rsti_max(all.high, (range.high + 1) * RST_DTYPE_SIZE(layout->outline.dtype) - 1);
    }
    return all;
}

static rst_status cut_record(cutter *c, const rst_move *move, const rsti_mpi_program *program) {
    if (move->rank > RST_MAX_RANK)
        return rsti_mpi_fail(RST_ERROR_LIMIT, "the expression has over %d dimensions",
                             RST_MAX_RANK);
    rsti_mpi_domain domain = {.region.rank = (int)move->rank};
    for (int d = 0; d < domain.region.rank; d++) {
        domain.region.end[d] = rst_dims(&move->record)[d].extent;
        domain.sources[d] = d;
        domain.scales[d] = 1;
    }
    c->moves[RSTI_MPI_FROM] = c->moves[RSTI_MPI_TO] = move;
    if (!program) {
        rst_dtype dtype =
            c->planner->plan->buffers[c->planner->buffer_of_slot[move->dst_slot]].dtype;
        c->piece.operand = NULL;
        c->piece.dtype = RST_DTYPE_SIZE(dtype) == move->element_bytes
                             ? dtype
                             : RST_DTYPE(RST_KIND_OPAQUE, move->element_bytes);
        return cut_domain(c, domain);
    }
    rst_status status = RST_OK;
    for (int k = 0; status == RST_OK && k < program->n_operands; k++) {
        c->moves[RSTI_MPI_FROM] =
            rst_operand(c->tracer.params, (const rst_compute *)move, (rst_u32)k);
        c->piece.operand = &program->operands[k];
        c->piece.dtype = rsti_mpi_node_dtype(program, c->piece.operand->sent);
        if (c->piece.operand->role != RSTI_MPI_UNIFORM)
            status = cut_domain(c, domain);
    }
    return status;
}

rst_status rsti_mpi_find_pieces(rsti_mpi_planner *planner) {
    size_t n_buffers = planner->plan->n_buffers;
    cutter c = {.planner = planner,
                .tracer.params = planner->constants,
                .tracer.registers = planner->registers,
                .own = calloc(n_buffers, sizeof(rsti_mpi_range))};
    rst_status status = c.own ? RST_OK : rsti_mpi_no_memory();
    for (size_t k = 0; status == RST_OK && k < n_buffers; k++)
        c.own[k] = planner->plan->buffers[k].is_local ? (rsti_mpi_range){INT64_MAX, INT64_MIN}
                                                      : own_offsets(&planner->layouts[k]);
    const rst_header *header = (const rst_header *)planner->constants;
    for (rst_u32 k = 0; status == RST_OK && k < header->n_work; k++)
        if (!rsti_mpi_is_constant_work(rst_work(header, k)))
            status = cut_record(&c, (const rst_move *)rst_work(header, k), planner->programs[k]);
    free(c.own);
    return status;
}
