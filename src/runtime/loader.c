/* Finding plugin files, and loading them. */
#include "base/alloc.h"
#include "runtime/library_file.h"
#include "runtime/lifetime.h"
#include "runtime/plugin.h"
#include "runtime/settings.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#define PREFIX "restride-"
#define SUFFIX ".so"

typedef const rst_backend *entry_point(const rst_services *services);

#ifdef RST_BUILTIN_CPU
static entry_point *const built_in_cpu = rst_backend_entry;
#else
static entry_point *const built_in_cpu = NULL;
#endif

static const char *const standard_names[] = {"cpu", "level_zero", "opencl"};
enum { N_STANDARD = sizeof standard_names / sizeof *standard_names };

static const rst_services services = {sizeof services, rsti_fail, rsti_allocate_aligned, free,
                                      rsti_setting};

pthread_mutex_t rsti_plugins_lock = PTHREAD_MUTEX_INITIALIZER;
static rsti_plugin *plugins;
static char beside_library[PATH_MAX + sizeof "/restride"];

/* Runs at load time, as the library's path may be relative and the program may change folder. The
 * path of a program that has the core linked in is only its argv[0], and is not to be trusted. */
__attribute__((constructor)) static void locate_library(void) {
    Dl_info library, program;
    if (!dladdr(&services, &library) || !dladdr((void *)getauxval(AT_PHDR), &program) ||
        library.dli_fbase == program.dli_fbase)
        return;
    if (realpath(library.dli_fname, beside_library))
        memcpy(strrchr(beside_library, '/'), "/restride", sizeof "/restride");
    else
        beside_library[0] = '\0';
}

/* The standard plugins come first, and the others by name. */
static int compare_names(const char *a, const char *b) {
    for (int k = 0; k < N_STANDARD; k++) {
        int order = (strcmp(b, standard_names[k]) == 0) - (strcmp(a, standard_names[k]) == 0);
        if (order)
            return order;
    }
    return strcmp(a, b);
}

/* Lists a file after others of its name. With no path, lists the name only if it is new. */
static rst_status add(rsti_plugin **list, const char *name, const char *path) {
    for (; *list && compare_names((*list)->info.name, name) <= 0; list = &(*list)->next)
        if (strcmp((*list)->info.name, name) == 0 &&
            (!*path || strcmp((*list)->info.path, path) == 0))
            return RST_OK;
    size_t name_bytes = strlen(name) + 1, path_bytes = strlen(path) + 1;
    rsti_plugin *plugin = rsti_allocate(1, sizeof *plugin + name_bytes + path_bytes);
    if (!plugin)
        return RST_ERROR_MEMORY;
    plugin->info.size = sizeof plugin->info;
    plugin->info.name = memcpy(plugin->names, name, name_bytes);
    plugin->info.path = memcpy(plugin->names + name_bytes, path, path_bytes);
    plugin->next = *list;
    *list = plugin;
    return RST_OK;
}

static rst_status add_file(rsti_plugin **list, const char *folder, const char *file) {
    int length = (int)strlen(file) - (int)strlen(PREFIX SUFFIX);
    if (length <= 0 || strncmp(file, PREFIX, strlen(PREFIX)) != 0 ||
        strcmp(file + strlen(PREFIX) + length, SUFFIX) != 0)
        return RST_OK;
    char name[NAME_MAX + 1], path[PATH_MAX + NAME_MAX + 2];
    (void)snprintf(name, sizeof name, "%.*s", length, file + strlen(PREFIX));
    (void)snprintf(path, sizeof path, "%s/%s", folder, file);
    return add(list, name, path);
}

/* A folder that is missing or unreadable holds no plugins. Nor does an empty name, which in other
 * search paths means the current folder. */
static rst_status add_folder(rsti_plugin **list, const char *name, size_t length) {
    char given[PATH_MAX], folder[PATH_MAX];
    if (length == 0 || length >= sizeof given)
        return RST_OK;
    (void)snprintf(given, sizeof given, "%.*s", (int)length, name);
    DIR *files = realpath(given, folder) ? opendir(folder) : NULL;
    if (!files && errno != ENOMEM && errno != EMFILE && errno != ENFILE)
        return RST_OK;
    if (!files)
        return rsti_fail(errno == ENOMEM ? RST_ERROR_MEMORY : RST_ERROR_SYSTEM,
                         "cannot search %s for plugins: %s", given, strerror(errno));
    rst_status status = RST_OK;
    for (const struct dirent *file; status == RST_OK && (file = readdir(files));)
        status = add_file(list, folder, file->d_name);
    closedir(files);
    return status;
}

static rst_status search(rsti_plugin **list) {
    rst_status status = built_in_cpu ? add(list, "cpu", "") : RST_OK;
    for (const char *rest = rsti_setting("RESTRIDE_PLUGIN_PATH"); rest && status == RST_OK;) {
        size_t length = strcspn(rest, ":");
        status = add_folder(list, rest, length);
        rest = rest[length] ? rest + length + 1 : NULL;
    }
    if (status == RST_OK)
        status = add_folder(list, beside_library, strlen(beside_library));
    if (status == RST_OK)
        status = add_folder(list, RST_PLUGIN_DIR, strlen(RST_PLUGIN_DIR));
    for (int k = 0; k < N_STANDARD && status == RST_OK; k++)
        status = add(list, standard_names[k], "");
    return status;
}

rst_status rsti_plugins_find(rsti_plugin **first) {
    rst_status status = RST_OK;
    if (!plugins) {
        status = rsti_lifetime_watch();
        if (status == RST_OK)
            status = search(&plugins);
        if (status != RST_OK)
            rsti_plugins_unload();
    }
    *first = plugins;
    return status;
}

rsti_plugin *rsti_plugins_found(void) {
    return plugins;
}

bool rsti_plugin_is_shadowed(const rsti_plugin *plugin) {
    for (const rsti_plugin *other = plugins; other; other = other->next)
        if (other != plugin && other->loaded && strcmp(other->info.name, plugin->info.name) == 0)
            return true;
    return false;
}

void rsti_plugin_skip(rsti_plugin *plugin) {
    /* Another thread may be reading the reason from an earlier attempt. */
    if (strcmp(plugin->reason, rst_last_error()) != 0)
        (void)snprintf(plugin->reason, sizeof plugin->reason, "%s", rst_last_error());
}

static bool is_complete(const rst_backend *table) {
    return table->name && table->discover && table->shut_down && table->context_create &&
           table->context_destroy && table->memory_allocate && table->memory_free &&
           table->memory_query && table->queue_create && table->queue_destroy &&
           table->plan_create && table->plan_destroy && table->plan_describe &&
           table->kernel_create && table->kernel_destroy &&
           (table->execute ||
            (table->enqueue && table->event_poll && table->event_destroy && table->context_adopt &&
             table->event_import && table->queue_get_native && table->event_get_native));
}

static rst_status take_table(rsti_plugin *plugin, entry_point *entry) {
    const rst_backend *table = entry(&services);
    if (!table)
        return rsti_fail(RST_ERROR_UNSUPPORTED, "its rst_backend_entry gave no table");
    if (table->abi != RST_BACKEND_ABI)
        return rsti_fail(RST_ERROR_UNSUPPORTED, "it has plugin ABI %u, and this library needs %d",
                         table->abi, RST_BACKEND_ABI);
    rst_backend *copy = &plugin->backend;
    memcpy(copy, table, table->size < sizeof *copy ? table->size : sizeof *copy);
    if (!is_complete(copy))
        return rsti_fail(RST_ERROR_UNSUPPORTED, "its table lacks required functions");
    if (strcmp(copy->name, plugin->info.name) != 0)
        return rsti_fail(RST_ERROR_UNSUPPORTED, "its backend is called %s, unlike its file",
                         copy->name);
    return RST_OK;
}

/* One that is refused stays open until the rest are closed. Other threads may be going through the
 * names of the loaded libraries, under a lock of the C library's that race detectors cannot see. */
static rst_status open_plugin(rsti_plugin *plugin) {
    const char *name = plugin->info.name;
    if (!*plugin->info.path && built_in_cpu && strcmp(name, "cpu") == 0)
        return take_table(plugin, built_in_cpu);
    if (!*plugin->info.path)
        return rsti_fail(RST_ERROR_NO_DEVICE,
                         PREFIX "%s" SUFFIX " is not in RESTRIDE_PLUGIN_PATH, beside the library "
                                "or in " RST_PLUGIN_DIR,
                         name);
    if (rsti_library_check(plugin->info.path) != RST_OK)
        return RST_ERROR_SYSTEM;
    if (!plugin->library && !(plugin->library = dlopen(plugin->info.path, RTLD_NOW | RTLD_LOCAL)))
        return rsti_fail(RST_ERROR_SYSTEM, "it cannot be loaded: %s", dlerror());
    entry_point *entry = (entry_point *)dlsym(plugin->library, "rst_backend_entry");
    return entry ? take_table(plugin, entry)
                 : rsti_fail(RST_ERROR_UNSUPPORTED, "it has no rst_backend_entry");
}

/* A failure is not remembered, since its cause may have been a passing lack of memory. */
bool rsti_plugin_load(rsti_plugin *plugin) {
    if (!plugin->loaded && !rsti_plugin_is_shadowed(plugin)) {
        plugin->loaded = open_plugin(plugin) == RST_OK;
        if (!plugin->loaded)
            rsti_plugin_skip(plugin);
    }
    return plugin->loaded;
}

void rsti_plugins_unload(void) {
    while (plugins) {
        rsti_plugin *plugin = plugins;
        plugins = plugin->next;
        if (plugin->loaded)
            plugin->backend.shut_down();
        if (plugin->library)
            dlclose(plugin->library);
        while (plugin->devices) {
            rst_device *device = plugin->devices;
            plugin->devices = device->next;
            free(device);
        }
        free(plugin->listed);
        free(plugin);
    }
}
