## The CPU backend, apart from its plain boxes.
cpu_sources += \
    backends/cpu/backend.c \
    backends/cpu/copy.c \
    backends/cpu/copy.h \
    backends/cpu/indexed/box.c \
    backends/cpu/indexed/box.h \
    backends/cpu/indexed/box_blocks.c \
    backends/cpu/indexed/box_lists.c \
    backends/cpu/indexed/box_tables.c \
    backends/cpu/indexed/check.c \
    backends/cpu/indexed/common.h \
    backends/cpu/indexed/indexed.c \
    backends/cpu/indexed/indexed.h \
    backends/cpu/indexed/lanes_body.h \
    backends/cpu/indexed/lookup.c \
    backends/cpu/indexed/lookup.h \
    backends/cpu/indexed/loops.h \
    backends/cpu/indexed/loops_body.h \
    backends/cpu/indexed/loops_gather.h \
    backends/cpu/indexed/loops_generic.c \
    backends/cpu/indexed/loops_indices.h \
    backends/cpu/indexed/loops_rows.h \
    backends/cpu/indexed/map.c \
    backends/cpu/indexed/map.h \
    backends/cpu/indexed/map_block_body.h \
    backends/cpu/indexed/map_block_narrow.c \
    backends/cpu/indexed/map_block_wide.c \
    backends/cpu/indexed/map_runs.c \
    backends/cpu/indexed/mover.c \
    backends/cpu/indexed/mover.h \
    backends/cpu/indexed/numbers.h \
    backends/cpu/indexed/table.c \
    backends/cpu/indexed/table.h \
    backends/cpu/indexed/walk.h \
    backends/cpu/launch/launch.c \
    backends/cpu/launch/launch.h \
    backends/cpu/host/machine.c \
    backends/cpu/host/machine.h \
    backends/cpu/memory.c \
    backends/cpu/memory.h \
    backends/cpu/launch/mixed_struct.c \
    backends/cpu/host/openmp.c \
    backends/cpu/host/openmp.h \
    backends/cpu/plan.c \
    backends/cpu/plan.h \
    backends/cpu/host/pool.c \
    backends/cpu/host/pool.h \
    backends/cpu/host/quota.c \
    backends/cpu/host/quota.h \
    backends/cpu/services.h \
    backends/cpu/launch/signature.c \
    backends/cpu/launch/signature.h
cpu_avx2_sources += \
    backends/cpu/indexed/loops_avx2.c \
    backends/cpu/indexed/map_block_avx2.c

include backends/cpu/strided/Makefile.inc
include backends/cpu/kernels/Makefile.inc

## The CPU backend. Instruction-set flags touch only the kernels written for them.
noinst_LTLIBRARIES += libcpu.la
libcpu_la_SOURCES = $(cpu_sources)
libcpu_la_LIBADD = $(HWLOC_LIBS) $(FFI_LIBS)
if HAVE_AVX2
noinst_LTLIBRARIES += libcpu_avx2.la
libcpu_avx2_la_SOURCES = $(cpu_avx2_sources)
libcpu_avx2_la_CFLAGS = $(AM_CFLAGS) $(AVX2_CFLAGS)
libcpu_la_LIBADD += libcpu_avx2.la
endif
if HAVE_AVX512
noinst_LTLIBRARIES += libcpu_avx512.la
libcpu_avx512_la_SOURCES = $(cpu_avx512_sources)
libcpu_avx512_la_CFLAGS = $(AM_CFLAGS) $(AVX512_CFLAGS)
libcpu_la_LIBADD += libcpu_avx512.la
endif
if HAVE_NEON
libcpu_la_SOURCES += $(cpu_neon_sources)
endif

plugin_LTLIBRARIES += plugins/restride-cpu.la
plugins_restride_cpu_la_SOURCES =
plugins_restride_cpu_la_LIBADD = libcpu.la
plugins_restride_cpu_la_LDFLAGS = $(plugin_ldflags)
