/* Chooses a shape's kernel. Strategies are tried in order, and the axes that are left by the one
 * that takes the shape become loops. */
#include "cpu/strided/strategies.h"

static rsti_verdict take_elements(const rsti_request *ask) {
    rsti_shape *shape = ask->shape;
    rsti_patch *patch = &ask->nest->patch;
    ask->nest->kernel = ask->kernels->copy[rsti_width_class(shape->width)];
    patch->columns = rsti_shape_remove(shape, 0);
    patch->rows = rsti_shape_remove(shape, rsti_shape_nearest_in_source(shape));
    /* Starting a loop costs as much as a few narrow elements. */
    if (patch->columns.extent < 8 && patch->rows.extent > patch->columns.extent &&
        shape->width < RSTI_LANE_BYTES) {
        rsti_axis longer = patch->rows;
        patch->rows = patch->columns;
        patch->columns = longer;
    }
    return RSTI_TAKEN;
}

/* The axes that move least in the source go innermost. */
static rsti_verdict try_pour(const rsti_request *ask) {
    rsti_shape *shape = ask->shape;
    if (!ask->streams || shape->width < RSTI_LINE_BYTES)
        return RSTI_DECLINED;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->axes[axis].from < 0)
            rsti_shape_reverse(shape, axis);
        for (rsti_axis *at = shape->axes + axis; at > shape->axes && at[-1].from > at->from; at--) {
            rsti_axis outer = at[-1];
            at[-1] = *at;
            *at = outer;
        }
    }
    ask->nest->kernel = ask->kernels->pour;
    ask->nest->patch.columns = rsti_shape_remove(shape, 0);
    ask->nest->patch.rows = rsti_shape_remove(shape, 0);
    return RSTI_TAKEN;
}

static const struct {
    const char *name;
    rsti_verdict (*attempt)(const rsti_request *ask);
} strategies[] = {
    {"copy", try_pour},
    {"transpose", rsti_try_sweep},
    {"fill", rsti_try_fill},
    {"deinterleave", rsti_try_deinterleave},
    {"interleave", rsti_try_interleave},
    {"step", rsti_try_step},
    {"transpose", rsti_try_transpose},
    {"shuffle", rsti_try_shuffle},
    {"listed copy", rsti_try_listed},
    {"copy", take_elements},
};

bool rsti_nest_plan(rsti_nest *nest, rsti_shape *shape, const rsti_kernels *kernels, bool streams,
                    rsti_cpu_arena *arena) {
    const rsti_request ask = {nest, shape, kernels, arena, streams};
    rsti_verdict answer = RSTI_DECLINED;
    for (size_t i = 0; answer == RSTI_DECLINED; i++) {
        nest->name = strategies[i].name;
        answer = strategies[i].attempt(&ask);
    }
    if (answer == RSTI_NO_MEMORY)
        return false;
    nest->patch.width = shape->width;
    nest->patch.layers = rsti_shape_remove(shape, 0);
    nest->from = shape->from;
    nest->to = shape->to;
    nest->n_loops = shape->rank;
    if (!rsti_shape_keep(shape, arena))
        return false;
    nest->loops = shape->axes;
    return true;
}

void rsti_nest_run_loops(const rsti_nest *nest, int n_loops, char *to, const char *from,
                         rsti_flow *flow) {
    const rsti_axis loop = nest->loops[n_loops - 1];
    for (int64_t i = 0; i < loop.extent; i++) {
        if (n_loops == 1)
            nest->kernel(to + i * loop.to, from + i * loop.from, &nest->patch, flow);
        else
            rsti_nest_run_loops(nest, n_loops - 1, to + i * loop.to, from + i * loop.from, flow);
    }
}
