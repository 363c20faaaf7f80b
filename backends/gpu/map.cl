/* The general kernel: each work-item follows a map's stages for its own positions. Compiled narrow
 * and wide. */

kernel void SIZED(map)(KERNEL_ARGUMENTS) {
    START_KERNEL;
    local word *registers = (local word *)shared + get_local_id(0);
    global const rst_map *map = FOLLOW(rst_map, job->record);
    FOR_EACH_POSITION(position, job, block) {
        SIZED(set_coordinates)(context, job, position, registers);
        ulong to = SIZED(follow_stages)(context, job, map->dst, registers);
        ulong from = to ? SIZED(follow_stages)(context, job, map->src, registers) : 0;
        if (job->flags & RSTI_JOB_ENTRIES)
            write_entry(context, job, position, to, from);
        else if (to)
            move_element(to, from, map->move.element_bytes);
    }
}
