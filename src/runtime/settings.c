/* The table of environment variables. One that is not declared here cannot be read. */
#include "runtime/settings.h"

#include <restride.h>
#include <stdlib.h>
#include <string.h>

#define SETTING(name, help)                                                                        \
    { sizeof(rst_setting_info), name, help }
#define ALL_PLACES "if set, the CPU threads use all of OpenMP's places, not just the caller's"
#define RANKS_FROM(launcher) "from " launcher ": the ranks on this node, which divide shared CPUs"

static const rst_setting_info settings[] = {
    SETTING("RESTRIDE_DEVICE", "the default device: cpu, gpu, or BACKEND:N such as level_zero:0"),
    SETTING("RESTRIDE_PLUGIN_PATH", "folders to search for plugins first, separated by colons"),
    SETTING("RESTRIDE_NUM_THREADS", "the number of CPU threads, whatever else is set or detected"),
    SETTING("RESTRIDE_ISA",
            "the instruction set of the CPU kernels: generic, avx2, avx512 or neon"),
    SETTING("RESTRIDE_CACHE_DIR", "the folder for compiled GPU kernels, or off; by default "
                                  "$XDG_CACHE_HOME/restride or ~/.cache/restride"),
    SETTING("ONEAPI_DEVICE_SELECTOR", "the devices that are visible, as in SYCL; it never hides "
                                      "restride's own CPU backend"),
    SETTING("OMP_NUM_THREADS", "the most CPU threads to use"),
    SETTING("OMP_PROC_BIND", ALL_PLACES),
    SETTING("OMP_PLACES", ALL_PLACES),
    SETTING("OMPI_COMM_WORLD_LOCAL_SIZE", RANKS_FROM("Open MPI")),
    SETTING("MPI_LOCALNRANKS", RANKS_FROM("MPICH and Intel MPI")),
    SETTING("MV2_COMM_WORLD_LOCAL_SIZE", RANKS_FROM("MVAPICH")),
    SETTING("PALS_LOCAL_SIZE", RANKS_FROM("PALS")),
    SETTING("SLURM_STEP_TASKS_PER_NODE", RANKS_FROM("Slurm")),
};

const rst_setting_info *rst_setting_get_info(size_t index) {
    return index < sizeof settings / sizeof *settings ? &settings[index] : NULL;
}

const char *rsti_setting(const char *name) {
    const rst_setting_info *setting;
    for (size_t k = 0; (setting = rst_setting_get_info(k)); k++) {
        if (strcmp(setting->name, name) == 0) {
            const char *value = secure_getenv(name);
            return value && *value ? value : NULL;
        }
    }
    return NULL;
}
