## What any command over files needs: options, formats, and outputs that appear whole.
noinst_LTLIBRARIES += libcli.la
libcli_la_SOURCES = \
    src/cli/failure.c src/cli/failure.h \
    src/cli/formats/array_file.c src/cli/formats/array_file.h \
    src/cli/formats/format.c src/cli/formats/format.h \
    src/cli/formats/single.c \
    src/cli/input.c src/cli/input.h \
    src/cli/lists.h \
    src/cli/literal.c src/cli/literal.h \
    src/cli/npy.c src/cli/npy.h \
    src/cli/npy_type.c src/cli/npy_type.h \
    src/cli/options.c src/cli/options.h \
    src/cli/output_file.c src/cli/output_file.h \
    src/cli/outputs.c src/cli/outputs.h \
    src/cli/place.c src/cli/place.h \
    src/cli/progress.c src/cli/progress.h \
    src/cli/rights.c src/cli/rights.h \
    src/cli/scratch.c src/cli/scratch.h \
    src/cli/ticker.c src/cli/ticker.h \
    src/cli/types.c src/cli/types.h \
    src/plan/pieces.c src/plan/pieces.h \
    src/runtime/packing.c
libcli_la_CPPFLAGS = $(AM_CPPFLAGS)
libcli_la_LIBADD =

if HAVE_HDF5
libcli_la_SOURCES += \
    src/cli/formats/h5.h \
    src/cli/formats/h5_metadata.c \
    src/cli/formats/h5_read.c \
    src/cli/formats/h5_tree.c \
    src/cli/formats/h5_type.c \
    src/cli/formats/h5_write.c
libcli_la_CPPFLAGS += -DWITH_HDF5 $(HDF5_CFLAGS)
libcli_la_LIBADD += $(HDF5_LIBS)
endif
if HAVE_ZIP
libcli_la_SOURCES += src/cli/formats/npz.c
libcli_la_CPPFLAGS += -DWITH_ZIP $(ZIP_CFLAGS)
libcli_la_LIBADD += $(ZIP_LIBS)
endif
if HAVE_JSON
libcli_la_SOURCES += src/cli/formats/safetensors.c src/cli/formats/shards.c
libcli_la_CPPFLAGS += -DWITH_JSON $(JSON_CFLAGS)
libcli_la_LIBADD += $(JSON_LIBS)
endif

bin_PROGRAMS += bin/restride
bin_restride_SOURCES = \
    src/cli/bench.c \
    src/cli/ceiling.c src/cli/ceiling.h \
    src/cli/commands.h \
    src/cli/convert.c \
    src/cli/draw.c \
    src/cli/engine/engine.c src/cli/engine/engine.h \
    src/cli/engine/footprint.c src/cli/engine/footprint.h \
    src/cli/engine/mapped.c \
    src/cli/engine/memory.c src/cli/engine/memory.h \
    src/cli/engine/reach.c src/cli/engine/reach.h \
    src/cli/engine/tile.c src/cli/engine/tile.h \
    src/cli/engine/tiles.c \
    src/cli/engine/tiling.c \
    src/cli/explain.c \
    src/cli/far_check.c src/cli/far_check.h \
    src/cli/fill.c src/cli/fill.h \
    src/cli/info.c \
    src/cli/job.c src/cli/job.h \
    src/cli/list.c \
    src/cli/main.c \
    src/cli/print.c src/cli/print.h \
    src/cli/run.c \
    src/cli/selftest.c \
    src/cli/trial.c src/cli/trial.h
bin_restride_LDADD = libcli.la librestride.la
bin_restride_LDFLAGS = $(relocatable_ldflags)
dist_doc_DATA += docs/command.md
