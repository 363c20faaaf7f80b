/* Transposition of any rank. A group reads a tile into local memory in the source's order, and
 * writes it out in the destination's, so that both sides are coalesced. Each side has its own
 * access width. Tiles at the far edges overlap their neighbours, so none is partial. */

#define LOCAL(type, address) (*(local type *)ALIGNED(type, address))

INLINE void scatter_word(local uchar *to, uint bits, uint piece, uint step) {
    if (piece == 4) {
        LOCAL(uint, to) = bits;
    } else if (piece == 2) {
        LOCAL(ushort, to) = bits;
        LOCAL(ushort, to + step) = bits >> 16;
    } else {
        to[0] = bits;
        to[step] = bits >> 8;
        to[2 * step] = bits >> 16;
        to[3 * step] = bits >> 24;
    }
}

INLINE uint gather_word(local const uchar *from, uint piece, uint step) {
    if (piece == 4)
        return LOCAL(uint, from);
    if (piece == 2)
        return as_uint((ushort2)(LOCAL(ushort, from), LOCAL(ushort, from + step)));
    return as_uint((uchar4)(from[0], from[step], from[2 * step], from[3 * step]));
}

/* A vector is an access of 16 bytes in pieces of up to 8. */
INLINE void scatter_vector(local uchar *to, uint4 bits, uint piece, uint step) {
    if (piece == 8) {
        LOCAL(uint2, to) = bits.lo;
        LOCAL(uint2, to + step) = bits.hi;
        return;
    }
    uint word_step = step << (2 - piece / 2);
    scatter_word(to, bits.x, piece, step);
    scatter_word(to + word_step, bits.y, piece, step);
    scatter_word(to + 2 * word_step, bits.z, piece, step);
    scatter_word(to + 3 * word_step, bits.w, piece, step);
}

INLINE uint4 gather_vector(local const uchar *from, uint piece, uint step) {
    if (piece == 8)
        return (uint4)(LOCAL(uint2, from), LOCAL(uint2, from + step));
    uint word_step = step << (2 - piece / 2);
    return (uint4)(gather_word(from, piece, step), gather_word(from + word_step, piece, step),
                   gather_word(from + 2 * word_step, piece, step),
                   gather_word(from + 3 * word_step, piece, step));
}

/* An access is one piece, or else a vector or a word of them. */
INLINE void read_four(global const rsti_tile_side *side, ulong4 from, local uchar *tile, uint4 to) {
    uint piece = side->piece;
    uint step = side->step;
    if (piece == side->width) {
#define MOVE(type)                                                                                 \
    LOAD_FOUR(type);                                                                               \
    LOCAL(type, tile + to.x) = a, LOCAL(type, tile + to.y) = b;                                    \
    LOCAL(type, tile + to.z) = c, LOCAL(type, tile + to.w) = d
        FOR_WIDTH(piece, MOVE);
#undef MOVE
    } else if (side->width == 16) {
        LOAD_FOUR(uint4);
#pragma unroll 1
        for (int turn = 0; turn < 4; turn++, a = b, b = c, c = d, to = to.yzwx)
            scatter_vector(tile + to.x, a, piece, step);
    } else {
        LOAD_FOUR(uint);
#pragma unroll 1
        for (int turn = 0; turn < 4; turn++, a = b, b = c, c = d, to = to.yzwx)
            scatter_word(tile + to.x, a, piece, step);
    }
}

INLINE void write_four(global const rsti_tile_side *side, ulong4 to, local uchar *tile,
                       uint4 from) {
    uint piece = side->piece;
    uint step = side->step;
    if (piece == side->width) {
#define MOVE(type)                                                                                 \
    type a = LOCAL(type, tile + from.x), b = LOCAL(type, tile + from.y);                           \
    type c = LOCAL(type, tile + from.z), d = LOCAL(type, tile + from.w);                           \
    STORE_FOUR(type)
        FOR_WIDTH(piece, MOVE);
#undef MOVE
        return;
    }
#pragma unroll 1
    for (int turn = 0; turn < 4; turn++, to = to.yzwx, from = from.yzwx) {
        if (side->width == 16)
            AT(uint4, to.x) = gather_vector(tile + from.x, piece, step);
        else
            AT(uint, to.x) = gather_word(tile + from.x, piece, step);
    }
}

INLINE void move_side(context_t context, global const rsti_tile_side *side, ulong corner,
                      local uchar *tile, bool reading) {
    ulong shift = 31 - clz(side->width);
    uint stride = RSTI_ITEM_POSITIONS * get_local_size(0);
    for (uint first = get_local_id(0); first < side->count; first += stride) {
        offsets32 offsets = walk_four32(context, &side->walk, four_positions32(first, side->count));
        ulong4 addresses = corner + (to_offsets(offsets.src) << shift);
        if (reading)
            read_four(side, addresses, tile, offsets.dst);
        else
            write_four(side, addresses, tile, offsets.dst);
    }
}

/* The offsets of a tile's first element. */
INLINE long2 find_corner(context_t context, job_t job, uint number) {
    global const rsti_axis *axis = FOLLOW(rsti_axis, job->walk.axes);
    long2 offsets = (long2)(job->src_offset, job->dst_offset);
    for (uint left = job->walk.rank; left > 0; left--, axis++) {
        uint rest = divide(number, axis, false);
        uint coordinate = number - rest * (uint)axis->extent;
        long start = (long)coordinate * axis->block;
        start -= coordinate + 1 == (uint)axis->extent ? axis->overlap : 0;
        offsets += start * (long2)(axis->src_stride, axis->dst_stride);
        number = rest;
    }
    return offsets;
}

kernel void tile(KERNEL_ARGUMENTS) {
    const context_t context = CONTEXT;
    FOR_EACH_BLOCK(block) {
        job_t job = find_job(context, block);
        global const rsti_tile *sides = FOLLOW(rsti_tile, job->details);
        long2 corner = find_corner(context, job, block - job->first_block);
        ulong from = slot_address(context, job->src_slot) + corner.x;
        ulong to = slot_address(context, job->dst_slot) + corner.y;
        move_side(context, &sides->read, from, (local uchar *)shared, true);
        barrier(CLK_LOCAL_MEM_FENCE);
        move_side(context, &sides->write, to, (local uchar *)shared, false);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
