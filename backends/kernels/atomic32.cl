/* Combining into aligned 4-byte numbers whose order does not matter, by atomics. */

INLINE void combine_atomically(context_t context, job_t job, place_t place) {
    global const rst_move *move = FOLLOW(rst_move, job->record);
    uint combine = move->combine;
    uint number = move->number;
    volatile global uint *to = &AT(uint, place.to);
    uint value = load_number(source_of(context, place.key, place.src_offset), 4, false);
    if (is_integer(number) && combine == RST_COMBINE_ADD) {
        atomic_add(to, value);
        return;
    }
    for (uint seen = *to;;) {
        uint wanted = is_integer(number) ? combine_integers(combine, number, 4, seen, value)
                                         : combine_reals(combine, number, 4, seen, value);
        uint found = wanted == seen ? seen : atomic_cmpxchg(to, seen, wanted);
        if (found == seen)
            return;
        seen = found;
    }
}

kernel void atomic32(KERNEL_ARGUMENTS) {
    FOR_EACH_PLACE(combine_atomically)
}
