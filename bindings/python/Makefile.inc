## The Python package. `make python` puts it in the folder python, where PYTHONPATH or setup.py
## takes it from. The extension has the core linked in, and finds the plugins beside itself.
PYTHON = python3

python_modules = \
    bindings/python/restride/__init__.py \
    bindings/python/restride/_core.pyi \
    bindings/python/restride/_device_array.py \
    bindings/python/restride/_devices.py \
    bindings/python/restride/_dtypes.py \
    bindings/python/restride/_errors.py \
    bindings/python/restride/_evaluate.py \
    bindings/python/restride/_layout.py \
    bindings/python/restride/_lazy.py \
    bindings/python/restride/_libraries.py \
    bindings/python/restride/_numpy_functions.py \
    bindings/python/restride/_operands.py \
    bindings/python/restride/_routines.py \
    bindings/python/restride/_spelling.py \
    bindings/python/restride/py.typed

EXTRA_LTLIBRARIES += bindings/python/_core.la
bindings_python__core_la_SOURCES = \
    bindings/python/extension/core.h \
    bindings/python/extension/device.c \
    bindings/python/extension/module.c \
    bindings/python/extension/operand.c \
    bindings/python/extension/routine.c \
    bindings/python/extension/runner.c \
    bindings/python/extension/view.c
bindings_python__core_la_CPPFLAGS = $(AM_CPPFLAGS) \
    -isystem "$$('$(PYTHON)' -c 'import sysconfig; print(sysconfig.get_path("include"))')"
bindings_python__core_la_LIBADD = libcore.la
bindings_python__core_la_LDFLAGS = -module -avoid-version -shared -rpath $(libdir) \
    -Wl,--version-script=$(srcdir)/bindings/python/extension/exports.map

.PHONY: python
python: $(BUILT_SOURCES)
	@$(MAKE) $(AM_MAKEFLAGS) bindings/python/_core.la $(plugin_LTLIBRARIES)
	$(AM_V_GEN)rm -rf python && $(MKDIR_P) python/restride/restride
	$(AM_V_at)cp $(python_modules:%=$(srcdir)/%) python/restride
	$(AM_V_at)cp bindings/python/.libs/_core.so python/restride/_core.abi3.so
	$(AM_V_at)cp $(plugin_LTLIBRARIES:plugins/%.la=plugins/.libs/%.so) python/restride/restride

CLEANFILES += bindings/python/_core.la
clean_folders += python
EXTRA_DIST += $(python_modules) bindings/python/extension/exports.map pyproject.toml setup.py
EXTRA_DIST += examples/image_batches.py \
    bindings/python/tests/conftest.py \
    bindings/python/tests/onnx_operators.py \
    bindings/python/tests/support.py \
    bindings/python/tests/test_devices.py \
    bindings/python/tests/test_docs.py \
    bindings/python/tests/test_evaluate.py \
    bindings/python/tests/test_exchange.py \
    bindings/python/tests/test_jax.py \
    bindings/python/tests/test_lazy.py \
    bindings/python/tests/test_onnx.py \
    bindings/python/tests/test_plan.py \
    bindings/python/tests/test_properties.py \
    bindings/python/tests/test_threads.py \
    bindings/python/tests/test_torch.py
