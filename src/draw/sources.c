/* Finds each output cell's source, by running the same index operations on the inputs' numbers. */
#include "draw/picture.h"

#include <inttypes.h>
#include <string.h>

/* Above its cell, a mark has the node that made it, so that unlike nodes stay unlike, and then the
 * size of its input. */
enum { NODE_SHIFT = 21, SIZE_SHIFT = 44 };

enum { AS_DATA = 1, AS_INDICES = 2 };

/* By id. */
typedef struct tracer {
    rst_expr **nodes, **marks;
    unsigned char *uses;
} tracer;

static void use(tracer *t, rst_expr *x, unsigned uses) {
    t->nodes[x->id] = x;
    t->uses[x->id] |= uses;
}

/* Operands are older than their users, so one pass from the newest reaches all. */
static void find_uses(tracer *t, size_t n_nodes) {
    for (size_t id = n_nodes; id--;) {
        const rst_expr *x = t->nodes[id];
        rst_expr *const *sources;
        for (size_t k = x ? rsti_sources(x, &sources) : 0; k--;)
            use(t, sources[k], t->uses[id]);
        if (x && x->kind == RSTI_NODE_ASSIGN) {
            use(t, x->assign.view, t->uses[id]);
            use(t, x->assign.values, t->uses[id]);
        }
        for (int d = 0; x && x->kind == RSTI_NODE_GATHER && d < x->operand->rank; d++)
            if (x->gather.picks[d].indices)
                use(t, x->gather.picks[d].indices, AS_INDICES);
    }
}

static rst_status add_panel(rsti_picture *picture, rsti_panel_kind kind, rst_expr *array) {
    if (picture->n_panels == RSTI_MAX_PANELS)
        return rsti_fail(RST_ERROR_LIMIT, "draw: there are more arrays than the limit of %d",
                         RSTI_MAX_PANELS);
    rsti_panel *panel = &picture->panels[picture->n_panels++];
    *panel = (rsti_panel){kind, array, NULL};
    rsti_spot size =
        array->count <= RSTI_MAX_CELLS ? rsti_panel_size(array) : (rsti_spot){INT64_MAX, 0};
    if (size.x > 2 * RSTI_MAX_PANEL_SIDE || size.y > 2 * RSTI_MAX_PANEL_SIDE)
        return rsti_fail(RST_ERROR_LIMIT,
                         "draw: %s is above the limit of %d elements, or of %d on a side. Try the "
                         "same text on small shapes of the same rank, such as (2, 3, 4).",
                         rsti_caption_of(picture, panel).text, RSTI_MAX_CELLS, RSTI_MAX_PANEL_SIDE);
    panel->cells = rsti_arena_take(&picture->arena, array->count + 1, sizeof *panel->cells);
    return panel->cells ? RST_OK : RST_ERROR_MEMORY;
}

static rst_status add_inputs(rsti_picture *picture, tracer *t, const rst_graph *graph,
                             const rst_buffer *buffers) {
    int64_t number = 0;
    for (size_t k = 0; k < graph->n_inputs; k++) {
        rst_expr *x = graph->inputs[k];
        unsigned uses = t->uses[x->id];
        if (uses & AS_INDICES && x->count && !buffers[k].data)
            return rsti_fail(
                RST_ERROR_VALUE,
                "draw: the picture depends on the values of '%s', so they must be given",
                x->array.name ? x->array.name : "an input");
        if (!(uses & AS_DATA) && !(uses && rsti_type_of(x->dtype) <= RST_TYPE_U64))
            continue;
        rst_status status =
            add_panel(picture, uses & AS_DATA ? RSTI_PANEL_INPUT : RSTI_PANEL_INDICES, x);
        if (status)
            return status;
        if (!(uses & AS_DATA))
            continue;
        int64_t *cells = picture->panels[picture->n_panels - 1].cells;
        for (int64_t e = 0; e < x->count; e++)
            cells[e] = ++number | (int64_t)x->id << NODE_SHIFT | x->count << SIZE_SHIFT;
        t->marks[x->id] = rst_constant(x->graph, RST_I64, x->rank, x->shape, cells);
    }
    return RST_OK;
}

static rst_expr *number(const rst_expr *beside, int64_t value) {
    return rst_constant(beside->graph, RST_I64, 0, NULL, &value);
}

static rst_expr *as_computed(const rst_expr *x, rst_expr *marks) {
    return rst_binary(RST_BINARY_OR, marks, number(x, RSTI_CELL_COMPUTED));
}

/* The first of the largest operands. A selection's condition is not one. */
static rst_expr *mark_computation(const tracer *t, const rst_expr *x) {
    int count = x->compute.count;
    rst_expr *marks = t->marks[x->compute.operands[count - 1]->id];
    if (count > 1) {
        rst_expr *first = t->marks[x->compute.operands[count - 2]->id];
        rst_expr *most =
            rst_binary(RST_BINARY_OR, first, number(x, (INT64_C(1) << SIZE_SHIFT) - 1));
        marks = rst_where(rst_binary(RST_BINARY_LESS, most, marks), marks, first);
    }
    return as_computed(x, marks);
}

static rst_expr *mark_join(rsti_picture *picture, const tracer *t, const rst_expr *x) {
    rst_expr **parts = rsti_arena_take(&picture->arena, x->join.count, sizeof *parts);
    for (size_t k = 0; parts && k < x->join.count; k++)
        parts[k] = t->marks[x->join.parts[k]->id];
    return parts ? rst_concatenate(x->join.count, parts, x->join.axis) : NULL;
}

static rst_expr *mark(rsti_picture *picture, const tracer *t, const rst_expr *x) {
    rst_expr *marks = x->operand ? t->marks[x->operand->id] : NULL;
    int64_t own = (int64_t)x->id << NODE_SHIFT;
    switch (x->kind) {
    case RSTI_NODE_ARRAY:
    case RSTI_NODE_ARANGE:
        own |= x->kind == RSTI_NODE_ARANGE ? RSTI_CELL_COMPUTED : RSTI_CELL_CONSTANT;
        return rst_broadcast(number(x, own), x->rank, x->shape);
    case RSTI_NODE_JOIN:
        return mark_join(picture, t, x);
    case RSTI_NODE_COMPUTE:
        return mark_computation(t, x);
    case RSTI_NODE_ASSIGN: {
        rst_expr *values = t->marks[x->assign.values->id];
        values = x->assign.op == RST_OP_SET ? values : as_computed(x, values);
        return rst_assign(marks, t->marks[x->assign.view->id], values, RST_OP_SET);
    }
    case RSTI_NODE_PART:
        while (!rsti_failed(marks) && marks->rank < x->rank)
            marks = rst_new_axis(marks, -1);
        return rst_broadcast(marks, x->rank, x->shape);
    case RSTI_NODE_MERGE:
        return rst_index(marks, -1, 0);
    default: {
        rst_expr draft = *x;
        rsti_draft(&draft, x->kind, marks, x->rank, x->shape);
        if (x->kind == RSTI_NODE_GATHER && x->gather.fill &&
            rsti_failed(draft.gather.fill = rsti_fill_value(marks, NULL)))
            return draft.gather.fill;
        return rsti_add_node("draw", &draft);
    }
    }
}

/* Fills the cells of the outputs and of the indices. `buffers` has room for them. */
static rst_status run(rsti_picture *picture, const tracer *t, rst_buffer *buffers,
                      size_t n_inputs) {
    rst_output outputs[RSTI_MAX_PANELS];
    size_t count = 0;
    for (const rsti_panel *panel = picture->panels; panel < picture->panels + picture->n_panels;
         panel++) {
        if (panel->kind == RSTI_PANEL_INPUT)
            continue;
        buffers[n_inputs + count] = (rst_buffer){.data = panel->cells};
        outputs[count++] = (rst_output){.expr = panel->kind == RSTI_PANEL_OUTPUT
                                                    ? t->marks[panel->array->id]
                                                    : rst_cast(panel->array, RST_I64)};
    }
    rst_device *device;
    rst_queue *queue = NULL;
    rst_plan *plan = NULL;
    rst_arguments arguments = {sizeof arguments, n_inputs + count, buffers, 0, NULL};
    rst_status status = rst_device_select("cpu", &device);
    if (!status)
        status = rst_queue_create(NULL, device, NULL, &queue);
    if (!status)
        status = rst_plan_create(NULL, device, count, outputs, NULL, &plan);
    if (!status)
        status = rst_run(queue, plan, &arguments);
    rst_plan_release(plan);
    rst_queue_release(queue);
    return status;
}

static void *take_zeroed(rsti_picture *picture, size_t count, size_t size) {
    void *memory = rsti_arena_take(&picture->arena, count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

rst_status rsti_find_sources(rsti_picture *picture, size_t count, rst_expr *const *outputs,
                             const rst_buffer *inputs) {
    const rst_graph *graph = outputs[0]->graph;
    size_t n_nodes = graph->n_nodes;
    tracer t = {take_zeroed(picture, n_nodes, sizeof *t.nodes),
                take_zeroed(picture, n_nodes, sizeof *t.marks), take_zeroed(picture, n_nodes, 1)};
    rst_buffer *buffers = take_zeroed(picture, graph->n_inputs + RSTI_MAX_PANELS, sizeof *buffers);
    if (!t.nodes || !t.marks || !t.uses || !buffers)
        return RST_ERROR_MEMORY;
    if (inputs)
        memcpy(buffers, inputs, graph->n_inputs * sizeof *buffers);
    for (size_t k = 0; k < count; k++)
        use(&t, outputs[k], AS_DATA);
    find_uses(&t, n_nodes);
    rst_status status = add_inputs(picture, &t, graph, buffers);
    for (size_t k = 0; k < count && !status; k++)
        status = add_panel(picture, RSTI_PANEL_OUTPUT, outputs[k]);
    for (size_t id = 0; id < n_nodes && !status; id++) {
        const rst_expr *x = t.nodes[id];
        if (!(t.uses[id] & AS_DATA))
            continue;
        if (x->kind != RSTI_NODE_ARRAY || rsti_is_constant(x))
            t.marks[id] = mark(picture, &t, x);
        status = rst_expr_status(t.marks[id]);
    }
    if (!status)
        status = run(picture, &t, buffers, graph->n_inputs);
    for (rsti_panel *panel = picture->panels;
         !status && panel < picture->panels + picture->n_panels; panel++)
        for (int64_t e = 0; panel->kind != RSTI_PANEL_INDICES && e < panel->array->count; e++)
            panel->cells[e] &= RSTI_CELL_SOURCE | RSTI_CELL_COMPUTED;
    return status;
}
