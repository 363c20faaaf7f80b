/* The environment variables that the library and its plugins read. */
#ifndef RSTI_SETTINGS_H
#define RSTI_SETTINGS_H

/* The `setting` service of <restride/backend.h>. */
const char *rsti_setting(const char *name);

#endif
