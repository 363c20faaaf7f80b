/* Strided copies, with neighbouring work-items on neighbouring destinations. Compiled narrow and
 * wide. */

kernel void SIZED(copy)(KERNEL_ARGUMENTS) {
    START_KERNEL;
    word first = first_position(context, job, block);
    if (first >= (word)job->end)
        return;
    word4 at = SIZED(four_positions)(first, job->end);
    SIZED(offsets) offsets = SIZED(walk_four)(context, &job->walk, at);
    ulong shift = 31 - clz(job->width);
    ulong4 from =
        slot_address(context, job->src_slot) + job->src_offset + (to_offsets(offsets.src) << shift);
    ulong4 to =
        slot_address(context, job->dst_slot) + job->dst_offset + (to_offsets(offsets.dst) << shift);
    if (job->flags & RSTI_JOB_RUNS) {
        at -= SIZED(rows_of)(at, &job->row_length) * (word)job->row_length.extent;
        move_in_runs(context, job, to, from, to_offsets(at));
    } else {
        move_four(to, from, job->width, false);
    }
}
