/* Assignments whose destinations may repeat.
 *
 * The first key to reach a destination's bucket in a hash table owns that destination, and only the
 * owner writes there. The others tell it of the last of them, as a key plus 1. Both tables lie in
 * the spare entries, so their size follows the number of keys, however large the destination is. */

#define LAST_KEYS(job) SCRATCH(uint, (job)->entries + (job)->n_keys * sizeof(rsti_entry))

INLINE uint find_owner(context_t context, job_t job, uint key, ulong to) {
    volatile global uint *buckets = LAST_KEYS(job) + job->n_keys;
    uint n_buckets = 3 * job->n_keys;
    /* Two odd multipliers around a fold, so that no stride of addresses crowds a few buckets. */
    uint hash = ((uint)to + (uint)(to >> 32) * 0x85ebca6bu) * 0x9e3779b1u;
    uint bucket = mul_hi((hash ^ hash >> 15) * 0x85ebca6bu, n_buckets);
    for (;; bucket = bucket + 1 < n_buckets ? bucket + 1 : 0) {
        uint held = atomic_cmpxchg(buckets + bucket, 0, key + 1);
        if (held == 0)
            return key;
        if (SCRATCH(rsti_entry, job->entries)[held - 1].to == to)
            return held - 1;
    }
}

kernel void claim(KERNEL_ARGUMENTS) {
    START_KERNEL;
    global rsti_entry *entries = SCRATCH(rsti_entry, job->entries);
    FOR_EACH_POSITION(position, job, block) {
        uint key = position;
        uint owner = entries[key].to ? find_owner(context, job, key, entries[key].to) : key;
        if (owner == key)
            continue;
        entries[key].to = 0;
        atomic_max(LAST_KEYS(job) + owner, key + 1);
    }
}

INLINE void assign_last(context_t context, job_t job, place_t place) {
    uint last = max(place.key + 1, LAST_KEYS(job)[place.key]) - 1;
    move_element(place.to, source_of(context, job, last, place.src_offset), job->width);
}

kernel void assign(KERNEL_ARGUMENTS) {
    FOR_EACH_PLACE(assign_last)
}
