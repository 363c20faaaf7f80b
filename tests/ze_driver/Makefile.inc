## What tests/ze_driver adds to the build.
