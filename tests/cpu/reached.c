/* Keeps the first descriptions that differ in more than the size of their blocks. */
#include "cpu/reached.h"

#include "support/testing.h"

#include <fnmatch.h>
#include <stdio.h>

enum { MOST_KEPT = 10000, TEXT = 160 };

static char kept[RSTI_ISA_COUNT][MOST_KEPT][TEXT];
static int counts[RSTI_ISA_COUNT];

void forget_reached(void) {
    memset(counts, 0, sizeof counts);
}

void note_reached(rsti_isa isa, const char *description) {
    char text[TEXT];
    snprintf(text, sizeof text, "%s", description);
    char *size = strstr(text, "blocks of ");
    if (size)
        memmove(size + 6, strstr(size, " bytes") + 6, strlen(strstr(size, " bytes") + 6) + 1);
    for (int k = 0; k < counts[isa]; k++)
        if (strcmp(kept[isa][k], text) == 0)
            return;
    if (counts[isa] < MOST_KEPT)
        memcpy(kept[isa][counts[isa]++], text, TEXT);
}

void assert_reached_from(rsti_isa first, const char *pattern) {
    for (int isa = 0; isa < RSTI_ISA_COUNT; isa++) {
        bool found = !rsti_isa_usable((rsti_isa)isa) ||
                     (isa == RSTI_ISA_NEON ? RSTI_ISA_AVX2 : isa) < (int)first;
        for (int k = 0; !found && k < counts[isa]; k++)
            found = fnmatch(pattern, kept[isa][k], 0) == 0;
        for (int k = 0; !found && k < counts[isa]; k++)
            print_error("%s\n", kept[isa][k]);
        if (!found)
            fail_msg("under %s, none of the above is '%s'", rsti_isa_name((rsti_isa)isa), pattern);
    }
}

void assert_reached(const char *pattern) {
    assert_reached_from(RSTI_ISA_GENERIC, pattern);
}
