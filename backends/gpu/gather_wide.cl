/* What gather.cl does, in 64 bits and one position at a time: four would not fit the registers. */

kernel void gather64(KERNEL_ARGUMENTS) {
    START_KERNEL;
    FOR_EACH_POSITION(position, job, block) {
        ulong2 addresses = follow_lookups(context, job, position);
        if (job->flags & RSTI_JOB_ENTRIES)
            write_entry(context, job, position, addresses.y, addresses.x);
        else if (addresses.y)
            move_element(addresses.y, addresses.x, job->width);
    }
}
