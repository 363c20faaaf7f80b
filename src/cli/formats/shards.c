/* The index of a sharded checkpoint: JSON whose "weight_map" says which safetensors file, beside
 * it, holds each tensor. */
#include "cli/formats/array_file.h"
#include "cli/lists.h"

#include <jansson.h>
#include <stdio.h>

#define WEIGHT_MAP "weight_map"

/* An index may come from anywhere, so it leads to no file outside its own folder. */
static bool is_within_folder(const char *name) {
    size_t length = strlen(name);
    return (name[0] && name[0] != '/' && strncmp(name, "../", 3) != 0 && !strstr(name, "/../") &&
            !has_extension(name, length, ".json ")) ||
           failure("'%s' is not the name of a shard in its folder", name);
}

/* Lists a shard's tensors, but for those that the index takes from another. */
static bool open_shard(array_file *file, const json_t *map, const char *name) {
    const char *slash = strrchr(file->path, '/');
    char *path;
    if (!is_within_folder(name))
        return false;
    if (asprintf(&path, "%.*s%s", slash ? (int)(slash + 1 - file->path) : 0, file->path, name) < 0)
        return memory_failure();
    array_file *shard = append_new(&file->shards, &file->n_shards, sizeof *shard);
    bool ok = shard && array_file_open(shard, path, NULL) &&
              (shard->format == &safetensors_format || failure("%s is not safetensors", path));
    free(path);
    for (size_t i = 0; ok && i < shard->n_arrays; i++) {
        const char *home = json_string_value(json_object_get(map, shard->arrays[i]->name));
        ok = (home && strcmp(home, name) != 0) || array_file_list(file, shard->arrays[i]);
    }
    return ok;
}

/* Where shards differ on a key, the first counts. */
static bool gather_notes(array_file *file) {
    json_t *seen = json_object();
    bool ok = true;
    for (array_file **shard = file->shards; ok && shard < file->shards + file->n_shards; shard++)
        for (size_t i = 0; ok && i < (*shard)->n_notes; i++) {
            const note *own = &(*shard)->notes[i];
            ok = json_object_get(seen, own->key) ||
                 ((json_object_set_new(seen, own->key, json_null()) == 0 || memory_failure()) &&
                  array_file_add_note(file, own->key, own->value));
        }
    json_decref(seen);
    return ok;
}

static int compare_shards(const void *a, const void *b) {
    return strcmp((*(array_file *const *)a)->path, (*(array_file *const *)b)->path);
}

static bool open_shards(array_file *file, json_t *map, const char *wanted, json_t *opened) {
    const char *tensor;
    json_t *value;
    json_object_foreach(map, tensor, value) {
        const char *shard = json_string_value(value);
        if (!shard)
            return failure("'%s' in its " WEIGHT_MAP " is not the name of a file", tensor);
        if (wanted && strcmp(wanted, tensor) != 0)
            continue;
        if (!json_object_get(opened, shard) &&
            !((json_object_set(opened, shard, value) == 0 || memory_failure()) &&
              open_shard(file, map, shard)))
            return false;
        if (!array_file_find(file, tensor))
            return failure("it says that %s holds '%s', which is not there", shard, tensor);
    }
    if (!file->n_shards)
        return true;
    qsort(file->shards, file->n_shards, sizeof *file->shards, compare_shards);
    return gather_notes(file);
}

static bool index_open(array_file *file, const char *wanted) {
    file->handle = json_read((place){file->path, file->descriptor, 0}, file->seen.st_size);
    json_t *map = json_object_get(file->handle, WEIGHT_MAP), *opened = json_object();
    bool ok =
        file->handle &&
        (json_is_object(map) ||
         failure("it has no " WEIGHT_MAP ", so it is not the index of a checkpoint")) &&
        open_shards(file, map, wanted && json_object_get(map, wanted) ? wanted : NULL, opened);
    json_decref(opened);
    return ok;
}

static void index_close(array_file *file) {
    json_decref(file->handle);
}

/* Takes what an index says, and gives the object under `key`. */
static json_t *merge(json_t *root, const output *file, const char *key) {
    const array_file *indices[] = {&file->old, file->source};
    json_t *merged = json_object();
    bool ok = merged != NULL;
    for (size_t i = 0; ok && i < 2; i++) {
        json_t *other =
            indices[i] && indices[i]->format == &index_format ? indices[i]->handle : NULL;
        json_t *part = json_object_get(other, key);
        ok = (!other || json_object_update_missing(root, other) == 0) &&
             (!json_is_object(part) || json_object_update(merged, part) == 0);
    }
    return json_object_set_new(root, key, merged) == 0 && ok ? merged : NULL;
}

static bool fill_index(json_t *root, const output *file) {
    json_t *notes = merge(root, file, "metadata"), *map = merge(root, file, WEIGHT_MAP);
    bool ok = notes && map;
    uint64_t total = 0;
    for (size_t i = 0; i < file->old.n_arrays; i++)
        total += (uint64_t)file->old.arrays[i]->header.data_bytes;
    for (size_t k = 0; ok && k < file->n_shards; k++)
        for (size_t i = 0; ok && i < file->shards[k]->n_arrays; i++) {
            const output_array *array = file->shards[k]->arrays[i];
            const stored_array *replaced = array_file_find(&file->old, array->name);
            total +=
                (uint64_t)(array->header.data_bytes - (replaced ? replaced->header.data_bytes : 0));
            ok = json_object_set_new(map, array->name,
                                     json_string(basename(file->shards[k]->path))) == 0;
        }
    return ok && json_object_set_new(notes, "total_size", json_integer((json_int_t)total)) == 0;
}

static bool index_start(output *file) {
    json_t *root = json_object();
    char *text = is_utf8_name(basename(file->path)) && (fill_index(root, file) || memory_failure())
                     ? json_dumps(root, JSON_INDENT(2))
                     : NULL;
    place draft = output_file_place(file->draft);
    int64_t length = text ? (int64_t)strlen(text) : 0;
    bool ok = text && place_write(draft, text, length) &&
              place_write(place_after(draft, length), "\n", 1);
    free(text);
    json_decref(root);
    return ok;
}

const format_methods index_methods = {
    .open = index_open, .close = index_close, .start = index_start};
