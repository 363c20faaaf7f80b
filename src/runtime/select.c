/* Listing the visible devices, and choosing among them. Only the drivers that could matter start.
 */
#include "base/alloc.h"
#include "runtime/plugin.h"
#include "runtime/selector.h"
#include "runtime/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define VISIBILITY "ONEAPI_DEVICE_SELECTOR"

/* From worst to best. Nothing below HOST is chosen unless it is asked for. */
typedef enum grade { OTHER_CPU, ACCELERATOR, HOST, GPU } grade;

typedef struct merit {
    grade grade;
    int priority;
} merit;

static bool exceeds(merit a, merit b) {
    return a.grade != b.grade ? a.grade > b.grade : a.priority > b.priority;
}

/* The most that a loaded plugin's device could have. */
static merit best_merit(const rsti_plugin *plugin) {
    return (merit){plugin->backend.execute ? HOST : GPU, plugin->backend.priority};
}

static merit merit_of(const rst_device *device) {
    merit own = best_merit(device->plugin);
    if (own.grade == GPU && device->info.type != RST_DEVICE_GPU)
        own.grade = device->info.type == RST_DEVICE_CPU ? OTHER_CPU : ACCELERATOR;
    return own;
}

/* The filter on a plugin's devices. Sites set the variable for every program, with SYCL's backends
 * in mind, so it does not apply to the CPU backend. */
static rst_status visibility(const rsti_plugin *plugin, const char **filter) {
    *filter = strcmp(plugin->info.name, "cpu") == 0 ? NULL : rsti_setting(VISIBILITY);
    if (*filter)
        return rsti_selector_check(*filter, VISIBILITY);
    *filter = "*:*";
    return RST_OK;
}

/* Sets `*count` to the number of the plugin's listed devices that `*filter` has yet to judge. */
static rst_status start(rsti_plugin *plugin, const char **filter, size_t *count) {
    *count = 0;
    rst_status status = visibility(plugin, filter);
    if (status != RST_OK || !rsti_selector_concerns(*filter, plugin->info.name))
        return status;
    status = rsti_plugin_discover(plugin);
    *count = plugin->n_listed;
    return status;
}

static bool allows(const char *selector, const rst_device_info *device, bool as_root) {
    return rsti_selector_accepts(selector, device, as_root) &&
           !rsti_selector_discards(selector, device);
}

/* The sub-devices of a visible device are not listed, but may be asked for by name. */
static bool is_reachable(const char *filter, const rst_device_info *device) {
    for (const rst_device_info *above = device; above; above = rst_device_get_info(above->parent))
        if (rsti_selector_accepts(filter, above, false))
            return !rsti_selector_discards(filter, device);
    return false;
}

/* Why a plugin that start() has seen gives no device, or NULL. */
static const char *why_skipped(const rsti_plugin *plugin, const char *filter) {
    for (size_t k = 0; k < plugin->n_listed; k++)
        if (allows(filter, &plugin->listed[k]->info, false))
            return NULL;
    return *plugin->reason && !plugin->n_listed ? plugin->reason : "it is hidden by " VISIBILITY;
}

/* A spare file of a plugin that works is of no interest. */
static bool is_spare(const rsti_plugin *plugin) {
    return !*plugin->reason && rsti_plugin_is_shadowed(plugin);
}

const rst_plugin_info *rst_plugin_get_info(size_t index) {
    pthread_mutex_lock(&rsti_plugins_lock);
    rsti_plugin *plugin;
    (void)rsti_plugins_find(&plugin);
    for (; plugin; plugin = plugin->next) {
        const char *filter;
        size_t count;
        rst_status status = start(plugin, &filter, &count);
        if (is_spare(plugin) || index-- > 0)
            continue;
        const char *skipped =
            status == RST_ERROR_SYNTAX ? VISIBILITY " is malformed" : why_skipped(plugin, filter);
        if (plugin->info.skipped != skipped)
            plugin->info.skipped = skipped;
        break;
    }
    pthread_mutex_unlock(&rsti_plugins_lock);
    return plugin ? &plugin->info : NULL;
}

rst_status rst_device_list(size_t capacity, rst_device **devices, size_t *count) {
    if (!count || (capacity && !devices))
        return rsti_missing(count ? "the list of devices" : "the place for the count");
    *count = 0;
    pthread_mutex_lock(&rsti_plugins_lock);
    rsti_plugin *plugin;
    rst_status status = rsti_plugins_find(&plugin);
    for (; plugin && status == RST_OK; plugin = plugin->next) {
        const char *filter;
        size_t listed;
        status = start(plugin, &filter, &listed);
        for (size_t k = 0; k < listed; k++)
            if (allows(filter, &plugin->listed[k]->info, false) && (*count)++ < capacity)
                devices[*count - 1] = plugin->listed[k];
    }
    pthread_mutex_unlock(&rsti_plugins_lock);
    return status;
}

static rst_status none_matches(const char *given, const char *selector) {
    rsti_fail(RST_ERROR_NO_DEVICE, "no device matches \"%.200s\"", given);
    for (const rsti_plugin *plugin = rsti_plugins_found(); plugin; plugin = plugin->next) {
        const char *filter, *name = plugin->info.name;
        if (is_spare(plugin) || !rsti_selector_concerns(selector, name) ||
            visibility(plugin, &filter) != RST_OK)
            continue;
        const char *why = why_skipped(plugin, filter);
        if (!why && strcmp(filter, "*:*") != 0)
            why = "it is limited by " VISIBILITY;
        if (why)
            rsti_fail(RST_ERROR_NO_DEVICE, "%s; %s: %s", rst_last_error(), name, why);
    }
    return RST_ERROR_NO_DEVICE;
}

static bool is_candidate(const char *selector, const char *filter, const rst_device *device) {
    const rst_device_info *info = &device->info;
    return is_reachable(filter, info) && allows(selector, info, allows(filter, info, false));
}

/* The plugin's best device, or NULL. The ranks of a node take those of equal merit in turn. */
static rst_status choose_within(rsti_plugin *plugin, const char *selector, rst_device **chosen) {
    const char *filter;
    size_t count, n_equals = 0;
    rst_status status = start(plugin, &filter, &count);
    *chosen = NULL;
    for (size_t k = 0; k < count; k++) {
        rst_device *device = plugin->listed[k];
        if (!is_candidate(selector, filter, device))
            continue;
        if (!*chosen || exceeds(merit_of(device), merit_of(*chosen))) {
            *chosen = device;
            n_equals = 0;
        }
        n_equals += merit_of(device).grade == merit_of(*chosen).grade;
    }
    size_t turn = n_equals > 1 ? rsti_local_rank() % n_equals : 0;
    for (size_t k = 0; k < count && n_equals > 1; k++) {
        rst_device *device = plugin->listed[k];
        if (is_candidate(selector, filter, device) &&
            merit_of(device).grade == merit_of(*chosen).grade && turn-- == 0)
            *chosen = device;
    }
    return status;
}

/* Loads the plugins that the selector concerns, which starts no driver, and gives the most
 * promising of those that rank below `bound`. */
static rsti_plugin *next_best(const char *selector, const merit *bound) {
    rsti_plugin *next = NULL;
    for (rsti_plugin *plugin = rsti_plugins_found(); plugin; plugin = plugin->next)
        if (rsti_selector_concerns(selector, plugin->info.name) && rsti_plugin_load(plugin) &&
            (!bound || exceeds(*bound, best_merit(plugin))) &&
            (!next || exceeds(best_merit(plugin), best_merit(next))))
            next = plugin;
    return next;
}

/* Asks the plugins in order of merit, until none that is left could do better. */
static rst_status choose(const char *selector, grade least, rst_device **best) {
    rsti_plugin *plugin;
    rst_status status = rsti_plugins_find(&plugin);
    merit level;
    for (const merit *bound = NULL; status == RST_OK && (plugin = next_best(selector, bound));) {
        level = best_merit(plugin);
        bound = &level;
        for (; plugin && status == RST_OK; plugin = plugin->next) {
            if (*best && !exceeds(level, merit_of(*best)))
                return RST_OK;
            if (!plugin->loaded || !rsti_selector_concerns(selector, plugin->info.name) ||
                exceeds(level, best_merit(plugin)) || exceeds(best_merit(plugin), level))
                continue;
            rst_device *device;
            status = choose_within(plugin, selector, &device);
            if (device && merit_of(device).grade >= least &&
                (!*best || exceeds(merit_of(device), merit_of(*best))))
                *best = device;
        }
    }
    return status;
}

rst_status rst_device_select(const char *selector, rst_device **device) {
    if (!device)
        return rsti_missing("the place for the device");
    *device = NULL;
    const char *what = selector && *selector ? "the selector" : "RESTRIDE_DEVICE";
    const char *given = selector && *selector ? selector : rsti_setting(what);
    if (!given)
        selector = "*:*";
    else if (strcasecmp(given, "cpu") == 0)
        selector = "cpu:*";
    else
        selector = strcasecmp(given, "gpu") == 0 ? "*:gpu" : given;
    rst_status status = rsti_selector_check(selector, what);
    if (status != RST_OK)
        return status;

    rst_device *best = NULL;
    pthread_mutex_lock(&rsti_plugins_lock);
    status = choose(selector, given ? OTHER_CPU : HOST, &best);
    if (status == RST_OK && !best)
        status = none_matches(given ? given : "gpu\" or \"cpu", selector);
    pthread_mutex_unlock(&rsti_plugins_lock);
    *device = status == RST_OK ? best : NULL;
    return status;
}

rst_status rst_device_select_by(int (*score)(const rst_device *device, void *user), void *user,
                                rst_device **device) {
    if (!score || !device)
        return rsti_missing(score ? "the place for the device" : "the scoring function");
    *device = NULL;
    size_t capacity, count;
    rst_status status = rst_device_list(0, NULL, &capacity);
    if (status != RST_OK)
        return status;
    /* The function may call the library, so it works on a copy of the list, with no lock held. */
    rst_device **devices = rsti_allocate(capacity, sizeof(rst_device *));
    if (!devices)
        return RST_ERROR_MEMORY;
    status = rst_device_list(capacity, devices, &count);
    int best = -1;
    for (size_t k = 0; status == RST_OK && k < count && k < capacity; k++) {
        int points = score(devices[k], user);
        if (points > best) {
            best = points;
            *device = devices[k];
        }
    }
    free(devices);
    if (status == RST_OK && !*device)
        return rsti_fail(RST_ERROR_NO_DEVICE, "the scoring function ruled out all %zu devices",
                         count);
    return status;
}
