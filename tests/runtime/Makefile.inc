## What tests/runtime adds to the build.
