/* Gives a new file the owner, group, permissions, ACL and extended attributes of an old one. */
#ifndef CLI_RIGHTS_H
#define CLI_RIGHTS_H

#include <stdbool.h>
#include <sys/stat.h>

/* The new file starts open to its owner alone, and is at no time open to more than the old one. */
bool rights_copy(int descriptor, const char *old_path, const struct stat *old);

#endif
