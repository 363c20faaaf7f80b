## What tests/oracle adds to the build.
