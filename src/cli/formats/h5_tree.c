/* Lists the links of an HDF5 file. */
#include "cli/formats/h5.h"
#include "cli/lists.h"

#include <search.h>
#include <stdio.h>

enum { MOST_DEPTH = 256 };

typedef struct walk {
    h5_tree *tree;
    const char *path;
    int depth;
    bool has_failed; /* with a message of ours */
} walk;

static int compare_objects(const void *a, const void *b) {
    return memcmp(a, b, sizeof(hobj_ref_t));
}

static bool add_link(const walk *in, hid_t group, const char *name, bool is_hard);

static herr_t visit(hid_t group, const char *name, const H5L_info_t *about, void *user) {
    walk *in = user;
    in->has_failed = !add_link(in, group, name, about->type == H5L_TYPE_HARD);
    return in->has_failed ? -1 : 0;
}

static bool add_members(walk in, hid_t group) {
    unsigned order = 0;
    hid_t made_with = H5Gget_create_plist(group);
    H5Pget_link_creation_order(made_with, &order);
    h5_close(made_with);
    if (in.depth > MOST_DEPTH)
        return failure("its groups are nested more than %d deep", MOST_DEPTH);
    herr_t status = H5Literate(group, order ? H5_INDEX_CRT_ORDER : H5_INDEX_NAME, H5_ITER_INC, NULL,
                               visit, &in);
    return !in.has_failed && h5_did(status, "list a group");
}

static bool add_object(const walk *in, hid_t group, const char *name, h5_link *link) {
    if (!h5_did(H5Rcreate(&link->object, group, name, H5R_OBJECT, -1), "find an object"))
        return false;
    h5_link **first = tsearch(link, &in->tree->by_object, compare_objects);
    if (!first)
        return memory_failure();
    if (*first != link) {
        link->kind = H5_ALIAS;
        link->target = (*first)->path;
        return true;
    }
    hid_t object = H5Oopen(group, name, H5P_DEFAULT);
    if (!h5_did(object, "open an object"))
        return failure_in(link->path);
    H5I_type_t type = H5Iget_type(object);
    link->kind = type == H5I_GROUP ? H5_GROUP : type == H5I_DATASET ? H5_DATASET : H5_NAMED_TYPE;
    bool ok = type != H5I_GROUP ||
              add_members((walk){in->tree, link->path, in->depth + 1, false}, object);
    h5_close(object);
    return ok;
}

static bool add_link(const walk *in, hid_t group, const char *name, bool is_hard) {
    h5_link *link = append_new(&in->tree->links, &in->tree->count, sizeof *link);
    char *path;
    if (!link || asprintf(&path, "%s%s%s", in->path, in->depth > 1 ? "/" : "", name) < 0)
        return memory_failure();
    link->path = path;
    link->kind = H5_SYMBOLIC;
    return !is_hard || add_object(in, group, name, link);
}

bool h5_tree_read(h5_tree *tree, hid_t file) {
    *tree = (h5_tree){.file = file};
    return add_link(&(walk){tree, "", 0, false}, file, "/", true);
}

const h5_link *h5_tree_find(const h5_tree *tree, hobj_ref_t object) {
    h5_link **found = tfind(&object, &tree->by_object, compare_objects);
    return found ? *found : NULL;
}

void h5_tree_free(h5_tree *tree) {
    tdestroy(tree->by_object, keep_item);
    for (size_t k = 0; k < tree->count; k++) {
        free(tree->links[k]->path);
        free(tree->links[k]);
    }
    free(tree->links);
}
