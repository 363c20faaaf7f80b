/* Turns four positions at a time into offsets. Compiled narrow and wide. Offsets are unsigned and
 * may wrap on the way: only their sums have to fit. */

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

/* The row of each position. A row may have any length. */
INLINE word4 SIZED(rows_of)(word4 at, global const rsti_axis *row) {
    return row->extent > 1 ? mul_hi(at, (word4)((word)row->magic)) >> (word)row->shift : at;
}
