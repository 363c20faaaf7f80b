/* Wide accesses for rows whose length, offset or step rules out plain aligned ones. Stores start at
 * words of the destination, and the last of a run overlaps the one before it. */

typedef global const rsti_runs *runs_t;

INLINE uint4 load_contiguous(runs_t runs, ulong from) {
    uint odd = (uint)from & 3;
    uint4 bits = load_vector(from - odd, runs->loads_aligned);
    return odd ? shift_down(bits, AT(uint, from - odd + RSTI_VECTOR), odd) : bits;
}

INLINE uint4 reverse_elements(uint4 bits, uint width) {
    if (width == 4)
        return bits.wzyx;
    return width == 2 ? as_uint4(as_ushort8(bits).s76543210)
                      : as_uint4(as_uchar16(bits).sfedcba9876543210);
}

/* Sources that are apart still fill a store of four elements. */
INLINE void pack_four(runs_t runs, ulong to, ulong from, uint width) {
    long step = runs->step;
#define PACK(type)                                                                                 \
    (type##4)(AT(type, from), AT(type, from + step), AT(type, from + 2 * step),                    \
              AT(type, from + 3 * step))
    if (width == 4)
        store_vector(to, PACK(uint), runs->stores_aligned);
    else if (width == 2)
        vstore2(as_uint2(PACK(ushort)), 0, WORDS(2, to));
    else
        AT(uint, to) = as_uint(PACK(uchar));
#undef PACK
}

INLINE void move_access(runs_t runs, ulong to, ulong from, uint width) {
    long step = runs->step;
    uint4 bits;
    if (step == 0) {
        bits = width == 4   ? AT(uint, from)
               : width == 2 ? AT(ushort, from) * 0x10001u
                            : AT(uchar, from) * 0x1010101u;
    } else if (runs->store == RSTI_VECTOR && (step == width || -step == width)) {
        bits = load_contiguous(runs, step < 0 ? from + width - RSTI_VECTOR : from);
        if (step < 0)
            bits = reverse_elements(bits, width);
    } else {
        pack_four(runs, to, from, width);
        return;
    }
    store_vector(to, bits, runs->stores_aligned);
}

/* Access `number` of the run at `to`, and its share of the run's ends. */
INLINE void move_in_run(job_t job, runs_t runs, ulong to, ulong from, ulong number) {
    uint width = job->width;
    uint shift = 31 - clz(width);
    uint margin = runs->margin;
    ulong first = margin + (-((uint)to + margin) & 3);
    ulong end = runs->bytes - margin - (((uint)to + (uint)runs->bytes - margin) & 3);
    ulong offset = min(first + number * runs->store, end - runs->store);
    move_access(runs, to + offset, from + (offset >> shift) * runs->step, width);

    for (ulong k = number; k < 4 * margin >> shift; k += job->row_length.extent) {
        offset = (k << shift) + (k << shift < 2 * margin ? 0 : runs->bytes - 4 * margin);
        ulong source = from + (offset >> shift) * runs->step;
        if (width == 2)
            AT(ushort, to + offset) = AT(ushort, source);
        else
            AT(uchar, to + offset) = AT(uchar, source);
    }
}

/* A destination of 0 is dropped. */
INLINE void move_in_runs(context_t context, job_t job, ulong4 to, ulong4 from, ulong4 numbers) {
#pragma unroll 1
    for (int turn = 0; turn < 4; turn++, to = to.yzwx, from = from.yzwx, numbers = numbers.yzwx)
        if (to.x)
            move_in_run(job, FOLLOW(rsti_runs, job->runs), to.x, from.x, numbers.x);
}
