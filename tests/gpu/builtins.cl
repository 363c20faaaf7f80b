/* The functions of OpenCL C that the kernels use, for running them on the host one work-item at a
 * time. traffic.c has the others. */
#define BUILTIN __attribute__((overloadable))

extern __constant ulong work_item[3];
void reach_barrier(void);

BUILTIN size_t get_local_id(uint axis) {
    return work_item[0];
}

BUILTIN size_t get_local_size(uint axis) {
    return work_item[1];
}

BUILTIN size_t get_group_id(uint axis) {
    return work_item[2];
}

/* Only checks ask, and they are not run. */
BUILTIN size_t get_num_groups(uint axis) {
    __builtin_trap();
}

BUILTIN void barrier(cl_mem_fence_flags flags) {
    reach_barrier();
}

BUILTIN int all(int4 a) {
    return (a.x & a.y & a.z & a.w) < 0;
}

BUILTIN int any(int4 a) {
    return (a.x | a.y | a.z | a.w) < 0;
}

BUILTIN int any(long4 a) {
    return (a.x | a.y | a.z | a.w) < 0;
}

BUILTIN uint clz(uint a) {
    return a ? __builtin_clz(a) : 32;
}

BUILTIN ulong clz(ulong a) {
    return a ? __builtin_clzl(a) : 64;
}

BUILTIN float fma(float a, float b, float c) {
    return __builtin_fmaf(a, b, c);
}

BUILTIN ulong select(ulong a, ulong b, ulong which) {
    return which ? b : a;
}

#define FOR_TYPE(type, mask, twice)                                                                \
    BUILTIN type min(type a, type b) {                                                             \
        return a < b ? a : b;                                                                      \
    }                                                                                              \
    BUILTIN type max(type a, type b) {                                                             \
        return a > b ? a : b;                                                                      \
    }                                                                                              \
    BUILTIN type##4 select(type##4 a, type##4 b, mask##4 which) {                                  \
        return which ? b : a;                                                                      \
    }                                                                                              \
    BUILTIN type mul_hi(type a, type b) {                                                          \
        return (twice)a * b >> 8 * sizeof a;                                                       \
    }                                                                                              \
    BUILTIN type##4 mul_hi(type##4 a, type##4 b) {                                                 \
        return (type##4)(mul_hi(a.x, b.x), mul_hi(a.y, b.y), mul_hi(a.z, b.z), mul_hi(a.w, b.w));  \
    }
FOR_TYPE(int, int, long)
FOR_TYPE(uint, int, ulong)
FOR_TYPE(long, long, __int128)
FOR_TYPE(ulong, long, unsigned __int128)

#define CONVERT(to, from)                                                                          \
    BUILTIN to convert_##to(from a) {                                                              \
        return __builtin_convertvector(a, to);                                                     \
    }
CONVERT(long4, int4)
CONVERT(uchar4, uint4)
CONVERT(uint4, long4)
CONVERT(uint4, uchar4)
CONVERT(uint4, ushort4)
CONVERT(ulong4, uint4)
CONVERT(ushort4, uint4)

#define WORDS(count)                                                                               \
    typedef uint##count __attribute__((aligned(4))) words##count;                                  \
    BUILTIN uint##count vload##count(size_t index, global const uint *from) {                      \
        return ((global const words##count *)from)[index];                                         \
    }                                                                                              \
    BUILTIN void vstore##count(uint##count bits, size_t index, global uint *to) {                  \
        ((global words##count *)to)[index] = bits;                                                 \
    }
WORDS(2)
WORDS(4)

#define ATOMIC(name, type, result)                                                                 \
    BUILTIN type name(volatile global type *to, type value) {                                      \
        type old = *to;                                                                            \
        *to = result;                                                                              \
        return old;                                                                                \
    }
ATOMIC(atomic_add, uint, old + value)
ATOMIC(atomic_min, uint, min(old, value))
ATOMIC(atomic_min, int, min(old, value))
ATOMIC(atomic_max, uint, max(old, value))
ATOMIC(atomic_max, int, max(old, value))

BUILTIN uint atomic_inc(volatile global uint *to) {
    return atomic_add(to, 1u);
}

BUILTIN uint atomic_cmpxchg(volatile global uint *to, uint expected, uint value) {
    return atomic_add(to, *to == expected ? value - expected : 0);
}
