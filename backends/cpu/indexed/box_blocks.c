/* Gathers whole blocks that no lookup runs through, such as the images of a batch. Each is a plain
 * box at a new address, so strided/ transposes or shuffles it at its own speed. */
#include "cpu/indexed/box.h"
#include "cpu/indexed/lookup.h"
#include "cpu/services.h"

enum {
    SOURCE_SLOT = RST_SLOT_BUFFERS,
    DESTINATION_SLOT,
    BATCH = 64,
    LEAST_STREAMED_BYTES = 64 << 10 /* since each block ends with a fence */
};

static bool run(const rsti_cpu_job *job, int64_t first, int64_t end, void *const *addresses,
                void *scratch) {
    int64_t each = job->block_tasks;
    rsti_cpu_walk walk;
    rsti_cpu_job_walk(job, first / each, (end - 1) / each + 1, &walk);
    for (int64_t task = first - first % each; walk.left > 0;) {
        rsti_cpu_patch patch = rsti_cpu_walk_patch(&walk, BATCH);
        uintptr_t to[BATCH], from[BATCH];
        rsti_cpu_list_side(job, &walk, RST_SIDE_SOURCE, patch, addresses, from, NULL);
        rsti_cpu_list_side(job, &walk, RST_SIDE_DESTINATION, patch, addresses, to, NULL);
        for (int64_t k = 0; k < patch.rows * patch.columns; k++, task += each) {
            void *slots[] = {[SOURCE_SLOT] = (void *)from[k], [DESTINATION_SLOT] = (void *)to[k]};
            rsti_strided_run(job->block, rsti_cpu_max(first - task, 0),
                             rsti_cpu_min(end - task, each), slots, scratch);
        }
        rsti_cpu_walk_pass(&walk, patch);
    }
    return true;
}

rst_status rsti_cpu_blocks_prepare(rsti_cpu_job *job, const rsti_strided_machine *machine,
                                   int first) {
    const rst_move *move = (const rst_move *)job->record;
    struct {
        rst_box box;
        rst_dim dims[RST_PARAMS_MAX_RANK];
    } block;
    block.box = (rst_box){.move = *move, .src_slot = SOURCE_SLOT};
    block.box.move.dst_slot = DESTINATION_SLOT;
    block.box.move.rank -= (uint32_t)first;
    memcpy(block.dims, rst_dims(job->record) + first, block.box.move.rank * sizeof(rst_dim));
    int64_t blocks = 1;
    for (int d = 0; d < first; d++)
        blocks *= rst_dims(job->record)[d].extent;
    block.box.move.count /= blocks;

    /* A block has its share of the threads and of the last cache. */
    rsti_strided_machine share = *machine;
    share.threads = (int)((machine->threads - 1) / blocks + 1);
    if (job->mover.stream && block.box.move.count * move->element_bytes >= LEAST_STREAMED_BYTES)
        share.last_bytes = 1;
    rsti_strided_needs needs;
    rst_status status = rsti_strided_prepare(rsti_cpu_services, &share, 1,
                                             &(const rst_box *){&block.box}, &job->block, &needs);
    if (status != RST_OK)
        return status;
    job->run = run;
    job->kernel = "gather of blocks";
    job->cost = rsti_cpu_cost(move->count, move->element_bytes);
    job->scratch_bytes = needs.scratch_bytes;
    job->block_tasks = needs.tasks;
    job->division = (rsti_cpu_division){
        .rank = first, .positions = blocks, .units = blocks, .step = 1, .tasks = blocks};
    job->tasks = blocks * needs.tasks;
    return RST_OK;
}
