/* What the instructions of a program do to values. Each widens its arguments to a whole lane or to
 * float32, operates, and narrows the result, so no code exists for each pair of type and action.
 * Every branch depends on the instruction alone, so all work-items take it together. */

/* Returns `expression` of each lane's `a` and `b`, which come from `left` and `right`. */
#define IN_LANE(k, expression)                                                                     \
    {                                                                                              \
        lane_t a = left.k, b = right.k;                                                            \
        result.k = (expression);                                                                   \
    }
#define RETURN_EACH(expression)                                                                    \
    do {                                                                                           \
        value_t result = 0;                                                                        \
        FOR_EACH_LANE(IN_LANE, expression)                                                         \
        return result;                                                                             \
    } while (0)

#define SIGNED(lane) ((signed_lane_t)(lane))

INLINE bool is_signed(uint type) {
    return type >= RST_TYPE_I8 && type <= RST_TYPE_I64;
}

INLINE bool is_short_float(uint type) {
    return type >= RST_TYPE_F8_E4M3FN && type <= RST_TYPE_BF16;
}

INLINE uint spare_bits(uint type) {
    return LANE_BITS - 8 * rst_type_bytes(type);
}

INLINE value_t widen(uint type, value_t left) {
    const value_t right = 0;
    if (type >= RST_TYPE_F32)
        return left;
    if (type == RST_TYPE_BF16)
        return left << 16;
    if (type == RST_TYPE_F8_E4M3FN)
        RETURN_EACH(as_uint(rst_f32_from_e4m3(a)));
    if (type > RST_TYPE_U64) {
        /* A float8_e5m2 is the upper half of a float16. */
        left <<= (lane_t)(type == RST_TYPE_F16 ? 0 : 8);
        RETURN_EACH(as_uint(rst_f32_from_f16(a)));
    }
    lane_t spare = spare_bits(type);
    left <<= spare;
    if (type == RST_TYPE_BOOL)
        RETURN_EACH(a != 0);
    if (is_signed(type))
        RETURN_EACH(SIGNED(a) >> spare);
    return left >> spare;
}

INLINE value_t narrow(uint type, value_t left) {
    const value_t right = 0;
    if (!is_short_float(type))
        return left;
    if (type == RST_TYPE_F16)
        RETURN_EACH(rst_f16_from_f32(rst_f32_of(a)));
    if (type == RST_TYPE_BF16)
        RETURN_EACH(rst_bf16_from_f32(rst_f32_of(a)));
    if (type == RST_TYPE_F8_E5M2)
        RETURN_EACH(rst_e5m2_from_f32(rst_f32_of(a)));
    RETURN_EACH(rst_e4m3_from_f32(rst_f32_of(a)));
}

/* Whether comparison `action` holds, given how two numbers lie. */
INLINE lane_t compare(uint action, bool less, bool equal, bool greater) {
    /* Four bits for each action, from RST_DO_LESS on: unordered, greater, equal, less. */
    uint outcomes = 0x41d26431 >> 4 * (action - RST_DO_LESS);
    return (outcomes & (less ? 1 : equal ? 2 : greater ? 4 : 8)) != 0;
}

/* For a minimum or a maximum, this and the next functions say whether it is `left`. */
INLINE value_t operate_on_integers(uint action, bool has_sign, value_t left, value_t right) {
    switch (action) {
    case RST_DO_NEGATE:
        return -left;
    case RST_DO_INVERT:
        return ~left;
    case RST_DO_ABS:
        RETURN_EACH(SIGNED(a) < 0 ? -a : a);
    case RST_DO_ADD:
        return left + right;
    case RST_DO_SUBTRACT:
        return left - right;
    case RST_DO_MULTIPLY:
        return left * right;
    case RST_DO_AND:
        return left & right;
    case RST_DO_OR:
        return left | right;
    case RST_DO_XOR:
        return left ^ right;
    case RST_DO_SHIFT_LEFT:
        RETURN_EACH(FOR_LANE(rst_shift_left_u)(a, b));
    case RST_DO_SHIFT_RIGHT:
        if (has_sign)
            RETURN_EACH(FOR_LANE(rst_shift_right_i)(a, b));
        RETURN_EACH(FOR_LANE(rst_shift_right_u)(a, b));
    case RST_DO_FLOOR_DIVIDE:
    case RST_DO_REMAINDER:
        /* Division is long code, so the lanes share one copy. */
#pragma unroll 1
        for (int turn = 0; turn < LANES; turn++) {
            lane_t a = left.x, b = right.x;
            lane_t quotient =
                has_sign ? FOR_LANE(rst_floor_divide_i)(a, b) : FOR_LANE(rst_floor_divide_u)(a, b);
            left.x = action == RST_DO_REMAINDER && b ? a - quotient * b : quotient;
#if LANES == 4
            left = left.yzwx, right = right.yzwx;
#endif
        }
        return left;
    default: {
        lane_t bias = (lane_t)has_sign << (LANE_BITS - 1);
        left ^= bias, right ^= bias;
        RETURN_EACH(compare(action, (a < b), a == b, (a > b)));
    }
    }
}

#define FLOAT_OPERATIONS(f)                                                                        \
    INLINE lane_t compare_##f(uint action, lane_t a, lane_t b) {                                   \
        return compare(action, (rst_##f##_of(a) < rst_##f##_of(b)),                                \
                       rst_##f##_of(a) == rst_##f##_of(b), (rst_##f##_of(a) > rst_##f##_of(b))) |  \
               (action >= RST_DO_MINIMUM && rst_##f##_of(a) != rst_##f##_of(a));                   \
    }                                                                                              \
    INLINE value_t operate_on_##f(uint action, value_t left, value_t right) {                      \
        switch (action) {                                                                          \
        case RST_DO_NEGATE:                                                                        \
            RETURN_EACH(rst_##f##_bits(rst_negate_##f(rst_##f##_of(a))));                          \
        case RST_DO_ABS:                                                                           \
            RETURN_EACH(rst_##f##_bits(rst_abs_##f(rst_##f##_of(a))));                             \
        case RST_DO_RINT:                                                                          \
            RETURN_EACH(rst_##f##_bits(rst_rint_##f(rst_##f##_of(a))));                            \
        case RST_DO_FLOOR:                                                                         \
            RETURN_EACH(rst_##f##_bits(rst_floor_##f(rst_##f##_of(a))));                           \
        case RST_DO_CEIL:                                                                          \
            RETURN_EACH(rst_##f##_bits(rst_ceil_##f(rst_##f##_of(a))));                            \
        case RST_DO_ADD:                                                                           \
            RETURN_EACH(rst_##f##_bits(rst_##f##_of(a) + rst_##f##_of(b)));                        \
        case RST_DO_SUBTRACT:                                                                      \
            RETURN_EACH(rst_##f##_bits(rst_##f##_of(a) - rst_##f##_of(b)));                        \
        case RST_DO_MULTIPLY:                                                                      \
            RETURN_EACH(rst_##f##_bits(rst_##f##_of(a) * rst_##f##_of(b)));                        \
        case RST_DO_DIVIDE:                                                                        \
            RETURN_EACH(rst_##f##_bits(divide_##f(rst_##f##_of(a), rst_##f##_of(b))));             \
        default:                                                                                   \
            RETURN_EACH(compare_##f(action, a, b));                                                \
        }                                                                                          \
    }                                                                                              \
    /* Saturates to the widest integer of that sign, and then to the result's range. */            \
    INLINE value_t truncate_##f(uint type, value_t left) {                                         \
        const value_t right = 0;                                                                   \
        lane_t most = ~(lane_t)0 >> (spare_bits(type) + is_signed(type));                          \
        if (is_signed(type))                                                                       \
            RETURN_EACH(max(min(TO_LANE(i, f)(rst_##f##_of(a)), SIGNED(most)), SIGNED(~most)));    \
        RETURN_EACH(min(TO_LANE(u, f)(rst_##f##_of(a)), most));                                    \
    }

#if LANES == 4
#define TO_LANE(sign, f) rst_##sign##32_from_##f
#else
#define TO_LANE(sign, f) rst_##sign##64_from_##f
#endif

FLOAT_OPERATIONS(f32)
#ifdef RST_WITH_F64
FLOAT_OPERATIONS(f64)
#endif

#if LANES == 1
/* A comparison gives its truth as the bits of the real part. */
#define COMPLEX_OPERATIONS(f, pair)                                                                \
    INLINE pair operate_on_##pair(uint action, pair a, pair b) {                                   \
        switch (action) {                                                                          \
        case RST_DO_NEGATE:                                                                        \
            return (pair)(rst_negate_##f(a.x), rst_negate_##f(a.y));                               \
        case RST_DO_CONJ:                                                                          \
            return (pair)(a.x, rst_negate_##f(a.y));                                               \
        case RST_DO_RINT:                                                                          \
            return (pair)(rst_rint_##f(a.x), rst_rint_##f(a.y));                                   \
        case RST_DO_ADD:                                                                           \
            return a + b;                                                                          \
        case RST_DO_SUBTRACT:                                                                      \
            return a - b;                                                                          \
        case RST_DO_MULTIPLY:                                                                      \
            return (pair)(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);                           \
        case RST_DO_DIVIDE:                                                                        \
            return a * divide_##f(1, b.x);                                                         \
        default:                                                                                   \
            return rst_##f##_of((a.x == b.x && a.y == b.y) == (action == RST_DO_EQUAL));           \
        }                                                                                          \
    }

COMPLEX_OPERATIONS(f32, float2)
#ifdef RST_WITH_F64
COMPLEX_OPERATIONS(f64, double2)
#endif
#endif

INLINE value_t operate(uint action, uint type, value_t left, value_t right) {
    if (type <= RST_TYPE_U64)
        return operate_on_integers(action, is_signed(type), left, right);
#ifdef RST_WITH_F64
    if (type == RST_TYPE_F64)
        return operate_on_f64(action, left, right);
    if (type == RST_TYPE_C128)
        return as_ulong2(operate_on_double2(action, as_double2(left), as_double2(right)));
#endif
#if LANES == 1
    if (type == RST_TYPE_C64)
        return as_ulong(operate_on_float2(action, as_float2(left.x), as_float2(right.x)));
#endif
    return operate_on_f32(action, left, right);
}

INLINE value_t convert_integers(uint type, uint to, value_t left) {
    const value_t right = 0;
    bool has_sign = is_signed(type);
    if (to == RST_TYPE_BOOL)
        RETURN_EACH(a != 0);
    if (to <= RST_TYPE_U64)
        return left;
#ifdef RST_WITH_F64
    if (to == RST_TYPE_F64 || to == RST_TYPE_C128)
        RETURN_EACH(as_ulong(has_sign ? (double)SIGNED(a) : (double)a));
#endif
    /* Smaller integers are exact as float32. */
    if (is_short_float(to) && rst_type_bytes(type) > 2)
        RETURN_EACH(as_uint(has_sign ? rst_odd_from_i64(SIGNED(a)) : rst_odd_from_u64(a)));
    RETURN_EACH(as_uint(has_sign ? (float)SIGNED(a) : (float)a));
}

/* A real number becomes a complex one by itself, since the bits above it are 0. */
INLINE value_t convert(uint type, uint to, value_t left) {
    const value_t right = 0;
    if (type <= RST_TYPE_U64)
        return convert_integers(type, to, left);
#ifdef RST_WITH_F64
    if (type == RST_TYPE_C64)
        return as_ulong2((double2)(as_float2(left.x).x, as_float2(left.x).y));
    if (type == RST_TYPE_C128)
        return as_ulong((float2)((float)as_double(left.x), (float)as_double(left.y)));
    if (type == RST_TYPE_F64) {
        if (to == RST_TYPE_BOOL)
            RETURN_EACH(a << 1 != 0);
        if (to <= RST_TYPE_U64)
            return truncate_f64(to, left);
        if (is_short_float(to))
            RETURN_EACH(as_uint(rst_odd_from_f64(as_double(a))));
        RETURN_EACH(to == RST_TYPE_C128 ? a : as_uint((float)as_double(a)));
    }
    if (to == RST_TYPE_F64 || to == RST_TYPE_C128)
        RETURN_EACH(as_ulong((double)rst_f32_of(a)));
#endif
    if (to == RST_TYPE_BOOL)
        RETURN_EACH((uint)a << 1 != 0);
    if (to <= RST_TYPE_U64)
        return truncate_f32(to, left);
    RETURN_EACH((uint)a);
}

INLINE value_t swap_value(uint type, value_t value) {
#if LANES == 4
    return as_uint4(as_uchar16(value).s32107654ba98fedc) >> spare_bits(type);
#else
    value = as_ulong2(as_uchar16(value).s76543210fedcba98);
    if (type == RST_TYPE_C64)
        return value << 32 | value >> 32;
    return type == RST_TYPE_C128 ? value : value >> (ulong)spare_bits(type);
#endif
}

INLINE value_t choose(value_t truths, value_t a, value_t b) {
#if LANES == 4
    return select(b, a, (truths & 0xff) != 0);
#else
    return truths.x & 0xff ? a : b;
#endif
}

/* Any action from RST_DO_CONVERT on. One with a single argument ignores `b`. */
INLINE value_t apply(uint action, uint type, uint result, value_t a, value_t b) {
    if (action == RST_DO_REINTERPRET)
        return a;
    if (action == RST_DO_SWAP_BYTES)
        return swap_value(type, a);
#if LANES == 1
    if (action == RST_DO_REAL)
        return a;
    if (action == RST_DO_IMAG)
        return type == RST_TYPE_C128 ? a.yx : a >> 32;
#endif
    value_t value = widen(type, a);
    value = action == RST_DO_CONVERT ? convert(type, result, value)
                                     : operate(action, type, value, widen(type, b));
    return action >= RST_DO_MINIMUM ? choose(value, a, b) : narrow(result, value);
}
