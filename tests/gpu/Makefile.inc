## What tests/gpu adds to the build.
