## How other builds, and a site's tools, find an installation.
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = packaging/restride.pc

cmakedir = $(libdir)/cmake/restride
cmake_DATA = packaging/restride-config.cmake packaging/restride-config-version.cmake

## A module file's name is its version.
modulefiledir = $(datadir)/modulefiles/restride
modulefile_DATA = packaging/$(VERSION)
CLEANFILES += $(modulefile_DATA)
packaging/$(VERSION): packaging/modulefile
	$(AM_V_GEN)cp packaging/modulefile $@

EXTRA_DIST += packaging/librestride.map packaging/plugin.map
EXTRA_DIST += packaging/librestride.symbols packaging/spack/package.py
dist_doc_DATA += docs/install.md
