## The GPU kernels and their launch geometry, which both GPU plugins link as libgpu.la.

## A module's source is these files, joined. Those after narrow.cl or wide.cl come in both forms.
gpu_shared_cl = backends/gpu/prelude.cl include/restride/params.h include/restride/positions.h \
    include/restride/numbers.h backends/gpu/jobs.h backends/gpu/common.cl
gpu_sized_cl = backends/gpu/walks.cl backends/gpu/stages.cl backends/gpu/copy.cl backends/gpu/map.cl
gpu_main_cl = $(gpu_shared_cl) backends/gpu/check.cl backends/gpu/runs.cl \
    backends/gpu/narrow.cl $(gpu_sized_cl) backends/gpu/gather.cl backends/gpu/sides.cl \
    backends/gpu/tile.cl backends/gpu/wide.cl $(gpu_sized_cl) backends/gpu/lookups.cl \
    backends/gpu/gather_wide.cl backends/gpu/rows.cl backends/gpu/scatter.cl backends/gpu/sort.cl \
    backends/gpu/combine.cl backends/gpu/atomic32.cl
gpu_float64_cl = backends/gpu/float64.cl $(gpu_shared_cl) backends/gpu/rows.cl \
    backends/gpu/combine.cl
gpu_atomic64_cl = $(gpu_shared_cl) backends/gpu/rows.cl backends/gpu/atomic64.cl
gpu_compute_cl = $(gpu_shared_cl) backends/gpu/narrow.cl backends/gpu/walks.cl \
    backends/gpu/sides.cl backends/gpu/wide.cl backends/gpu/stages.cl backends/gpu/lookups.cl \
    backends/gpu/rounding.cl backends/gpu/operations.cl backends/gpu/compute.cl
gpu_compute32_cl = backends/gpu/lanes4.cl $(gpu_compute_cl)
gpu_compute64_cl = backends/gpu/lanes1.cl $(gpu_compute_cl)
gpu_compute_float64_cl = backends/gpu/float64.cl $(gpu_compute64_cl)

gpu_joined = backends/gpu/main.joined backends/gpu/float64.joined backends/gpu/atomic64.joined \
    backends/gpu/compute32.joined backends/gpu/compute64.joined backends/gpu/compute_float64.joined
gpu_spirv = $(gpu_joined:.joined=.spv)

gpu_join = $(AM_V_GEN)$(MKDIR_P) $(@D) && cat $+ >$@
backends/gpu/main.joined: $(gpu_main_cl)
	$(gpu_join)
backends/gpu/float64.joined: $(gpu_float64_cl)
	$(gpu_join)
backends/gpu/atomic64.joined: $(gpu_atomic64_cl)
	$(gpu_join)
backends/gpu/compute32.joined: $(gpu_compute32_cl)
	$(gpu_join)
backends/gpu/compute64.joined: $(gpu_compute64_cl)
	$(gpu_join)
backends/gpu/compute_float64.joined: $(gpu_compute_float64_cl)
	$(gpu_join)

## Without a compiler there is no rule, and the release's files serve. LLVM's optimised code
## defeats llvm-spirv, so optimising is left to the driver.
if HAVE_SPIRV_COMPILER
gpu_compile = $(AM_V_GEN)$(MKDIR_P) $(@D) && cat $+ | $(SPIRV_CLANG) -c -x cl -cl-std=CL1.2 \
    -target spir64-unknown-unknown -O2 -Xclang -disable-llvm-passes -emit-llvm - -o $@.bc \
    && $(LLVM_SPIRV) --spirv-max-version=1.2 $@.bc -o $@ && rm $@.bc
backends/gpu/main.spv: $(gpu_main_cl)
	$(gpu_compile)
backends/gpu/float64.spv: $(gpu_float64_cl)
	$(gpu_compile)
backends/gpu/atomic64.spv: $(gpu_atomic64_cl)
	$(gpu_compile)
backends/gpu/compute32.spv: $(gpu_compute32_cl)
	$(gpu_compile)
backends/gpu/compute64.spv: $(gpu_compute64_cl)
	$(gpu_compile)
backends/gpu/compute_float64.spv: $(gpu_compute_float64_cl)
	$(gpu_compile)
DISTCLEANFILES += $(gpu_spirv)
endif

backends/gpu/embedded.c: backends/gpu/embed.sh $(gpu_joined) $(gpu_spirv)
	$(AM_V_GEN)$(SHELL) $^ >$@.new && mv $@.new $@

if HAVE_SPIRV
noinst_LTLIBRARIES += libgpu.la
libgpu_la_SOURCES = \
    backends/gpu/boxes.c \
    backends/gpu/builder.c \
    backends/gpu/builder.h \
    backends/gpu/computes.c \
    backends/gpu/formula.h \
    backends/gpu/formulas.c \
    backends/gpu/jobs.h \
    backends/gpu/launches.h \
    backends/gpu/modules.c \
    backends/gpu/plan.c \
    backends/gpu/runs.c \
    backends/gpu/scatters.c \
    backends/gpu/shape.c \
    backends/gpu/shape.h \
    backends/gpu/sides.c \
    backends/gpu/steps.c \
    backends/gpu/swizzles.c \
    backends/gpu/tiles.c \
    backends/gpu/tiling.c \
    backends/gpu/tiling.h
nodist_libgpu_la_SOURCES = backends/gpu/embedded.c
endif

EXTRA_DIST += $(gpu_main_cl) $(gpu_float64_cl) $(gpu_atomic64_cl) $(gpu_compute32_cl) \
    backends/gpu/lanes1.cl $(gpu_spirv) backends/gpu/embed.sh
CLEANFILES += $(gpu_joined) backends/gpu/embedded.c
