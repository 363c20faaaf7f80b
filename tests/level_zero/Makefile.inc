## What tests/level_zero adds to the build.
