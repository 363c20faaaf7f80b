## The GPU kernels and their launch geometry, which both GPU plugins link as libgpu.la.

## A module's source is these files, joined. Those after narrow.cl or wide.cl come in both forms.
gpu_shared_cl = backends/kernels/prelude.cl include/restride/params.h \
    include/restride/positions.h backends/kernels/jobs.h \
    backends/kernels/common.cl backends/kernels/rows.cl
gpu_sized_cl = backends/kernels/copy.cl backends/kernels/map.cl
gpu_main_cl = $(gpu_shared_cl) backends/kernels/check.cl backends/kernels/scatter.cl \
    backends/kernels/numbers.cl backends/kernels/combine.cl backends/kernels/atomic32.cl \
    backends/kernels/narrow.cl $(gpu_sized_cl) backends/kernels/gather.cl backends/kernels/tile.cl \
    backends/kernels/wide.cl $(gpu_sized_cl) backends/kernels/gather_wide.cl
gpu_float64_cl = $(gpu_shared_cl) backends/kernels/float64.cl backends/kernels/numbers.cl \
    backends/kernels/combine.cl
gpu_atomic64_cl = $(gpu_shared_cl) backends/kernels/atomic64.cl

gpu_joined = backends/kernels/main.joined backends/kernels/float64.joined \
    backends/kernels/atomic64.joined
gpu_spirv = backends/kernels/main.spv backends/kernels/float64.spv backends/kernels/atomic64.spv

gpu_join = $(AM_V_GEN)$(MKDIR_P) $(@D) && cat $+ >$@
backends/kernels/main.joined: $(gpu_main_cl)
	$(gpu_join)
backends/kernels/float64.joined: $(gpu_float64_cl)
	$(gpu_join)
backends/kernels/atomic64.joined: $(gpu_atomic64_cl)
	$(gpu_join)

## Without a compiler there is no rule, and the release's files serve. LLVM's optimised code
## defeats llvm-spirv, so optimising is left to the driver.
if HAVE_SPIRV_COMPILER
gpu_compile = $(AM_V_GEN)$(MKDIR_P) $(@D) && cat $+ | $(SPIRV_CLANG) -c -x cl -cl-std=CL1.2 \
    -target spir64-unknown-unknown -O2 -Xclang -disable-llvm-passes -emit-llvm - -o $@.bc \
    && $(LLVM_SPIRV) --spirv-max-version=1.2 $@.bc -o $@ && rm $@.bc
backends/kernels/main.spv: $(gpu_main_cl)
	$(gpu_compile)
backends/kernels/float64.spv: $(gpu_float64_cl)
	$(gpu_compile)
backends/kernels/atomic64.spv: $(gpu_atomic64_cl)
	$(gpu_compile)
DISTCLEANFILES += $(gpu_spirv)
endif

backends/kernels/embedded.c: backends/kernels/embed.sh $(gpu_joined) $(gpu_spirv)
	$(AM_V_GEN)$(SHELL) $^ >$@.new && mv $@.new $@

if HAVE_SPIRV
noinst_LTLIBRARIES += libgpu.la
libgpu_la_SOURCES = \
    backends/kernels/boxes.c \
    backends/kernels/builder.c \
    backends/kernels/builder.h \
    backends/kernels/jobs.h \
    backends/kernels/launches.h \
    backends/kernels/modules.c \
    backends/kernels/plan.c \
    backends/kernels/scatters.c \
    backends/kernels/shape.c \
    backends/kernels/shape.h \
    backends/kernels/steps.c \
    backends/kernels/tiles.c
nodist_libgpu_la_SOURCES = backends/kernels/embedded.c
endif

EXTRA_DIST += $(gpu_main_cl) $(gpu_float64_cl) $(gpu_atomic64_cl) $(gpu_spirv) \
    backends/kernels/embed.sh
CLEANFILES += $(gpu_joined) backends/kernels/embedded.c
