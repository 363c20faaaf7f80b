## What tests/install adds to the build.
