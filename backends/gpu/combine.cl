/* Add, multiply, minimum and maximum without atomics. The entries are sorted by destination, and
 * the first of each takes in them all, in order. Any type, alignment and byte order will do. With
 * RST_WITH_F64 defined, every number is made of float64. */

#ifdef RST_WITH_F64
#define real double
#define COMBINE_KERNEL combine_float64
#define to_real(bits, number, bytes) as_double(bits)
#define from_real(value, number, bytes) as_ulong(value)
#else
#define real float
#define COMBINE_KERNEL combine

INLINE float to_real(ulong bits, uint number, uint bytes) {
    if (bytes == 4)
        return as_float((uint)bits);
    return number == RST_NUMBER_BFLOAT ? rst_f32_from_bf16(bits) : rst_f32_from_f16(bits);
}

INLINE ulong from_real(float value, uint number, uint bytes) {
    if (bytes == 4)
        return as_uint(value);
    return number == RST_NUMBER_BFLOAT ? rst_bf16_from_f32(value) : rst_f16_from_f32(value);
}
#endif

INLINE bool is_integer(uint number) {
    return number == RST_NUMBER_INT || number == RST_NUMBER_UINT;
}

/* An integer's upper bits are left as they fall. */
INLINE ulong combine_integers(uint combine, uint number, uint bytes, ulong a, ulong b) {
    if (combine == RST_COMBINE_ADD)
        return a + b;
    if (combine == RST_COMBINE_MULTIPLY)
        return a * b;
    bool less = number == RST_NUMBER_INT ? extend_sign(a, bytes) < extend_sign(b, bytes) : a < b;
    return less == (combine == RST_COMBINE_MIN) ? a : b;
}

INLINE ulong combine_reals(uint combine, uint number, uint bytes, ulong a, ulong b) {
    real x = to_real(a, number, bytes);
    real y = to_real(b, number, bytes);
    return from_real(combine == RST_COMBINE_ADD ? x + y : x * y, number, bytes);
}

/* `bytes` is the size of a part. */
INLINE ulong2 combine_complex(uint combine, uint bytes, ulong2 a, ulong2 b) {
    real a_re = to_real(a.x, RST_NUMBER_FLOAT, bytes), a_im = to_real(a.y, RST_NUMBER_FLOAT, bytes);
    real b_re = to_real(b.x, RST_NUMBER_FLOAT, bytes), b_im = to_real(b.y, RST_NUMBER_FLOAT, bytes);
    real re = combine == RST_COMBINE_ADD ? a_re + b_re : a_re * b_re - a_im * b_im;
    real im = combine == RST_COMBINE_ADD ? a_im + b_im : a_re * b_im + a_im * b_re;
    return (ulong2)(from_real(re, RST_NUMBER_FLOAT, bytes), from_real(im, RST_NUMBER_FLOAT, bytes));
}

/* Whether the minimum or maximum of two floats is the later one. The first NaN stays. Of two
 * zeros, NumPy keeps the first in 2-byte types and the second in others. Integers do the comparing,
 * so denormals count on any device. */
INLINE bool later_wins(uint combine, uint number, uint bytes, ulong earlier, ulong later) {
    ulong sign = 1ul << (8 * bytes - 1);
    uint digits = bytes == 8 ? 52 : bytes == 4 ? 23 : number == RST_NUMBER_BFLOAT ? 7 : 10;
    long infinity = sign - (1ul << digits);
    long a = earlier & ~sign;
    long b = later & ~sign;
    if (a > infinity || b > infinity)
        return a <= infinity;
    a = earlier & sign ? -a : a;
    b = later & sign ? -b : b;
    if (a == b)
        return bytes > 2;
    return combine == RST_COMBINE_MIN ? b < a : b > a;
}

/* `bytes` is the size of a part. */
INLINE ulong2 combine_two(uint combine, uint number, uint bytes, ulong2 a, ulong2 b) {
    if (number == RST_NUMBER_COMPLEX)
        return combine_complex(combine, bytes, a, b);
    if (is_integer(number))
        return combine_integers(combine, number, bytes, a.x, b.x);
    if (combine == RST_COMBINE_ADD || combine == RST_COMBINE_MULTIPLY)
        return combine_reals(combine, number, bytes, a.x, b.x);
    return later_wins(combine, number, bytes, a.x, b.x) ? b : a;
}

INLINE ulong2 load_parts(ulong address, uint bytes, bool swapped, bool is_complex) {
    return (ulong2)(load_number(address, bytes, swapped),
                    is_complex ? load_number(address + bytes, bytes, swapped) : 0);
}

INLINE ulong4 four_sources(global const rsti_entry *entries, place_t place) {
    return (ulong4)(entries[0].from, entries[1].from, entries[2].from, entries[3].from) +
           place.src_offset;
}

/* Takes in most of a long sum of aligned reals, with eight loads in flight and one instruction for
 * each value. Returns the first key that is left, which has the same destination. */
INLINE uint add_in_batches(global const rsti_entry *entries, uint n_keys, place_t place,
                           real *total) {
    uint key = place.key;
    for (ulong row = entries[key].to; key + 8 < n_keys && entries[key + 8].to == row; key += 8) {
        ulong4 a = four_sources(entries + key, place), b = four_sources(entries + key + 4, place);
        if (any(((a | b) & (sizeof(real) - 1)) != 0))
            break;
        *total = *total + AT(real, a.x) + AT(real, a.y) + AT(real, a.z) + AT(real, a.w) +
                 AT(real, b.x) + AT(real, b.y) + AT(real, b.z) + AT(real, b.w);
    }
    return key;
}

INLINE void combine_keys(context_t context, job_t job, place_t place) {
    global const rsti_entry *entries = SCRATCH(rsti_entry, job->src_offset);
    ulong row = entries[place.key].to;
    if (place.key > 0 && entries[place.key - 1].to == row)
        return;
    global const rst_move *move = FOLLOW(rst_move, job->record);
    uint combine = move->combine;
    uint number = move->number;
    bool swapped = move->flags & RST_MOVE_SWAPPED;
    bool is_complex = number == RST_NUMBER_COMPLEX;
    uint bytes = move->element_bytes >> (is_complex ? 1 : 0);
    uint n_keys = count_keys(context, job);

    ulong2 total = load_parts(place.to, bytes, swapped, is_complex);
    if (combine == RST_COMBINE_ADD && number == RST_NUMBER_FLOAT && bytes == sizeof(real) &&
        !swapped) {
        real sum = to_real(total.x, number, bytes);
        place.key = add_in_batches(entries, n_keys, place, &sum);
        total.x = from_real(sum, number, bytes);
    }

    /* The next value and the entry after it are on their way while one value is taken in, so that
     * a long list does not wait for memory at every step. */
    ulong2 value = 0;
    rsti_entry next = entries[place.key];
    bool has_value = false;
    for (uint key = place.key + 1;; key++) {
        bool has_next = key <= n_keys && next.to == row;
        ulong from = next.from + place.src_offset;
        next = entries[min(key, n_keys - 1)];
        ulong2 loaded = has_next ? load_parts(from, bytes, swapped, is_complex) : 0;
        if (has_value)
            total = combine_two(combine, number, bytes, total, value);
        if (!has_next)
            break;
        value = loaded;
        has_value = true;
    }
    store_number(place.to, total.x, bytes, swapped);
    if (is_complex)
        store_number(place.to + bytes, total.y, bytes, swapped);
}

kernel void COMBINE_KERNEL(KERNEL_ARGUMENTS) {
    FOR_EACH_PLACE(combine_keys)
}
