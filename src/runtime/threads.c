/* The limit that a program sets on the CPU threads while it runs. */
#include "runtime/command.h"

atomic_int rsti_thread_limit;

rst_status rst_set_num_threads(int threads) {
    if (threads < 0)
        return rsti_fail(RST_ERROR_VALUE, "the number of threads cannot be %d", threads);
    rsti_thread_limit = threads;
    return RST_OK;
}

int rst_get_num_threads(void) {
    rst_device *cpu;
    if (rst_device_select("cpu", &cpu) != RST_OK)
        return 0;
    int limit = rsti_thread_limit;
    return limit && limit < cpu->info.compute_units ? limit : cpu->info.compute_units;
}
