/* One tile of some outputs: plans it, reads what it needs, and runs it. */
#include "cli/engine/tile.h"

#include "base/checked.h"
#include "cli/failure.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LINE_BYTES = 64 };

int64_t count_elements(int rank, const int64_t *extents) {
    int64_t count = 1;
    for (int d = 0; d < rank; d++)
        count *= extents[d];
    return count;
}

/* A graph keeps all that was ever built in it, so each tile has its own. */
bool tile_plan(tile *one, const tiling *cut, const int64_t *start, const int64_t *extents,
               rst_device *device) {
    rst_plan_release(one->plan);
    one->plan = NULL;
    rst_graph *graph = rst_graph_new();
    rst_output *slices = calloc(cut->count, sizeof *slices);
    rst_expr *const *exprs;
    bool ok = (slices || memory_failure()) && job_parse(cut->whole->work, graph, &exprs);
    for (size_t k = 0; ok && k < cut->count; k++) {
        rst_expr *expr = output_array_stored(tiling_target(cut, k), exprs[cut->first + k]);
        expr = rst_reshape(expr, cut->tiles.rank, cut->tiles.extents);
        for (int d = 0; d < cut->tiles.rank; d++)
            expr = rst_slice(expr, d, start[d], start[d] + extents[d], 1);
        slices[k].expr = expr;
    }
    rst_plan_options choices = {
        .size = sizeof choices, .flags = cut->flags, .threads = engine_threads(cut->allowance)};
    ok = ok && succeeded(rst_plan_create(NULL, device, cut->count, slices, &choices, &one->plan));
    free(slices);
    rst_graph_free(graph);
    return ok;
}

bool tile_measure(tile *one, const tiling *cut, const int64_t *start, const int64_t *extents,
                  rst_device *device) {
    one->elements = count_elements(cut->tiles.rank, extents);
    one->fits = false;
    if (one->elements > cut->allowance / cut->position_bytes)
        return true;
    if (!tile_plan(one, cut, start, extents, device))
        return false;
    const rst_header *params = rst_plan_get_info(one->plan)->params;
    one->room = cut->allowance - (int64_t)params->workspace_bytes;
    int64_t left = one->room - one->elements * cut->position_bytes;
    if (left < 0)
        return true;
    bool ok = footprint_find(&one->reads, cut->whole->work, params, cut->loaded, left);
    one->fits = one->reads.resident_bytes <= left;
    return ok;
}

static void drop_window(tile *one) {
    if (one->window)
        munmap(one->window, one->window_bytes);
    one->window = NULL;
}

char *tile_take_memory(tile *one, size_t bytes, bool is_sparse) {
    if (one->window && !one->is_sparse && !is_sparse && bytes <= one->window_bytes)
        return one->window;
    drop_window(one);
    void *window = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (window == MAP_FAILED) {
        failure("cannot take %zu bytes of addresses: %s", bytes, strerror(errno));
        return NULL;
    }
    madvise(window, bytes, is_sparse ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
    one->window_bytes = bytes;
    one->is_sparse = is_sparse;
    return one->window = window;
}

static int64_t round_up(int64_t bytes, int64_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

/* Lays the outputs and then each input's span end to end from `base`, and gives the end. */
static uintptr_t lay_out(tile *one, const tiling *cut, uintptr_t base) {
    size_t n_inputs = cut->whole->work->n_inputs;
    int64_t page = sysconf(_SC_PAGESIZE), end = 0;
    for (size_t k = 0; k < cut->count; k++) {
        one->buffers[n_inputs + k].data = (void *)(base + (uintptr_t)end);
        end += round_up(one->elements * tiling_target(cut, k)->header.type.item_bytes, LINE_BYTES);
    }
    for (size_t i = 0; i < n_inputs; i++) /* a map may name an input of which it reads nothing */
        one->buffers[i].data = cut->loaded[i] ? cut->loaded[i] : (void *)base;
    const byte_range *ranges = one->reads.ranges;
    for (size_t first = 0, last = 0; first < one->reads.count; first = ++last) {
        while (last + 1 < one->reads.count && ranges[last + 1].input == ranges[first].input)
            last++;
        int64_t origin = round_up(end, page) - ranges[first].begin / page * page;
        one->buffers[ranges[first].input].data = (void *)(base + (uintptr_t)origin);
        end = origin + ranges[last].end;
    }
    return base + (uintptr_t)end;
}

/* Asking for all scattered ranges first lets the disk work on many at once. */
static bool read_ranges(const tile *one, const place *sources) {
    const byte_range *ranges = one->reads.ranges;
    for (size_t k = 0; k < one->reads.count; k++) {
        place from = place_after(sources[ranges[k].input], ranges[k].begin);
        if (one->is_sparse)
            posix_fadvise(from.descriptor, from.offset, ranges[k].end - ranges[k].begin,
                          POSIX_FADV_WILLNEED);
    }
    bool ok = true;
    for (size_t k = 0; ok && k < one->reads.count; k++)
        ok = place_read(
            place_after(sources[ranges[k].input], ranges[k].begin),
            (void *)((uintptr_t)one->buffers[ranges[k].input].data + (uintptr_t)ranges[k].begin),
            ranges[k].end - ranges[k].begin);
    return ok;
}

outcome tile_run(tile *one, const tiling *cut, rst_queue *queue) {
    size_t count = cut->whole->work->n_inputs + cut->count;
    if (!one->buffers && !(one->buffers = calloc(count, sizeof *one->buffers))) {
        memory_failure();
        return FAILED;
    }
    size_t bytes = lay_out(one, cut, 0);
    if (one->window_bytes > (size_t)one->room)
        drop_window(one);
    /* A dense window is used again, with no page faults, but all of it comes into memory. */
    int64_t used = one->reads.resident_bytes + one->elements * cut->position_bytes;
    bool is_sparse = bytes > (size_t)rsti_min(one->room, rsti_max(2 * used, VAST_TILE));
    /* A system that does not overcommit may refuse a sparse one, and still map the files. */
    if (!tile_take_memory(one, bytes, is_sparse))
        return is_sparse ? DECLINED : FAILED;
    lay_out(one, cut, (uintptr_t)one->window);
    rst_arguments arguments = {
        .size = sizeof arguments, .n_buffers = count, .buffers = one->buffers};
    if (!read_ranges(one, cut->whole->sources))
        return FAILED;
    rst_status status = rst_run(queue, one->plan, &arguments);
    return status == RST_ERROR_INDEX ? DECLINED : succeeded(status) ? DONE : FAILED;
}

void tile_free(tile *one) {
    rst_plan_release(one->plan);
    footprint_free(&one->reads);
    drop_window(one);
    free(one->buffers);
}
