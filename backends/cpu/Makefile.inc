## What backends/cpu adds to the build.
