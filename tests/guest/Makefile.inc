## What tests/guest adds to the build.
