## What packaging adds to the build.
