## The loop planner for plain boxes.
cpu_sources += \
    backends/cpu/arena.c \
    backends/cpu/arena.h \
    backends/cpu/strided/block.c \
    backends/cpu/strided/block.h \
    backends/cpu/strided/grid.c \
    backends/cpu/strided/grid.h \
    backends/cpu/strided/grid_run.c \
    backends/cpu/strided/group.c \
    backends/cpu/strided/group.h \
    backends/cpu/strided/job.c \
    backends/cpu/strided/join.c \
    backends/cpu/strided/list_strategies.c \
    backends/cpu/strided/nest.c \
    backends/cpu/strided/nest.h \
    backends/cpu/strided/shape.c \
    backends/cpu/strided/shape.h \
    backends/cpu/strided/small.c \
    backends/cpu/strided/small.h \
    backends/cpu/strided/strategies.h \
    backends/cpu/strided/strided.h \
    backends/cpu/strided/vector_strategies.c
