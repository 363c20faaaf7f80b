/* Combining into aligned 4-byte numbers whose order does not matter, by atomics. */

INLINE void combine_natively(uint combine, bool is_signed, volatile global uint *to, uint value) {
    if (combine == RST_COMBINE_ADD)
        atomic_add(to, value);
    else if (combine == RST_COMBINE_MIN && is_signed)
        atomic_min((volatile global int *)to, (int)value);
    else if (combine == RST_COMBINE_MIN)
        atomic_min(to, value);
    else if (is_signed)
        atomic_max((volatile global int *)to, (int)value);
    else
        atomic_max(to, value);
}

INLINE void combine_atomically(context_t context, job_t job, place_t place) {
    global const rst_move *move = FOLLOW(rst_move, job->record);
    uint combine = move->combine;
    uint number = move->number;
    volatile global uint *to = &AT(uint, place.to);
    uint value = load_number(source_of(context, job, place.key, place.src_offset), 4, false);
    if (is_integer(number) && combine != RST_COMBINE_MULTIPLY) {
        combine_natively(combine, number == RST_NUMBER_INT, to, value);
        return;
    }
    /* The first turn guesses, since a plain read would race with the others' atomics. */
    for (uint seen = 0, tries = 0; tries < job->n_details; tries++) {
        uint wanted =
            is_integer(number) ? seen * value : combine_reals(combine, number, 4, seen, value);
        uint found = atomic_cmpxchg(to, seen, wanted);
        if (found == seen)
            return;
        seen = found;
    }
    /* It is left for sort and combine. Rows are single elements here. */
    global rsti_entry *entries = SCRATCH(rsti_entry, job->entries);
    entries[job->n_keys + atomic_inc(COUNTER(job))] = entries[place.key];
}

kernel void atomic32(KERNEL_ARGUMENTS) {
    FOR_EACH_PLACE(combine_atomically)
}
