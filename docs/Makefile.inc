## The pages that no other folder's fragment installs.
dist_doc_DATA += README.md docs/api.md docs/architecture.md docs/language.md docs/limits.md
dist_doc_DATA += docs/mpi.md docs/python.md docs/runtime.md docs/testing.md docs/tutorial.md
dist_doc_DATA += CHANGELOG.md CONTRIBUTING.md

picturesdir = $(docdir)/pictures
dist_pictures_DATA = \
    docs/pictures/compute.svg \
    docs/pictures/first.svg \
    docs/pictures/pad.svg \
    docs/pictures/rearrange.svg \
    docs/pictures/roll.svg
EXTRA_DIST += docs/pictures/draw.bash
