## The Level Zero plugin.
if HAVE_LEVEL_ZERO
plugin_LTLIBRARIES += plugins/restride-level_zero.la
plugins_restride_level_zero_la_SOURCES = \
    backends/level_zero/cache.c \
    backends/level_zero/cache.h \
    backends/level_zero/clock.c \
    backends/level_zero/context.c \
    backends/level_zero/devices.c \
    backends/level_zero/errors.c \
    backends/level_zero/events.c \
    backends/level_zero/library.c \
    backends/level_zero/library.h \
    backends/level_zero/memory.c \
    backends/level_zero/modules.c \
    backends/level_zero/plans.c \
    backends/level_zero/plugin.c \
    backends/level_zero/plugin.h \
    backends/level_zero/queue.c \
    backends/level_zero/user_kernels.c
plugins_restride_level_zero_la_LIBADD = libgpu.la $(LEVEL_ZERO_LIBS)
plugins_restride_level_zero_la_LDFLAGS = $(plugin_ldflags)
endif
