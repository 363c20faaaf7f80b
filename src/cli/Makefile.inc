## What any command over .npy files needs: options, headers, and outputs that appear whole.
noinst_LTLIBRARIES += libcli.la
libcli_la_SOURCES = \
    src/cli/failure.c src/cli/failure.h \
    src/cli/literal.c src/cli/literal.h \
    src/cli/npy.c src/cli/npy.h \
    src/cli/npy_type.c src/cli/npy_type.h \
    src/cli/options.c src/cli/options.h \
    src/cli/output_file.c src/cli/output_file.h \
    src/cli/progress.c src/cli/progress.h

bin_PROGRAMS += bin/restride
bin_restride_SOURCES = \
    src/cli/bench.c \
    src/cli/ceiling.c src/cli/ceiling.h \
    src/cli/commands.h \
    src/cli/explain.c \
    src/cli/far_check.c src/cli/far_check.h \
    src/cli/info.c \
    src/cli/input.c src/cli/input.h \
    src/cli/job.c src/cli/job.h \
    src/cli/main.c \
    src/cli/print.c src/cli/print.h \
    src/cli/run.c \
    src/cli/selftest.c \
    src/cli/trial.c src/cli/trial.h
bin_restride_LDADD = libcli.la librestride.la
bin_restride_LDFLAGS = $(relocatable_ldflags)
dist_doc_DATA += docs/command.md
