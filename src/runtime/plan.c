/* Plans: a lowered program, and a backend's choice of kernels for it. */
#include "runtime/plan.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* More than a process can address, and little enough that no backend's estimates overflow. */
#define MOST_BYTES (UINT64_C(1) << 48)

static rst_status read_options(rst_plan_options *own, const rst_plan_options *options) {
    rst_status status = rsti_read_sized(own, sizeof *own, options, "rst_plan_options");
    if (status == RST_OK && own->threads < 0)
        return rsti_fail(RST_ERROR_VALUE, "a plan cannot have %d threads", own->threads);
    return status;
}

static rst_status check_size(const rsti_program *program) {
    if (program->moved_bytes > MOST_BYTES)
        return rsti_fail(RST_ERROR_LIMIT, "the plan would move more than the limit of 256 TiB");
    for (size_t k = 0; k < program->n_inputs + program->n_outputs; k++) {
        const rsti_buffer_use *use = &program->buffers[k];
        bool is_input = k < program->n_inputs;
        if ((use->read || use->written) && (uint64_t)use->high - (uint64_t)use->low > MOST_BYTES)
            return rsti_fail(RST_ERROR_LIMIT, "%s %zu spans more than the limit of 256 TiB",
                             is_input ? "input" : "output", is_input ? k : k - program->n_inputs);
    }
    return RST_OK;
}

static rst_status check_support(const rsti_program *program, const rst_device *device) {
    if (program->needs_fp64 && !(device->info.aspects & RST_ASPECT_FP64))
        return rsti_fail(RST_ERROR_UNSUPPORTED, "the plan needs float64 arithmetic, which %s lacks",
                         device->info.name);
    for (uint32_t k = 0; k < program->params->n_work; k++) {
        uint32_t kind = rst_work(program->params, k)->kind;
        if (!(device->plugin->backend.records >> kind & 1))
            return rsti_fail(RST_ERROR_UNSUPPORTED, "the %s backend runs no records of kind %u",
                             device->info.backend, kind);
    }
    return RST_OK;
}

/* Each of the host's threads has its own scratch, so a tight budget is met with fewer. */
static rst_status plan_natively(rst_plan *plan) {
    const rst_backend *backend = plan->context->backend;
    const rst_header *params = plan->program.params;
    const uint64_t budget = plan->options.workspace_budget;
    for (int threads = plan->options.threads;; threads /= 2) {
        rst_backend_plan *native = NULL;
        rst_status status = backend->plan_create(plan->context->native, plan->device->native,
                                                 params, threads, &native, &plan->scratch_bytes);
        threads = threads ? threads : (int)plan->device->info.compute_units;
        if (status != RST_OK || !budget || !backend->execute || threads < 2 ||
            params->workspace_bytes + plan->scratch_bytes <= budget) {
            plan->native = status == RST_OK ? native : NULL;
            return status;
        }
        backend->plan_destroy(native);
    }
}

static rst_status place(rst_plan *plan, rst_context *context, rst_device *device) {
    rst_status status = rsti_context_resolve(&context, &device);
    if (status == RST_OK)
        status = check_size(&plan->program);
    if (status == RST_OK)
        status = check_support(&plan->program, device);
    if (status != RST_OK)
        return status;
    plan->context = rst_context_retain(context);
    plan->device = device;
    if (context->backend->flags & RST_BACKEND_EXCHANGES)
        plan->program.passes = plan->program.exchanging_passes;
    if (plan->program.params->n_work == 0)
        return RST_OK;
    return plan_natively(plan);
}

static void summarise(rst_plan *plan) {
    const rsti_program *program = &plan->program;
    const rst_header *params = program->params;
    plan->n_buffers = program->n_inputs + program->n_outputs;
    plan->lease_bytes =
        rsti_size_add(rsti_size_align(params->workspace_bytes), plan->scratch_bytes);
    plan->info = (rst_plan_info){
        .size = sizeof plan->info,
        .inputs = program->n_inputs,
        .outputs = program->n_outputs,
        .boxes = program->n_boxes,
        .temporary_bytes = program->temporary_bytes,
        .workspace_bytes = params->workspace_bytes - program->temporary_bytes + plan->scratch_bytes,
        .params = params,
        .params_bytes = params->bytes,
        .passes = program->passes,
    };
}

rst_status rsti_plan_afford(const rst_plan *plan, uint64_t bytes) {
    uint64_t budget = plan->options.workspace_budget;
    if (!budget || bytes <= budget)
        return RST_OK;
    return rsti_fail(RST_ERROR_LIMIT,
                     "the job needs %" PRIu64 " bytes of workspace, and its budget is %" PRIu64,
                     bytes, budget);
}

/* Completes a plan that has its program, or else frees it. */
static rst_status complete(rst_plan *made, const rst_plan_options *options, rst_context *context,
                           rst_device *device, rst_plan **plan) {
    atomic_init(&made->references, 1);
    made->options = *options;
    rst_status status = context || device ? place(made, context, device) : RST_OK;
    summarise(made);
    if (status == RST_OK)
        status = rsti_plan_afford(made, made->info.temporary_bytes + made->info.workspace_bytes);
    if (status == RST_OK)
        *plan = made;
    else
        rst_plan_release(made);
    return status;
}

rst_status rst_plan_create(rst_context *context, rst_device *device, size_t count,
                           const rst_output *outputs, const rst_plan_options *options,
                           rst_plan **plan) {
    if (!plan)
        return rsti_missing("the place for the plan");
    *plan = NULL;
    rst_plan_options own;
    rst_status status = read_options(&own, options);
    if (status != RST_OK)
        return status;
    rst_plan *made = rsti_allocate(1, sizeof *made);
    if (!made)
        return RST_ERROR_MEMORY;
    status = rsti_lower_within(count, outputs, own.flags, own.workspace_budget, &made->program);
    if (status != RST_OK) {
        free(made);
        return status;
    }
    return complete(made, &own, context, device, plan);
}

static rst_status make_variant(const rst_plan *plan, const rsti_sharing *sharing,
                               rst_plan **variant) {
    rst_plan *made = rsti_allocate(1, sizeof *made + plan->n_buffers * sizeof *sharing);
    if (!made)
        return RST_ERROR_MEMORY;
    rst_status status = rsti_lower_sharing(&plan->program, sharing, &made->program);
    if (status != RST_OK) {
        free(made);
        return status;
    }
    made->sharing = memcpy(made + 1, sharing, plan->n_buffers * sizeof *sharing);
    /* Its records may reach one buffer through another's slot, but the same bytes are used. */
    for (size_t k = 0; k < plan->n_buffers; k++) {
        const rsti_buffer_use *declared = &plan->program.buffers[k];
        rsti_buffer_use *use = &made->program.buffers[k];
        use->read = declared->read;
        use->written = declared->written;
        use->used_low = declared->used_low;
        use->used_high = declared->used_high;
        use->alias = declared->alias;
    }
    return complete(made, &plan->options, plan->context, plan->device, variant);
}

static bool is_for(const rst_plan *variant, const rsti_sharing *sharing) {
    return variant && sharing &&
           memcmp(variant->sharing, sharing, variant->n_buffers * sizeof *sharing) == 0;
}

/* Puts a variant first, and gives the one whose place `last` was. Needs the lock. */
static rst_plan *put_first(rst_plan *plan, rst_plan *variant, size_t last) {
    rst_plan *displaced = plan->variants[last];
    memmove(plan->variants + 1, plan->variants, last * sizeof(rst_plan *));
    plan->variants[0] = variant;
    return displaced;
}

rst_status rsti_plan_vary(rst_plan *plan, const rsti_sharing *sharing, rst_plan **variant) {
    *variant = NULL;
    if (plan->sharing)
        return is_for(plan, sharing)
                   ? RST_OK
                   : rsti_fail(RST_ERROR_VALUE, "the plan is from rst_plan_for_buffers(), for "
                                                "buffers that overlapped in another way");
    rsti_lock();
    for (size_t k = 0; k < RSTI_KEPT_VARIANTS && !*variant; k++)
        if (is_for(plan->variants[k], sharing))
            *variant = rst_plan_retain(put_first(plan, plan->variants[k], k));
    rsti_unlock();
    if (*variant)
        return RST_OK;
    rst_status status = make_variant(plan, sharing, variant);
    if (status != RST_OK)
        return rsti_fail(status, "an output overlaps an input, and then %s", rst_last_error());
    rsti_lock();
    rst_plan *oldest = put_first(plan, rst_plan_retain(*variant), RSTI_KEPT_VARIANTS - 1);
    rsti_unlock();
    rst_plan_release(oldest);
    return RST_OK;
}

rst_status rsti_plan_check_buffers(const rst_plan *plan, size_t count, const rst_buffer *buffers) {
    if (!plan)
        return rsti_missing("the plan");
    if (count != plan->n_buffers)
        return rsti_fail(RST_ERROR_VALUE,
                         "the plan takes %zu buffers (%zu inputs, then %zu outputs), not %zu",
                         plan->n_buffers, plan->info.inputs, plan->info.outputs, count);
    return buffers ? RST_OK : rsti_missing("the list of buffers");
}

rst_plan *rst_plan_retain(rst_plan *plan) {
    if (plan)
        rsti_count_up(&plan->references);
    return plan;
}

void rst_plan_release(rst_plan *plan) {
    if (!plan || !rsti_count_down(&plan->references))
        return;
    for (size_t k = 0; k < RSTI_KEPT_VARIANTS; k++)
        rst_plan_release(plan->variants[k]);
    if (plan->native)
        plan->context->backend->plan_destroy(plan->native);
    rst_context_release(plan->context);
    rsti_program_free(&plan->program);
    free(plan);
}

const rst_plan_info *rst_plan_get_info(const rst_plan *plan) {
    return plan ? &plan->info : NULL;
}

static void describe(const void *user, uint32_t work, char *text, size_t capacity) {
    const rst_plan *plan = user;
    plan->context->backend->plan_describe(plan->native, work, text, capacity);
}

rst_status rst_plan_explain(const rst_plan *plan, rst_format format, char **text) {
    if (!text)
        return rsti_missing("the place for the text");
    *text = NULL;
    if (!plan)
        return rsti_missing("the plan");
    if (format != RST_FORMAT_TEXT && format != RST_FORMAT_JSON)
        return rsti_fail(RST_ERROR_VALUE, "format %d is neither text nor JSON", (int)format);
    if (!plan->device)
        return rsti_explain(&plan->program, NULL, format, text);
    char device[256];
    (void)snprintf(device, sizeof device, "%s (%s)", plan->device->info.backend,
                   plan->device->info.name);
    rsti_placement placement = {device, plan->scratch_bytes, describe, plan};
    return rsti_explain(&plan->program, &placement, format, text);
}

rst_status rsti_plan_fail(const rst_plan *plan, const rst_fault *fault) {
    char message[RSTI_MESSAGE_SIZE];
    rsti_word_fault(&plan->program, fault, message, sizeof message);
    return rsti_fail(RST_ERROR_INDEX, "%s", message);
}
