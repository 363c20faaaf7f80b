## Plugins, devices, queues, events, memory and plans.
loader_sources += src/runtime/loader.c
core_sources += \
    src/runtime/bind.c \
    src/runtime/chunks.c \
    src/runtime/command.c \
    src/runtime/command.h \
    src/runtime/completion.c \
    src/runtime/context.c \
    src/runtime/context.h \
    src/runtime/counted.h \
    src/runtime/device.c \
    src/runtime/event.c \
    src/runtime/event.h \
    src/runtime/forked_backend.c \
    src/runtime/forked_backend.h \
    src/runtime/job.c \
    src/runtime/job.h \
    src/runtime/kernel.c \
    src/runtime/lease.c \
    src/runtime/library_file.c \
    src/runtime/library_file.h \
    src/runtime/lifetime.c \
    src/runtime/lifetime.h \
    src/runtime/memory.c \
    src/runtime/memory.h \
    src/runtime/native.c \
    src/runtime/one_call.c \
    src/runtime/order.c \
    src/runtime/order.h \
    src/runtime/packing.c \
    src/runtime/packing.h \
    src/runtime/plan.c \
    src/runtime/plan.h \
    src/runtime/plugin.h \
    src/runtime/queue.c \
    src/runtime/queue.h \
    src/runtime/select.c \
    src/runtime/selector.c \
    src/runtime/selector.h \
    src/runtime/settings.c \
    src/runtime/settings.h \
    src/runtime/submit.c \
    src/runtime/work.c \
    src/runtime/workers.c \
    src/runtime/workers.h
