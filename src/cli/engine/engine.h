/* Evaluates an expression from files into files, in bounded memory:
 *
 *     mapped.c     all at once, through mappings: what fits, and what cannot be cut
 *     tiles.c      tile by tile of the output, in one pass or two
 *     tiling.c     chooses the tiles and the passes
 *     tile.c       one tile: plans it, reads what it needs, and runs it
 *     footprint.c  which bytes of its inputs a plan reads
 *     reach.c      the regions that each of its records could read */
#ifndef CLI_ENGINE_H
#define CLI_ENGINE_H

#include "cli/job.h"
#include "cli/outputs.h"

typedef struct engine {
    rst_device *device;
    rst_queue *queue;
    int64_t memory; /* for buffers: what the bound leaves beside the program */
    bool is_bound_given;
    scratch *scratch;
} engine;

/* Close it whatever the result, as one that is zeroed may be. */
bool engine_open(engine *machine, const options *line, scratch *file);
void engine_close(engine *machine);

/* Adds a job's output to a file. NULL after a failure. */
output_array *engine_add_output(const job *work, size_t index, outputs *set, output *file,
                                const char *name);
/* Writes the data of a job's outputs, which have been started. */
bool engine_run(engine *machine, const job *work, output_array *const *targets);

/* ---- Among the parts ---- */

typedef struct task {
    engine *machine;
    const job *work;
    output_array *const *targets;
    place *sources; /* where each input is dense; the descriptor is -1 if it is not read */
} task;

/* What cannot be done in tiles is declined, perhaps half written, and is then done again mapped. */
typedef enum outcome { FAILED, DONE, DECLINED } outcome;

/* Plans for no device and in one pass, so that the records show what is read. */
bool engine_survey(size_t count, const rst_output *stored, rst_plan **plan);

/* The most threads whose own buffers fit that much memory. */
int engine_threads(int64_t memory);

bool run_mapped(const task *whole, const rst_output *stored);
outcome run_in_tiles(const task *whole, const rst_output *stored, const void *params);

#endif
