/* An open file of arrays, in any format. */
#include "cli/formats/array_file.h"

#include "base/checked.h"
#include "cli/lists.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdio.h>
#include <unistd.h>

enum { MOST_SUGGESTED = 5, LONGEST_COMPARED = 120 };

/* Files that people take for one of ours. */
static bool is_no_lookalike(const array_file *file) {
    static const char *const lookalikes[][2] = {
        {"CDF\1", "it is NetCDF-3, and only NetCDF-4 is read: convert it with nccopy -k nc4"},
        {"CDF\2", "it is NetCDF-3, and only NetCDF-4 is read: convert it with nccopy -k nc4"},
        {"CDF\5", "it is CDF-5, and only NetCDF-4 is read: convert it with nccopy -k nc4"},
        {"version https://git-lfs", "it is a Git LFS pointer, not the data: run git lfs pull"},
        {"\x1f\x8b\x08", "it is compressed with gzip: unpack it first"}};
    char start[32] = "";
    if (pread(file->descriptor, start, sizeof start - 1, 0) < 0)
        return failure("%s", strerror(errno));
    for (size_t i = 0; i < sizeof lookalikes / sizeof *lookalikes; i++)
        if (strncmp(start, lookalikes[i][0], strlen(lookalikes[i][0])) == 0)
            return failure("%s", lookalikes[i][1]);
    return true;
}

static bool open_format(array_file *file, const char *wanted) {
    if (wanted && raw_is_description(wanted)) {
        file->format = &raw_format;
        return raw_open(file, wanted);
    }
    size_t length = strlen(file->path);
    const format *named = has_extension(file->path, length, ".json ")
                              ? &index_format
                              : format_of_name(file->path, length);
    const format *kind = format_of_contents(file->descriptor, file->seen.st_size);
    if (file->seen.st_size == 0)
        return failure("the file is empty");
    if (!kind && named != &raw_format && !is_no_lookalike(file))
        return false;
    if (!kind && (!named || named == &raw_format))
        return wanted && strchr(wanted, '[')
                   ? raw_open(file, wanted)
                   : failure("not a .npy, .npz, safetensors or HDF5 file: if it is raw, describe "
                             "its array, as in '%s:float32[512,256]:order=F:offset=4'",
                             file->path);
    file->format = kind ? kind : named;
    return format_is_built(file->format) &&
           file->format->methods->open(file,
                                       wanted ? format_bare_name(file->format, wanted) : NULL);
}

static bool open_descriptor(array_file *file) {
    allow_many_files();
    file->descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* as a pipe would */
    if (file->descriptor < 0 || fstat(file->descriptor, &file->seen) != 0)
        return failure("%s", strerror(errno));
    return S_ISREG(file->seen.st_mode) ||
           failure("%s", S_ISDIR(file->seen.st_mode) ? strerror(EISDIR) : "not a regular file");
}

bool array_file_open(array_file *file, const char *path, const char *wanted) {
    *file = (array_file){.path = strdup(path), .descriptor = -1};
    return file->path ? (open_descriptor(file) && open_format(file, wanted)) || failure_in(path)
                      : memory_failure();
}

/* The longest start that is a file; or else, for the message, the shortest that looks like one. */
static size_t path_length(char *argument) {
    size_t length = strlen(argument), likely = length;
    struct stat file;
    if (stat(argument, &file) == 0)
        return length;
    for (char *colon; (colon = strrchr(argument, ':'));) {
        *colon = 0;
        length = (size_t)(colon - argument);
        if (stat(argument, &file) == 0 && !S_ISDIR(file.st_mode))
            return length;
        if (format_of_name(argument, length) || raw_is_description(colon + 1))
            likely = length;
    }
    return likely;
}

bool array_file_open_argument(array_file *file, const char *argument, const char **name) {
    char *path = strdup(argument);
    *file = (array_file){0};
    *name = NULL;
    if (!path)
        return memory_failure();
    size_t length = path_length(path);
    *(char *)mempcpy(path, argument, length) = 0;
    const char *wanted = argument[length] ? argument + length + 1 : NULL;
    bool ok = array_file_open(file, path, wanted);
    *name = file->format == &raw_format ? NULL : wanted;
    free(path);
    return ok;
}

void array_file_close(array_file *file) {
    if (!file->path)
        return;
    if (file->handle)
        file->format->methods->close(file);
    tdestroy(file->by_name, keep_item);
    for (size_t i = 0; i < file->n_arrays; i++) {
        stored_array *array = file->arrays[i];
        if (array->file != file)
            continue;
        npy_header_free(&array->header);
        free(array->name);
        free(array->refusal);
        free(array);
    }
    for (size_t i = 0; i < file->n_notes; i++) {
        free(file->notes[i].key);
        free(file->notes[i].value);
    }
    for (size_t i = 0; i < file->n_shards; i++) {
        array_file_close(file->shards[i]);
        free(file->shards[i]);
    }
    if (file->descriptor >= 0)
        close(file->descriptor);
    free(file->arrays);
    free(file->notes);
    free(file->shards);
    free(file->path);
    *file = (array_file){0};
}

bool array_file_is_unchanged(const array_file *file) {
    struct stat now;
    for (size_t i = 0; i < file->n_shards; i++)
        if (!array_file_is_unchanged(file->shards[i]))
            return false;
    if (fstat(file->descriptor, &now) != 0)
        return failure("%s: %s", file->path, strerror(errno));
    return is_unchanged(&file->seen, &now) || changed_failure(&file->seen, &now) ||
           failure_in(file->path);
}

/* ---- Its arrays ---- */

static bool enter_name(array_file *file, stored_array *array) {
    stored_array **found = tsearch(array, &file->by_name, compare_names);
    if (!found)
        return memory_failure();
    return *found == array || failure("it holds two arrays called '%s'", array->name);
}

stored_array *array_file_add(array_file *file, const char *name, size_t length) {
    stored_array *array = append_new(&file->arrays, &file->n_arrays, sizeof *array);
    if (!array)
        return NULL;
    array->file = file;
    array->name = strndup(name, length);
    return (array->name ? enter_name(file, array) : memory_failure()) ? array : NULL;
}

bool array_file_list(array_file *file, stored_array *of_shard) {
    stored_array **slot = append(&file->arrays, &file->n_arrays, sizeof *slot);
    if (slot)
        *slot = of_shard;
    return slot && enter_name(file, of_shard);
}

bool array_file_add_note(array_file *file, const char *key, const char *value) {
    note *added = append(&file->notes, &file->n_notes, sizeof *added);
    if (added)
        *added = (note){strdup(key), strdup(value)};
    return (added && added->key && added->value) || memory_failure();
}

bool stored_array_refuse(stored_array *array) {
    array->refusal = strdup(failure_message());
    return array->refusal || memory_failure();
}

bool stored_array_failure(const stored_array *array) {
    return *array->name ? failure("%s:%s%s: %s", array->file->path, array->file->format->root,
                                  array->name, failure_message())
                        : failure_in(array->file->path);
}

stored_array *array_file_find(const array_file *file, const char *name) {
    stored_array **found = tfind(&name, &file->by_name, compare_names);
    return found ? *found : NULL;
}

/* The edits that make `wanted` a part of `name`, and then what is left of `name`. */
static int64_t distance(const char *wanted, const char *name) {
    int64_t row[LONGEST_COMPARED + 1], count = (int64_t)strnlen(wanted, LONGEST_COMPARED);
    int64_t length = (int64_t)strnlen(name, LONGEST_COMPARED), least = count;
    for (int64_t i = 0; i <= count; i++)
        row[i] = i;
    for (int64_t k = 0; k < length; k++) {
        for (int64_t i = 1, diagonal = 0; i <= count; i++) {
            int64_t changed = diagonal + (wanted[i - 1] != name[k]);
            diagonal = row[i];
            row[i] = rsti_min(changed, 1 + rsti_min(row[i], row[i - 1]));
        }
        least = rsti_min(least, row[count]);
    }
    return least * 2 * LONGEST_COMPARED + (count ? llabs(length - count) : 0);
}

/* Adds the nearest names to the failure's message. */
static void suggest(const array_file *file, const char *wanted) {
    struct {
        int64_t distance;
        const char *name;
    } nearest[MOST_SUGGESTED + 1];
    size_t count = 0;
    for (size_t i = 0; i < file->n_arrays; i++) {
        int64_t own = distance(wanted, file->arrays[i]->name);
        size_t at = count;
        for (; at > 0 && nearest[at - 1].distance > own; at--)
            nearest[at] = nearest[at - 1];
        nearest[at].distance = own;
        nearest[at].name = file->arrays[i]->name;
        count += count < MOST_SUGGESTED;
    }
    for (size_t i = 0; i < count; i++)
        failure("%s%s '%s%.200s'", failure_message(), i ? "," : "", file->format->root,
                nearest[i].name);
    if (count < file->n_arrays)
        failure("%s ('restride list' shows all %zu)", failure_message(), file->n_arrays);
}

const stored_array *array_file_pick(const array_file *file, const char *name) {
    const char *bare = name ? format_bare_name(file->format, name) : "";
    const stored_array *array = !name && file->n_arrays == 1 ? file->arrays[0]
                                : name                       ? array_file_find(file, bare)
                                                             : NULL;
    if (array && !array->refusal)
        return array;
    if (array) {
        failure("%s", array->refusal);
        stored_array_failure(array);
    } else if (file->n_arrays == 0) {
        failure("%s: it holds no arrays", file->path);
    } else if (!file->format->default_name) {
        failure("%s: it holds one array, which has no name: leave out ':%s'", file->path, name);
    } else {
        if (name)
            failure("%s: it has no array '%s'; the nearest:", file->path, name);
        else
            failure("%s: it holds several arrays, so write FILE:NAME, with a name such as",
                    file->path);
        suggest(file, bare);
    }
    return NULL;
}

bool stored_array_locate(const stored_array *array, const array_part *part, int64_t memory,
                         scratch *file, place *data) {
    const npy_header *header = &array->header;
    array_part whole = {0};
    memcpy(whole.end, header->shape, sizeof whole.end);
    *data = stored_array_place(array);
    return header->data_offset >= 0 || header->data_bytes == 0 ||
           array->file->format->methods->decode(array, part ? part : &whole, memory, file, data) ||
           stored_array_failure(array);
}
