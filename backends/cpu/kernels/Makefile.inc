## What backends/cpu/kernels adds to the build.
