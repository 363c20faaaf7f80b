/* What every kernel shares: its arguments, finding its job, and accesses of any alignment.
 *
 * A module's source is the files that Makefile.inc lists for it, joined. Addresses are integers,
 * so that they can be computed four at a time. Nothing indexes private memory at run time. */

/* Every access to a buffer or a tile takes its address through one of these. A GPU traps on a
 * misaligned access or rounds its address down, but a CPU forgives it, so tests on a CPU define
 * RSTI_ROUND_ADDRESSES. The test that counts memory traffic defines both macros itself. */
#ifdef RSTI_ROUND_ADDRESSES
#define GLOBAL_ADDRESS(address, bytes, alignment) ((size_t)(address) & -(size_t)(alignment))
#define LOCAL_ADDRESS(address, bytes) ((size_t)(address) & -(size_t)(bytes))
#elif !defined GLOBAL_ADDRESS
#define GLOBAL_ADDRESS(address, bytes, alignment) (address)
#define LOCAL_ADDRESS(address, bytes) (address)
#endif

#define INLINE static inline __attribute__((always_inline))
#define AT(type, address) (*(global type *)GLOBAL_ADDRESS(address, sizeof(type), sizeof(type)))
#define WORDS(count, address) ((global uint *)GLOBAL_ADDRESS(address, 4 * (count), 4))
#define LOCAL(type, address) (*(local type *)LOCAL_ADDRESS(address, sizeof(type)))
#define FOLLOW(type, link) ((global const type *)(context.tables + (link)))
#define SCRATCH(type, offset) ((global type *)(context.scratch + (offset)))

#define KERNEL_ARGUMENTS                                                                           \
    global const uchar *restrict tables, global uchar *scratch, global uchar *slot1,               \
        global uchar *slot2, global uchar *slot3, global uchar *slot4, global uchar *slot5,        \
        global uchar *slot6, global uchar *slot7, global uchar *slot8, global rst_fault *mailbox,  \
        uint launch, local uint4 *shared

#define CONTEXT                                                                                    \
    {                                                                                              \
        tables, scratch, (global const rsti_launch *)(tables + launch), (ulong)slot1,              \
            (ulong)slot2, (ulong)slot3, (ulong)slot4, (ulong)slot5, (ulong)slot6, (ulong)slot7,    \
            (ulong)slot8                                                                           \
    }

typedef struct context {
    global const uchar *tables;
    global uchar *scratch;
    global const rsti_launch *launch;
    ulong slot1, slot2, slot3, slot4, slot5, slot6, slot7, slot8;
} context_t;

typedef global const rsti_job *job_t;

INLINE ulong slot_address(context_t context, uint slot) {
    if (slot > RSTI_LAST_DIRECT_SLOT)
        return SCRATCH(ulong, RSTI_ADDRESS_TABLE)[slot - RSTI_LAST_DIRECT_SLOT - 1];
    /* select() keeps compilers from turning the choice into an index into private memory. */
    ulong odd = slot & 1;
    ulong low = select(select((ulong)context.tables, context.slot1, odd),
                       select(context.slot2, context.slot3, odd), (ulong)(slot & 2));
    ulong high = select(select(context.slot4, context.slot5, odd),
                        select(context.slot6, context.slot7, odd), (ulong)(slot & 2));
    return select(select(low, high, (ulong)(slot & 4)), context.slot8, (ulong)(slot & 8));
}

INLINE bool has_failed(context_t context) {
    return context.launch->guarded && SCRATCH(rst_fault, 0)->check != 0;
}

INLINE job_t find_job(context_t context, ulong block) {
    job_t job = FOLLOW(rsti_job, context.launch->jobs);
    for (uint count = context.launch->n_jobs; count > 1;) {
        uint lower = count / 2;
        job += job[lower].first_block <= block ? lower : 0;
        count -= lower;
    }
    return job;
}

/* This group's job, and the number of its block in that job. */
typedef struct work {
    job_t job;
    ulong block;
} work_t;

INLINE work_t find_work(context_t context) {
    global const rsti_launch *launch = context.launch;
    ulong block = launch->first_block + get_group_id(0);
    if (launch->interleaved) {
        uint turn = (uint)block / launch->n_jobs;
        return (work_t){FOLLOW(rsti_job, launch->jobs) + (block - turn * launch->n_jobs), turn};
    }
    job_t job = find_job(context, block);
    return (work_t){job, block - job->first_block};
}

/* Starts a kernel: declares `context`, `job` and `block`. */
#define START_KERNEL                                                                               \
    const context_t context = CONTEXT;                                                             \
    if (has_failed(context))                                                                       \
        return;                                                                                    \
    const work_t work = find_work(context);                                                        \
    const job_t job = work.job;                                                                    \
    const ulong block = work.block

/* This work-item's first position in a block. The others follow a group's size apart. */
INLINE ulong first_position(context_t context, job_t job, ulong block) {
    return job->first + (block << context.launch->block_shift) + get_local_id(0);
}

#define FOR_EACH_POSITION(position, job, block)                                                    \
    for (ulong position = first_position(context, job, block),                                     \
               stop = min(job->end, position + RSTI_ITEM_POSITIONS * get_local_size(0));           \
         position < stop; position += get_local_size(0))

INLINE ulong divide(ulong position, global const rsti_axis *axis, bool wide) {
    if (wide)
        return mul_hi(position, axis->magic) >> axis->shift;
    return mul_hi((uint)position, (uint)axis->magic) >> axis->shift;
}

/* The source's and the destination's offset of one position. */
INLINE long2 walk_one(context_t context, global const rsti_walk *walk, ulong position, bool wide) {
    global const rsti_axis *axis = FOLLOW(rsti_axis, walk->axes);
    long2 offsets = 0;
    for (uint left = walk->rank; left > 0; left--, axis++) {
        ulong rest = left > 1 ? divide(position, axis, wide) : 0;
        long coordinate = position - rest * axis->extent;
        offsets += coordinate * (long2)(axis->src_stride, axis->dst_stride);
        position = rest;
    }
    return offsets;
}

INLINE ulong swap_bytes(ulong bits, uint bytes) {
    return as_ulong(as_uchar8(bits).s76543210) >> (64 - 8 * bytes);
}

/* A number of 1, 2, 4 or 8 bytes. Devices are little-endian. */
INLINE ulong load_number(ulong address, uint bytes, bool swapped) {
    ulong bits = 0;
    if (bytes == 1 || ((uint)address & (bytes - 1))) {
        for (uint left = bytes; left > 0; left--)
            bits = bits << 8 | AT(uchar, address + left - 1);
    } else if (bytes > 4) {
        bits = AT(ulong, address);
    } else {
        bits = bytes > 2 ? AT(uint, address) : AT(ushort, address);
    }
    return swapped ? swap_bytes(bits, bytes) : bits;
}

INLINE void store_number(ulong address, ulong bits, uint bytes, bool swapped) {
    if (swapped)
        bits = swap_bytes(bits, bytes);
    if (bytes == 1 || ((uint)address & (bytes - 1))) {
        for (uint done = 0; done < bytes; done++, bits >>= 8)
            AT(uchar, address + done) = bits;
    } else if (bytes == 8) {
        AT(ulong, address) = bits;
    } else if (bytes == 4) {
        AT(uint, address) = bits;
    } else {
        AT(ushort, address) = bits;
    }
}

/* On Intel's GPUs, 16 bytes at any word are one access. Others need to know that they are aligned.
 */
INLINE uint4 load_vector(ulong address, bool aligned) {
    return aligned ? AT(uint4, address) : vload4(0, WORDS(4, address));
}

INLINE void store_vector(ulong address, uint4 bits, bool aligned) {
    if (aligned)
        AT(uint4, address) = bits;
    else
        vstore4(bits, 0, WORDS(4, address));
}

/* The 16 bytes that start `bytes` into `low`, which is 0 to 3, and end in `high`. */
INLINE uint4 shift_down(uint4 low, uint high, uint bytes) {
    return low >> 8 * bytes | (uint4)(low.yzw, high) << 1 << (31 - 8 * bytes);
}

INLINE long extend_sign(ulong bits, uint bytes) {
    return (long)(bits << (64 - 8 * bytes)) >> (64 - 8 * bytes);
}

INLINE long load_index(ulong address, uint type) {
    ulong bits = load_number(address, type & RST_INDEX_SIZE, type & RST_INDEX_SWAPPED);
    return type & RST_INDEX_UNSIGNED ? (long)bits : extend_sign(bits, type & RST_INDEX_SIZE);
}

/* Runs STATEMENT(type) with the type of an access of `width` bytes. */
#define FOR_WIDTH(width, STATEMENT)                                                                \
    do {                                                                                           \
        if ((width) == 16) {                                                                       \
            STATEMENT(uint4);                                                                      \
        } else if ((width) == 8) {                                                                 \
            STATEMENT(uint2);                                                                      \
        } else if ((width) == 4) {                                                                 \
            STATEMENT(uint);                                                                       \
        } else if ((width) == 2) {                                                                 \
            STATEMENT(ushort);                                                                     \
        } else {                                                                                   \
            STATEMENT(uchar);                                                                      \
        }                                                                                          \
    } while (0)

/* Copies an element in the widest accesses that its size and its two addresses allow. */
INLINE void move_element(ulong to, ulong from, uint bytes) {
    uint bits = (uint)to | (uint)from | bytes | 16;
    uint width = bits & -bits;
#define MOVE(type) AT(type, to + done) = AT(type, from + done)
    for (uint done = 0; done < bytes; done += width)
        FOR_WIDTH(width, MOVE);
#undef MOVE
}

/* Moves each of four elements of `width` bytes, where its destination is not 0. */
INLINE void move_four(ulong4 to, ulong4 from, uint width, bool may_drop) {
#define MOVE(type)                                                                                 \
    type a = AT(type, from.x), b = AT(type, from.y), c = AT(type, from.z), d = AT(type, from.w);   \
    if (!may_drop || to.x)                                                                         \
        AT(type, to.x) = a;                                                                        \
    if (!may_drop || to.y)                                                                         \
        AT(type, to.y) = b;                                                                        \
    if (!may_drop || to.z)                                                                         \
        AT(type, to.z) = c;                                                                        \
    if (!may_drop || to.w)                                                                         \
    AT(type, to.w) = d
    FOR_WIDTH(width, MOVE);
#undef MOVE
}

INLINE ulong source_start(context_t context, job_t job, uint slot) {
    return job->flags & RSTI_JOB_POSITION ? 0 : slot_address(context, slot);
}

#define COUNTER(job) SCRATCH(uint, (job)->entries - RSTI_COUNTER_BYTES)

/* Notes where a key of a scatter goes, and clears its spare entry and the counter. */
INLINE void write_entry(context_t context, job_t job, ulong position, ulong to, ulong from) {
    uint key = position - job->first;
    SCRATCH(ulong2, job->entries)[key] = (ulong2)(to, from);
    SCRATCH(ulong2, job->entries)[job->n_keys + key] = (ulong2)(0);
    if (key == 0)
        *COUNTER(job) = 0;
}
