/* Buffers between two pages that fault. */
#include "support/guarded.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static size_t page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static size_t whole_pages(size_t bytes) {
    return (bytes + page_bytes() - 1) / page_bytes() * page_bytes();
}

void *guarded_alloc(size_t bytes, guarded_side side) {
    size_t page = page_bytes(), usable = whole_pages(bytes);
    char *mapping = mmap(NULL, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED ||
        (usable && mprotect(mapping + page, usable, PROT_READ | PROT_WRITE) != 0)) {
        perror("guarded_alloc");
        abort();
    }
    return mapping + page + (side == GUARDED_END ? usable - bytes : 0);
}

void guarded_free(void *data, size_t bytes) {
    size_t page = page_bytes();
    munmap((char *)data - (uintptr_t)data % page - page, whole_pages(bytes) + 2 * page);
}
