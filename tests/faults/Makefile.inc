## What tests/faults adds to the build.
