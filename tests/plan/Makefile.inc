## What tests/plan adds to the build.
