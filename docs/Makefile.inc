## The pages that no other folder's fragment installs.
dist_doc_DATA += README.md docs/api.md docs/architecture.md docs/language.md docs/limits.md
dist_doc_DATA += docs/mpi.md docs/python.md docs/runtime.md
