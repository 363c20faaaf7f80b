## What backends/opencl adds to the build.
