/* How the last kernel of a scatter finds its work: a key's entry, and a place in that key's row. */

typedef struct {
    uint key;
    ulong to; /* 0 if the key has nothing to do */
    long src_offset;
} place_t;

INLINE place_t find_place(context_t context, job_t job, ulong position) {
    bool wide = job->flags & RSTI_JOB_WIDE;
    ulong length = job->row_length.extent;
    ulong row = length > 1 ? divide(position, &job->row_length, wide) : position;
    uint key = job->first_entry + (uint)row;
    ulong to = SCRATCH(rsti_entry, context.launch->entries)[key].to;
    long2 offsets = walk_one(context, &job->walk, position - row * length, wide);
    return (place_t){key, to ? to + offsets.y : 0, offsets.x};
}

INLINE ulong source_of(context_t context, uint key, long src_offset) {
    return SCRATCH(rsti_entry, context.launch->entries)[key].from + src_offset;
}

/* The body of a kernel that calls `act` for each place that has work. */
#define FOR_EACH_PLACE(act)                                                                        \
    const context_t context = CONTEXT;                                                             \
    FOR_EACH_BLOCK(block) {                                                                        \
        job_t job = find_job(context, block);                                                      \
        FOR_EACH_POSITION(position, job, block) {                                                  \
            place_t place = find_place(context, job, position);                                    \
            if (place.to)                                                                          \
                act(context, job, place);                                                          \
        }                                                                                          \
    }
