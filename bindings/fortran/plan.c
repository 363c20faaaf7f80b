/* Plans one call: declares its arrays, reads its chain or text, and fits the result to the
 * destination. The library's cache keeps the plan, so that a call in a loop is planned once. */
#include "binding.h"

#include <stdlib.h>
#include <string.h>

struct axes {
    int64_t shape[FORTRAN_MAX_RANK], strides[FORTRAN_MAX_RANK];
};

/* Text has NumPy's meaning on an array of the same shape, so there the dimensions keep their
 * order. */
static struct axes axes_of(const struct call *call, const struct layout *layout) {
    struct axes axes = {{0}, {0}};
    for (int64_t d = 0; d < layout->rank; d++) {
        int64_t axis = call->is_text ? d : layout->rank - 1 - d;
        axes.shape[axis] = layout->dimensions[d].extent;
        axes.strides[axis] = layout->dimensions[d].stride;
    }
    return axes;
}

/* `names` is NULL, or a list that is cut up here. */
static rst_status declare_inputs(struct translation *translation, char *names) {
    static const char *const dummies[N_INPUTS] = {"x", "y", "z", "i", "j", "k"};
    const struct call *call = translation->call;
    for (int k = 0; k < N_INPUTS; k++) {
        const struct layout *layout = &call->layouts[k];
        if (!layout->dtype)
            continue;
        const char *name = names ? strtok_r(names, ", ", &names) : dummies[k];
        if (!name)
            return rstf_fail(call->message, RST_ERROR_VALUE, "there are more arrays than names");
        struct axes axes = axes_of(call, layout);
        if (RST_DTYPE_TAG(layout->dtype))
            (void)rst_define_dtype(translation->graph, layout->dtype,
                                   rstf_type_words(layout->dtype).text, 0, NULL);
        translation->inputs[k] = rst_input(translation->graph, name, layout->dtype,
                                           (int)layout->rank, axes.shape, axes.strides);
        rst_status status = rstf_checked(call->message, rst_expr_status(translation->inputs[k]));
        if (status != RST_OK)
            return status;
    }
    if (names && names[strspn(names, ", ")])
        return rstf_fail(call->message, RST_ERROR_VALUE, "there are more names than arrays");
    return RST_OK;
}

static rst_status read_text(struct translation *translation) {
    const struct call *call = translation->call;
    const char *text = call->source;
    char *names = strdup(text + strlen(text) + 1);
    if (!names)
        return rstf_fail(call->message, RST_ERROR_MEMORY, "out of memory for the names");
    rst_status status = declare_inputs(translation, *names ? names : NULL);
    free(names);
    if (status == RST_OK)
        translation->result = rst_parse(translation->graph, text);
    return status;
}

static rst_status read_source(struct translation *translation) {
    if (translation->call->is_text)
        return read_text(translation);
    rst_status status = declare_inputs(translation, NULL);
    return status == RST_OK ? rstf_read_chain(translation) : status;
}

static struct words shape_words(const struct call *call, int rank, const int64_t *shape) {
    int64_t axes[RST_MAX_RANK] = {0};
    for (int axis = 0; axis < rank; axis++)
        axes[axis] = shape[call->is_text ? rank - 1 - axis : axis];
    return rstf_shape_words(rank, axes);
}

/* As in an assignment, the shapes agree or the result is a scalar. */
static rst_status fit_result(const struct call *call, const int64_t *shape, rst_expr **result) {
    const struct layout *to = &call->layouts[N_INPUTS];
    rst_status status = rstf_checked(call->message, rst_expr_status(*result));
    if (status != RST_OK)
        return status;
    if (rst_expr_dtype(*result) != to->dtype)
        return rstf_fail(
            call->message, RST_ERROR_TYPE, "the result is %s, but the destination is %s",
            rstf_type_words(rst_expr_dtype(*result)).text, rstf_type_words(to->dtype).text);
    int rank = rst_expr_rank(*result);
    if (rank == 0)
        *result = rst_broadcast(*result, (int)to->rank, shape);
    else if (rank != to->rank ||
             memcmp(rst_expr_shape(*result), shape, (size_t)rank * sizeof *shape) != 0)
        return rstf_fail(call->message, RST_ERROR_VALUE,
                         "the result has shape %s, but the destination has shape %s",
                         shape_words(call, rank, rst_expr_shape(*result)).text,
                         shape_words(call, (int)to->rank, shape).text);
    return RST_OK;
}

static rst_status add_plan(const struct call *call, const rst_cache_key *key, rst_queue *queue,
                           const rst_cached **cached) {
    rst_plan *plan = NULL;
    struct translation translation = {.call = call, .graph = rst_graph_new()};
    struct axes to = axes_of(call, &call->layouts[N_INPUTS]);
    rst_status status = read_source(&translation);
    if (status == RST_OK) {
        translation.result =
            rstf_as_logical(translation.graph, translation.result, call->layouts[N_INPUTS].dtype);
        status = fit_result(call, to.shape, &translation.result);
    }
    if (status == RST_OK) {
        rst_output output = {.expr = translation.result,
                             .strides = call->in_place ? NULL : to.strides,
                             .alias = call->in_place ? translation.inputs[0] : NULL};
        /* Converting a chain's subscripts checks them. */
        rst_plan_options options = {.size = sizeof options,
                                    .flags = call->is_text ? 0 : RST_PLAN_VALID_INDICES};
        status = rstf_checked(call->message,
                              rst_plan_create(rst_queue_context(queue), rst_queue_device(queue), 1,
                                              &output, &options, &plan));
    }
    size_t note_bytes = translation.n_conversions * sizeof *translation.conversions;
    if (status == RST_OK)
        status = rstf_checked(
            call->message, rst_cache_add(key, plan, translation.conversions, note_bytes, cached));
    rst_plan_release(plan);
    rst_graph_free(translation.graph);
    free(translation.conversions);
    return status;
}

rst_status rstf_find_plan(const struct call *call, rst_queue *queue, const rst_cached **cached) {
    static const char owner;
    char *bytes = malloc(2 + sizeof call->layouts + call->source_bytes);
    if (!bytes)
        return rstf_fail(call->message, RST_ERROR_MEMORY, "out of memory for a plan");
    char *end = bytes;
    *end++ = (char)call->in_place;
    *end++ = (char)call->is_text;
    for (const struct layout *layout = call->layouts; layout <= call->layouts + N_INPUTS;
         layout++) {
        size_t used =
            (size_t)((const char *)(layout->dimensions + layout->rank) - (const char *)layout);
        memcpy(end, layout, used);
        end += used;
    }
    memcpy(end, call->source, call->source_bytes);
    rst_cache_key key = {queue, &owner, bytes, (size_t)(end - bytes) + call->source_bytes};
    rst_status status =
        (*cached = rst_cache_find(&key)) ? RST_OK : add_plan(call, &key, queue, cached);
    free(bytes);
    return status;
}
