/* Follows a box's index arrays for one position, in 64 bits. */

/* The addresses of the source and of the destination, which is 0 if the position is dropped. */
INLINE ulong2 follow_lookups(context_t context, job_t job, ulong position) {
    long2 offsets = walk_one(context, &job->walk, position, true);
    rst_link fill = 0;
    bool dropped = false;
    global const rsti_probe *probe = FOLLOW(rsti_probe, job->details);
    for (uint left = job->n_details; left > 0; left--, probe++) {
        global const rst_lookup *lookup = &probe->lookup;
        ulong address = slot_address(context, lookup->slot) + lookup->offset +
                        walk_one(context, &probe->walk, position, true).x;
        long place =
            rst_fold(lookup->fold, load_index(address, lookup->index_type),
                     lookup->index_type & RST_INDEX_UNSIGNED, lookup->length, probe->reciprocal);
        if (lookup->side == RST_SIDE_SOURCE) {
            offsets.x += place * lookup->stride;
            fill = place < 0 && !fill ? lookup->fill : fill;
        } else {
            offsets.y += place * lookup->stride;
            dropped |= place < 0;
        }
    }

    ulong from =
        source_start(context, job, job->src_slot) + job->src_offset + offsets.x * job->width;
    ulong to = slot_address(context, job->dst_slot) + job->dst_offset + offsets.y * job->width;
    if (fill)
        from = (ulong)context.tables + fill + walk_one(context, &job->fill_walk, position, true).x;
    return (ulong2)(from, dropped ? 0 : to);
}
