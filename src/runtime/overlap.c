/* Finding which of a submit's buffers share memory with one that is written. */
#include "base/checked.h"
#include "runtime/packing.h"
#include "runtime/plan.h"

#include <stdlib.h>

/* Up to this many buffers are compared in pairs, which takes no heap. */
enum { FEW = 16 };

typedef struct search {
    const rst_plan *plan;
    const rsti_buffer_use *uses;
    const rst_buffer *buffers;
    rsti_sharing *sharing; /* NULL until two buffers meet; then a forest, by `base` */
    rsti_sharing few[FEW];
} search;

/* Bytes that hold all that the plan touches of a buffer. */
typedef struct range {
    uintptr_t low, high;
    size_t buffer;
    size_t next_written; /* in its list */
} range;

static bool is_used(const search *s, size_t k) {
    return (s->uses[k].read || s->uses[k].written) && s->buffers[k].data;
}

static range range_of(const search *s, size_t k) {
    uintptr_t at = (uintptr_t)s->buffers[k].data;
    return (range){at + (uintptr_t)s->uses[k].used_low, at + (uintptr_t)s->uses[k].used_high, k, 0};
}

static int64_t distance(const search *s, size_t from, size_t to) {
    return (int64_t)((uintptr_t)s->buffers[to].data - (uintptr_t)s->buffers[from].data);
}

static bool overlap(const search *s, size_t a, size_t b) {
    range of_a = range_of(s, a), of_b = range_of(s, b);
    if (of_a.high <= of_b.low || of_b.high <= of_a.low)
        return false;
    rsti_layout moved = s->uses[b].layout;
    return __builtin_add_overflow(moved.offset, distance(s, a, b), &moved.offset) ||
           rsti_may_overlap(&s->uses[a].layout, &moved);
}

/* The output that buffer `k` is, or that was planned in its place. */
static size_t output_at(const rsti_program *program, size_t k) {
    for (size_t output = 0; output < program->n_outputs; output++)
        if (program->buffers[program->n_inputs + output].alias == (ptrdiff_t)k)
            return output;
    return k - program->n_inputs;
}

static size_t root_of(rsti_sharing *forest, size_t k) {
    while (forest[k].base != k)
        k = forest[k].base = forest[forest[k].base].base;
    return k;
}

/* For buffers a < b that overlap, of which at least one is written. */
static rst_status unite(search *s, size_t a, size_t b) {
    const rsti_program *program = &s->plan->program;
    size_t count = s->plan->n_buffers;
    if (s->uses[a].written && s->uses[b].written)
        return rsti_fail(RST_ERROR_VALUE, "outputs %zu and %zu overlap", output_at(program, a),
                         output_at(program, b));
    if (!s->sharing) {
        s->sharing = count <= FEW ? s->few : rsti_allocate(count, sizeof *s->sharing);
        if (!s->sharing)
            return RST_ERROR_MEMORY;
        for (size_t k = 0; k < count; k++)
            s->sharing[k].base = k;
    }
    a = root_of(s->sharing, a);
    b = root_of(s->sharing, b);
    s->sharing[a > b ? a : b].base = a > b ? b : a;
    return RST_OK;
}

static rst_status compare(search *s, size_t a, size_t b) {
    return overlap(s, a, b) ? unite(s, a < b ? a : b, a < b ? b : a) : RST_OK;
}

static rst_status compare_pairs(search *s) {
    rst_status status = RST_OK;
    for (size_t b = 1; b < s->plan->n_buffers; b++)
        for (size_t a = 0; a < b && status == RST_OK; a++)
            if ((s->uses[a].written || s->uses[b].written) && is_used(s, a) && is_used(s, b))
                status = compare(s, a, b);
    return status;
}

static int by_start(const void *left, const void *right) {
    uintptr_t a = ((const range *)left)->low, b = ((const range *)right)->low;
    return (a > b) - (a < b);
}

/* Compares each of the sorted ranges with those that start within it. */
static rst_status sweep(search *s, range *ranges, size_t count) {
    for (size_t k = count, next = count; k-- > 0;) {
        ranges[k].next_written = next;
        next = s->uses[ranges[k].buffer].written ? k : next;
    }
    rst_status status = RST_OK;
    for (size_t a = 0; a < count; a++) {
        bool with_all = s->uses[ranges[a].buffer].written;
        for (size_t b = with_all ? a + 1 : ranges[a].next_written;
             b < count && ranges[b].low < ranges[a].high && status == RST_OK;
             b = with_all ? b + 1 : ranges[b].next_written)
            status = compare(s, ranges[a].buffer, ranges[b].buffer);
    }
    return status;
}

/* The columns of one array all span it, but lie side by side within a row. So this takes the ranges
 * modulo the period that their runs have in common, if there is one, and sorts them again. */
static void fold(const search *s, range *ranges, size_t count) {
    uintptr_t origin = ranges->low, period = 0;
    rsti_runs runs;
    for (size_t k = 0; k < count; k++) {
        rsti_runs_of(&s->uses[ranges[k].buffer].layout, &runs);
        for (int d = 0; d < runs.rank; d++)
            period = rsti_gcd(period, (uint64_t)runs.strides[d]);
        ranges[k].low = (uintptr_t)s->buffers[ranges[k].buffer].data + (uintptr_t)runs.first;
        ranges[k].high = ranges[k].low + (uintptr_t)runs.run_bytes;
        origin = ranges[k].low < origin ? ranges[k].low : origin;
    }
    for (range *each = ranges; period && each < ranges + count; each++) {
        uintptr_t low = (each->low - origin) % period, high = low + (each->high - each->low);
        each->low = high <= period ? low : 0;
        each->high = high;
    }
    qsort(ranges, count, sizeof *ranges, by_start);
}

static rst_status compare_many(search *s) {
    range *ranges = rsti_reallocate(NULL, s->plan->n_buffers, sizeof *ranges);
    if (!ranges)
        return RST_ERROR_MEMORY;
    size_t count = 0;
    for (size_t k = 0; k < s->plan->n_buffers; k++)
        if (is_used(s, k))
            ranges[count++] = range_of(s, k);
    qsort(ranges, count, sizeof *ranges, by_start);
    rst_status status = RST_OK;
    for (size_t first = 0, end = 0; first < count && status == RST_OK; first = end) {
        size_t n_written = 0;
        for (uintptr_t high = 0; end == first || (end < count && ranges[end].low < high); end++) {
            high = ranges[end].high > high ? ranges[end].high : high;
            n_written += s->uses[ranges[end].buffer].written;
        }
        if (n_written > FEW)
            fold(s, ranges + first, end - first);
        status = sweep(s, ranges + first, end - first);
    }
    free(ranges);
    return status;
}

rst_status rsti_plan_for_overlap(rst_plan *plan, const rst_buffer *buffers, rst_plan **variant) {
    *variant = NULL;
    if (plan->options.flags & RST_PLAN_NO_OVERLAP)
        return RST_OK;
    search s;
    s.plan = plan;
    s.uses = plan->program.buffers;
    s.buffers = buffers;
    s.sharing = NULL;
    rst_status status = plan->n_buffers <= FEW ? compare_pairs(&s) : compare_many(&s);
    for (size_t k = 0; s.sharing && k < plan->n_buffers; k++) {
        size_t base = root_of(s.sharing, k);
        s.sharing[k] = (rsti_sharing){base, distance(&s, base, k)};
    }
    if (status == RST_OK && (s.sharing || plan->sharing))
        status = rsti_plan_vary(plan, s.sharing, variant);
    if (s.sharing && s.sharing != s.few)
        free(s.sharing);
    return status;
}

rst_status rst_plan_for_buffers(rst_plan *plan, size_t n_buffers, const rst_buffer *buffers,
                                rst_plan **actual) {
    if (!actual)
        return rsti_missing("the place for the plan");
    *actual = NULL;
    rst_status status = rsti_plan_check_buffers(plan, n_buffers, buffers);
    if (status == RST_OK)
        status = rsti_plan_for_overlap(plan, buffers, actual);
    if (status == RST_OK && !*actual)
        *actual = rst_plan_retain(plan);
    return status;
}
