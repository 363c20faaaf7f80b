## What docs adds to the build.
dist_doc_DATA += docs/python.md
dist_doc_DATA += README.md docs/api.md docs/architecture.md docs/language.md docs/runtime.md
dist_doc_DATA += docs/limits.md
