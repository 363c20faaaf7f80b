## The CPU backend. Instruction-set flags touch only the kernels written for them.
cpu_sources += \
    backends/cpu/backend.c backends/cpu/check.c \
    backends/cpu/common.h backends/cpu/job.h backends/cpu/memory.c backends/cpu/memory.h \
    backends/cpu/plan.c backends/cpu/plan.h backends/cpu/services.h \
    backends/cpu/block/blocks.c backends/cpu/block/division.c backends/cpu/block/grid.c \
    backends/cpu/block/grid.h backends/cpu/block/group.c backends/cpu/block/group.h \
    backends/cpu/block/join.c backends/cpu/block/loop.c backends/cpu/block/operands.c \
    backends/cpu/block/operands.h backends/cpu/block/shape.c backends/cpu/block/shape.h \
    backends/cpu/block/sizes.c backends/cpu/block/sizes.h backends/cpu/block/slices.c \
    backends/cpu/block/footprints.c backends/cpu/block/footprints.h \
    backends/cpu/block/members.c backends/cpu/block/small.c \
    backends/cpu/block/step.h backends/cpu/block/walk.h backends/cpu/block/walk_job.h \
    backends/cpu/host/machine.c backends/cpu/host/machine.h backends/cpu/host/openmp.c \
    backends/cpu/host/openmp.h backends/cpu/host/pool.c backends/cpu/host/pool.h \
    backends/cpu/host/quota.c backends/cpu/host/quota.h \
    backends/cpu/kernels/dispatch.c backends/cpu/kernels/elements.h \
    backends/cpu/kernels/gathers.h backends/cpu/kernels/indices.h backends/cpu/kernels/isa.h \
    backends/cpu/kernels/kernels.h backends/cpu/kernels/lanes.h backends/cpu/kernels/lists.h \
    backends/cpu/kernels/loops.h backends/cpu/kernels/map_block.h backends/cpu/kernels/pipeline.h \
    backends/cpu/kernels/rows.h backends/cpu/kernels/tiles.h backends/cpu/kernels/transpose.c \
    backends/cpu/kernels/vector_parts.h backends/cpu/kernels/vector_pipeline.h \
    backends/cpu/kernels/vector_runs.h backends/cpu/kernels/vector_shuffles.h \
    backends/cpu/kernels/vector_stream.h backends/cpu/kernels/vector_tiles.h \
    backends/cpu/kernels/vector_translate.h backends/cpu/kernels/vector_zips.h \
    backends/cpu/kernels/generic/generic.c backends/cpu/kernels/generic/map_narrow.c \
    backends/cpu/kernels/generic/map_wide.c \
    backends/cpu/launch/launch.c backends/cpu/launch/launch.h backends/cpu/launch/mixed_struct.c \
    backends/cpu/launch/signature.c backends/cpu/launch/signature.h \
    backends/cpu/read/gather.c backends/cpu/read/gather.h backends/cpu/read/gather_lists.c \
    backends/cpu/read/gather_tables.c backends/cpu/read/lookup.c backends/cpu/read/lookup.h \
    backends/cpu/read/map.c backends/cpu/read/map.h backends/cpu/read/map_runs.c \
    backends/cpu/read/permute.c backends/cpu/read/shuffle.c backends/cpu/read/strided.c \
    backends/cpu/read/strided.h backends/cpu/read/table.c backends/cpu/read/table.h \
    backends/cpu/read/translate.c \
    backends/cpu/write/combine.h backends/cpu/write/mover.c backends/cpu/write/mover.h \
    backends/cpu/write/stores.c backends/cpu/write/stores.h
cpu_avx2_sources += \
    backends/cpu/kernels/avx2/avx2.c backends/cpu/kernels/avx2/map.c \
    backends/cpu/kernels/avx2/avx2.h backends/cpu/kernels/avx2/lists.c \
    backends/cpu/kernels/avx2/streams.c backends/cpu/kernels/avx2/vector.h
cpu_avx512_sources += \
    backends/cpu/kernels/avx512/avx512.c backends/cpu/kernels/avx512/avx512.h \
    backends/cpu/kernels/avx512/square.h backends/cpu/kernels/avx512/sweep.c \
    backends/cpu/kernels/avx512/tiles.c backends/cpu/kernels/avx512/vector.h
cpu_neon_sources += \
    backends/cpu/kernels/neon/neon.c backends/cpu/kernels/neon/vector.h
dist_doc_DATA += docs/cpu.md

include backends/cpu/compute/Makefile.inc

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
noinst_LTLIBRARIES += libcpu_vbmi.la
libcpu_vbmi_la_SOURCES = backends/cpu/kernels/avx512/vbmi.c
libcpu_vbmi_la_CFLAGS = $(AM_CFLAGS) $(AVX512_CFLAGS) $(VBMI_CFLAGS)
libcpu_la_LIBADD += libcpu_avx512.la libcpu_vbmi.la
endif
if HAVE_NEON
libcpu_la_SOURCES += $(cpu_neon_sources)
endif

plugin_LTLIBRARIES += plugins/restride-cpu.la
plugins_restride_cpu_la_SOURCES =
plugins_restride_cpu_la_LIBADD = libcpu.la
plugins_restride_cpu_la_LDFLAGS = $(plugin_ldflags)
