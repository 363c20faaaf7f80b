/* What an output leaves behind when its writer is interrupted, and how a long one shows progress.
 */
#include "cli/output_file.h"
#include "cli/failure.h"
#include "cli/input.h"
#include "cli/outputs.h"
#include "cli/progress.h"

#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static char folder[] = "/tmp/restride-output-XXXXXX";

static int enter_folder(void **state) {
    (void)state;
    return !mkdtemp(folder) || chdir(folder) != 0;
}

static int remove_folder(void **state) {
    (void)state;
    return unlink("out") != 0 || rmdir(folder) != 0;
}

/* A child that dies of SIGBUS does so as a user would: its mapped file shrinks. */
static void write_until_signal(output_draft kind, int number) {
    output_file file = {0};
    if (!output_file_open(&file, "out", 3, kind) || write(file.descriptor, "new", 3) != 3)
        _exit(3);
    if (number == SIGBUS) {
        volatile char *mapped = mmap(NULL, 3, PROT_WRITE, MAP_SHARED, file.descriptor, 0);
        if (ftruncate(file.descriptor, 0) == 0)
            *mapped = 0;
    } else {
        raise(number);
    }
    _exit(output_files_commit(1, &file) ? 0 : 4);
}

/* Gives the wait status of a child that was replacing "old" by "new" when the signal came. */
static int interrupt(output_draft kind, int number, void (*inherited)(int)) {
    FILE *old = fopen("out", "w");
    assert_true(old && fputs("old", old) >= 0 && fclose(old) == 0);
    pid_t child = fork();
    if (child == 0) {
        signal(number, inherited);
        write_until_signal(kind, number);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

static void assert_only_output_holds(const char *wanted) {
    char text[8] = "";
    FILE *file = fopen("out", "r");
    assert_true(file && fgets(text, sizeof text, file) && fclose(file) == 0);
    assert_string_equal(text, wanted);
    glob_t hidden;
    assert_int_equal(glob(".[!.]*", 0, NULL, &hidden), GLOB_NOMATCH);
}

static void a_signal_leaves_the_old_file_and_no_draft(void **state) {
    (void)state;
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    for (output_draft kind = DRAFT_HIDDEN; kind <= DRAFT_NAMED; kind++)
        for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
            int status = interrupt(kind, signals[i], SIG_DFL);
            assert_true(WIFSIGNALED(status) && WTERMSIG(status) == signals[i]);
            assert_only_output_holds("old");
        }
}

static void even_sigkill_leaves_no_hidden_draft(void **state) {
    (void)state;
    int probe = open(".", O_TMPFILE | O_RDWR, 0600);
    if (probe < 0) {
        print_message("the file system of /tmp has no nameless files\n");
        skip();
    }
    close(probe);
    assert_true(WIFSIGNALED(interrupt(DRAFT_HIDDEN, SIGKILL, SIG_DFL)));
    assert_only_output_holds("old");
}

static void a_fault_in_a_mapped_file_is_an_ordinary_failure(void **state) {
    (void)state;
    int status = interrupt(DRAFT_NAMED, SIGBUS, SIG_DFL);
    assert_true(WIFEXITED(status) && WEXITSTATUS(status) == EXIT_FAILURE);
    assert_only_output_holds("old");
}

static void a_signal_that_nohup_ignores_stays_ignored(void **state) {
    (void)state;
    assert_int_equal(interrupt(DRAFT_NAMED, SIGHUP, SIG_IGN), 0);
    assert_only_output_holds("new");
}

static void read_until(int terminal, const char *wanted) {
    char text[4096] = "";
    for (size_t length = 0; !strstr(text, wanted);) {
        assert_int_equal(poll(&(struct pollfd){terminal, POLLIN, 0}, 1, 120000), 1);
        ssize_t got = read(terminal, text + length, sizeof text - 1 - length);
        if (got <= 0)
            fail_msg("no \"%s\" in \"%s\"", wanted, text);
        length += (size_t)got;
    }
}

static void progress_shows_the_share_the_rate_and_the_time_left(void **state) {
    (void)state;
    int terminal = posix_openpt(O_RDWR | O_NOCTTY);
    assert_true(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    FILE *screen = fopen(ptsname(terminal), "w");
    progress_start(screen);
    progress_expect(4000000000);
    progress_add(1000000000);
    read_until(terminal, "writing 4.00 GB:  25%, 1000 MB/s, 3 s left");
    progress_add(3000000000);
    read_until(terminal, "100%");
    progress_end();
    fflush(screen);
    read_until(terminal, "\r\033[K");
    fclose(screen);
    close(terminal);
}

static void write_text(const char *path, const char *mode, const char *text) {
    FILE *file = fopen(path, mode);
    assert_true(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void an_update_does_not_undo_what_another_program_wrote_meanwhile(void **state) {
    (void)state;
    write_text("out", "w", "old");
    output_file file = {0};
    assert_true(output_file_open(&file, "out", 3, DRAFT_NAMED));
    file.is_update = true;
    write_text("out", "a", "er");
    assert_false(output_files_commit(1, &file));
    assert_non_null(strstr(failure_message(), "meanwhile"));
    output_file_close(&file);
    assert_only_output_holds("older");
}

/* Its last page stays in a mapping, so the lost bytes read as zeros and raise no fault. */
static void an_input_that_shrinks_by_a_few_bytes_fails_the_run(void **state) {
    (void)state;
    write_text("out", "w", "old");
    write_text("in", "w", "12345678");
    input x;
    outputs set = {0};
    const char *name;
    assert_true(input_open(&x, "x=in:u1[8]", false) && outputs_note_input(&set, x.stored));
    output *file = outputs_file(&set, "out", &name);
    assert_true(file && outputs_add_copy(&set, file, name, x.stored) && outputs_start(&set));
    assert_int_equal(truncate("in", 7), 0);
    assert_false(outputs_commit(&set, 1 << 20));
    assert_string_equal(failure_message(), "in: it was truncated while it was being read");
    outputs_close(&set);
    input_close(&x);
    assert_int_equal(unlink("in"), 0);
    assert_only_output_holds("old");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_signal_leaves_the_old_file_and_no_draft),
        cmocka_unit_test(even_sigkill_leaves_no_hidden_draft),
        cmocka_unit_test(a_fault_in_a_mapped_file_is_an_ordinary_failure),
        cmocka_unit_test(a_signal_that_nohup_ignores_stays_ignored),
        cmocka_unit_test(progress_shows_the_share_the_rate_and_the_time_left),
        cmocka_unit_test(an_update_does_not_undo_what_another_program_wrote_meanwhile),
        cmocka_unit_test(an_input_that_shrinks_by_a_few_bytes_fails_the_run),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
