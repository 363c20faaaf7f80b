/* Runs one step of the GPU kit, and adds what became of it to the report, which is whole JSON after
 * every step.
 *
 *     record REPORT SECTION NAME UNTIL LIMIT COMMAND...
 *
 * The command is ended after LIMIT seconds, or UNTIL seconds after the report's first step. The
 * JSON values that it prints become the step's "results", and the end of all else its "output". */
#include <fcntl.h>
#include <jansson.h>
#include <limits.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { REPORT = 1, SECTION, NAME, UNTIL, LIMIT, COMMAND };
enum { KEPT_BYTES = 4000, POLL_MICROSECONDS = 5000 };

static volatile sig_atomic_t interrupted;

static void note_interrupt(int number) {
    interrupted = number;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* In a group of its own, so that all its children can be ended with it. */
static pid_t start(char **command, int output, int errors) {
    pid_t child = fork();
    if (child != 0)
        return child;
    setpgid(0, 0);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(errors, STDERR_FILENO);
    execvp(command[0], command);
    perror(command[0]);
    _exit(127);
}

/* One that is killed is not waited for: it may be stuck in the driver of a GPU that hangs. */
static json_t *run(char **command, double deadline, int output, int errors) {
    if (now() >= deadline)
        return json_string("no time left");
    pid_t child = start(command, output, errors);
    int status = 0;
    while (child > 0 && waitpid(child, &status, WNOHANG) == 0) {
        if (interrupted || now() >= deadline) {
            kill(-child, SIGKILL);
            return json_string(interrupted ? "interrupted" : "timed out");
        }
        usleep(POLL_MICROSECONDS);
    }
    if (child < 0)
        return json_string("not started");
    if (WIFSIGNALED(status))
        return json_sprintf("signal %d", WTERMSIG(status));
    return status ? json_sprintf("exit status %d", WEXITSTATUS(status)) : json_string("ok");
}

/* Reads JSON values from the start of the file, and leaves its position after the last. */
static json_t *read_values(int file) {
    json_t *values = json_array();
    off_t end = lseek(file, 0, SEEK_SET);
    for (json_t *value; (value = json_loadfd(file, JSON_DISABLE_EOF_CHECK, NULL));) {
        json_array_append_new(values, value);
        end = lseek(file, 0, SEEK_CUR);
    }
    lseek(file, end, SEEK_SET);
    return values;
}

/* Adds the end of what follows the file's position. Bytes that JSON might not take are masked. */
static size_t read_tail(int file, char *text) {
    off_t from = lseek(file, 0, SEEK_CUR), end = lseek(file, 0, SEEK_END);
    ssize_t length =
        pread(file, text, KEPT_BYTES, end - from > KEPT_BYTES ? end - KEPT_BYTES : from);
    for (ssize_t k = 0; k < length; k++)
        if (text[k] == '\0' || (unsigned char)text[k] > '~')
            text[k] = '?';
    return length > 0 ? (size_t)length : 0;
}

static json_t *take_step(char **arguments, double first_start) {
    double begun = now(), until = first_start + strtod(arguments[UNTIL], NULL);
    double limit = begun + strtod(arguments[LIMIT], NULL);
    int output = memfd_create("output", MFD_CLOEXEC), errors = memfd_create("errors", MFD_CLOEXEC);
    json_t *status = run(arguments + COMMAND, until < limit ? until : limit, output, errors);
    json_t *results = read_values(output);
    char text[2 * KEPT_BYTES];
    size_t length = read_tail(output, text);
    lseek(errors, 0, SEEK_SET);
    length += read_tail(errors, text + length);
    return json_pack("{ss so sf so ss%}", "name", arguments[NAME], "status", status, "seconds",
                     now() - begun, "results", results, "output", text, length);
}

static bool save(const json_t *report, const char *path) {
    char draft[PATH_MAX + 8];
    (void)snprintf(draft, sizeof draft, "%s.new", path);
    bool saved = json_dump_file(report, draft, JSON_INDENT(1) | JSON_REAL_PRECISION(13)) == 0 &&
                 rename(draft, path) == 0;
    if (!saved)
        perror(path);
    return saved;
}

/* Tells the person who is watching. Gives whether the step succeeded. */
static bool show(const char *section, const json_t *step) {
    const char *status = json_string_value(json_object_get(step, "status"));
    const json_t *first = json_array_get(json_object_get(step, "results"), 0);
    printf("%-12s%-32s%s", section, json_string_value(json_object_get(step, "name")), status);
    if (json_object_get(first, "fraction"))
        printf("%9.1f GB/s%6.2f of a copy", json_number_value(json_object_get(first, "gb_per_s")),
               json_number_value(json_object_get(first, "fraction")));
    bool ok = strcmp(status, "ok") == 0;
    printf("\n%s", ok ? "" : json_string_value(json_object_get(step, "output")));
    return ok;
}

int main(int count, char **arguments) {
    if (count <= COMMAND)
        return count > 1; /* with no arguments, it only shows that it can be started */
    (void)signal(SIGINT, note_interrupt);
    (void)signal(SIGTERM, note_interrupt);
    json_t *report = json_load_file(arguments[REPORT], 0, NULL);
    report = report ? report : json_pack("{sf}", "started", now());
    if (!json_object_get(report, arguments[SECTION]))
        json_object_set_new(report, arguments[SECTION], json_array());
    json_t *step = take_step(arguments, json_number_value(json_object_get(report, "started")));
    bool ok = json_array_append_new(json_object_get(report, arguments[SECTION]), step) == 0 &&
              save(report, arguments[REPORT]) && show(arguments[SECTION], step);
    json_decref(report);
    if (interrupted) {
        (void)signal(interrupted, SIG_DFL);
        (void)raise(interrupted);
    }
    return !ok;
}
