## What tests/cpu adds to the build.
