/* Adding to aligned 8-byte integers by atomics, which only this module may use. */
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

INLINE void add_atomically(context_t context, job_t job, place_t place) {
    ulong value = load_number(source_of(context, job, place.key, place.src_offset), 8, false);
    atom_add(&AT(ulong, place.to), value);
}

kernel void atomic64(KERNEL_ARGUMENTS) {
    FOR_EACH_PLACE(add_atomically)
}
