## What many tests need. Add tests/support/libsupport.la to a test's _LDADD for guarded buffers.
check_LTLIBRARIES += tests/support/libsupport.la
tests_support_libsupport_la_SOURCES = \
    tests/support/child.h \
    tests/support/guarded.c tests/support/guarded.h \
    tests/support/random.h \
    tests/support/testing.h
