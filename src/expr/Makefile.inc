## What src/expr adds to the build.
