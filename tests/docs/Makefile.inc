## What tests/docs adds to the build.
