## What docs adds to the build.
dist_doc_DATA += docs/api.md docs/runtime.md
dist_doc_DATA += docs/python.md
