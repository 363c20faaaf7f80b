/* What the library does when the process forks or exits, and when it is unloaded. */
#ifndef RSTI_LIFETIME_H
#define RSTI_LIFETIME_H

#include <restride.h>

/* Registers the handlers, once. Needs the plugins' lock. */
rst_status rsti_lifetime_watch(void);

#endif
