## Tests of what is installed. `./dev test release` runs release.sh.
script_tests += tests/install/symbols.sh

installcheck-local:
	CC='$(CC)' CFLAGS='$(CFLAGS)' LDFLAGS='$(LDFLAGS)' \
	    bash $(srcdir)/tests/install/consumers.sh '$(DESTDIR)$(bindir)' '$(DESTDIR)$(libdir)'

EXTRA_DIST += tests/install/CMakeLists.txt tests/install/consumer.c tests/install/consumers.sh \
    tests/install/release.sh
