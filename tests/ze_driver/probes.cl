/* Small kernels for testing the test driver, and for launching as a user's own. */

typedef struct {
    char step;
    long first;
} series;

kernel void count(global int *out, series numbers) {
    size_t i = get_global_id(0) + get_global_size(0) * get_global_id(1);
    out[i] = (int)numbers.first + numbers.step * (int)i;
}

kernel void reverse_groups(global int *data, local int *tile) {
    tile[get_local_id(0)] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = tile[get_local_size(0) - 1 - get_local_id(0)];
}

kernel void store_through(global const ulong *table, int value) {
    *(global int *)table[0] = value;
}

/* An array that is indexed at run time, and too large for registers, takes private memory. */
kernel void hoard(global int *data) {
    int copies[1024];
    for (int k = 0; k < 1024; k++)
        copies[k] = data[k];
    data[get_global_id(0)] = copies[data[0] & 1023];
}
