## The programs of `./dev bench mpi`, which builds them.
EXTRA_PROGRAMS += bench/mpi/exchanges bench/mpi/matrices bench/mpi/scale
bench_mpi_exchanges_SOURCES = bench/mpi/exchanges.c bench/mpi/peers.c bench/mpi/peers.h
bench_mpi_exchanges_CPPFLAGS = $(mpi_cppflags)
bench_mpi_exchanges_LDADD = -lfftw3_mpi -lfftw3 $(mpi_ldadd) $(NO_INSTALL)
bench_mpi_matrices_SOURCES = bench/mpi/matrices.c
bench_mpi_matrices_CPPFLAGS = $(mpi_cppflags)
bench_mpi_matrices_LDADD = -lscalapack-openmpi $(mpi_ldadd) $(NO_INSTALL)
bench_mpi_scale_SOURCES = bench/mpi/scale.c
bench_mpi_scale_CPPFLAGS = $(mpi_cppflags)
bench_mpi_scale_LDADD = $(mpi_ldadd) $(NO_INSTALL)
CLEANFILES += bench/mpi/exchanges bench/mpi/matrices bench/mpi/scale
