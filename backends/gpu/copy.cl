/* Strided copies, with neighbouring work-items on neighbouring destinations. Compiled narrow and
 * wide. Offsets are unsigned and may wrap on the way: only their sums have to fit. */

typedef struct {
    word4 src, dst;
} SIZED(offsets);

INLINE SIZED(offsets) SIZED(walk_four)(context_t context, global const rsti_walk *walk, word4 at) {
    global const rsti_axis *axis = FOLLOW(rsti_axis, walk->axes);
    word4 src = 0;
    word4 dst = 0;
    for (uint left = walk->rank; left > 0; left--, axis++) {
        word4 rest = 0;
        if (left > 1)
            rest = mul_hi(at, (word4)((word)axis->magic)) >> (word)axis->shift;
        at -= rest * (word)axis->extent;
        src += at * (word)axis->src_stride;
        dst += at * (word)axis->dst_stride;
        at = rest;
    }
    return (SIZED(offsets)){src, dst};
}

/* Those past the end repeat the first: moving an element twice is cheaper than asking. */
INLINE word4 SIZED(four_positions)(word first, word end) {
    word4 at = first + (word4)(0, 1, 2, 3) * (word)get_local_size(0);
    return select((word4)(first), at, at < end);
}

#define LOAD_FOUR(type)                                                                            \
    type a = AT(type, from.x), b = AT(type, from.y), c = AT(type, from.z), d = AT(type, from.w)
#define STORE_FOUR(type)                                                                           \
    AT(type, to.x) = a, AT(type, to.y) = b, AT(type, to.z) = c, AT(type, to.w) = d
#define LOAD_PACK(type, address)                                                                   \
    (type##4)(AT(type, address), AT(type, address + step), AT(type, address + 2 * step),           \
              AT(type, address + 3 * step))

/* Sources that are apart, reversed, repeated or unaligned still fill wide stores. */
INLINE void SIZED(pack_four)(ulong4 to, ulong4 from, long step, uint width) {
#define PACK(type)                                                                                 \
    type##4 a = LOAD_PACK(type, from.x), b = LOAD_PACK(type, from.y);                              \
    type##4 c = LOAD_PACK(type, from.z), d = LOAD_PACK(type, from.w);                              \
    STORE_FOUR(type##4)
    if (width == 4) {
        PACK(uint);
    } else if (width == 2) {
        PACK(ushort);
    } else {
        PACK(uchar);
    }
#undef PACK
}

kernel void SIZED(copy)(KERNEL_ARGUMENTS) {
    const context_t context = CONTEXT;
    FOR_EACH_BLOCK(block) {
        job_t job = find_job(context, block);
        word first = first_position(context, job, block);
        if (first >= (word)job->end)
            continue;
        word4 at = SIZED(four_positions)(first, job->end);
        SIZED(offsets) offsets = SIZED(walk_four)(context, &job->walk, at);
        uint width = job->width;
        ulong shift = 31 - clz(width);
        ulong4 from = slot_address(context, job->src_slot) + job->src_offset +
                      (to_offsets(offsets.src) << shift);
        ulong4 to = slot_address(context, job->dst_slot) + job->dst_offset +
                    (to_offsets(offsets.dst) << shift);
#define MOVE(type)                                                                                 \
    LOAD_FOUR(type);                                                                               \
    STORE_FOUR(type)
        if (job->flags & RSTI_JOB_PACK)
            SIZED(pack_four)(to, from, job->pack_stride, width);
        else
            FOR_WIDTH(width, MOVE);
#undef MOVE
    }
}
