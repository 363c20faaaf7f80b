## The Python package. `make python` puts it in the folder python, where PYTHONPATH or setup.py
## takes it from. The extension has the core linked in, and finds the plugins beside itself.
PYTHON = python3

python_modules = \
    bindings/python/restride/__init__.py \
    bindings/python/restride/__main__.py \
    bindings/python/restride/_ambiguity.py \
    bindings/python/restride/_constants.py \
    bindings/python/restride/_core.pyi \
    bindings/python/restride/_device_array.py \
    bindings/python/restride/_devices.py \
    bindings/python/restride/_dtypes.py \
    bindings/python/restride/_einops.py \
    bindings/python/restride/_errors.py \
    bindings/python/restride/_evaluate.py \
    bindings/python/restride/_labels.py \
    bindings/python/restride/_lazy.py \
    bindings/python/restride/_libraries.py \
    bindings/python/restride/_mappings.py \
    bindings/python/restride/_numpy_functions.py \
    bindings/python/restride/_operands.py \
    bindings/python/restride/_pickling.py \
    bindings/python/restride/_spelling.py \
    bindings/python/restride/_steps.py \
    bindings/python/restride/_sycl.py \
    bindings/python/restride/_tensors.py \
    bindings/python/restride/_threads.py \
    bindings/python/restride/mpi.py \
    bindings/python/restride/operators.py \
    bindings/python/restride/py.typed

EXTRA_LTLIBRARIES += bindings/python/_core.la
bindings_python__core_la_SOURCES = \
    bindings/python/extension/arguments.c \
    bindings/python/extension/core.h \
    bindings/python/extension/device.c \
    bindings/python/extension/dlpack.c \
    bindings/python/extension/functions.c \
    bindings/python/extension/gradient.c \
    bindings/python/extension/graph.c \
    bindings/python/extension/module.c \
    bindings/python/extension/node.c \
    bindings/python/extension/operand.c \
    bindings/python/extension/planning.c \
    bindings/python/extension/run.c \
    bindings/python/extension/runner.c \
    bindings/python/extension/steps.c \
    bindings/python/extension/trace.c \
    bindings/python/extension/view.c
bindings_python__core_la_CPPFLAGS = $(AM_CPPFLAGS) \
    -isystem "$$('$(PYTHON)' -c 'import sysconfig; print(sysconfig.get_path("include"))')"
bindings_python__core_la_LIBADD = libcore.la
bindings_python__core_la_LDFLAGS = -module -avoid-version -shared -rpath $(libdir) \
    -Wl,--version-script=$(srcdir)/bindings/python/extension/exports.map

## The command, from the same objects as bin/restride, but with the core linked in too.
EXTRA_PROGRAMS += bindings/python/command
bindings_python_command_SOURCES = $(bin_restride_SOURCES)
bindings_python_command_LDADD = $(bin_restride_LDADD:librestride.la=libcore.la)
bindings_python_command_DEPENDENCIES = $(bin_restride_DEPENDENCIES) libcore.la

python_plugins = $(plugin_LTLIBRARIES:plugins/%.la=plugins/.libs/%.so)
## Targets that add files to the package.
python_extras =
python_folder = python
python_package = $(python_folder)/restride

.PHONY: python
python: $(BUILT_SOURCES)
	@$(MAKE) $(AM_MAKEFLAGS) bindings/python/_core.la bindings/python/command$(EXEEXT) \
	    $(plugin_LTLIBRARIES)
	$(AM_V_GEN)rm -rf $(python_package) && $(MKDIR_P) $(python_package)/restride
	$(AM_V_at)cp $(python_modules:%=$(srcdir)/%) bindings/python/command $(python_package)
	$(AM_V_at)cp bindings/python/.libs/_core.so $(python_package)/_core.abi3.so
	$(AM_V_at)cp $(python_plugins) $(python_package)/restride
	@$(MAKE) $(AM_MAKEFLAGS) bindings/python/_core.la $(python_extras)

CLEANFILES += bindings/python/_core.la bindings/python/command$(EXEEXT)
clean_folders += python
EXTRA_DIST += $(python_modules) bindings/python/extension/exports.map pyproject.toml setup.py
EXTRA_DIST += examples/image_batches.py \
    bindings/python/tests/conftest.py \
    bindings/python/tests/dpnp_arrays.py \
    bindings/python/tests/onnx_operators.py \
    bindings/python/tests/release-0.1.pickle \
    bindings/python/tests/support.py \
    bindings/python/tests/test_arithmetic.py \
    bindings/python/tests/test_devices.py \
    bindings/python/tests/test_docs.py \
    bindings/python/tests/test_evaluate.py \
    bindings/python/tests/test_exchange.py \
    bindings/python/tests/test_jax.py \
    bindings/python/tests/test_lazy.py \
    bindings/python/tests/test_onnx.py \
    bindings/python/tests/test_operators.py \
    bindings/python/tests/test_package.py \
    bindings/python/tests/test_plan.py \
    bindings/python/tests/test_properties.py \
    bindings/python/tests/test_threads.py \
    bindings/python/tests/test_torch.py
