## The timed loops of `./dev bench`, which builds them.
EXTRA_LTLIBRARIES += bench/timers.la
bench_timers_la_SOURCES = bench/timers.c src/cli/ceiling.c src/cli/failure.c
bench_timers_la_CFLAGS = $(AM_CFLAGS)
bench_timers_la_LIBADD = librestride.la
bench_timers_la_LDFLAGS = $(test_module_ldflags)
CLEANFILES += bench/timers.la

EXTRA_DIST += bench/cases.json bench/families.json $(srcdir)/bench/speed/*.py
dist_doc_DATA += docs/performance.md docs/speed.svg
