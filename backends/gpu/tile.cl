/* Transposition of any rank. A group reads a tile into local memory in the source's order, and
 * writes it out in the destination's, so that both sides are coalesced. Tiles at the far edges
 * overlap their neighbours, so none is partial. */

kernel void tile(KERNEL_ARGUMENTS) {
    START_KERNEL;
    global const rsti_tile *sides = FOLLOW(rsti_tile, job->details);
    long2 corner = find_corner(context, &job->walk, block, job->flags & RSTI_JOB_WIDE).offsets;
    ulong from = slot_address(context, job->src_slot) + job->src_offset + corner.x;
    ulong to = slot_address(context, job->dst_slot) + job->dst_offset + corner.y;
    read_side(context, &sides->read, from, (local uchar *)shared);
    barrier(CLK_LOCAL_MEM_FENCE);
    write_side(context, &sides->write, to, (local uchar *)shared);
}
