# For ./dev test arm. These sources need no library, so no configure and no Arm packages either.
VPATH = $(root)
objects_of = $(patsubst $(root)/%.c,%.o,$(wildcard $(addprefix $(root)/,$1)))
engine = $(filter-out %avx2.o %avx512.o,$(call objects_of,$(addprefix backends/cpu/, \
    arena.c check.c block/*.c compute/*.c read/*.c write/mover.c kernels/*.c kernels/generic/*.c \
    kernels/neon/*.c))) tests/cpu/reached.o
# Only the plans come from these, so they are built the quickest way.
planner = $(call objects_of,$(addprefix src/,$(addsuffix /*.c,base expr map plan text)) \
    $(addprefix tests/oracle/,elements.c interpreter.c operations.c))
$(planner): CFLAGS += -O0
CC = aarch64-linux-gnu-gcc
CFLAGS = -std=c11 -O2 -pthread -Wall -Wextra -Werror -ffp-contract=off -MMD -D_GNU_SOURCE \
    -DRST_HAVE_NEON -DPACKAGE_VERSION='"cross"' \
    $(addprefix -I$(root)/,include src backends tests tests/cpu/cross)

all: run-kernels run-jobs run-indexed run-programs

run-%: %
	qemu-aarch64 -cpu neoverse-n1 $< >$<.log 2>&1 || { cat $<.log; exit 1; }
	echo "PASS: $< ($$(wc -l <$<.log) tests)"

kernels jobs: tests/cpu/sketch.o
indexed: $(planner) backends/cpu/plan.o backends/cpu/write/stores.o tests/cpu/cross/host.o \
    tests/cpu/trial.o tests/support/guarded.o
kernels jobs indexed: %: tests/cpu/%.o $(engine)
	$(CC) -static -pthread -o $@ $^ -lm

programs: tests/compute/programs.o $(engine) $(planner) backends/cpu/plan.o backends/cpu/write/stores.o \
    $(addprefix tests/,cpu/cross/host.o support/guarded.o \
    $(addprefix oracle/,chain.o layouts.o numbers.o tuples.o values.o))
	$(CC) -static -pthread -o $@ $^ -lm

%.o: %.c
	mkdir -p $(@D)
	$(CC) $(CFLAGS) -c -o $@ $<

-include $(shell find . -name '*.d')
