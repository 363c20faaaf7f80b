/* Gives a new file the owner, group, permissions, ACL and extended attributes of an old one. */
#include "cli/rights.h"

#include "cli/failure.h"

#include <errno.h>
#include <linux/limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static bool cannot_keep(const char *path, const char *what) {
    return failure("%s: cannot replace it and keep its %s (%s): remove it first, or write under "
                   "another name",
                   path, what, strerror(errno));
}

/* Any write to a file voids these. */
static bool is_about_contents(const char *name) {
    return !strcmp(name, "security.capability") || !strcmp(name, "security.ima") ||
           !strcmp(name, "security.evm");
}

/* ACLs are in "system". Other namespaces than these are the administrator's or the file system's,
 * which may refuse them: Lustre keeps a file's layout there. */
static bool must_be_kept(const char *name) {
    return starts_with(name, "user.") || starts_with(name, "system.");
}

static bool copy_attributes(int descriptor, const char *path, char *names, char *value) {
    ssize_t length = listxattr(path, names, XATTR_LIST_MAX);
    if (length < 0)
        return errno == ENOTSUP || cannot_keep(path, "attributes");
    for (const char *name = names; name < names + length; name += strlen(name) + 1) {
        if (is_about_contents(name))
            continue;
        ssize_t bytes = getxattr(path, name, value, XATTR_SIZE_MAX);
        if ((bytes < 0 || fsetxattr(descriptor, name, value, (size_t)bytes, 0) != 0) &&
            must_be_kept(name))
            return cannot_keep(path, name);
    }
    return true;
}

bool rights_copy(int descriptor, const char *old_path, const struct stat *old) {
    struct stat now;
    if (fstat(descriptor, &now) != 0 || ((now.st_uid != old->st_uid || now.st_gid != old->st_gid) &&
                                         fchown(descriptor, old->st_uid, old->st_gid) != 0))
        return cannot_keep(old_path, "owner and group");
    /* What the folder's default ACL gave the new file, the old one may not have had. */
    if (fremovexattr(descriptor, "system.posix_acl_access") != 0 && errno != ENODATA &&
        errno != ENOTSUP)
        return cannot_keep(old_path, "ACL");

    char *buffer = malloc(XATTR_LIST_MAX + XATTR_SIZE_MAX);
    bool ok = (buffer || memory_failure()) &&
              copy_attributes(descriptor, old_path, buffer, buffer + XATTR_LIST_MAX);
    free(buffer);
    /* An ACL has set the mode already, and setting it again would rewrite one of NFS's. */
    return ok &&
           ((fstat(descriptor, &now) == 0 && (now.st_mode & 0777) == (old->st_mode & 0777)) ||
            fchmod(descriptor, old->st_mode & 0777) == 0 || cannot_keep(old_path, "permissions"));
}
