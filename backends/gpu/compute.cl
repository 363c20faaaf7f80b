/* Conversions and arithmetic. A group computes one tile of the destination, and a work-item LANES
 * neighbouring positions at a time. Operands that are transposed pass through local memory first,
 * and the others are read where they lie. Tiles overlap at the far edges, as in tile.cl, but a
 * position that an earlier tile has is left out, so each element is read and written once. */

typedef global const rsti_compute *compute_t;
typedef global const rsti_array *array_t;

/* What a work-item works on. */
typedef struct {
    compute_t compute;
    local uchar *shared;
    uint4 at;   /* in the tile. A lane that has no position of its own repeats another's. */
    bool whole; /* none does */
} item_t;

#define ARRAY(compute, k) (FOLLOW(rsti_array, (compute)->arrays) + (k))
#define CORNERS(compute, shared) ((local ulong *)((local uchar *)(shared) + (compute)->corners))

INLINE ulong locate(context_t context, item_t item, array_t array, ulong position) {
    job_t job = FOLLOW(rsti_job, array->details);
    global const rst_map *map = FOLLOW(rst_map, job->record);
    if (map->move.record.kind != RST_RECORD_MAP)
        return follow_lookups(context, job, position).x;
    local ulong *registers =
        (local ulong *)(item.shared + item.compute->registers) + get_local_id(0);
    set_coordinates64(context, job, position, registers);
    return follow_stages64(context, job, map->src, registers);
}

INLINE ulong4 find_addresses(item_t item, uint k, uint4 offsets) {
    return CORNERS(item.compute, item.shared)[k] + as_ulong4(convert_long4(as_int4(offsets)));
}

#if LANES == 4
INLINE value_t load_staged(side_t side, local uchar *tile, uint4 at, uint bytes) {
    return load_pieces(side, tile, at, bytes);
}

INLINE value_t load_global(context_t context, item_t item, array_t array, ulong4 from) {
    uint flags = array->flags;
    uint bytes = array->bytes;
    bool dense = item.whole && (flags & RSTI_ARRAY_DENSE);
    if (flags & RSTI_ARRAY_INDEXED) {
#pragma unroll 1
        for (int turn = 0; turn < 4; turn++)
            from = (ulong4)(from.yzw, turn && dense ? 0 : locate(context, item, array, from.x));
    }
    if (dense && bytes == 4)
        return load_vector(from.x, flags & RSTI_ARRAY_VECTORS);
    if (dense)
        return unpack(bytes == 2 ? vload2(0, WORDS(2, from.x)) : (uint2)(AT(uint, from.x)), bytes);
    if (flags & RSTI_ARRAY_ALIGNED)
        return load_four(from, bytes);
    value_t value = 0;
#pragma unroll 1
    for (int turn = 0; turn < 4; turn++, from = from.yzwx)
        value = (uint4)(value.yzw, (uint)load_number(from.x, bytes, false));
    return value;
}

/* A lane that repeats another stores the same bits again, after all loads. */
INLINE void store_global(item_t item, array_t array, ulong4 to, value_t value) {
    uint flags = array->flags;
    uint bytes = array->bytes;
    bool dense = item.whole && (flags & RSTI_ARRAY_DENSE);
    if (dense && bytes == 4) {
        store_vector(to.x, value, flags & RSTI_ARRAY_VECTORS);
    } else if (dense && bytes == 2) {
        vstore2(pack(value, 2), 0, WORDS(2, to.x));
    } else if (dense) {
        AT(uint, to.x) = pack(value, 1).x;
    } else if (flags & RSTI_ARRAY_ALIGNED) {
        store_four(to, value, bytes);
    } else {
#pragma unroll 1
        for (int turn = 0; turn < 4; turn++, to = to.yzwx, value = value.yzwx)
            store_number(to.x, value.x, bytes, false);
    }
}
#else
INLINE value_t load_staged(side_t side, local uchar *tile, uint4 at, uint bytes) {
    at = at.x + (uint4)(0, 4, 8, 12);
    at = RSTI_SWIZZLED(side->swizzle, at);
    if (bytes < 4)
        return bytes == 2 ? LOCAL(ushort, tile + at.x) : LOCAL(uchar, tile + at.x);
    uint4 words = LOCAL(uint, tile + at.x);
    if (bytes > 4)
        words.y = LOCAL(uint, tile + at.y);
    if (bytes > 8)
        words.zw = (uint2)(LOCAL(uint, tile + at.z), LOCAL(uint, tile + at.w));
    return as_ulong2(words);
}

INLINE value_t load_global(context_t context, item_t item, array_t array, ulong4 addresses) {
    uint flags = array->flags;
    ulong from =
        flags & RSTI_ARRAY_INDEXED ? locate(context, item, array, addresses.x) : addresses.x;
    if (flags & RSTI_ARRAY_POSITION)
        return from;
    if (array->bytes < 16)
        return load_number(from, array->bytes, false);
    if (flags & RSTI_ARRAY_ALIGNED)
        return as_ulong2(load_vector(from, flags & RSTI_ARRAY_VECTORS));
    return (ulong2)(load_number(from, 8, false), load_number(from + 8, 8, false));
}

INLINE void store_global(item_t item, array_t array, ulong4 to, value_t value) {
    if (array->bytes < 16) {
        store_number(to.x, value.x, array->bytes, false);
    } else if (array->flags & RSTI_ARRAY_ALIGNED) {
        store_vector(to.x, as_uint4(value), array->flags & RSTI_ARRAY_VECTORS);
    } else {
        store_number(to.x, value.x, 8, false);
        store_number(to.x + 8, value.y, 8, false);
    }
}
#endif

INLINE value_t load_operand(context_t context, item_t item, uint k) {
    array_t array = ARRAY(item.compute, k);
    if (array->flags & RSTI_ARRAY_SCALAR)
        return (lane_t)CORNERS(item.compute, item.shared)[k];
    uint4 offsets = walk_four32(context, &array->walk, item.at).src;
    if (array->flags & RSTI_ARRAY_STAGED)
        return load_staged(FOLLOW(rsti_side, array->details), item.shared + array->region,
                           offsets + array->origin, array->bytes);
    return load_global(context, item, array, find_addresses(item, k, offsets));
}

/* The stack is four named values, so nothing indexes private memory. */
INLINE value_t run_program(context_t context, item_t item) {
    value_t top = 0, second = 0, third = 0, fourth = 0;
    global const rst_instruction *next = FOLLOW(rst_instruction, item.compute->instructions);
    for (uint left = item.compute->n_instructions; left > 0; left--, next++) {
        uint action = next->action;
        value_t b = top;
        if (action == RST_DO_LOAD) {
            top = load_operand(context, item, next->operand);
            fourth = third, third = second, second = b;
        } else if (action == RST_DO_EXCHANGE) {
            top = second, second = b;
        } else if (action == RST_DO_SELECT) {
            top = choose(third, second, b), second = fourth;
        } else {
            if (action >= RST_DO_ADD)
                top = second, second = third, third = fourth;
            top = apply(action, next->type, next->result, top, b);
        }
    }
    return top;
}

/* All ones where a position is past the tile's end, or in an earlier tile too. */
INLINE int4 find_absent(context_t context, compute_t compute, ulong overlaps, uint4 at) {
    int4 absent = at >= compute->n_positions;
    global const rsti_axis *axis = FOLLOW(rsti_axis, compute->overlaps.axes);
    for (uint left = overlaps ? compute->overlaps.rank : 0; left > 0; left--, axis++) {
        uint4 rest = rows_of32(at, axis);
        if (overlaps >> axis->block & 1)
            absent |= at - rest * (uint)axis->extent < axis->overlap;
        at = rest;
    }
    return absent;
}

INLINE ulong load_scalar(array_t array, ulong from) {
    if (!(array->flags & (RSTI_ARRAY_TO_NEAREST | RSTI_ARRAY_TO_ODD)))
        return load_number(from, array->bytes, false);
    ulong parts = 0;
    for (uint left = array->bytes; left > 0; left -= 8)
        parts = parts << 32 | round_float64(load_number(from + left - 8, 8, false),
                                            array->flags & RSTI_ARRAY_TO_ODD);
    return parts;
}

/* Notes where each array's tile starts, and after those the axes on which the tile overlaps. */
INLINE void find_corners(context_t context, job_t job, ulong block, local ulong *corners) {
    compute_t compute = FOLLOW(rsti_compute, job->details);
    for (uint k = get_local_id(0); k <= compute->n_operands; k += get_local_size(0)) {
        array_t array = ARRAY(compute, k);
        corner_t corner = find_corner(context, &array->corners, block, job->flags & RSTI_JOB_WIDE);
        bool is_address = !(array->flags & (RSTI_ARRAY_INDEXED | RSTI_ARRAY_POSITION));
        ulong start = (is_address ? slot_address(context, array->slot) : 0) + array->offset +
                      corner.offsets.x;
        corners[k] = array->flags & RSTI_ARRAY_SCALAR ? load_scalar(array, start) : start;
        if (k == 0)
            corners[compute->n_operands + 1] = corner.overlaps;
    }
}

kernel void COMPUTE_KERNEL(KERNEL_ARGUMENTS) {
    START_KERNEL;
    compute_t compute = FOLLOW(rsti_compute, job->details);
    uint n_operands = compute->n_operands;
    local ulong *corners = CORNERS(compute, shared);
    find_corners(context, job, block, corners);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint k = 0; k < n_operands; k++) {
        array_t array = ARRAY(compute, k);
        if (array->flags & RSTI_ARRAY_STAGED)
            read_side(context, FOLLOW(rsti_side, array->details), corners[k],
                      (local uchar *)shared + array->region);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    array_t destination = ARRAY(compute, n_operands);
    for (uint first = LANES * get_local_id(0); first < compute->n_positions;
         first += LANES * get_local_size(0)) {
        uint4 at = first + (uint4)(0, 1, 2, 3) % LANES;
        int4 absent = find_absent(context, compute, corners[n_operands + 1], at);
        if (all(absent))
            continue;
        uint present = !absent.x ? at.x : !absent.y ? at.y : !absent.z ? at.z : at.w;
        item_t item = {compute, (local uchar *)shared, select(at, (uint4)(present), absent),
                       !any(absent)};
        value_t value = run_program(context, item);
        uint4 offsets = walk_four32(context, &destination->walk, item.at).src;
        store_global(item, destination, find_addresses(item, n_operands, offsets), value);
    }
}
