/* Runs a chain through the library, and compares every byte of every buffer with the oracle's. */
#include "oracle/evaluate.h"
#include "support/guarded.h"

#include <signal.h>
#include <stdlib.h>

/* One allocation: an input, an output, or both. */
typedef struct region {
    const char *name;
    int64_t bytes;
    int64_t lead; /* unused bytes at the start, which misalign the rest */
    char *before, *expected;
    char *memory; /* what the library gets */
    char *after;  /* where the host sees it in the end */
} region;

typedef struct trial {
    oracle_chain *chain;
    rst_queue *queue;
    rst_memory kind;
    uint64_t flags;
    int n_regions;
    region *regions; /* the inputs' come first */
    region *homes[ORACLE_MAX_OUTPUTS];
} trial;

static const oracle_chain *running;

static void report_crash(int number) {
    /* NOLINTBEGIN(bugprone-signal-handler): the process is lost anyway, and the seed is not */
    fprintf(stderr, "signal %d in ", number);
    oracle_print(running, stderr);
    /* NOLINTEND(bugprone-signal-handler) */
    signal(number, SIG_DFL);
    raise(number);
}

static bool succeeded(oracle_chain *chain, rst_status status, const char *call) {
    return status == RST_OK ||
           chain_fail(chain, oracle_text(chain, "%s: %s", call, rst_last_error()));
}

rst_status oracle_plan(oracle_chain *chain, rst_queue *queue, uint64_t flags, rst_plan **plan) {
    rst_output outputs[ORACLE_MAX_OUTPUTS];
    for (int k = 0; k < chain->n_outputs; k++) {
        const oracle_output *output = &chain->outputs[k];
        bool implied = output->declared || output->layout.spacing == ORACLE_DENSE;
        outputs[k] = (rst_output){.expr = output->array->expr,
                                  .strides = implied ? NULL : output->layout.strides.at,
                                  .alias = output->declared ? output->host->expr : NULL};
    }
    rst_plan_options options = {
        .size = sizeof options, .flags = flags, .workspace_budget = chain->budget};
    return rst_plan_create(queue ? rst_queue_context(queue) : NULL,
                           queue ? rst_queue_device(queue) : NULL, (size_t)chain->n_outputs,
                           outputs, &options, plan);
}

static region *add_region(trial *t, const oracle_array *x, int64_t bytes) {
    random_state *random = &t->chain->random;
    region *r = &t->regions[t->n_regions++];
    r->name = x->name;
    r->lead = random_one_in(random, 3) ? random_between(random, 1, 19) : 0;
    r->bytes = r->lead + bytes;
    return r;
}

/* Decides what each region holds before and after. Bytes between elements are random. */
static void draw_regions(trial *t) {
    oracle_chain *chain = t->chain;
    t->regions =
        oracle_alloc(chain, (chain->n_inputs + chain->n_outputs) * (int64_t)sizeof(region));
    for (int k = 0; k < chain->n_inputs; k++)
        add_region(t, chain->inputs[k], chain->inputs[k]->layout.bytes);
    for (int k = 0; k < chain->n_outputs; k++) {
        const oracle_output *output = &chain->outputs[k];
        int host = 0;
        while (host < chain->n_inputs && chain->inputs[host] != output->host)
            host++;
        region *r = t->homes[k] =
            output->host ? &t->regions[host] : add_region(t, output->array, 0);
        r->bytes = larger(r->bytes, r->lead + output->shift + output->layout.bytes);
    }
    for (int k = 0; k < t->n_regions; k++) {
        region *r = &t->regions[k];
        r->before = oracle_alloc(chain, r->bytes);
        random_bytes(&chain->random, r->before, (size_t)r->bytes);
        if (k < chain->n_inputs)
            layout_store(chain->inputs[k], &chain->inputs[k]->layout, r->before + r->lead);
        r->expected = memcpy(oracle_alloc(chain, r->bytes), r->before, (size_t)r->bytes);
    }
}

static bool allocate(trial *t, region *r) {
    size_t bytes = (size_t)r->bytes;
    void *memory = NULL;
    if (t->kind == RST_MEMORY_PLAIN)
        memory = guarded_alloc(bytes, (guarded_side)random_below(&t->chain->random, 2));
    else if (!succeeded(t->chain, rst_malloc(t->queue, t->kind, bytes + !bytes, &memory), "malloc"))
        return false;
    r->memory = memory;
    r->after = t->kind == RST_MEMORY_DEVICE ? oracle_alloc(t->chain, r->bytes) : memory;
    if (t->kind != RST_MEMORY_DEVICE)
        memcpy(memory, r->before, bytes);
    return true;
}

static rst_buffer buffer_in(const region *r, const oracle_layout *layout, int64_t shift) {
    char *first = r->memory + r->lead + shift;
    return (rst_buffer){first + layout->origin, (size_t)layout->bytes, first};
}

static rst_arguments arguments_of(const trial *t) {
    oracle_chain *chain = t->chain;
    int count = chain->n_inputs + chain->n_outputs;
    rst_buffer *buffers = oracle_alloc(chain, count * (int64_t)sizeof *buffers);
    for (int k = 0; k < chain->n_inputs; k++)
        buffers[k] = buffer_in(&t->regions[k], &chain->inputs[k]->layout, 0);
    for (int k = 0; k < chain->n_outputs; k++) {
        const oracle_output *output = &chain->outputs[k];
        if (!output->declared || random_one_in(&chain->random, 2))
            buffers[chain->n_inputs + k] = buffer_in(t->homes[k], &output->layout, output->shift);
    }
    return (rst_arguments){
        .size = sizeof(rst_arguments), .n_buffers = (size_t)count, .buffers = buffers};
}

static bool expects_bad_index(const trial *t) {
    bool faulty = false;
    for (int k = 0; k < t->chain->n_outputs; k++)
        faulty |= t->chain->outputs[k].array->faulty;
    return faulty;
}

static bool judge_status(const trial *t, rst_status status) {
    oracle_chain *chain = t->chain;
    if (!expects_bad_index(t) || t->flags & RST_PLAN_VALID_INDICES)
        return succeeded(chain, status, "run");
    const char *message = status == RST_OK ? "success" : rst_last_error();
    const char *start = oracle_text(chain, "index %s ", chain->bad.index);
    const char *end = oracle_text(chain, "length %" PRId64, chain->bad.length);
    if (status == RST_ERROR_INDEX && strstr(message, start) && strstr(message, end))
        return true;
    return chain_fail(chain, oracle_text(chain, "expected \"%s... %s\": %s", start, end, message));
}

/* Only events order the uploads, the plan and the downloads, and nothing waits in between. */
static bool run_on_device_memory(trial *t, rst_plan *plan, rst_arguments arguments) {
    oracle_chain *chain = t->chain;
    rst_event *copies[t->n_regions], *done = NULL;
    memset(copies, 0, sizeof copies);
    bool ok = true;
    for (int k = 0; ok && k < t->n_regions; k++) {
        const region *r = &t->regions[k];
        ok = succeeded(
            chain,
            rst_memcpy(t->queue, r->memory, r->before, (size_t)r->bytes, 0, NULL, &copies[k]),
            "upload");
    }
    arguments.n_after = (size_t)t->n_regions;
    arguments.after = copies;
    ok = ok && succeeded(chain, rst_submit(t->queue, plan, &arguments, &done), "submit");
    /* Work that depends on a failure need not run. */
    size_t n_after = expects_bad_index(t) ? 0 : 1;
    if (ok && n_after == 0)
        ok = judge_status(t, rst_event_wait(done));
    for (int k = 0; k < t->n_regions; k++) {
        const region *r = &t->regions[k];
        rst_event_release(copies[k]);
        ok = ok && succeeded(chain,
                             rst_memcpy(t->queue, r->after, r->memory, (size_t)r->bytes, n_after,
                                        &done, NULL),
                             "download");
    }
    ok = succeeded(chain, rst_queue_wait(t->queue), "wait") && ok;
    rst_event_release(done);
    return ok;
}

static bool run(trial *t, rst_plan *plan) {
    rst_arguments arguments = arguments_of(t);
    if (t->kind == RST_MEMORY_DEVICE)
        return run_on_device_memory(t, plan, arguments);
    if (random_one_in(&t->chain->random, 2))
        return judge_status(t, rst_run(t->queue, plan, &arguments));
    rst_event *done = NULL;
    bool ok = succeeded(t->chain, rst_submit(t->queue, plan, &arguments, &done), "submit") &&
              judge_status(t, rst_event_wait(done));
    rst_event_release(done);
    return ok;
}

/* Puts an output's elements among the expected bytes. Where the result is equal in all that is
 * promised, its own bits stand. */
static bool expect_output(const trial *t, const oracle_output *output, const region *r) {
    oracle_chain *chain = t->chain;
    const oracle_array *x = output->array;
    oracle_array *got = values_like(x, x->shape);
    layout_load(got, &output->layout, r->after + r->lead + output->shift);
    layout_store(got, &output->layout, r->expected + r->lead + output->shift);
    if (expects_bad_index(t) || memcmp(got->data, x->data, (size_t)(x->count * x->width)) == 0)
        return true;
    tuple i = tuple_of(x->shape.count, 0);
    for (int64_t k = 0; k < x->count; k++, tuple_advance(&i, &x->shape)) {
        const char *right = x->data + k * x->width, *found = got->data + k * x->width;
        /* In another order, the minimum of 0 and -0 may be the other. */
        bool any_zero = t->flags & RST_PLAN_ANY_ORDER && is_floating(x->dtype);
        if (!element_matches(x->dtype, right, found) &&
            !(any_zero && same_number(x->dtype, right, found)))
            return chain_fail(chain, oracle_text(chain, "%s is wrong at %s: %s, not %s", x->name,
                                                 tuple_text(chain, i), fill_text(x, found),
                                                 fill_text(x, right)));
    }
    return true;
}

static bool compare(const trial *t) {
    oracle_chain *chain = t->chain;
    /* A bad index that is reported changes nothing. One that is not may give any elements. */
    if (!expects_bad_index(t) || t->flags & RST_PLAN_VALID_INDICES)
        for (int k = 0; k < chain->n_outputs; k++)
            if (!expect_output(t, &chain->outputs[k], t->homes[k]))
                return false;
    for (const region *r = t->regions; r < t->regions + t->n_regions; r++) {
        if (memcmp(r->after, r->expected, (size_t)r->bytes) == 0)
            continue;
        int64_t at = 0;
        while (r->after[at] == r->expected[at])
            at++;
        return chain_fail(chain, oracle_text(chain, "byte %" PRId64 " of the buffer of %s changed",
                                             at - r->lead, r->name));
    }
    return true;
}

static bool try_plan(trial *t, rst_plan *plan) {
    draw_regions(t);
    int allocated = 0;
    while (allocated < t->n_regions && allocate(t, &t->regions[allocated]))
        allocated++;
    bool ok = allocated == t->n_regions && run(t, plan) && compare(t);
    for (const region *r = t->regions; r < t->regions + allocated; r++)
        if (t->kind == RST_MEMORY_PLAIN)
            guarded_free(r->memory, (size_t)r->bytes);
        else
            ok = succeeded(t->chain, rst_free(t->queue, r->memory), "free") && ok;
    return ok;
}

bool oracle_check(oracle_chain *chain, rst_queue *queue, rst_memory memory, uint64_t flags) {
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGABRT};
    enum { N_CRASHES = sizeof crashes / sizeof *crashes };
    struct sigaction previous[N_CRASHES];
    running = chain;
    for (int k = 0; k < N_CRASHES; k++)
        sigaction(crashes[k], &(struct sigaction){.sa_handler = report_crash}, &previous[k]);

    trial t = {.chain = chain, .queue = queue, .kind = memory, .flags = flags};
    rst_plan *plan = NULL;
    bool ok = !chain->failure &&
              succeeded(chain, oracle_plan(chain, queue, flags, &plan), "plan") &&
              try_plan(&t, plan);
    rst_plan_release(plan);

    for (int k = 0; k < N_CRASHES; k++)
        sigaction(crashes[k], &previous[k], NULL);
    return ok;
}

bool oracle_check_view(oracle_array *x, bool *is_view) {
    oracle_chain *chain = x->chain;
    rst_view view = {.size = sizeof view};
    if (!succeeded(chain, rst_expr_view(x->expr, &view), "view"))
        return false;
    *is_view = view.input != NULL;
    for (int k = 0; k < chain->n_inputs; k++) {
        const oracle_array *input = chain->inputs[k];
        if (input->expr != view.input)
            continue;
        char *bytes = oracle_alloc(chain, input->layout.bytes);
        layout_store(input, &input->layout, bytes);
        oracle_layout layout = {
            {x->shape.count, {0}}, input->layout.origin + view.offset, 0, ORACLE_SPACED};
        memcpy(layout.strides.at, view.strides, sizeof view.strides);
        oracle_array *seen = values_like(x, x->shape);
        layout_load(seen, &layout, bytes);
        if (memcmp(seen->data, x->data, (size_t)(x->count * x->width)) == 0)
            return true;
    }
    return !*is_view || chain_fail(chain, oracle_text(chain, "%s is not that view", x->name));
}
