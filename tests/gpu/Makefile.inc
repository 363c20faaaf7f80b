## The launch geometry, and the kernels and the OpenCL plugin on PoCL.
if HAVE_SPIRV
unit_tests += tests/gpu/geometry
tests_gpu_geometry_SOURCES = tests/gpu/geometry.c
tests_gpu_geometry_LDADD = libgpu.la $(LDADD)
endif

if HAVE_OPENCL
if HAVE_CMOCKA
check_PROGRAMS += tests/gpu/kernels tests/gpu/plugin
tests_gpu_kernels_SOURCES = tests/gpu/kernels.c
tests_gpu_kernels_LDADD = $(public_ldadd)
tests_gpu_plugin_SOURCES = tests/gpu/plugin.c
tests_gpu_plugin_LDADD = $(public_ldadd) $(OPENCL_LIBS)
EXTRA_tests_gpu_plugin_DEPENDENCIES = tests/gpu/restride-opencl.la

check_LTLIBRARIES += tests/gpu/restride-opencl.la
tests_gpu_restride_opencl_la_SOURCES = $(opencl_sources) tests/gpu/rigging.c tests/gpu/rigging.h
tests_gpu_restride_opencl_la_CPPFLAGS = $(AM_CPPFLAGS) -include gpu/rigging.h
tests_gpu_restride_opencl_la_LIBADD = libgpu.la $(OPENCL_LIBS)
tests_gpu_restride_opencl_la_LDFLAGS = $(test_module_ldflags) \
    -export-symbols-regex '^(rst_backend_entry|rigging_countdown)$$'

## For ./dev races.
check_LTLIBRARIES += tests/gpu/oclgrind.la
tests_gpu_oclgrind_la_SOURCES = tests/gpu/oclgrind.c
tests_gpu_oclgrind_la_LDFLAGS = $(test_module_ldflags)
endif
endif

script_tests += tests/gpu/opencl.sh
dist_doc_DATA += docs/gpu-kernels.md
EXTRA_DIST += tests/gpu/listings.sh
clean_folders += tests/gpu/cache
