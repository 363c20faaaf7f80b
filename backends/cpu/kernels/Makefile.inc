## The innermost loops of plain boxes.
cpu_sources += \
    backends/cpu/kernels/dispatch.c \
    backends/cpu/kernels/elements.h \
    backends/cpu/kernels/flow.h \
    backends/cpu/kernels/isa.h \
    backends/cpu/kernels/kernels.h \
    backends/cpu/kernels/loops.h \
    backends/cpu/kernels/tiles.h \
    backends/cpu/kernels/transpose.c \
    backends/cpu/kernels/vector_flow.h \
    backends/cpu/kernels/vector_parts.h \
    backends/cpu/kernels/vector_pour.h \
    backends/cpu/kernels/vector_runs.h \
    backends/cpu/kernels/vector_shuffles.h \
    backends/cpu/kernels/vector_tiles.h \
    backends/cpu/kernels/generic/generic.c
cpu_avx2_sources += \
    backends/cpu/kernels/avx2/avx2.c \
    backends/cpu/kernels/avx2/vector.h
cpu_avx512_sources += \
    backends/cpu/kernels/avx512/avx512.c \
    backends/cpu/kernels/avx512/avx512.h \
    backends/cpu/kernels/avx512/square.h \
    backends/cpu/kernels/avx512/sweep.c \
    backends/cpu/kernels/avx512/tiles.c \
    backends/cpu/kernels/avx512/vector.h
cpu_neon_sources += \
    backends/cpu/kernels/neon/neon.c \
    backends/cpu/kernels/neon/vector.h
