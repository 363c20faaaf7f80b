/* Moves a tile between global and local memory, as an rsti_side says. */

typedef global const rsti_side *side_t;

/* The source's and the destination's offset of a tile's first element, and a bit for each axis on
 * which the tile overlaps the one before it. */
typedef struct {
    long2 offsets;
    ulong overlaps;
} corner_t;

INLINE corner_t find_corner(context_t context, global const rsti_walk *walk, ulong number,
                            bool wide) {
    global const rsti_axis *axis = FOLLOW(rsti_axis, walk->axes);
    corner_t corner = {(long2)(0), 0};
    for (uint k = 0; k < walk->rank; k++, axis++) {
        ulong rest = divide(number, axis, wide);
        ulong coordinate = number - rest * axis->extent;
        uint overlap = coordinate + 1 == axis->extent ? axis->overlap : 0;
        corner.offsets += (long)(coordinate * axis->block - overlap) *
                          (long2)(axis->src_stride, axis->dst_stride);
        corner.overlaps |= (ulong)(overlap != 0) << k;
        number = rest;
    }
    return corner;
}

/* `at` is not swizzled yet. */
INLINE uint4 load_pieces(side_t side, local uchar *tile, uint4 at, uint bytes) {
    at = RSTI_SWIZZLED(side->swizzle, at);
#define LOAD(type)                                                                                 \
    (uint4)(LOCAL(type, tile + at.x), LOCAL(type, tile + at.y), LOCAL(type, tile + at.z),          \
            LOCAL(type, tile + at.w))
    return bytes == 4 ? LOAD(uint) : bytes == 2 ? LOAD(ushort) : LOAD(uchar);
#undef LOAD
}

INLINE void store_pieces(side_t side, local uchar *tile, uint4 at, uint4 bits) {
    at = RSTI_SWIZZLED(side->swizzle, at);
#define STORE(type)                                                                                \
    LOCAL(type, tile + at.x) = bits.x, LOCAL(type, tile + at.y) = bits.y,                          \
                       LOCAL(type, tile + at.z) = bits.z, LOCAL(type, tile + at.w) = bits.w
    if (side->piece == 4)
        STORE(uint);
    else if (side->piece == 2)
        STORE(ushort);
    else
        STORE(uchar);
#undef STORE
}

/* Four aligned elements of up to a word. */
INLINE uint4 load_four(ulong4 from, uint bytes) {
#define LOAD(type) (uint4)(AT(type, from.x), AT(type, from.y), AT(type, from.z), AT(type, from.w))
    return bytes == 4 ? LOAD(uint) : bytes == 2 ? LOAD(ushort) : LOAD(uchar);
#undef LOAD
}

INLINE void store_four(ulong4 to, uint4 bits, uint bytes) {
#define STORE(type)                                                                                \
    AT(type, to.x) = bits.x, AT(type, to.y) = bits.y, AT(type, to.z) = bits.z,                     \
             AT(type, to.w) = bits.w
    if (bytes == 4)
        STORE(uint);
    else if (bytes == 2)
        STORE(ushort);
    else
        STORE(uchar);
#undef STORE
}

/* Four elements of 1 or 2 bytes, from the low end of two words, and back. */
INLINE uint4 unpack(uint2 bits, uint bytes) {
    return bytes == 2 ? convert_uint4(as_ushort4(bits)) : convert_uint4(as_uchar4(bits.x));
}

INLINE uint2 pack(uint4 elements, uint bytes) {
    return bytes == 2 ? as_uint2(convert_ushort4(elements))
                      : (uint2)(as_uint(convert_uchar4(elements)), 0);
}

INLINE void move_singles(context_t context, side_t side, ulong corner, local uchar *tile,
                         bool reading) {
    uint piece = side->piece;
    uint per_run = side->singles.extent;
    uint skipped = (side->run_bytes >> piece / 2) - per_run;
    uint stride = RSTI_ITEM_POSITIONS * get_local_size(0);
    for (uint first = get_local_id(0); first < side->n_singles; first += stride) {
        uint4 at = four_positions32(first, side->n_singles);
        uint4 run = rows_of32(at, &side->singles);
        at -= run * per_run;
        at += select((uint4)(0), (uint4)(skipped), at >= per_run / 2);
        offsets32 offsets = walk_four32(context, &side->runs, run);
        ulong4 addresses = corner + to_offsets(offsets.src + side->global_start + at * piece);
        at = offsets.dst + side->local_start + walk_four32(context, &side->pieces, at).dst;
        if (reading)
            store_pieces(side, tile, at, load_four(addresses, piece));
        else
            store_four(addresses, load_pieces(side, tile, at, piece), piece);
    }
}

typedef struct {
    ulong address;
    uint offset; /* in its run */
    uint turn;   /* its byte that moves first */
    uint run;    /* where that starts in local memory */
} vector_t;

INLINE vector_t find_vector(context_t context, side_t side, ulong corner, uint number) {
    uint run = rows_of32(number, &side->vectors).x;
    offsets32 offsets = walk_four32(context, &side->runs, run);
    ulong start = corner + (int)(offsets.src.x + side->global_start);
    uint first = -(uint)start & 3;
    uint end = side->run_bytes - (((uint)start + side->run_bytes) & 3);
    uint skew = RSTI_SKEW(side->skew_mask, number);
    number -= run * (uint)side->vectors.extent;
    uint offset = min(first + number * RSTI_VECTOR, end - RSTI_VECTOR);
    return (vector_t){start + offset, offset, skew - offset, offsets.dst.x + side->local_start};
}

/* Where four pieces of a vector are in local memory. A vector that starts out of step is turned, so
 * that its work-item uses the same banks at the same time as in an aligned tile. */
INLINE uint4 find_pieces(context_t context, side_t side, vector_t vector, uint done) {
    uint4 bytes = vector.turn + done + (uint4)(0, 1, 2, 3) * side->piece;
    bytes = vector.offset + (bytes & (RSTI_VECTOR - 1));
    return vector.run + walk_four32(context, &side->pieces, bytes >> side->piece / 2).dst;
}

/* Brings the byte at `bytes`, modulo 16, to the front. */
INLINE uint4 turn_vector(uint4 bits, uint bytes) {
    if (bytes % RSTI_VECTOR == 0)
        return bits;
    bits = bytes & 8 ? bits.zwxy : bits;
    bits = bytes & 4 ? bits.yzwx : bits;
    return shift_down(bits, bits.x, bytes & 3);
}

INLINE void read_side(context_t context, side_t side, ulong corner, local uchar *tile) {
    uint piece = side->piece;
    for (uint number = get_local_id(0); number < side->n_vectors; number += get_local_size(0)) {
        vector_t vector = find_vector(context, side, corner, number);
        uint4 bits = turn_vector(load_vector(vector.address, side->is_aligned), vector.turn);
#pragma unroll 1
        for (uint done = 0; done < RSTI_VECTOR; done += 4 * piece) {
            store_pieces(side, tile, find_pieces(context, side, vector, done),
                         piece == 4 ? bits : unpack(bits.xy, piece));
            bits = piece == 2 ? bits.zwxy : bits.yzwx;
        }
    }
    move_singles(context, side, corner, tile, true);
}

INLINE void write_vector(context_t context, side_t side, vector_t vector, local uchar *tile) {
    uint piece = side->piece;
    uint4 bits = 0;
#pragma unroll 1
    for (uint done = 0; done < RSTI_VECTOR; done += 4 * piece) {
        uint4 pieces = load_pieces(side, tile, find_pieces(context, side, vector, done), piece);
        uint2 packed = pack(pieces, piece);
        bits = piece == 4   ? pieces
               : piece == 2 ? (uint4)(bits.zw, packed)
                            : (uint4)(bits.yzw, packed.x);
    }
    store_vector(vector.address, turn_vector(bits, -vector.turn), side->is_aligned);
}

/* Loads whole words, and transposes 4 x 4 bytes or 2 x 2 pairs of them in registers. */
INLINE void write_siblings(context_t context, side_t side, vector_t vector, local uchar *tile) {
    uint piece = side->piece;
    uint4 a = 0, b = 0, c = 0, d = 0;
#pragma unroll 1
    for (uint done = 0; done < RSTI_VECTOR; done += 4 * piece) {
        uint4 words = load_pieces(side, tile, find_pieces(context, side, vector, done), 4);
        if (piece == 2) {
            a = (uint4)(a.zw, as_uint2(as_ushort8(words).even));
            b = (uint4)(b.zw, as_uint2(as_ushort8(words).odd));
        } else {
            a = (uint4)(a.yzw, as_uint(as_uchar16(words).s048c));
            b = (uint4)(b.yzw, as_uint(as_uchar16(words).s159d));
            c = (uint4)(c.yzw, as_uint(as_uchar16(words).s26ae));
            d = (uint4)(d.yzw, as_uint(as_uchar16(words).s37bf));
        }
    }
#pragma unroll 1
    for (uint done = 0; done < RSTI_WORD; done += piece, a = b, b = c, c = d) {
        store_vector(vector.address, turn_vector(a, -vector.turn), side->is_aligned);
        vector.address += (int)side->sibling_stride;
    }
}

INLINE void write_side(context_t context, side_t side, ulong corner, local uchar *tile) {
    for (uint number = get_local_id(0); number < side->n_vectors; number += get_local_size(0)) {
        vector_t vector = find_vector(context, side, corner, number);
        if (side->sibling_stride)
            write_siblings(context, side, vector, tile);
        else
            write_vector(context, side, vector, tile);
    }
    move_singles(context, side, corner, tile, false);
}
