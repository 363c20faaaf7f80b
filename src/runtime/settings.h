/* The environment variables that the library and its plugins read. */
#ifndef RSTI_SETTINGS_H
#define RSTI_SETTINGS_H

/* The `setting` service of <restride/backend.h>. */
const char *rsti_setting(const char *name);

/* What an MPI launcher says of this process: its rank on its node, and in its job. 0 without one.
 */
unsigned long rsti_local_rank(void);
unsigned long rsti_world_rank(void);

#endif
