/* Finds an OpenMP runtime among the loaded libraries, and asks it questions. */
#include "cpu/host/openmp.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

/* NULL unless a runtime is linked into the program. */
extern int omp_in_parallel(void) __attribute__((weak));

/* Python's wheels rename their copies, as in libgomp-a34b3233.so.1. */
static bool has_name(const char *path, const char *name) {
    const char *slash = strrchr(path, '/'), *file = slash ? slash + 1 : path;
    size_t length = strlen(name);
    return strncmp(file, name, length) == 0 && (file[length] == '.' || file[length] == '-');
}

static int note_runtime(struct dl_phdr_info *library, size_t size, void *path) {
    (void)size;
    const char *name = library->dlpi_name;
    return (has_name(name, "libgomp") || has_name(name, "libomp") || has_name(name, "libiomp5")) &&
           snprintf(path, PATH_MAX, "%s", name) < PATH_MAX;
}

void rsti_cpu_openmp_find(rsti_cpu_openmp *openmp) {
    char path[PATH_MAX];
    *openmp = (rsti_cpu_openmp){.in_parallel = omp_in_parallel};
    if (dl_iterate_phdr(note_runtime, path))
        openmp->library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!openmp->library)
        return;
    /* Conda installs LLVM's runtime under GNU's name. Asked for places, it would bind the caller.
     */
    openmp->is_gnu = !dlsym(openmp->library, "__kmpc_fork_call");
    if (!openmp->in_parallel)
        openmp->in_parallel = (int (*)(void))dlsym(openmp->library, "omp_in_parallel");
}

void rsti_cpu_openmp_release(rsti_cpu_openmp *openmp) {
    if (openmp->library)
        dlclose(openmp->library);
}

void rsti_cpu_openmp_add_places(const rsti_cpu_openmp *openmp, hwloc_bitmap_t cpus) {
    if (!openmp->is_gnu)
        return;
    void *library = openmp->library;
    int (*count_places)(void) = (int (*)(void))dlsym(library, "omp_get_num_places");
    int (*count_cpus)(int) = (int (*)(int))dlsym(library, "omp_get_place_num_procs");
    void (*list_cpus)(int, int *) = (void (*)(int, int *))dlsym(library, "omp_get_place_proc_ids");
    int places = count_places && count_cpus && list_cpus ? count_places() : 0;
    for (int place = 0; place < places; place++) {
        int numbers[1024];
        int count = count_cpus(place);
        if (count > (int)(sizeof numbers / sizeof *numbers))
            continue;
        list_cpus(place, numbers);
        for (int k = 0; k < count; k++)
            hwloc_bitmap_set(cpus, (unsigned)numbers[k]);
    }
}

bool rsti_cpu_openmp_in_parallel(const rsti_cpu_openmp *openmp) {
    return openmp->in_parallel && openmp->in_parallel();
}
