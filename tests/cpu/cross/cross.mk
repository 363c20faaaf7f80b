# For ./dev test arm and ./dev test avx512, which run kernels that this processor may lack. These
# sources need no library, so no configure and no Arm packages either.
VPATH = $(root)
objects_of = $(patsubst $(root)/%.c,%.o,$(wildcard $(addprefix $(root)/,$1)))
backend = $(call objects_of,$(addprefix backends/cpu/,$1))
engine = $(call backend,check.c block/*.c compute/*.c read/*.c write/mover.c kernels/*.c \
    kernels/generic/*.c) tests/cpu/reached.o tests/cpu/cross/host.o
CFLAGS = -std=c11 -O2 -pthread -Wall -Wextra -Werror -ffp-contract=off -MMD -MP -D_GNU_SOURCE \
    -DPACKAGE_VERSION='"cross"' $(addprefix -I$(root)/,include src backends tests tests/cpu/cross)

ifeq ($(target),arm)
CC = aarch64-linux-gnu-gcc
CFLAGS += -DRST_HAVE_NEON
emulator = qemu-aarch64 -cpu neoverse-n1
engine := $(filter-out %avx2.o %avx512.o,$(engine)) $(call backend,kernels/neon/*.c)
else
CFLAGS += -DRST_HAVE_AVX2 -DRST_HAVE_AVX512
emulated = $(call backend,kernels/avx512/*.c)
engine += $(call backend,kernels/avx2/*.c) $(emulated) tests/cpu/cross/avx512/intrinsics.o
# What ./dev test runs itself need not be fast here, and neither need calls of the intrinsics.
$(call backend,compute/*.c kernels/*/*.c): CFLAGS += -O0
$(call backend,kernels/avx2/*.c compute/*avx*.c): CFLAGS += -mavx2 -mf16c
$(emulated) tests/cpu/cross/avx512/intrinsics.o: CFLAGS += -Wno-psabi -I$(root)/tests/cpu/cross/avx512
backends/cpu/kernels/avx512/vbmi.o: CFLAGS += -DEMULATE_VBMI
backends/cpu/kernels/dispatch.o: CFLAGS += '-D__builtin_cpu_supports(feature)=1'
endif

# Only the plans come from these, so they are built the quickest way.
planner = $(call objects_of,$(addprefix src/,$(addsuffix /*.c,base expr map plan text)) \
    $(addprefix tests/oracle/,elements.c interpreter.c operations.c))
$(planner): CFLAGS += -O0

all: run-kernels run-jobs run-indexed run-programs

run-%: %
	$(emulator) ./$< >$<.log 2>&1 || { cat $<.log; exit 1; }
	echo "PASS: $< ($$(wc -l <$<.log) tests)"

kernels jobs: tests/cpu/sketch.o
indexed: $(planner) backends/cpu/plan.o backends/cpu/write/stores.o \
    tests/cpu/trial.o tests/support/guarded.o
kernels jobs indexed: %: tests/cpu/%.o $(engine)
	$(CC) -static -pthread -o $@ $^ -lm

programs: tests/compute/programs.o $(engine) $(planner) backends/cpu/plan.o backends/cpu/write/stores.o \
    $(addprefix tests/,support/guarded.o \
    $(addprefix oracle/,chain.o layouts.o numbers.o tuples.o values.o))
	$(CC) -static -pthread -o $@ $^ -lm

%.o: %.c
	mkdir -p $(@D)
	$(CC) $(CFLAGS) -c -o $@ $<

-include $(shell find . -name '*.d')
