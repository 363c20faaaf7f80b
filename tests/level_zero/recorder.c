/* A plugin that stands in for another, and writes down the parameters of each plan that it passes
 * on. A copy named restride-NAME.so wraps that file in $RECORDER_PLUGINS, and appends to its own
 * path plus ".params". */
#include <restride/backend.h>

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const rst_backend *real;
static char record_path[PATH_MAX];

static rst_status record_plan(rst_backend_context *context, rst_backend_device *device,
                              const rst_header *params, int threads, rst_backend_plan **plan,
                              uint64_t *scratch_bytes) {
    FILE *file = fopen(record_path, "ab");
    if (!file || fwrite(params, params->bytes, 1, file) != 1 || fclose(file) != 0)
        abort();
    return real->plan_create(context, device, params, threads, plan, scratch_bytes);
}

const rst_backend *rst_backend_entry(const rst_services *services) {
    static rst_backend wrapped;
    Dl_info self;
    char real_path[PATH_MAX];
    const char *folder = getenv("RECORDER_PLUGINS");
    if (!folder || !dladdr(&wrapped, &self))
        abort();
    (void)snprintf(record_path, sizeof record_path, "%s.params", self.dli_fname);
    (void)snprintf(real_path, sizeof real_path, "%s%s", folder, strrchr(self.dli_fname, '/'));
    void *plugin = dlopen(real_path, RTLD_NOW);
    const rst_backend *(*entry)(const rst_services *) =
        plugin ? dlsym(plugin, "rst_backend_entry") : NULL;
    if (!entry)
        abort();
    real = entry(services);
    wrapped = *real;
    wrapped.plan_create = record_plan;
    return &wrapped;
}
