/* A GPU driver does not survive a fork: its threads are gone, and its device is the parent's. */
#ifndef RSTI_FORKED_BACKEND_H
#define RSTI_FORKED_BACKEND_H

#include "runtime/plugin.h"

/* Hides the plugin's devices, and makes every call that would reach its driver fail, or do nothing
 * if it only destroys. */
void rsti_plugin_cut_off(rsti_plugin *plugin);

#endif
