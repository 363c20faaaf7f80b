/* Draws sizes, data and machines, and compares every byte of the output. */
#include "cpu/trial.h"

#include "cpu/host/pool.h"

#include "cpu/plan.h"
#include "oracle/interpreter.h"
#include "plan/lower.h"
#include "support/guarded.h"
#include "support/random.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    TRIALS = 12,
    MACHINES = 2 * RSTI_ISA_COUNT,
    LETTERS = 5,
    MOST_INPUTS = 4,
    MOST_ELEMENTS = 60000,
    TEXT = 512
};

typedef struct buffer {
    char *data;
    size_t bytes;
} buffer;

typedef struct trial {
    random_state random;
    unsigned flags;
    int64_t lengths[LETTERS];
    const char *mode;
    bool strays;
    rst_dtype dtype;
    char expression[TEXT], inputs[TEXT];
    int n_inputs;
    buffer buffers[MOST_INPUTS + 1], *output;
    void *addresses[RST_SLOT_BUFFERS + MOST_INPUTS + 1];
    rsti_program program;
} trial;

/* Around vectors, cache lines, batches and tables. */
static int64_t draw_length(random_state *random) {
    static const int64_t edges[] = {2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 4096, 16384, 50000};
    int64_t edge = RANDOM_ITEM(random, edges);
    return random_one_in(random, 2) ? edge : edge + random_between(random, -1, edge / 2);
}

static void substitute(const trial *trial, const char *from, char *to) {
    for (; *from; from++)
        if (*from >= 'A' && *from < 'A' + LETTERS)
            to += sprintf(to, "%" PRId64, trial->lengths[*from - 'A']);
        else
            to += *from == 'M' ? sprintf(to, "'%s'", trial->mode) : sprintf(to, "%c", *from);
}

/* Reads "x[3,4]<5 " and steps past it. Gives the number of elements. */
static double read_input(const char **text, int *rank, int64_t *shape, int64_t *below) {
    char *next = (char *)*text + 1;
    double count = 1;
    for (*rank = 0; *next != ']'; ++*rank) {
        shape[*rank] = strtoll(next + 1, &next, 10);
        count *= (double)shape[*rank];
    }
    *below = *++next == '<' ? strtoll(next + 1, &next, 10) : 0;
    *text = next + (*next == ' ');
    return count;
}

static rst_dtype draw_index_type(random_state *random) {
    static const rst_dtype types[] = {RST_I64,
                                      RST_I64,
                                      RST_I64,
                                      RST_I32,
                                      RST_I32,
                                      RST_I32,
                                      RST_U32,
                                      RST_U64,
                                      RST_I16,
                                      RST_U16,
                                      RST_U8,
                                      RST_I8,
                                      RST_I32 | RST_SWAPPED};
    return RANDOM_ITEM(random, types);
}

static void store_index(char *to, rst_dtype dtype, int64_t index) {
    bool big = (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) != ((dtype & RST_SWAPPED) != 0);
    for (int64_t k = 0, size = RST_DTYPE_SIZE(dtype); k < size; k++)
        to[big ? size - 1 - k : k] = (char)(index >> 8 * k);
}

static void fill_indices(trial *trial, buffer buffer, rst_dtype dtype, int64_t below) {
    random_state *random = &trial->random;
    int64_t size = RST_DTYPE_SIZE(dtype), count = (int64_t)buffer.bytes / size;
    if (trial->flags & TRIAL_UNIQUE) {
        random_permutation(random, count, (int64_t *)buffer.data);
        return;
    }
    int64_t most = size < 4
                       ? ((int64_t)1 << (8 * size - (RST_DTYPE_KIND(dtype) == RST_KIND_INT))) - 1
                       : INT32_MAX;
    int64_t high = below - 1 < most ? below - 1 : most;
    int64_t low = RST_DTYPE_KIND(dtype) == RST_KIND_INT && random_one_in(random, 2) ? ~high : 0;
    if (random_one_in(random, 5)) /* many repeats */
        high /= 50;
    for (int64_t k = 0; k < count; k++)
        store_index(buffer.data + k * size, dtype, random_between(random, low, high));
    int64_t strays = trial->strays ? count >> random_below(random, 12) : 0;
    for (strays += trial->flags & TRIAL_BAD_INDEX ? 2 : 0; strays > 0; strays--) {
        const int64_t near[] = {below, -below - 1, (int64_t)1 << 32, INT64_MIN,
                                (int64_t)random_bits(random)};
        store_index(buffer.data + random_below(random, count) * size, dtype,
                    RANDOM_ITEM(random, near));
    }
}

/* Sums of these round differently in any other order. */
static void fill_data(trial *trial, buffer buffer) {
    random_bytes(&trial->random, buffer.data, buffer.bytes);
    for (size_t k = 0; trial->dtype == RST_F32 && k < buffer.bytes / sizeof(float); k++)
        ((float *)buffer.data)[k] = (float)((int32_t *)buffer.data)[k] / 3;
    for (size_t k = 0; trial->dtype == RST_F64 && k < buffer.bytes / sizeof(double); k++)
        ((double *)buffer.data)[k] = (double)random_below(&trial->random, INT64_MAX) / 3;
}

static buffer *add_buffer(trial *trial, int number, double count, rst_dtype dtype) {
    buffer *made = &trial->buffers[number];
    made->bytes = (size_t)count * (size_t)RST_DTYPE_SIZE(dtype);
    made->data =
        guarded_alloc(made->bytes, random_one_in(&trial->random, 3) ? GUARDED_START : GUARDED_END);
    trial->addresses[RST_SLOT_BUFFERS + number] = made->data;
    return made;
}

/* False if the arrays would be too large, or all small. */
static bool plan_trial(trial *trial, rst_graph *graph) {
    double counts[MOST_INPUTS], total = 1, largest = 0;
    int64_t belows[MOST_INPUTS], shape[8];
    rst_dtype dtypes[MOST_INPUTS];
    rst_expr *inputs[MOST_INPUTS];
    int n = 0, rank;
    for (const char *text = trial->inputs; *text; n++) {
        char name[] = {*text, '\0'};
        counts[n] = read_input(&text, &rank, shape, &belows[n]);
        largest = counts[n] > largest ? counts[n] : largest;
        dtypes[n] = !belows[n]                    ? trial->dtype
                    : trial->flags & TRIAL_UNIQUE ? RST_I64
                    : trial->flags & TRIAL_BYTES
                        ? (random_one_in(&trial->random, 3) ? RST_I8 : RST_U8)
                        : draw_index_type(&trial->random);
        inputs[n] = rst_input(graph, name, dtypes[n], rank, shape, NULL);
    }
    if (largest > MOST_ELEMENTS)
        return false;
    rst_output output = {.expr = rst_parse(graph, trial->expression),
                         .alias = trial->flags & TRIAL_IN_PLACE ? inputs[0] : NULL};
    assert_ok(rst_expr_status(output.expr));
    for (int d = 0; d < rst_expr_rank(output.expr); d++)
        total *= (double)rst_expr_shape(output.expr)[d];
    double work = output.alias ? counts[n - 1] : total;
    if (total > 2 * MOST_ELEMENTS ||
        (work < MOST_ELEMENTS / 4.0 && !random_one_in(&trial->random, 8)))
        return false;

    uint64_t flags = (trial->flags & TRIAL_UNIQUE ? RST_PLAN_UNIQUE_INDICES : 0) |
                     (trial->flags & TRIAL_LITERAL ? RST_PLAN_NO_SIMPLIFY : 0);
    uint64_t budget = (trial->flags & TRIAL_IN_BANDS) == TRIAL_IN_BANDS
                          ? (uint64_t)total * (uint64_t)RST_DTYPE_SIZE(trial->dtype) / 4
                          : 0;
    assert_ok(rsti_lower_within(1, &output, flags, budget, &trial->program));
    for (int k = 0; k < n; k++) {
        buffer *input = add_buffer(trial, k, counts[k], dtypes[k]);
        if (belows[k])
            fill_indices(trial, *input, dtypes[k], belows[k]);
        else
            fill_data(trial, *input);
    }
    trial->n_inputs = n;
    trial->output =
        output.alias ? trial->buffers : add_buffer(trial, n, total, rst_expr_dtype(output.expr));
    trial->addresses[RST_SLOT_BUFFERS + n] = trial->output->data;
    return true;
}

static void draw_trial(trial *trial, const recipe *recipe) {
    static const char *const modes[] = {"raise", "wrap", "clip", "fill", "trim"};
    static const int64_t widths[] = {1, 2, 3, 4, 4, 4, 8, 8, 12, 16};
    static const rst_dtype numbers[] = {RST_F32, RST_F32, RST_F64, RST_I16, RST_U8};
    random_state *random = &trial->random;
    trial->flags = recipe->flags;
    trial->mode = RANDOM_ITEM(random, modes);
    trial->strays = strchr(recipe->expression, 'M') && trial->mode != modes[0];
    trial->dtype = strstr(recipe->expression, "add") || trial->flags & TRIAL_NUMBERS
                       ? RANDOM_ITEM(random, numbers)
                       : RST_DTYPE(RST_KIND_OPAQUE,
                                   trial->flags & TRIAL_BYTES ? 1 : RANDOM_ITEM(random, widths));
    for (bool planned = false; !planned;) {
        for (int k = 0; k < LETTERS; k++)
            trial->lengths[k] = draw_length(random);
        substitute(trial, recipe->expression, trial->expression);
        substitute(trial, recipe->inputs, trial->inputs);
        rst_graph *graph = rst_graph_new();
        planned = plan_trial(trial, graph);
        rst_graph_free(graph);
    }
}

/* One thread does everything, starting in the middle. */
static void run_from_middle(void *user, size_t count, void (*body)(void *, size_t), void *work) {
    (void)user;
    for (size_t k = 0; k < count; k++)
        body(work, (count / 2 + k) % count);
}

static rsti_cpu_resources draw_machine(random_state *random, int number) {
    static const int threads[] = {1, 2, 3, TRIAL_THREADS, 64};
    /* Small caches bring out streaming and prefetching. */
    static const int64_t l1_sizes[] = {32 << 10, 256, 256, 2048, 48 << 10};
    int64_t l1 = RANDOM_ITEM(random, l1_sizes);
    rsti_isa isa = (rsti_isa)(number % RSTI_ISA_COUNT);
    return (rsti_cpu_resources){.isa = isa,
                                .threads = RANDOM_ITEM(random, threads),
                                .l1_bytes = l1,
                                .l2_bytes = 16 * l1,
                                .last_bytes = 128 * l1,
                                .stores = (rsti_stores)random_below(random, 3)};
}

static rst_fault run_on(trial *trial, const rsti_cpu_resources *machine, char *kernel) {
    const rst_header *params = trial->addresses[RST_SLOT_PARAMS];
    rst_command command = {.kind = RST_COMMAND_PLAN, .addresses = trial->addresses};
    uint64_t scratch_bytes;
    assert_ok(rsti_cpu_plan_create(machine, params, &command.plan, &scratch_bytes));
    for (uint32_t work = 0; work < params->n_work; work++) {
        rsti_cpu_plan_describe(command.plan, work, kernel, TEXT);
        note_reached(machine->isa, kernel);
    }
    command.scratch = guarded_alloc(scratch_bytes, GUARDED_END);
    memset(command.scratch, 0xa5, scratch_bytes);
    bool pooled = machine->threads <= TRIAL_THREADS && random_one_in(&trial->random, 2);
    rst_fault fault = {0};
    rsti_cpu_plan_run(&(rst_backend_queue){pooled ? NULL : run_from_middle, NULL}, &command,
                      &fault);
    guarded_free(command.scratch, scratch_bytes);
    rsti_cpu_plan_destroy(command.plan);
    return fault;
}

static void run_trial(const recipe *recipe, uint64_t seed) {
    trial trial = {.random = {seed}};
    draw_trial(&trial, recipe);
    const rst_header *params = trial.program.params;
    size_t bytes = trial.output->bytes;
    char *before = malloc(2 * bytes), *expected = before + bytes, kernel[TEXT];
    trial.addresses[RST_SLOT_PARAMS] = (void *)params;
    trial.addresses[RST_SLOT_WORKSPACE] = guarded_alloc(params->workspace_bytes, GUARDED_START);
    memcpy(before, trial.output->data, bytes);
    rst_fault due = interpret(params, trial.addresses, NULL);
    memcpy(expected, trial.output->data, bytes);
    for (int k = 0; k < MACHINES; k++) {
        if (!rsti_isa_usable((rsti_isa)(k % RSTI_ISA_COUNT)))
            continue;
        memcpy(trial.output->data, before, bytes);
        rsti_cpu_resources machine = draw_machine(&trial.random, k);
        rst_fault fault = run_on(&trial, &machine, kernel);
        if (memcmp(&fault, &due, sizeof due) != 0 ||
            memcmp(trial.output->data, expected, bytes) != 0)
            fail_msg("seed %" PRIu64 ": %s over %s, width %d: %s on %d threads, L1 of %d", seed,
                     trial.expression, trial.inputs, (int)RST_DTYPE_SIZE(trial.dtype), kernel,
                     machine.threads, (int)machine.l1_bytes);
    }
    for (int k = 0; k <= trial.n_inputs && trial.buffers[k].data; k++)
        guarded_free(trial.buffers[k].data, trial.buffers[k].bytes);
    guarded_free(trial.addresses[RST_SLOT_WORKSPACE], params->workspace_bytes);
    free(before);
    rsti_program_free(&trial.program);
}

void try_recipes(size_t count, const recipe *recipes) {
    const char *factor = getenv("CPU_TRIALS");
    uint64_t trials = TRIALS * (factor ? strtoull(factor, NULL, 10) : 1);
    forget_reached();
    for (size_t k = 0; k < count; k++)
        for (uint64_t number = 0; number < trials; number++)
            run_trial(&recipes[k], k << 32 | number);
}
