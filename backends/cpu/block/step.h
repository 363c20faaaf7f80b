/* Steps: what is done for one block. Each reads from some of the block's places and writes to one.
 */
#ifndef RESTRIDE_CPU_BLOCK_STEP_H
#define RESTRIDE_CPU_BLOCK_STEP_H

#include "cpu/block/shape.h"
#include "cpu/job.h"
#include "cpu/kernels/pipeline.h"

/* A grid's places. Those of a small job are the slots instead. */
enum {
    RSTI_PLACE_OUTPUT, /* the staging buffer if there is one, or else the block in the destination
                        */
    RSTI_PLACE_TILES,  /* in scratch */
    RSTI_PLACE_DESTINATION,
    RSTI_PLACE_SOURCES,
    RSTI_MAX_SOURCES = RST_PARAMS_MAX_OPERANDS * (1 + RST_PARAMS_MAX_LOOKUPS)
};

typedef struct rsti_block {
    void *const *places;
    rsti_pipeline *pipeline; /* or NULL */
    rsti_cpu_call call;      /* with scratch that a step may use, and cached stores */
} rsti_block;

/* Each kind of step has a struct that starts with this. */
typedef struct rsti_cpu_step rsti_cpu_step;
struct rsti_cpu_step {
    void (*run)(const rsti_cpu_step *step, const rsti_block *block);
    rsti_cpu_step *next;
};

/* How something is moved, for people to read. */
typedef struct rsti_label {
    const char *kernel;
    int64_t width;
} rsti_label;

/* Makes a list of steps. What takes a builder gives false or NULL if there is no memory. */
typedef struct rsti_builder {
    const rsti_cpu_request *request;
    rsti_cpu_step **tail;
    int64_t job_bytes; /* which decide how much planning is worth it */
    bool beyond_cache;
    bool stays_cached; /* the destination was just read or soon will be, all the same */
    bool streams;      /* whether kernels are to write the destination with the pipeline's stores */
    bool exchanges;    /* whether each box is swapped with its source */
    bool has_tiles;    /* whether there is scratch for them */
    /* Whether a shuffle may prefetch its sources in the pipeline's place, and whether one does. */
    bool may_prefetch, prefetches;
    int64_t ahead;                /* how far, or 0 */
    int64_t tile_top, tile_bytes; /* in use, and the most that ever was */
    size_t scratch_bytes;
    int64_t reported; /* the bytes that the steps report to a pipeline */
    rsti_label label; /* of the last */
} rsti_builder;

static inline void *rsti_add_step(rsti_builder *builder, size_t size,
                                  void (*run)(const rsti_cpu_step *, const rsti_block *)) {
    rsti_cpu_step *step = rsti_cpu_take(builder->request->arena, 1, size);
    if (!step)
        return NULL;
    step->run = run;
    *builder->tail = step;
    builder->tail = &step->next;
    return step;
}

/* Gives its offset among the tiles. Lowering `tile_top` again frees it. */
static inline int64_t rsti_take_tile(rsti_builder *builder, int64_t bytes) {
    int64_t offset = builder->tile_top;
    builder->tile_top += rsti_odd_lines(bytes);
    builder->tile_bytes = rsti_cpu_max(builder->tile_bytes, builder->tile_top);
    return offset;
}

/* An array that slices move through. */
typedef struct rsti_sliced_view {
    int place;
    int64_t offset, stride;
} rsti_sliced_view;

/* The steps between these two run `count` times. They find each view at its place, but the last at
 * the output's. */
typedef struct rsti_slices rsti_slices;
rsti_slices *rsti_start_slices(rsti_builder *builder, int64_t count, int n_views,
                               const rsti_sliced_view *views);
void rsti_end_slices(rsti_builder *builder, rsti_slices *slices);

/* What one member of a group moves in a block, and where from. */
typedef struct rsti_cpu_part {
    rsti_shape shape;
    int own_rank; /* its axes from here on are those of all the parts */
    int place;
} rsti_cpu_part;

/* Adds the cheapest steps that move a shape. They use it up. */
bool rsti_plan_move(rsti_builder *builder, rsti_shape *shape, int from_place, int to_place);

/* The same for parts that together fill cells of the output. Sets a label for each. */
bool rsti_plan_parts(rsti_builder *builder, rsti_cpu_part *parts, int count, int64_t cell_bytes,
                     rsti_label *labels);

/* Adds steps that swap a shape's elements in the output with those in its source. */
bool rsti_plan_exchange(rsti_builder *builder, rsti_shape *shape, int place, rsti_label *label);

/* Adds a step that calls a kernel once. */
bool rsti_plan_patch(rsti_builder *builder, rsti_kernel *kernel, const rsti_patch *patch,
                     int from_place, int to_place);

#endif
