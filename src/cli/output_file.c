/* Files that appear whole or not at all. */
#include "cli/output_file.h"

#include "cli/failure.h"
#include "cli/rights.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

enum { MOST_LINKS = 40 /* as in Linux */, LOCK_MILLISECONDS = 1000 };

/* A handler may run on any thread, so a signal mask cannot guard the list. Whoever changes the
 * list or a draft's name holds `busy`, and a handler that finds it held leaves its signal. */
static output_file *open_files;
static atomic_flag busy = ATOMIC_FLAG_INIT;
static atomic_int waiting_signal;

static void on_signal(int number) {
    waiting_signal = number;
    if (atomic_flag_test_and_set(&busy))
        return;
    for (const output_file *file = open_files; file; file = file->next)
        if (file->has_name)
            unlink(file->draft);
    if (number == SIGBUS) {
        static const char message[] = "restride: a mapped file could not be read or written: "
                                      "an input shrank, or the disk is full or failing\n";
        ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
        (void)written;
        _exit(EXIT_FAILURE);
    }
    signal(number, SIG_DFL);
    raise(number);
}

static void hold_signals(void) {
    while (atomic_flag_test_and_set(&busy))
        pause(); /* another thread is ending the program */
}

static void release_signals(void) {
    atomic_flag_clear(&busy);
    if (waiting_signal)
        on_signal(waiting_signal);
}

static void install_handlers(void) {
    static const int fatal[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE,
                                SIGXCPU, SIGUSR1, SIGUSR2, SIGBUS};
    struct sigaction handler = {.sa_handler = on_signal, .sa_flags = SA_RESTART}, before;
    for (size_t i = 0; i < sizeof fatal / sizeof *fatal; i++)
        if (sigaction(fatal[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(fatal[i], &handler, NULL);
    signal(SIGXFSZ, SIG_IGN); /* a limit on file size is then an error like a full disk */
}

static bool cannot_write(const output_file *file) {
    return failure("%s: cannot write it: %s", file->path, strerror(errno));
}

/* Finds the folder and name that writing to `path` would write to, even through a dangling link. */
static bool follow_links(const char *path, char folder[PATH_MAX], char name[PATH_MAX]) {
    char next[2 * PATH_MAX], target[PATH_MAX];
    errno = ENAMETOOLONG;
    if (snprintf(next, sizeof next, "%s", path) >= PATH_MAX)
        return false;
    for (int links = 0; links < MOST_LINKS; links++) {
        ssize_t length = readlink(next, target, sizeof target - 1);
        const char *slash = strrchr(next, '/');
        strcpy(name, slash ? slash + 1 : next);
        errno = EISDIR;
        if (!*name || !realpath(dirname(next), folder))
            return false;
        if (length < 0)
            return true;
        target[length] = 0;
        snprintf(next, sizeof next, "%s/%s", target[0] == '/' ? "" : folder, target);
    }
    errno = ELOOP;
    return false;
}

static bool choose_names(output_file *file, char folder[PATH_MAX]) {
    char name[PATH_MAX], *destination, *draft;
    if (!follow_links(file->path, folder, name))
        return cannot_write(file);
    if (asprintf(&destination, "%s/%s", folder, name) < 0)
        return memory_failure();
    file->destination = destination;
    for (const output_file *other = file->next; other; other = other->next)
        if (other->destination && strcmp(other->destination, destination) == 0)
            return usage_failure("%s and %s are the same file", other->path, file->path);

    static unsigned drafts;
    struct timespec now; /* processes on two nodes can have the same number */
    clock_gettime(CLOCK_REALTIME, &now);
    if (asprintf(&draft, "%s/.restride-%d-%lx-%u", folder, (int)getpid(), now.tv_nsec, drafts++) <
        0)
        return memory_failure();
    file->draft = draft;
    return true;
}

static bool create_draft(output_file *file, const char *folder, output_draft kind) {
    mode_t mode = file->replaces ? 0600 : 0666;
    if (kind == DRAFT_HIDDEN && access("/proc/self/fd", X_OK) == 0)
        file->descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
    if (file->descriptor >= 0)
        return true;
    hold_signals();
    file->descriptor = open(file->draft, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
    file->has_name = file->descriptor >= 0;
    release_signals();
    return file->has_name || cannot_write(file);
}

bool output_file_open(output_file *file, const char *path, int64_t bytes, output_draft kind) {
    if (!open_files) {
        install_handlers();
        allow_many_files();
    }
    hold_signals();
    *file = (output_file){.path = path, .descriptor = -1, .next = open_files};
    open_files = file;
    release_signals();

    file->replaces = stat(path, &file->old) == 0;
    if (file->replaces && !S_ISREG(file->old.st_mode))
        return failure("%s: cannot write it: it is not a regular file", path);
    if (file->replaces ? access(path, W_OK) != 0 : errno != ENOENT)
        return cannot_write(file);

    char folder[PATH_MAX];
    return choose_names(file, folder) && create_draft(file, folder, kind) &&
           (!file->replaces || rights_copy(file->descriptor, path, &file->old)) &&
           place_reserve(output_file_place(file), bytes);
}

const char *output_file_link(const output_file *file, char link[DRAFT_LINK_BYTES]) {
    snprintf(link, DRAFT_LINK_BYTES, "/proc/self/fd/%d", file->descriptor);
    return file->has_name ? file->draft : link;
}

static bool finish_draft(output_file *file) {
    char link[DRAFT_LINK_BYTES];
    if (!file->has_name && linkat(AT_FDCWD, output_file_link(file, link), AT_FDCWD, file->draft,
                                  AT_SYMLINK_FOLLOW) != 0)
        return cannot_write(file);
    file->has_name = true;
    int descriptor = file->descriptor;
    file->descriptor = -1;
    return close(descriptor) == 0 || cannot_write(file); /* NFS reports a full disk only now */
}

static bool is_fresh(const output_file *file) {
    struct stat now;
    bool exists = stat(file->destination, &now) == 0;
    return !file->is_update ||
           (exists == file->replaces && (!exists || is_unchanged(&file->old, &now))) ||
           failure("%s: another program wrote it meanwhile, and that would be lost: run this again",
                   file->path);
}

/* Runs that update files in one folder take turns, for the moment between the test and the rename.
 * A lock that is held for longer is somebody else's, and is not waited for. */
static bool move_draft(output_file *file) {
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s", file->destination);
    int folder = file->is_update ? open(dirname(path), O_RDONLY | O_CLOEXEC) : -1;
    for (int tries = 0; folder >= 0 && tries < LOCK_MILLISECONDS; tries++) {
        if (flock(folder, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
            break;
        usleep(1000);
    }
    bool ok = is_fresh(file) && (rename(file->draft, file->destination) == 0 || cannot_write(file));
    file->has_name = !ok;
    if (folder >= 0)
        close(folder);
    return ok;
}

bool output_files_commit(size_t count, output_file *files) {
    /* Old data is given up only for data that would survive a crash. */
    for (size_t i = 0; i < count; i++)
        if (files[i].replaces && fdatasync(files[i].descriptor) != 0)
            return cannot_write(&files[i]);

    bool ok = true;
    hold_signals();
    for (size_t i = 0; ok && i < count; i++)
        ok = finish_draft(&files[i]) && is_fresh(&files[i]);
    for (size_t i = 0; ok && i < count && (i > 0 || !waiting_signal); i++)
        ok = move_draft(&files[i]);
    release_signals();
    return ok;
}

void output_file_close(output_file *file) {
    if (!file->path)
        return;
    hold_signals();
    output_file **link = &open_files;
    while (*link != file)
        link = &(*link)->next;
    *link = file->next;
    if (file->has_name)
        unlink(file->draft);
    release_signals();

    if (file->descriptor >= 0)
        close(file->descriptor);
    free(file->destination);
    free(file->draft);
    *file = (output_file){0};
}
