/* How the last kernel of a scatter finds its work: a key's entry, and a place in that key's row. */

typedef struct {
    uint key;
    ulong to; /* 0 if the key has nothing to do */
    long src_offset;
} place_t;

INLINE uint count_keys(context_t context, job_t job) {
    return job->flags & RSTI_JOB_COUNTED ? *COUNTER(job) : job->n_keys;
}

INLINE place_t find_place(context_t context, job_t job, ulong position) {
    bool wide = job->flags & RSTI_JOB_WIDE;
    ulong length = job->row_length.extent;
    uint key = length > 1 ? divide(position, &job->row_length, wide) : position;
    ulong to = key < count_keys(context, job) ? SCRATCH(rsti_entry, job->src_offset)[key].to : 0;
    long2 offsets = walk_one(context, &job->walk, position - key * length, wide);
    return (place_t){key, to ? to + offsets.y : 0, offsets.x};
}

INLINE ulong source_of(context_t context, job_t job, uint key, long src_offset) {
    return SCRATCH(rsti_entry, job->src_offset)[key].from + src_offset;
}

/* The body of a kernel that calls `act` for each place that has work. */
#define FOR_EACH_PLACE(act)                                                                        \
    START_KERNEL;                                                                                  \
    FOR_EACH_POSITION(position, job, block) {                                                      \
        place_t place = find_place(context, job, position);                                        \
        if (place.to)                                                                              \
            act(context, job, place);                                                              \
    }
