/* Finds whether an expression is a strided view: it is, if it lowers to one plain box. */
#include "base/status.h"
#include "expr/node.h"
#include "plan/lower.h"

/* Sets the stride of one axis of the dense output, if the axis lies within one of the box's
 * dimensions. */
static bool find_stride(const rst_box *box, int64_t extent, int64_t dense_stride, int64_t *stride) {
    const rst_dim *dims = rst_dims(&box->move.record);
    for (const rst_dim *dim = dims; dim < dims + box->move.rank; dim++)
        if (dense_stride % dim->dst_stride == 0 &&
            dim->dst_stride * dim->extent % (dense_stride * extent) == 0) {
            *stride = dense_stride / dim->dst_stride * dim->src_stride;
            return true;
        }
    return false;
}

static bool read_view(const rsti_program *program, const rst_expr *expr, rst_view *view) {
    if (program->params->n_work != 1 || rst_work(program->params, 0)->kind != RST_RECORD_BOX)
        return false;
    const rst_box *box = (const rst_box *)rst_work(program->params, 0);
    if (box->n_lookups || box->src_slot < RST_SLOT_BUFFERS)
        return false;
    const int64_t *dense = program->buffers[program->n_inputs].layout.strides;
    for (int d = 0; d < expr->rank; d++)
        if (expr->shape[d] > 1 && !find_stride(box, expr->shape[d], dense[d], &view->strides[d]))
            return false;
    view->input = expr->graph->inputs[box->src_slot - RST_SLOT_BUFFERS];
    view->offset = box->src_offset;
    return true;
}

/* An empty expression reads nothing, so it is a view if its operations are those of views. */
static rst_expr *input_of_empty(const rst_expr *expr) {
    while (expr->kind == RSTI_NODE_REMAP || expr->kind == RSTI_NODE_RESHAPE ||
           expr->kind == RSTI_NODE_PART || expr->kind == RSTI_NODE_MERGE)
        expr = expr->operand;
    return expr->kind == RSTI_NODE_ARRAY && !expr->array.data ? (rst_expr *)expr : NULL;
}

rst_status rst_expr_view(const rst_expr *expr, rst_view *view) {
    rsti_program program;
    rst_status status = rsti_lower_as_written(expr, &program);
    if (status != RST_OK)
        return status;
    rst_view found = {0};
    if (expr->count == 0)
        found.input = input_of_empty(expr);
    else if (!read_view(&program, expr, &found))
        found = (rst_view){0};
    rsti_program_free(&program);
    return rsti_write_sized(view, &found, sizeof found, "rst_view");
}
