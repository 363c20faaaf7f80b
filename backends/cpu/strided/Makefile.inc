## The loop planner for plain boxes.
cpu_sources += \
    backends/cpu/strided/arena.c \
    backends/cpu/strided/arena.h \
    backends/cpu/strided/job.c \
    backends/cpu/strided/nest.c \
    backends/cpu/strided/nest.h \
    backends/cpu/strided/shape.c \
    backends/cpu/strided/shape.h \
    backends/cpu/strided/strided.h
