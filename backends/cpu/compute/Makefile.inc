## The programs of compute records.
cpu_sources += \
    backends/cpu/compute/ieee.c \
    backends/cpu/compute/lanes.h \
    backends/cpu/compute/loops.h \
    backends/cpu/compute/loops_body.h \
    backends/cpu/compute/loops_generic.c \
    backends/cpu/compute/lower.c \
    backends/cpu/compute/program.c \
    backends/cpu/compute/program.h \
    backends/cpu/compute/steps.h \
    backends/cpu/compute/tiles.c
cpu_avx2_sources += backends/cpu/compute/loops_avx2.c
cpu_avx512_sources += backends/cpu/compute/loops_avx512.c
