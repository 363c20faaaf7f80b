## Lowering to parameter records, and explaining them.
core_sources += \
    src/plan/bands.c \
    src/plan/blob.c \
    src/plan/blob.h \
    src/plan/box.c \
    src/plan/box.h \
    src/plan/cut.c \
    src/plan/emit.c \
    src/plan/emit_box.c \
    src/plan/emit_compute.c \
    src/plan/emit_map.c \
    src/plan/exchange.c \
    src/plan/explain.c \
    src/plan/fault.c \
    src/plan/formula.c \
    src/plan/formula.h \
    src/plan/fuse.c \
    src/plan/hazard.c \
    src/plan/in_place.c \
    src/plan/invert.c \
    src/plan/lower.c \
    src/plan/lower.h \
    src/plan/permute.c \
    src/plan/pieces.c \
    src/plan/pieces.h \
    src/plan/places.c \
    src/plan/planner.h \
    src/plan/regroup.c src/plan/regroup_bands.c \
    src/plan/schedule.c \
    src/plan/select.c \
    src/plan/step.c \
    src/plan/tabulate.c \
    src/plan/view.c \
    src/plan/workspace.c
