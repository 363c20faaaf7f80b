/* Checks what is asked of a plan, lists its buffers, and runs the passes. */
#include "base/status.h"
#include "expr/build.h"
#include "plan/blob.h"

#include <stdlib.h>
#include <string.h>

/* Enough for a chain of several steps in a dozen boxes, which then plans without malloc. */
enum { STACK_ARENA = 32768 };

enum {
    KNOWN_FLAGS = RST_PLAN_UNIQUE_INDICES | RST_PLAN_VALID_INDICES | RST_PLAN_NO_OVERLAP |
                  RST_PLAN_NO_SIMPLIFY | RST_PLAN_ANY_ORDER | RST_PLAN_ONE_PASS
};

static rst_status check_alias(const rst_output *output, size_t index) {
    const rst_expr *expr = output->expr;
    const rst_expr *alias = output->alias;
    rst_status status = rst_expr_status(alias);
    if (status != RST_OK)
        return status;
    if (alias->graph != expr->graph || alias->kind != RSTI_NODE_ARRAY || alias->array.data)
        return rsti_fail(RST_ERROR_VALUE, "the alias of output %zu is not an input of its graph",
                         index);
    if (alias->dtype != expr->dtype)
        return rsti_fail(RST_ERROR_TYPE, "output %zu and its alias differ in dtype", index);
    if (alias->rank != expr->rank)
        return rsti_fail(RST_ERROR_VALUE, "output %zu has rank %d, but its alias has rank %d",
                         index, expr->rank, alias->rank);
    for (int d = 0; d < expr->rank; d++) {
        if (alias->shape[d] != expr->shape[d])
            return rsti_fail(RST_ERROR_VALUE,
                             "axis %d has length %lld in output %zu, but %lld in its alias", d,
                             (long long)expr->shape[d], index, (long long)alias->shape[d]);
        if (output->strides && expr->count && expr->shape[d] > 1 &&
            output->strides[d] != alias->array.strides[d])
            return rsti_fail(
                RST_ERROR_VALUE, "axis %d has stride %lld in output %zu, but %lld in its alias", d,
                (long long)output->strides[d], index, (long long)alias->array.strides[d]);
    }
    return RST_OK;
}

static rst_status check_output(const rst_output *outputs, size_t index) {
    const rst_output *output = &outputs[index];
    rst_status status = rst_expr_status(output->expr);
    if (status != RST_OK)
        return status;
    if (output->expr->graph != outputs[0].expr->graph)
        return rsti_fail(RST_ERROR_VALUE, "outputs 0 and %zu are of different graphs", index);
    if (output->reserved)
        return rsti_fail(RST_ERROR_VALUE, "output %zu: the reserved field must be NULL", index);
    const rst_graph *graph = output->expr->graph;
    if (output->dtype && output->dtype != output->expr->dtype)
        return rsti_fail(
            RST_ERROR_TYPE,
            "output %zu is %s, but its expression is %s, and nothing is converted: use astype",
            index, rsti_type_words(graph, output->dtype).text,
            rsti_type_words(graph, output->expr->dtype).text);
    return output->alias ? check_alias(output, index) : RST_OK;
}

/* NULL strides are dense. */
static rst_status describe(rsti_program *program, size_t index, const rst_expr *node,
                           const int64_t *strides, const char *name) {
    size_t rank = (size_t)node->rank;
    int64_t *axes = rsti_arena_take(&program->arena, 2 * rank, sizeof *axes);
    const char *own_name =
        name ? rsti_arena_copy(&program->arena, name, strlen(name) + 1, 1) : NULL;
    if (!axes || (name && !own_name))
        return RST_ERROR_MEMORY;
    for (size_t d = 0; d < rank; d++) {
        axes[d] = node->shape[d];
        axes[rank + d] = strides ? strides[d] : 0;
    }
    if (!strides)
        rsti_dense_strides(node->rank, axes, RST_DTYPE_SIZE(node->dtype), axes + rank);
    rsti_buffer_use *use = &program->buffers[index];
    *use =
        (rsti_buffer_use){.name = own_name,
                          .dtype = node->dtype,
                          .layout = {0, RST_DTYPE_SIZE(node->dtype), node->rank, axes, axes + rank},
                          .alias = -1};
    if (!rsti_span(&use->layout, &use->low, &use->high))
        return rsti_fail(RST_ERROR_LIMIT, "the strides of output %zu overflow 64 bits",
                         index - program->n_inputs);
    return RST_OK;
}

static rst_status describe_output(rsti_program *program, const rst_output *outputs, size_t index) {
    const rst_expr *alias = outputs[index].alias;
    const int64_t *strides = alias ? alias->array.strides : outputs[index].strides;
    rsti_buffer_use *uses = program->buffers + program->n_inputs;
    rst_status status =
        describe(program, program->n_inputs + index, outputs[index].expr, strides, NULL);
    if (status != RST_OK)
        return status;
    if (strides && !rsti_is_injective(&uses[index].layout))
        return rsti_fail(RST_ERROR_VALUE,
                         "the strides of output %zu may put two elements in one place: each must "
                         "step over all the smaller ones",
                         index);
    for (size_t k = 0; alias && k < index; k++)
        if (outputs[k].alias == alias)
            return rsti_fail(RST_ERROR_VALUE, "outputs %zu and %zu have the same alias", k, index);
    uses[index].alias = alias ? (ptrdiff_t)alias->array.input : -1;
    if (!RST_DTYPE_TAG(uses[index].dtype))
        return RST_OK;
    rsti_words words = rsti_type_words(outputs[index].expr->graph, uses[index].dtype);
    uses[index].dtype_name =
        rsti_arena_copy(&program->arena, words.text, strlen(words.text) + 1, 1);
    return uses[index].dtype_name ? RST_OK : RST_ERROR_MEMORY;
}

static rst_status list_buffers(rsti_program *program, const rst_output *outputs) {
    const rst_graph *graph = outputs[0].expr->graph;
    program->n_inputs = graph->n_inputs;
    program->buffers = rsti_arena_take(&program->arena, program->n_inputs + program->n_outputs,
                                       sizeof *program->buffers);
    rst_status status = program->buffers ? RST_OK : RST_ERROR_MEMORY;
    for (size_t k = 0; k < program->n_inputs && status == RST_OK; k++) {
        const rst_expr *input = graph->inputs[k];
        status = describe(program, k, input, input->array.strides, input->array.name);
    }
    for (size_t k = 0; k < program->n_outputs && status == RST_OK; k++)
        status = describe_output(program, outputs, k);
    return status;
}

/* Leaves the program without parameters if it has to be tried again with more `cautions`. */
static rst_status run_passes(rsti_program *program, const rsti_lowering *request,
                             const rsti_sharing *sharing, unsigned *cautions) {
    _Alignas(16) char memory[STACK_ARENA];
    rsti_planner planner;
    memset(&planner, 0, offsetof(rsti_planner, algebra));
    planner.program = program;
    planner.request = request;
    planner.sharing = sharing;
    planner.cautions = *cautions;
    rsti_algebra_start(&planner.algebra, (rsti_arena){memory, memory + sizeof memory, NULL});
    planner.algebra.simplify = !(request->flags & RST_PLAN_NO_SIMPLIFY);

    rsti_schedule(&planner);
    if (rsti_goes_on(&planner))
        rsti_resolve_hazards(&planner);
    if (rsti_goes_on(&planner))
        rsti_find_exchanges(&planner);
    if (rsti_goes_on(&planner))
        rsti_emit(&planner);
    rsti_arena_free(&planner.algebra.arena);
    if (planner.algebra.status == RST_OK && planner.wanted && !(planner.wanted & ~*cautions))
        return rsti_fail(RST_ERROR_LIMIT, "the expression is too intricate to plan");
    *cautions |= planner.wanted;
    return planner.algebra.status;
}

static rst_status lower(rsti_program *program, const rsti_lowering *request,
                        const rsti_sharing *sharing) {
    rst_status status = RST_OK;
    for (unsigned cautions = 0; status == RST_OK && !program->params;)
        status = run_passes(program, request, sharing, &cautions);
    return status;
}

static rst_status keep_request(rsti_program *program, const rsti_lowering *request) {
    rsti_lowering *kept = rsti_arena_copy(&program->arena, request, 1, sizeof *kept);
    if (!kept || !(kept->outputs = rsti_arena_copy(&program->arena, request->outputs,
                                                   program->n_outputs, sizeof *kept->outputs)))
        return RST_ERROR_MEMORY;
    rsti_graph_retain(kept->graph);
    program->request = kept;
    return RST_OK;
}

static rst_status check_and_lower(size_t count, rsti_lowering *request, rsti_program *program) {
    const rst_output *outputs = request->outputs;
    *program = (rsti_program){.n_outputs = count};
    if (count == 0 || !outputs)
        return rsti_fail(RST_ERROR_VALUE, "a plan needs at least one output");
    if (request->flags & ~(uint64_t)KNOWN_FLAGS)
        return rsti_fail(RST_ERROR_VALUE, "unknown plan flags 0x%llx",
                         (unsigned long long)(request->flags & ~(uint64_t)KNOWN_FLAGS));
    rst_status status = RST_OK;
    for (size_t k = 0; k < count && status == RST_OK; k++)
        status = check_output(outputs, k);
    if (status != RST_OK)
        return status;
    request->graph = outputs[0].expr->graph;
    request->n_nodes = request->graph->n_nodes;
    request->has_values = request->graph->has_values;
    status = list_buffers(program, outputs);
    if (status == RST_OK)
        status = lower(program, request, NULL);
    if (status == RST_OK && !(request->flags & RST_PLAN_NO_OVERLAP))
        status = keep_request(program, request);
    if (status != RST_OK)
        rsti_program_free(program);
    return status;
}

rst_status rsti_lower_within(size_t count, const rst_output *outputs, uint64_t flags,
                             uint64_t budget, rsti_program *program) {
    rsti_lowering request = {.outputs = outputs, .flags = flags, .budget = budget};
    return check_and_lower(count, &request, program);
}

rst_status rsti_lower(size_t count, const rst_output *outputs, uint64_t flags,
                      rsti_program *program) {
    return rsti_lower_within(count, outputs, flags, 0, program);
}

rst_status rsti_lower_as_written(const rst_expr *expr, rsti_program *program) {
    rsti_lowering request = {.outputs = &(rst_output){.expr = (rst_expr *)expr},
                             .flags = RST_PLAN_NO_OVERLAP | RST_PLAN_ONE_PASS,
                             .as_written = true};
    return check_and_lower(1, &request, program);
}

/* Lists a program's buffers in a variant, as yet unused. */
static rst_status copy_buffers(rsti_program *variant, const rsti_program *program) {
    size_t count = program->n_inputs + program->n_outputs;
    rsti_arena *arena = &variant->arena;
    variant->buffers = rsti_arena_copy(arena, program->buffers, count, sizeof *variant->buffers);
    for (size_t k = 0; variant->buffers && k < count; k++) {
        rsti_buffer_use *use = &variant->buffers[k];
        const char **names[] = {&use->name, &use->dtype_name};
        for (int n = 0; n < 2; n++)
            if (*names[n] &&
                !(*names[n] = rsti_arena_copy(arena, *names[n], strlen(*names[n]) + 1, 1)))
                return RST_ERROR_MEMORY;
        size_t rank = (size_t)use->layout.rank;
        int64_t *axes = rsti_arena_copy(arena, use->layout.shape, 2 * rank, sizeof *axes);
        if (!axes)
            return RST_ERROR_MEMORY;
        use->layout.shape = axes;
        use->layout.strides = axes + rank;
        use->read = use->written = false;
    }
    return variant->buffers ? RST_OK : RST_ERROR_MEMORY;
}

rst_status rsti_lower_sharing(const rsti_program *program, const rsti_sharing *sharing,
                              rsti_program *variant) {
    *variant = (rsti_program){.n_inputs = program->n_inputs, .n_outputs = program->n_outputs};
    rst_status status = copy_buffers(variant, program);
    if (status == RST_OK)
        status = lower(variant, program->request, sharing);
    if (status != RST_OK)
        rsti_program_free(variant);
    return status;
}

void rsti_program_free(rsti_program *program) {
    free((void *)program->params);
    if (program->sketches)
        free(program->sketches->bytes);
    if (program->request)
        rst_graph_free(program->request->graph);
    rsti_arena_free(&program->arena);
    *program = (rsti_program){0};
}
