/* Plugins, and the devices that they give. Both last until the library is unloaded. */
#ifndef RSTI_PLUGIN_H
#define RSTI_PLUGIN_H

#include "runtime/counted.h"

#include <pthread.h>
#include <restride/backend.h>

typedef struct rsti_plugin {
    struct rsti_plugin *next;
    rst_plugin_info info;
    void *library;
    rst_backend backend; /* a copy, with NULL for the functions that an older plugin lacks */
    bool loaded;
    bool started;    /* its driver may be running */
    bool discovered; /* `listed` is final */
    size_t n_found, n_listed;
    const rst_found_device *found;  /* the backend's list */
    rst_device **listed;            /* what the driver enumerated, parents first */
    rst_device *devices;            /* those, and the adopted ones */
    char reason[RSTI_MESSAGE_SIZE]; /* why it has no devices */
    char names[];                   /* what `info` points to */
} rsti_plugin;

struct rst_device {
    rst_device *next;
    rst_device_info info;
    rsti_plugin *plugin;
    rst_backend_device *native;
    void *platform;
    rst_context *_Atomic context;  /* the default one */
    rst_queue *_Atomic queue;      /* for the one-call functions */
    _Atomic uint64_t clock_offset; /* from its clock to the host's, in nanoseconds */
};

/* Guards the plugins and their lists of devices. Every function below needs it held. */
extern pthread_mutex_t rsti_plugins_lock;

/* Every plugin file, and an entry for each standard plugin that has none. Loads nothing. */
rst_status rsti_plugins_find(rsti_plugin **first);
/* The list as it is, which is NULL before the first search. */
rsti_plugin *rsti_plugins_found(void);
/* Whether an earlier file of the same name is in use. */
bool rsti_plugin_is_shadowed(const rsti_plugin *plugin);
/* Starts no driver. If it gives false, `reason` says why. */
bool rsti_plugin_load(rsti_plugin *plugin);
/* Makes this thread's last error the plugin's reason. */
void rsti_plugin_skip(rsti_plugin *plugin);
void rsti_plugins_unload(void);

/* Loads a plugin and lists its devices. Having none is no failure, but running out of memory is. */
rst_status rsti_plugin_discover(rsti_plugin *plugin);
/* The device for `found`. If that is new it takes `*spare`, a zeroed one, and leaves NULL there. */
rst_device *rsti_device_enrol(rsti_plugin *plugin, const rst_found_device *found,
                              rst_device **spare);
rst_device *rsti_device_find(const rsti_plugin *plugin, const rst_backend_device *native);

#endif
