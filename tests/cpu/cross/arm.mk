# For ./dev test arm. These sources need no library, so no configure and no Arm packages either.
VPATH = $(root)
sources = $(wildcard $(addprefix $(root)/backends/cpu/, \
    kernels/neon/*.c kernels/generic/*.c kernels/*.c strided/*.c arena.c))
objects = $(sources:$(root)/%.c=%.o) tests/cpu_strided/trial.o
CC = aarch64-linux-gnu-gcc
CFLAGS = -std=c11 -O2 -pthread -Wall -Wextra -Werror -MMD -D_GNU_SOURCE -DRST_HAVE_NEON \
    $(addprefix -I$(root)/,include backends tests tests/cpu_strided/cross)

all: run-kernels run-jobs

run-%: tests/cpu_strided/%
	qemu-aarch64 -cpu neoverse-n1 $< >$<.log 2>&1 || { cat $<.log; exit 1; }
	echo "PASS: $< ($$(wc -l <$<.log) tests)"

tests/cpu_strided/kernels tests/cpu_strided/jobs: %: %.o $(objects)
	$(CC) -static -pthread -o $@ $^

%.o: %.c
	mkdir -p $(@D)
	$(CC) $(CFLAGS) -c -o $@ $<

-include $(wildcard $(objects:.o=.d) tests/cpu_strided/*.d)
