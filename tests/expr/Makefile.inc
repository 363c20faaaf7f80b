## What tests/expr adds to the build.
