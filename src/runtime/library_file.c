/* Compares a library's size with what its ELF headers promise. */
#include "runtime/library_file.h"

#include "base/status.h"

#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_cut_short(int file, uint64_t bytes) {
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    if (pread(file, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phentsize != sizeof segment)
        return false;
    for (size_t k = 0; k < header.e_phnum; k++) {
        off_t at = (off_t)(header.e_phoff + k * sizeof segment);
        if (pread(file, &segment, sizeof segment, at) != sizeof segment ||
            (segment.p_filesz && segment.p_offset + segment.p_filesz > bytes))
            return true;
    }
    return false;
}

rst_status rsti_library_check(const char *path) {
    int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return RST_OK;
    struct stat facts;
    const char *fault = NULL;
    if (fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode))
        fault = "it is not a regular file";
    else if (is_cut_short(file, (uint64_t)facts.st_size))
        fault = "its file is cut short";
    close(file);
    return fault ? rsti_fail(RST_ERROR_SYSTEM, "%s", fault) : RST_OK;
}
