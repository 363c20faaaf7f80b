## What backends/kernels adds to the build.
