/* Builds box records and guarded buffers from sketches, runs them, and checks every byte. */
#include "cpu/sketch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { TO_SLOT = TRIAL_SOURCES, SLOTS, REGION_BYTES = 4 << 20, GAP = 0xA5, MARGIN = 128 };

typedef struct record {
    rst_box box;
    rst_dim dims[TRIAL_MAX_RANK];
} record;

/* The boxes of a trial, and the bytes low..high-1 that they span in each slot. */
typedef struct scene {
    size_t count;
    record *records;
    const rst_record **boxes;
    int64_t low[SLOTS], high[SLOTS];
} scene;

static int allocations_left = -1, allocations_live;

static void *allocate(size_t count, size_t size) {
    if (allocations_left >= 0 && allocations_left-- == 0)
        return NULL;
    void *memory = NULL;
    assert_int_equal(posix_memalign(&memory, 64, count * size), 0);
    allocations_live++;
    return memset(memory, 0, count * size);
}

static void release(void *memory) {
    allocations_live--;
    free(memory);
}

static const rst_services services = {
    .size = sizeof services, .allocate = allocate, .release = release};

int64_t trial_random(int64_t low, int64_t high) {
    static unsigned short state[3] = {1, 2, 3};
    return low + nrand48(state) % (high - low + 1);
}

/* REGION_BYTES of noise between two pages that cannot be touched. Region SLOTS is for scratch. */
static char *region(int slot) {
    static char *regions[SLOTS + 1];
    if (!regions[slot]) {
        size_t page = (size_t)sysconf(_SC_PAGESIZE);
        char *all =
            mmap(NULL, REGION_BYTES + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        assert_true(all != MAP_FAILED);
        regions[slot] = all + page;
        assert_int_equal(mprotect(regions[slot], REGION_BYTES, PROT_READ | PROT_WRITE), 0);
        uint64_t noise = (uint64_t)slot;
        for (size_t at = 0; at < REGION_BYTES; at += 4) {
            noise = noise * 6364136223846793005U + 1442695040888963407U;
            *(uint32_t *)(regions[slot] + at) = (uint32_t)(noise >> 32);
        }
    }
    return regions[slot];
}

static int by_falling_stride(const void *a, const void *b) {
    int64_t first = llabs(((const rst_dim *)a)->dst_stride);
    int64_t second = llabs(((const rst_dim *)b)->dst_stride);
    return (first < second) - (first > second);
}

static void write_record(record *made, int64_t width, const sketch *box) {
    made->box = (rst_box){.move = {.record.kind = RST_RECORD_BOX,
                                   .element_bytes = (uint32_t)width,
                                   .dst_slot = TO_SLOT,
                                   .count = 1},
                          .src_offset = box->from * width,
                          .dst_offset = box->to * width,
                          .src_slot = (uint32_t)box->source};
    for (const struct sketch_axis *axis = box->axes; axis < box->axes + box->rank; axis++) {
        made->box.move.count *= axis->extent;
        if (axis->extent > 1)
            made->dims[made->box.move.rank++] = (rst_dim){.extent = axis->extent,
                                                          .src_stride = axis->from * width,
                                                          .dst_stride = axis->to * width};
    }
    qsort(made->dims, made->box.move.rank, sizeof(rst_dim), by_falling_stride);
}

static void widen_span(scene *all, const record *made, bool source) {
    uint32_t slot = source ? made->box.src_slot : TO_SLOT;
    int64_t low = source ? made->box.src_offset : made->box.dst_offset;
    int64_t high = low + made->box.move.element_bytes;
    for (const rst_dim *dim = made->dims; dim < made->dims + made->box.move.rank; dim++) {
        int64_t reach = (dim->extent - 1) * (source ? dim->src_stride : dim->dst_stride);
        *(reach < 0 ? &low : &high) += reach;
    }
    bool first = all->low[slot] == all->high[slot];
    if (first || low < all->low[slot])
        all->low[slot] = low;
    if (first || high > all->high[slot])
        all->high[slot] = high;
    assert_true(all->high[slot] - all->low[slot] <= REGION_BYTES - 4 * MARGIN);
}

static scene build_scene(int64_t width, size_t count, const sketch *boxes) {
    scene all = {.count = count,
                 .records = malloc(count * sizeof(record)),
                 .boxes = malloc(count * sizeof(void *))};
    assert_true(all.records && all.boxes);
    for (size_t i = 0; i < count; i++) {
        write_record(&all.records[i], width, &boxes[i]);
        all.boxes[i] = &all.records[i].box.move.record;
        widen_span(&all, &all.records[i], true);
        widen_span(&all, &all.records[i], false);
    }
    return all;
}

static void free_scene(scene *all) {
    free(all->records);
    free(all->boxes);
}

static void move_plainly(const record *box, uint32_t dim, char *to, const char *from) {
    if (dim == box->box.move.rank) {
        memcpy(to, from, box->box.move.element_bytes);
        return;
    }
    for (int64_t i = 0; i < box->dims[dim].extent; i++)
        move_plainly(box, dim + 1, to + i * box->dims[dim].dst_stride,
                     from + i * box->dims[dim].src_stride);
}

static rsti_cpu_resources machine_with(rsti_isa isa, trial_caches caches) {
    rsti_stores stores = trial_random(0, 1) ? RSTI_STORES_PREFETCHED : RSTI_STORES_NON_TEMPORAL;
    if (caches == TRIAL_LARGE_CACHES)
        return (rsti_cpu_resources){isa, 1, 32 << 10, 512 << 10, 32 << 20, stores};
    int64_t l2_bytes = caches == TRIAL_LARGER_BLOCKS ? 256 << 10 : 16 << 10;
    return (rsti_cpu_resources){
        isa, 3, 1 << 10, l2_bytes, caches == TRIAL_SMALL_CACHES ? 32 << 20 : 1, stores};
}

static const rsti_cpu_job *plan_job(const scene *all, const rsti_cpu_resources *machine,
                                    rsti_arena *arena) {
    rsti_cpu_services = &services;
    *arena = (rsti_arena){0};
    rsti_cpu_request request = {machine, rsti_kernels_for(machine->isa), arena, .count = all->count,
                                .records = all->boxes};
    for (const record *box = all->records; box < all->records + all->count; box++)
        request.plain_bytes += box->box.move.count * box->box.move.element_bytes;
    bool small = rsti_small_strategy.estimate(&request, all->boxes[0]) != RSTI_DECLINED;
    return (small ? rsti_small_strategy : rsti_block_strategy).plan(&request);
}

/* Runs ranges of random lengths from the last to the first, with scratch that keeps nothing. */
static trial_report run_job(const scene *all, const rsti_cpu_resources *machine,
                            void *const *addresses) {
    rsti_arena arena;
    const rsti_cpu_job *job = plan_job(all, machine, &arena);
    assert_non_null(job);
    trial_report report = {.tasks = job->tasks, .scratch_bytes = job->scratch_bytes};
    size_t scratch_bytes = (job->scratch_bytes + 63) / 64 * 64;
    assert_true(job->tasks >= 1 && scratch_bytes <= 2 << 20);
    rsti_cpu_call call = {addresses, region(SLOTS) + REGION_BYTES - scratch_bytes,
                          job->store_kind ? machine->stores : RSTI_STORES_CACHED};
    for (int64_t end = job->tasks, first; end > 0; end = first) {
        first = trial_random(0, end - 1);
        memset(call.scratch, (int)end, scratch_bytes);
        job->run(job, first, end, &call);
    }
    for (size_t i = all->count; i-- > 0;) {
        job->describe(job, i, report.kernel, sizeof report.kernel);
        note_reached(machine->isa, report.kernel);
    }
    rsti_cpu_free_arena(&arena);
    assert_int_equal(allocations_live, 0);
    return report;
}

static void fail_on(const scene *all, rsti_isa isa, const trial_report *report) {
    for (const record *box = all->records; box < all->records + all->count; box++) {
        print_error("width %u, offsets %lld to %lld:", box->box.move.element_bytes,
                    (long long)box->box.src_offset, (long long)box->box.dst_offset);
        for (const rst_dim *dim = box->dims; dim < box->dims + box->box.move.rank; dim++)
            print_error(" (%lld, %lld, %lld)", (long long)dim->extent, (long long)dim->src_stride,
                        (long long)dim->dst_stride);
        print_error("\n");
    }
    fail_msg("wrong bytes from %s: %s", rsti_isa_name(isa), report->kernel);
}

/* Sources touch the guard page before them or the one after. The destination has any alignment. */
static trial_report check(const scene *all, rsti_isa isa, trial_caches caches, bool at_end) {
    void *addresses[SLOTS];
    for (int slot = 0; slot < TRIAL_SOURCES; slot++)
        addresses[slot] =
            region(slot) + (at_end ? REGION_BYTES - all->high[slot] : -all->low[slot]);
    int64_t start = MARGIN + (trial_random(0, 1) ? trial_random(0, 63) : 16 * trial_random(0, 3));
    size_t bytes = (size_t)(start + all->high[TO_SLOT] - all->low[TO_SLOT] + MARGIN);
    char *actual = memset(region(TO_SLOT), GAP, bytes), *expected = malloc(bytes);
    assert_non_null(expected);
    memset(expected, GAP, bytes);
    start -= all->low[TO_SLOT];
    addresses[TO_SLOT] = actual + start;
    for (const record *box = all->records; box < all->records + all->count; box++)
        move_plainly(box, 0, expected + (start + box->box.dst_offset),
                     (char *)addresses[box->box.src_slot] + box->box.src_offset);

    rsti_cpu_resources machine = machine_with(isa, caches);
    trial_report report = run_job(all, &machine, addresses);
    bool same = memcmp(actual, expected, bytes) == 0;
    free(expected);
    if (!same)
        fail_on(all, isa, &report);
    return report;
}

trial_report trial_run(int64_t width, size_t count, const sketch *boxes, trial_caches caches) {
    scene all = build_scene(width, count, boxes);
    trial_report report = check(&all, RSTI_ISA_GENERIC, caches, trial_random(0, 1));
    for (int isa = RSTI_ISA_GENERIC + 1; isa < RSTI_ISA_COUNT; isa++)
        for (int at_end = 0; at_end < 2 && rsti_isa_usable((rsti_isa)isa); at_end++)
            report = check(&all, (rsti_isa)isa, caches, at_end);
    free_scene(&all);
    return report;
}

void trial_expect(int64_t width, size_t count, const sketch *boxes, trial_caches caches,
                  rsti_isa first, const char *pattern) {
    forget_reached();
    trial_run(width, count, boxes, caches);
    assert_reached_from(first, pattern);
}

trial_report trial_run_everywhere(int64_t width, size_t count, const sketch *boxes) {
    trial_run(width, count, boxes, TRIAL_LARGE_CACHES);
    trial_run(width, count, boxes, TRIAL_SMALL_CACHES);
    trial_run(width, count, boxes, TRIAL_LARGER_BLOCKS);
    return trial_run(width, count, boxes, TRIAL_NO_LAST_CACHE);
}

int trial_starve(int64_t width, size_t count, const sketch *boxes, trial_caches caches) {
    scene all = build_scene(width, count, boxes);
    rsti_cpu_resources machine = machine_with(rsti_isa_best(), caches);
    int allowed = 0;
    for (bool starved = true; starved; allowed += starved) {
        rsti_arena arena;
        allocations_left = allowed;
        const rsti_cpu_job *job = plan_job(&all, &machine, &arena);
        starved = allocations_left < 0;
        allocations_left = -1;
        assert_true(starved == !job);
        rsti_cpu_free_arena(&arena);
        assert_int_equal(allocations_live, 0);
    }
    free_scene(&all);
    return allowed;
}

sketch trial_permutation(int rank, const int64_t *extents, const int *order) {
    sketch box = {.rank = rank};
    for (int64_t axis = rank - 1, from = 1, to = 1; axis >= 0; axis--) {
        box.axes[axis].extent = extents[axis];
        box.axes[axis].from = from;
        box.axes[order[axis]].to = to;
        from *= extents[axis];
        to *= extents[order[axis]];
    }
    return box;
}
