## What src/mpi adds to the build.
