## What backends/level_zero adds to the build.
