/* Shows how far a long run has come. */
#include "cli/progress.h"

#include "cli/ticker.h"

#include <unistd.h>

enum { TICKS_PER_SECOND = 4, SILENT_TICKS = 3 };

static _Atomic int64_t expected, written;
static ticker timer;
static FILE *screen;
static long ticks;

static void show(void *unused) {
    (void)unused;
    if (++ticks <= SILENT_TICKS)
        return;
    double total = (double)expected, done = written < expected ? (double)written : total;
    double rate = done * TICKS_PER_SECOND / (double)ticks;
    fprintf(screen, "\rwriting %.2f GB: %3d%%, %.0f MB/s", total / 1e9,
            total > 0 ? (int)(100 * done / total) : 0, rate / 1e6);
    if (done > 0)
        fprintf(screen, ", %.0f s left", (total - done) / rate);
    fputs("\033[K", screen);
    fflush(screen);
}

void progress_start(FILE *terminal) {
    expected = written = ticks = 0;
    screen = terminal;
    if (isatty(fileno(terminal)))
        ticker_start(&timer, 1000 / TICKS_PER_SECOND, show, NULL);
}

void progress_end(void) {
    ticker_stop(&timer);
    if (ticks > SILENT_TICKS)
        fputs("\r\033[K", screen);
    ticks = 0;
}

void progress_expect(int64_t bytes) {
    expected += bytes;
}

void progress_add(int64_t bytes) {
    written += bytes;
}
