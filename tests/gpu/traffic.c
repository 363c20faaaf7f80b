/* Counts what each benchmark case would ask of a GPU's memory. The kernels' own source, compiled
 * for the host, runs some work-groups of each launch and reports every address.
 *
 * The model: memory comes in lines of 64 bytes, which stay cached for WINDOW groups in a row. The
 * 32 work-items of a sub-group access local memory together, and it has 32 banks of 4 bytes. */
#include "gpu/jobs.h"
#include "gpu/launches.h"
#include "support/random.h"
#include "support/testing.h"

#include <dlfcn.h>
#include <jansson.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>

enum { LINE = 64, WINDOW = 12, SUB_GROUP = 32, BANKS = 32, MOST_SLOTS = 9 };
enum { MOST_SITES = 256, MOST_REPEATS = 512, MOST_LINES = 1 << 17 };

struct figures {
    double fetched;   /* bytes for each useful one */
    double conflicts; /* turns of local memory for each access to it; 1 without conflicts */
    double width;     /* bytes in the mean access to a buffer */
};

/* What a case may reach, unless it is listed below. */
static const struct figures usual = {1.2, 1.05, 11};

static const struct allowance {
    const char *name;
    struct figures figures; /* 0 for the usual */
} allowances[] = {
    /* The source uses only part of each line. */
    {"step2_hw_f32", {1.55, 0, 6}},
    {"halo_x_f64", {2.55, 0, 0}},
    {"channel_T", {2.9, 0, 1.8}},
    {"third_T", {2.2, 0, 3.5}},
    /* Each element has its own index. */
    {"take_last_f32", {1.25, 0, 5}},
    {"outer_index_f32", {1.4, 0, 5}},
    {"take_along_f32", {0, 0, 5}},
    {"channel_lut", {0, 0, 1}},
    {"palette", {0, 0, 2}},
    {"gather_T", {1.5, 0, 3.5}},
    /* The ends of rows that are not whole words move element by element. */
    {"t2d_f16_5001x7003", {1.35, 1.25, 9.5}},
    {"reflect_crop_chw_u8", {0, 1.25, 9}},
    {"padded_regroup", {1.45, 1.2, 9}},
    /* No swizzle suits both orders of these tiles, whose rows are short or no power of two. */
    {"repeat2x_f32", {0, 1.55, 0}},
    {"vit_patchify", {0, 1.5, 0}},
    {"rotate_photo", {0, 1.8, 0}},
    {"small_blocks", {0, 2, 0}},
    {"short_axes", {1.35, 1.25, 0}},
    {"wide_windows", {0, 1.85, 0}},
    /* Each box writes its own few bytes of a line. */
    {"planes_to_rgba", {0, 0, 1}},
    {"nv12_chroma", {0, 0, 1}},
    {"append_column", {1.55, 0, 2}},
    {"small_maps_pad", {3.7, 0, 9}},
    {"dequantise4", {0, 0, 2}},
    /* A work-item combines one number, and computes four, or one of 8 bytes. */
    {"scatter_add_f32", {0, 0, 4}},
    {"accumulate_T", {0, 1.3, 9}},
    {"to_image", {0, 0, 9}},
    {"alpha_beta", {0, 1.3, 9}},
    {"antisymmetrise", {0, 0, 9}},
    {"big_endian", {0, 0, 7.5}},
};

/* ---- What the kernels call ---- */

uint64_t work_item[3]; /* its number, the group's size, and the group's number */
static jmp_buf *at_barrier;

void reach_barrier(void);
uint64_t note_access(uint64_t address, uint32_t bytes, uint32_t site, uint32_t is_local);

static struct slot {
    char *base;
    size_t bytes;
} slots[MOST_SLOTS];
static uint32_t n_slots;
static _Alignas(128) char local_memory[65536];

/* Of the window so far. */
static struct counts {
    double lines, useful, written, accesses, accessed, local_accesses, local_turns;
} counts;
static bool is_tracing;

static struct line {
    uint64_t number, used; /* a bit for each byte */
    uint32_t window;
} lines[MOST_LINES];
static uint32_t window;

/* The work-items of a sub-group make their Nth access from one site together. */
static uint32_t repeats[MOST_SITES];
static struct message {
    uint32_t sub_group, count, turns;
    uint16_t words[SUB_GROUP];
    uint8_t uses[BANKS];
} messages[MOST_SITES][MOST_REPEATS];
static uint32_t sub_group;

void reach_barrier(void) {
    if (at_barrier)
        longjmp(*at_barrier, 1);
}

static void note_local(uint64_t offset, uint32_t site) {
    assert_true(site < MOST_SITES && repeats[site] < MOST_REPEATS);
    struct message *message = &messages[site][repeats[site]++];
    if (message->sub_group != sub_group) {
        *message = (struct message){.sub_group = sub_group};
        counts.local_accesses++;
    }
    uint16_t word = (uint16_t)(offset / 4);
    for (uint32_t k = 0; k < message->count; k++)
        if (message->words[k] == word)
            return;
    message->words[message->count++] = word;
    if (++message->uses[word % BANKS] > message->turns) {
        message->turns++;
        counts.local_turns++;
    }
}

static void note_line(uint64_t number, uint64_t used, bool is_output) {
    struct line *line = &lines[number * 0x9e3779b97f4a7c15U % (MOST_LINES - 1)];
    while (line->window == window && line->number != number)
        line = line + 1 < lines + MOST_LINES ? line + 1 : lines;
    if (line->window != window) {
        *line = (struct line){number, 0, window};
        if (++counts.lines == MOST_LINES)
            fail_msg("a window touches too many lines");
    }
    int fresh = __builtin_popcountll(used & ~line->used);
    line->used |= used;
    counts.useful += fresh;
    counts.written += is_output ? fresh : 0;
}

static void note_global(uint64_t address, uint32_t bytes) {
    uint32_t slot = 0;
    while (slot < n_slots && address - (uintptr_t)slots[slot].base + bytes - 1 >= slots[slot].bytes)
        slot++;
    if (slot == n_slots)
        fail_msg("an access lies outside every buffer");
    /* Constants, scalars and small tables stay in the nearest cache. */
    if (slot == RST_SLOT_PARAMS || slots[slot].bytes <= 1024)
        return;
    counts.accesses++;
    counts.accessed += bytes;
    uint64_t mask = (UINT64_C(1) << bytes) - 1;
    bool is_output = slots[slot].base == slots[n_slots - 1].base;
    note_line(address / LINE, mask << address % LINE, is_output);
    if (address % LINE + bytes > LINE)
        note_line(address / LINE + 1, mask >> (LINE - address % LINE), is_output);
}

uint64_t note_access(uint64_t address, uint32_t bytes, uint32_t site, uint32_t is_local) {
    if (is_tracing && is_local)
        note_local(address - (uintptr_t)local_memory, site);
    else if (is_tracing)
        note_global(address, bytes);
    return address;
}

/* ---- Launches ---- */

typedef void kernel_function(void *, void *, void *, void *, void *, void *, void *, void *, void *,
                             void *, void *, uint32_t, void *);

static void run_item(kernel_function *kernel, const rsti_gpu_step *step) {
    void *const *p = step->pointers;
    kernel(p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7], p[8], p[9], p[10], step->value,
           local_memory);
}

static void run_to_barrier(kernel_function *kernel, const rsti_gpu_step *step) {
    static jmp_buf barrier;
    at_barrier = &barrier;
    if (!setjmp(barrier))
        run_item(kernel, step);
    at_barrier = NULL;
}

/* Work-items run one after the other, so tiles hold nonsense. Addresses depend only on the corners
 * that a compute kernel shares before its first barrier. */
static void run_group(const rsti_gpu_step *step, uint64_t group) {
    const char *name = rsti_gpu_kernels[step->kernel].name;
    kernel_function *kernel = (kernel_function *)dlsym(RTLD_DEFAULT, name);
    assert_non_null(kernel);
    work_item[1] = step->group_size;
    work_item[2] = group;
    for (work_item[0] = 0; strstr(name, "compute") && work_item[0] < step->group_size;
         work_item[0]++)
        run_to_barrier(kernel, step);
    for (work_item[0] = 0; work_item[0] < step->group_size; work_item[0]++) {
        sub_group += work_item[0] % SUB_GROUP == 0;
        if (is_tracing)
            memset(repeats, 0, sizeof repeats);
        run_item(kernel, step);
    }
}

/* Traces a window in the middle of some groups, and lets it stand for them all. */
static void sample(const rsti_gpu_step *step, uint64_t first, uint64_t count,
                   struct counts *total) {
    uint64_t length = count < WINDOW ? count : WINDOW;
    first += (count - length) / 2 / WINDOW * WINDOW;
    counts = (struct counts){0};
    window++;
    is_tracing = true;
    for (uint64_t group = first; group < first + length; group++)
        run_group(step, group);
    is_tracing = false;
    double weight = (double)count / (double)length;
    total->lines += weight * counts.lines;
    total->useful += weight * counts.useful;
    total->written += weight * counts.written;
    total->accesses += weight * counts.accesses;
    total->accessed += weight * counts.accessed;
    total->local_accesses += weight * counts.local_accesses;
    total->local_turns += weight * counts.local_turns;
}

static void replay_launch(const rsti_gpu_step *step, struct counts *total) {
    const char *name = rsti_gpu_kernels[step->kernel].name;
    const rsti_launch *launch = rst_follow(step->pointers[0], step->value);
    const rsti_job *jobs = rst_follow(step->pointers[0], launch->jobs);
    assert_int_equal(launch->n_blocks,
                     strcmp(name, "check") ? step->group_count : launch->n_blocks);
    if ((jobs->flags & RSTI_JOB_ENTRIES) || !strcmp(name, "claim") || !strcmp(name, "sort")) {
        for (uint32_t group = 0; group < step->group_count; group++)
            run_group(step, group);
    } else if (strcmp(name, "check") != 0) {
        uint32_t n_parts = launch->interleaved ? 1 : launch->n_jobs;
        for (uint32_t k = 0; k < n_parts; k++) {
            uint64_t end = k + 1 < n_parts ? jobs[k + 1].first_block : launch->n_blocks;
            sample(step, jobs[k].first_block, end - jobs[k].first_block, total);
        }
    }
}

/* ---- Cases ---- */

static void *allocate(size_t count, size_t size) {
    return calloc(count, size);
}

static rst_status refuse(rst_status status, const char *format, ...) {
    fail_msg("%s", format);
    return status;
}

/* Pages that nothing touches cost nothing. */
static struct slot map_slot(size_t bytes) {
    void *base = mmap(NULL, bytes + 1, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(base != MAP_FAILED);
    return (struct slot){base, bytes};
}

static void unmap_slot(struct slot slot) {
    munmap(slot.base, slot.bytes + 1);
}

/* A long array repeats its first part, which is quicker to make. */
static void fill_indices(const json_t *input, struct slot slot, size_t size) {
    static random_state generator;
    int64_t below = json_integer_value(json_object_get(input, "below"));
    size_t drawn = slot.bytes < 4 << 20 ? slot.bytes : 4 << 20;
    if (json_object_get(input, "permutation"))
        random_permutation(&generator, (int64_t)(slot.bytes / size), (int64_t *)slot.base);
    for (size_t at = 0; below && at < drawn; at += size)
        memcpy(slot.base + at, &(int64_t){random_below(&generator, below)}, size);
    for (size_t at = drawn; below && at < slot.bytes; at += drawn)
        memcpy(slot.base + at, slot.base, slot.bytes - at < drawn ? slot.bytes - at : drawn);
}

static rst_expr *add_input(rst_graph *graph, const char *name, const json_t *input) {
    rst_dtype dtype = 0;
    assert_ok(rst_dtype_parse(json_string_value(json_object_get(input, "dtype")), &dtype));
    const json_t *lengths = json_object_get(input, "shape");
    int64_t shape[RST_MAX_RANK];
    size_t bytes = RST_DTYPE_SIZE(dtype);
    for (size_t axis = 0; axis < json_array_size(lengths); axis++)
        bytes *= shape[axis] = json_integer_value(json_array_get(lengths, axis));
    assert_true(n_slots + 1 < MOST_SLOTS);
    slots[n_slots] = map_slot(bytes);
    fill_indices(input, slots[n_slots++], RST_DTYPE_SIZE(dtype));
    return rst_input(graph, name, dtype, (int)json_array_size(lengths), shape, NULL);
}

/* Makes the slots of the inputs and of the output. */
static rst_plan *plan_case(const json_t *entry, size_t *output_bytes) {
    rst_graph *graph = rst_graph_new();
    const char *in_place = json_string_value(json_object_get(entry, "in_place"));
    rst_output output = {0};
    struct slot aliased = {0};
    const char *name = NULL;
    json_t *input = NULL;
    n_slots = RST_SLOT_BUFFERS;
    json_object_foreach(json_object_get(entry, "inputs"), name, input) {
        rst_expr *expr = add_input(graph, name, input);
        if (in_place && !strcmp(name, in_place)) {
            output.alias = expr;
            aliased = slots[n_slots - 1];
        }
    }
    output.expr = rst_parse(graph, json_string_value(json_object_get(entry, "expression")));
    rst_plan *plan = NULL;
    assert_ok(rst_plan_create(NULL, NULL, 1, &output, NULL, &plan));
    *output_bytes = RST_DTYPE_SIZE(rst_expr_dtype(output.expr));
    for (int axis = 0; axis < rst_expr_rank(output.expr); axis++)
        *output_bytes *= rst_expr_shape(output.expr)[axis];
    slots[n_slots++] = in_place ? aliased : map_slot(*output_bytes);
    rst_graph_free(graph);
    return plan;
}

static struct figures replay_case(const json_t *entry) {
    static const rst_services services = {sizeof services, refuse, allocate, free, NULL};
    static const rsti_gpu_limits limits = {1024, UINT32_MAX, sizeof local_memory, .float64 = true};
    size_t output_bytes = 0;
    rst_plan *plan = plan_case(entry, &output_bytes);
    const rst_header *params = rst_plan_get_info(plan)->params;
    rsti_gpu_plan *steps = NULL;
    assert_ok(rsti_gpu_plan_create(&services, &limits, params, &steps));
    slots[RST_SLOT_PARAMS] = (struct slot){(char *)steps->tables, steps->tables_bytes};
    slots[RST_SLOT_WORKSPACE] = map_slot(params->workspace_bytes);
    struct slot scratch = map_slot(steps->scratch_bytes);
    void *addresses[MOST_SLOTS];
    for (uint32_t slot = 0; slot < n_slots; slot++)
        addresses[slot] = slots[slot].base;

    uint64_t mailbox[16];
    rsti_gpu_cursor cursor =
        rsti_gpu_begin(steps, &(rsti_gpu_memory){addresses[0], addresses, scratch.base, mailbox});
    struct counts total = {0};
    for (rsti_gpu_step step; rsti_gpu_next(&cursor, &step);) {
        if (step.kind == RSTI_GPU_LAUNCH)
            replay_launch(&step, &total);
        assert_true(step.local_bytes <= 16384);
    }
    unmap_slot(scratch);
    for (uint32_t slot = RST_SLOT_WORKSPACE; slot < n_slots - !!json_object_get(entry, "in_place");
         slot++)
        unmap_slot(slots[slot]);
    rsti_gpu_plan_destroy(steps);
    rst_plan_release(plan);

    /* What overlapping tiles write twice is not useful. */
    double repeated = total.written / (double)output_bytes;
    return (struct figures){
        total.useful ? total.lines * LINE / total.useful * (repeated > 1 ? repeated : 1) : 1,
        total.local_accesses ? total.local_turns / total.local_accesses : 1,
        total.accesses ? total.accessed / total.accesses : RSTI_VECTOR};
}

static struct figures allowed_for(const char *name) {
    struct figures allowed = {0};
    for (size_t k = 0; k < COUNT_OF(allowances); k++)
        if (!strcmp(name, allowances[k].name))
            allowed = allowances[k].figures;
    return (struct figures){allowed.fetched ? allowed.fetched : usual.fetched,
                            allowed.conflicts ? allowed.conflicts : usual.conflicts,
                            allowed.width ? allowed.width : usual.width};
}

static void replay_file(const char *name_of_file) {
    const char *sources = getenv("abs_top_srcdir");
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/bench/%s", sources ? sources : ".", name_of_file);
    json_error_t error;
    json_t *cases = json_load_file(path, 0, &error);
    if (!cases)
        fail_msg("%s", error.text);
    int failures = 0;
    print_message("%-24s %8s %9s %6s\n", "case", "fetched", "conflicts", "width");
    for (size_t k = 0; k < json_array_size(cases); k++) {
        const char *name = json_string_value(json_object_get(json_array_get(cases, k), "name"));
        struct figures found = replay_case(json_array_get(cases, k));
        struct figures allowed = allowed_for(name);
        bool fails = found.fetched > allowed.fetched || found.conflicts > allowed.conflicts ||
                     found.width < allowed.width;
        print_message("%-24s %8.2f %9.2f %6.1f%s\n", name, found.fetched, found.conflicts,
                      found.width, fails ? "  is not allowed" : "");
        failures += fails;
    }
    assert_true(json_array_size(cases) >= 20);
    json_decref(cases);
    assert_int_equal(failures, 0);
}

static void each_case_fetches_little_in_wide_accesses_without_conflicts(void **state) {
    (void)state;
    replay_file("cases.json");
    replay_file("families.json");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_case_fetches_little_in_wide_accesses_without_conflicts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
