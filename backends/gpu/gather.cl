/* Boxes with index arrays: gathers of rows and of elements, and scatters without repeats. For other
 * scatters it only finds where the keys go. Each work-item does four positions at once, in 32 bits.
 */

INLINE long4 load_four_indices(ulong4 from, uint type) {
    bool aligned = !((uint)(from.x | from.y | from.z | from.w) & (type - 1));
    if (type == 8 && aligned)
        return (long4)(AT(long, from.x), AT(long, from.y), AT(long, from.z), AT(long, from.w));
    if (type == 4 && aligned)
        return (long4)(AT(int, from.x), AT(int, from.y), AT(int, from.z), AT(int, from.w));
#pragma unroll 1
    for (int turn = 0; turn < 4; turn++) /* each replaces one address by its index */
        from = (ulong4)(from.yzw, (ulong)load_index(from.x, type));
    return as_long4(from);
}

/* The places on the axis, or all ones where a guard refuses. */
INLINE uint4 look_up(context_t context, global const rsti_probe *probe, uint4 at) {
    uint type = probe->lookup.index_type;
    long length = probe->lookup.length;
    ulong4 from = slot_address(context, probe->lookup.slot) + probe->lookup.offset +
                  to_offsets(walk_four32(context, &probe->walk, at).src);
    long4 index = load_four_indices(from, type);
    if (any(as_ulong4(index) >= (ulong)length)) {
#pragma unroll 1
        for (int turn = 0; turn < 4; turn++)
            index =
                (long4)(index.yzw, rst_fold(probe->lookup.fold, index.x, type & RST_INDEX_UNSIGNED,
                                            length, probe->reciprocal));
    }
    return convert_uint4(index);
}

INLINE void gather_four(context_t context, job_t job, uint4 at) {
    offsets32 offsets = walk_four32(context, &job->walk, at);
    const uint dropped = ~0u;
    uint4 fill = 0; /* a link, or `dropped` */
    global const rsti_probe *probe = FOLLOW(rsti_probe, job->details);
    for (uint left = job->n_details; left > 0; left--, probe++) {
        uint4 place = look_up(context, probe, at);
        int4 refused = place == ~0u;
        place *= (uint)probe->lookup.stride;
        if (probe->lookup.side == RST_SIDE_SOURCE) {
            offsets.src += place;
            fill = select(fill, (uint4)(probe->lookup.fill), refused & (fill == 0));
        } else {
            offsets.dst += place;
            fill = select(fill, (uint4)(dropped), refused);
        }
    }

    uint width = job->width;
    ulong shift = 31 - clz(width);
    ulong4 from =
        slot_address(context, job->src_slot) + job->src_offset + (to_offsets(offsets.src) << shift);
    ulong4 to =
        slot_address(context, job->dst_slot) + job->dst_offset + (to_offsets(offsets.dst) << shift);
    if (any(fill != 0)) {
        /* What is dropped is read from the start of the tables, and never written. */
        ulong4 link = convert_ulong4(select(fill, (uint4)(0), fill == dropped));
        link += to_offsets(walk_four32(context, &job->fill_walk, at).src);
        from = select(from, (ulong)context.tables + link, convert_long4(fill != 0));
        to = select(to, (ulong4)(0), convert_long4(fill == dropped));
    }

    if (job->flags & RSTI_JOB_ENTRIES) {
        write_entry(context, job, at.x, to.x, from.x);
        write_entry(context, job, at.y, to.y, from.y);
        write_entry(context, job, at.z, to.z, from.z);
        write_entry(context, job, at.w, to.w, from.w);
    } else if (job->flags & RSTI_JOB_RUNS) {
        at -= rows_of32(at, &job->row_length) * (uint)job->row_length.extent;
        move_in_runs(context, job, to, from, to_offsets(at));
    } else {
        move_four(to, from, width, true);
    }
}

kernel void gather32(KERNEL_ARGUMENTS) {
    START_KERNEL;
    uint first = first_position(context, job, block);
    if (first < (uint)job->end)
        gather_four(context, job, four_positions32(first, job->end));
}
