/* One pass of a stable merge sort of a scatter's entries, by destination. An entry's new place is
 * the number of entries that come before it, in its own list and in those that it merges with. That
 * needs no atomics, and takes the same time whatever the destinations are. Lengths are powers of
 * two. */

INLINE uint count_below(global const rsti_entry *list, uint length, ulong bound) {
    uint count = 0;
    while (length > 0) {
        uint lower = length / 2;
        bool is_below = list[count + lower].to < bound;
        count += is_below ? lower + 1 : 0;
        length = is_below ? length - lower - 1 : lower;
    }
    return count;
}

kernel void sort(KERNEL_ARGUMENTS) {
    START_KERNEL;
    global const rsti_entry *entries = SCRATCH(rsti_entry, job->src_offset);
    uint n_keys = count_keys(context, job);
    uint length = job->width;
    uint merged = length * job->n_details;
    FOR_EACH_POSITION(position, job, block) {
        uint key = position;
        if (key >= n_keys)
            return;
        rsti_entry entry = entries[key];
        uint own = key & -length;
        uint first = key & -merged;
        uint place = first + key - own;
        for (uint list = first; list < min(first + merged, n_keys); list += length)
            if (list != own)
                place += count_below(entries + list, min(length, n_keys - list),
                                     entry.to + (list < own));
        SCRATCH(rsti_entry, job->dst_offset)[place] = entry;
    }
}
