/* Finds the first bad index of a phase's checks. Their positions are numbered through, so the first
 * is the least number. Each group finds its own, and a second launch of one group the least of
 * those. That needs no atomics, and no memory cleared beforehand. */

#define NONE_BAD ULONG_MAX

INLINE long checked_index(context_t context, job_t job, ulong position) {
    ulong address = slot_address(context, job->src_slot) + job->src_offset;
    address += walk_one(context, &job->walk, position, job->flags & RSTI_JOB_WIDE).x;
    return load_index(address, FOLLOW(rst_check, job->record)->index_type);
}

INLINE ulong first_bad(context_t context) {
    ulong first = NONE_BAD;
    ulong n_blocks = has_failed(context) ? 0 : context.launch->n_blocks;
    for (ulong block = get_group_id(0); block < n_blocks; block += get_num_groups(0)) {
        job_t job = find_job(context, block);
        global const rst_check *check = FOLLOW(rst_check, job->record);
        FOR_EACH_POSITION(position, job, block - job->first_block) {
            long index = checked_index(context, job, position);
            if (!rst_index_is_valid(index, check->index_type & RST_INDEX_UNSIGNED, check->length))
                first = min(first, (job->first_block << context.launch->block_shift) + position);
        }
    }
    return first;
}

INLINE ulong least_partial(context_t context) {
    ulong least = NONE_BAD;
    for (uint i = get_local_id(0); i < context.launch->n_partials; i += get_local_size(0))
        least = min(least, SCRATCH(ulong, context.launch->partials)[i]);
    return least;
}

INLINE void report(context_t context, ulong first, global rst_fault *fault) {
    rst_link check = 0;
    long position = 0;
    long index = 0;
    if (first != NONE_BAD) {
        job_t job = find_job(context, first >> context.launch->block_shift);
        check = job->record;
        position = first - (job->first_block << context.launch->block_shift);
        index = checked_index(context, job, position);
    }
    fault->check = check;
    fault->unused = 0;
    fault->position = position;
    fault->index = index;
}

kernel void check(KERNEL_ARGUMENTS) {
    const context_t context = CONTEXT;
    local ulong *least = (local ulong *)shared;
    uint item = get_local_id(0);
    least[item] = context.launch->n_partials ? least_partial(context) : first_bad(context);
    for (uint apart = get_local_size(0) / 2; apart > 0; apart /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < apart)
            least[item] = min(least[item], least[item + apart]);
    }
    if (item != 0 || has_failed(context))
        return;
    if (get_num_groups(0) > 1) {
        SCRATCH(ulong, context.launch->partials)[get_group_id(0)] = least[0];
        return;
    }
    report(context, least[0], SCRATCH(rst_fault, 0));
    if (context.launch->mails && least[0] != NONE_BAD)
        report(context, least[0], mailbox);
}
