## Lowering to parameter records, and explaining them.
core_sources += \
    src/plan/blob.c \
    src/plan/blob.h \
    src/plan/box.c \
    src/plan/box.h \
    src/plan/cut.c \
    src/plan/emit.c \
    src/plan/explain.c \
    src/plan/fault.c \
    src/plan/formula.c \
    src/plan/formula.h \
    src/plan/hazard.c \
    src/plan/lower.c \
    src/plan/lower.h \
    src/plan/pieces.c \
    src/plan/pieces.h \
    src/plan/places.c \
    src/plan/planner.h \
    src/plan/schedule.c \
    src/plan/stages.c \
    src/plan/step.c \
    src/plan/tabulate.c \
    src/plan/view.c
