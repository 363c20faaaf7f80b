## Users' kernels, and the tests that need DPC++ in DPCPP_PREFIX, which `./dev test sycl` runs.
restrideinclude_HEADERS += include/restride/expr.hpp include/restride/sycl.hpp
dist_doc_DATA += docs/sycl.md

unit_tests += tests/sycl/host_kernels
tests_sycl_host_kernels_SOURCES = tests/sycl/host_kernels.c
tests_sycl_host_kernels_LDADD = $(public_ldadd)

check_PROGRAMS += examples/stencil
examples_stencil_SOURCES = examples/stencil.c
examples_stencil_LDADD = librestride.la $(NO_INSTALL)
if HAVE_SPIRV_COMPILER
check_DATA += examples/stencil.spv
endif
script_tests += tests/sycl/stencil.sh

## As docs/sycl.md tells users to.
user_spirv = $(AM_V_GEN)$(MKDIR_P) $(@D) \
    && $(SPIRV_CLANG) -c -target spir64 -cl-std=CL1.2 -O2 -Xclang -disable-llvm-passes -emit-llvm \
        $< -o $@.bc \
    && $(LLVM_SPIRV) --spirv-max-version=1.2 $@.bc -o $@ && rm $@.bc
examples/stencil.spv: examples/stencil.cl
	$(user_spirv)

sycl_tests = tests/sycl/level_zero.sh tests/sycl/opencl.sh
sycl_link = $(AM_V_GEN)$(MKDIR_P) $(@D) \
    && $(DPCPP_PREFIX)/bin/icpx -fsycl -std=c++17 -O1 -Wall -Wextra -Werror -I$(srcdir)/include \
        -I$(srcdir)/tests $< -o $@ -L.libs -Wl,-rpath,$(abs_builddir)/.libs -lrestride $(OPENCL_LIBS)
sycl_needs = include/restride/sycl.hpp include/restride/expr.hpp \
    include/restride/native.h include/restride.h librestride.la
tests/sycl/interop: tests/sycl/interop.cpp tests/sycl/fixture.hpp $(sycl_needs)
	$(sycl_link)
tests/sycl/manual: tests/sycl/manual.cpp $(sycl_needs)
	$(sycl_link)
tests/sycl/manual.cpp: docs/sycl.md
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -n '/^```cpp$$/,/^```$$/{/^```/!p;}' $< >$@

.PHONY: sycl-programs run-sycl-tests
sycl-programs: tests/sycl/interop tests/sycl/manual examples/stencil examples/stencil.spv \
    tests/conformance/suite tests/with-ze-test-driver
run-sycl-tests:
	@$(MAKE) $(AM_MAKEFLAGS) run-tests T='$(sycl_tests)'

EXTRA_DIST += $(sycl_tests) examples/stencil.cl tests/sycl/common.bash tests/sycl/fixture.hpp \
    tests/sycl/glider.txt tests/sycl/interop.cpp
CLEANFILES += examples/stencil.spv tests/sycl/interop tests/sycl/manual tests/sycl/manual.cpp \
    $(sycl_tests:.sh=.log) $(sycl_tests:.sh=.trs)
clean_folders += tests/sycl/cache
