## The OpenCL plugin. Its tests make a second plugin from the same sources.
opencl_sources = \
    backends/gpu/spare_tables.h \
    backends/opencl/command.c \
    backends/opencl/context.c \
    backends/opencl/device.c \
    backends/opencl/event.c \
    backends/opencl/memory.c \
    backends/opencl/opencl.h \
    backends/opencl/plan.c \
    backends/opencl/plugin.c \
    backends/opencl/program.c

if HAVE_OPENCL
plugin_LTLIBRARIES += plugins/restride-opencl.la
plugins_restride_opencl_la_SOURCES = $(opencl_sources)
plugins_restride_opencl_la_LIBADD = libgpu.la $(OPENCL_LIBS)
plugins_restride_opencl_la_LDFLAGS = $(plugin_ldflags)
endif
