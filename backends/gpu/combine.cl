/* Add, multiply, minimum and maximum without atomics: a destination's owner takes in its own value
 * and those on its chain. Any type, alignment and byte order will do. */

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

INLINE ulong2 load_parts(ulong address, uint bytes, bool swapped, bool is_complex) {
    return (ulong2)(load_number(address, bytes, swapped),
                    is_complex ? load_number(address + bytes, bytes, swapped) : 0);
}

INLINE void combine_chain(context_t context, job_t job, place_t place) {
    global const rst_move *move = FOLLOW(rst_move, job->record);
    uint combine = move->combine;
    uint number = move->number;
    bool swapped = move->flags & RST_MOVE_SWAPPED;
    bool is_complex = number == RST_NUMBER_COMPLEX;
    uint bytes = move->element_bytes >> (is_complex ? 1 : 0);

    ulong2 total = load_parts(place.to, bytes, swapped, is_complex);
    /* A chain is in any order, so a minimum or maximum remembers the key that it came from. */
    uint origin = 0;
    for (uint link = place.key + 1; link; link = SCRATCH(uint, context.launch->chains)[link - 1]) {
        ulong from = source_of(context, link - 1, place.src_offset);
        ulong2 value = load_parts(from, bytes, swapped, is_complex);
        if (is_complex) {
            total = combine_complex(combine, bytes, total, value);
        } else if (is_integer(number)) {
            total.x = combine_integers(combine, number, bytes, total.x, value.x);
        } else if (combine == RST_COMBINE_ADD || combine == RST_COMBINE_MULTIPLY) {
            total.x = combine_reals(combine, number, bytes, total.x, value.x);
        } else {
            bool is_later = link > origin;
            ulong2 pair = is_later ? (ulong2)(total.x, value.x) : (ulong2)(value.x, total.x);
            if (later_wins(combine, number, bytes, pair.x, pair.y) == is_later) {
                total = value;
                origin = link;
            }
        }
    }
    store_number(place.to, total.x, bytes, swapped);
    if (is_complex)
        store_number(place.to + bytes, total.y, bytes, swapped);
}

kernel void COMBINE_KERNEL(KERNEL_ARGUMENTS) {
    FOR_EACH_PLACE(combine_chain)
}
