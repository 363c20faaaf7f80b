## What tests/mpi adds to the build.
