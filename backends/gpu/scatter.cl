/* Scatters whose destinations may repeat.
 *
 * The first key to reach a destination's bucket in a hash table owns that destination, and only the
 * owner writes there. The others tell it of themselves through its chain, which holds a key plus 1,
 * or 0. For an assignment that is the last of them, and otherwise the head of a list of them all.
 * The table's size follows the number of keys, however large the destination is. */

INLINE uint find_owner(context_t context, job_t job, uint key, ulong to) {
    volatile global uint *buckets = SCRATCH(uint, context.launch->buckets) + 2 * job->first_entry;
    uint n_buckets = 2 * job->n_details;
    /* Two odd multipliers around a fold, so that no stride of addresses crowds a few buckets. */
    uint hash = ((uint)to + (uint)(to >> 32) * 0x85ebca6bu) * 0x9e3779b1u;
    uint bucket = mul_hi((hash ^ hash >> 15) * 0x85ebca6bu, n_buckets);
    for (;; bucket = bucket + 1 < n_buckets ? bucket + 1 : 0) {
        uint held = atomic_cmpxchg(buckets + bucket, 0, key + 1);
        if (held == 0)
            return key;
        if (SCRATCH(rsti_entry, context.launch->entries)[held - 1].to == to)
            return held - 1;
    }
}

kernel void claim(KERNEL_ARGUMENTS) {
    const context_t context = CONTEXT;
    global rsti_entry *entries = SCRATCH(rsti_entry, context.launch->entries);
    volatile global uint *chains = SCRATCH(uint, context.launch->chains);
    FOR_EACH_BLOCK(block) {
        job_t job = find_job(context, block);
        FOR_EACH_POSITION(position, job, block) {
            uint key = job->first_entry + (uint)position;
            uint owner = entries[key].to ? find_owner(context, job, key, entries[key].to) : key;
            if (owner == key)
                continue;
            entries[key].to = 0;
            if (FOLLOW(rst_move, job->record)->combine == RST_COMBINE_SET)
                atomic_max(chains + owner, key + 1);
            else
                chains[key] = atomic_xchg(chains + owner, key + 1);
        }
    }
}

INLINE void assign_last(context_t context, job_t job, place_t place) {
    uint last = max(place.key + 1, SCRATCH(uint, context.launch->chains)[place.key]) - 1;
    move_element(place.to, source_of(context, last, place.src_offset), job->width);
}

kernel void assign(KERNEL_ARGUMENTS) {
    FOR_EACH_PLACE(assign_last)
}
