/* The table of environment variables. One that is not declared here cannot be read. */
#include "runtime/settings.h"

#include <restride.h>
#include <stdlib.h>
#include <string.h>

#define SETTING(name, help)                                                                        \
    { sizeof(rst_setting_info), name, help }
#define ALL_PLACES "if set, the CPU threads use all of OpenMP's places, not just the caller's"
#define RANKS_FROM(launcher) "from " launcher ": the ranks on this node, which divide shared CPUs"
#define LOCAL_RANK_FROM(launcher) "from " launcher ": the rank on this node, which picks a GPU"
#define RANK_FROM(launcher) "from " launcher ": the rank that RESTRIDE_VERBOSE prints"

static const rst_setting_info settings[] = {
    SETTING("RESTRIDE_DEVICE", "the default device: cpu, gpu, or BACKEND:N such as level_zero:0"),
    SETTING("RESTRIDE_PLUGIN_PATH", "folders to search for plugins first, separated by colons"),
    SETTING("RESTRIDE_NUM_THREADS", "the number of CPU threads, whatever else is set or detected"),
    SETTING("RESTRIDE_ISA",
            "the instruction set of the CPU kernels: generic, avx2, avx512, avx512vbmi or neon"),
    SETTING("RESTRIDE_STORES", "how CPU jobs beyond the cache write: cached or non-temporal; by "
                               "default both are timed"),
    SETTING("RESTRIDE_CACHE_DIR", "the folder for compiled GPU kernels, or off; by default "
                                  "$XDG_CACHE_HOME/restride or ~/.cache/restride"),
    SETTING("RESTRIDE_VERBOSE", "1 prints a line to standard error for each run of a plan"),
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
    SETTING("OMPI_COMM_WORLD_LOCAL_RANK", LOCAL_RANK_FROM("Open MPI")),
    SETTING("MPI_LOCALRANKID", LOCAL_RANK_FROM("MPICH and Intel MPI")),
    SETTING("MV2_COMM_WORLD_LOCAL_RANK", LOCAL_RANK_FROM("MVAPICH")),
    SETTING("PALS_LOCAL_RANKID", LOCAL_RANK_FROM("PALS")),
    SETTING("SLURM_LOCALID", LOCAL_RANK_FROM("Slurm")),
    SETTING("OMPI_COMM_WORLD_RANK", RANK_FROM("Open MPI")),
    SETTING("PMI_RANK", RANK_FROM("MPICH and its descendants")),
    SETTING("PALS_RANKID", RANK_FROM("PALS")),
    SETTING("SLURM_PROCID", RANK_FROM("Slurm")),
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

/* Slurm's variables come last, since a launcher that runs inside one of its jobs inherits them. */
static unsigned long first_number(const char *const *names) {
    for (; *names; names++) {
        const char *text = rsti_setting(*names);
        if (text && !text[strspn(text, "0123456789")])
            return strtoul(text, NULL, 10);
    }
    return 0;
}

unsigned long rsti_local_rank(void) {
    return first_number((const char *const[]){"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                              "MV2_COMM_WORLD_LOCAL_RANK", "PALS_LOCAL_RANKID",
                                              "SLURM_LOCALID", NULL});
}

unsigned long rsti_world_rank(void) {
    return first_number((const char *const[]){"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PALS_RANKID",
                                              "SLURM_PROCID", NULL});
}
