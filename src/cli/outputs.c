/* The files that a command writes, in any format. */
#include "cli/outputs.h"

#include "cli/lists.h"
#include "cli/progress.h"

#include <search.h>
#include <unistd.h>

/* Other programs would take a file with one of these for what it is not. */
static const char other_formats[] =
    ".zarr .n5 .pt .pth .ckpt .pkl .pickle .gguf .onnx .pb .tflite .keras .msgpack .mat .jld2 .hdf "
    ".h4 .hdf4 .cdf .grib .grib2 .grb .fits .fit .bp .nii .nrrd .mrc .dcm .vtk .vti .xdmf .root "
    ".csv .tsv .txt .json .jsonl .xml .yaml .xls .xlsx .parquet .arrow .feather .mtx .tif .tiff "
    ".png .jpg .jpeg .bmp .gif .exr .wav .mp4 .zip .tar .gz .bz2 .xz .zst .lz4 .b2nd ";

bool outputs_note_input(outputs *set, const stored_array *input) {
    const stored_array **slot = append(&set->inputs, &set->n_inputs, sizeof *slot);
    if (slot)
        *slot = input;
    return slot != NULL;
}

/* Finds the input that a raw output would overwrite. Nothing else in its file may be lost. */
static bool find_raw_input(const outputs *set, output *file, const struct stat *old) {
    for (size_t i = 0; i < set->n_inputs; i++) {
        const stored_array *input = set->inputs[i], *other = file->raw_input;
        if (!is_same_file(&input->file->seen, old))
            continue;
        if (file->format && !file->format->default_name && file->format != input->file->format)
            return failure("its name says %s, but it is an input in %s format: write under "
                           "another name",
                           file->format->name, input->file->format->name);
        if (input->file->format != &raw_format || (file->format && file->format != &raw_format))
            continue;
        if (other && (other->header.data_offset != input->header.data_offset ||
                      other->header.data_bytes != input->header.data_bytes))
            return failure("it holds several of the inputs: write under another name");
        file->raw_input = input;
    }
    if (file->raw_input && !file->format)
        file->format = &raw_format;
    return true;
}

/* Opens what is there, if there is anything to keep of it. */
static bool open_old(const outputs *set, output *file) {
    struct stat old;
    if (stat(file->path, &old) != 0 || !S_ISREG(old.st_mode) || old.st_size == 0)
        return true;
    if (!find_raw_input(set, file, &old))
        return false;
    if (file->format == &raw_format)
        return true;
    bool is_open = array_file_open(&file->old, file->path, NULL);
    const format *found = file->old.format;
    if (!file->format && found)
        file->format = found;
    if (file->format && !format_is_built(file->format))
        return false;
    if (file->format && file->format->default_name && !(is_open && found == file->format)) {
        if (is_open)
            failure("it is %s, not %s", found->name, file->format->name);
        return failure("%s; so it cannot be added to: remove it first", failure_message());
    }
    if (!is_open || found != file->format)
        array_file_close(&file->old);
    return true;
}

static bool choose_format(const outputs *set, output *file) {
    size_t length = strlen(file->path);
    if (strcmp(file->path, "-") == 0)
        return failure("standard output cannot take a file whole or not at all: name a file, or "
                       "write ./- for one called -");
    file->format = format_of_name(file->path, length);
    if ((file->format && !format_is_built(file->format)) || !open_old(set, file))
        return false;
    if (!file->format && has_extension(file->path, length, other_formats))
        return failure("restride cannot write that format: use .npy, .npz, .safetensors, .h5, .nc "
                       "or .raw");
    if (!file->format)
        file->format = &npy_file_format;
    return true;
}

static output *find_file(outputs *set, const char *path, size_t length) {
    for (size_t i = 0; i < set->n_files; i++)
        if (strncmp(set->files[i]->path, path, length) == 0 && !set->files[i]->path[length])
            return set->files[i];
    char *copy = strndup(path, length);
    output *file = copy ? append_new(&set->files, &set->n_files, sizeof *file) : NULL;
    if (!file) {
        free(copy);
        memory_failure();
        return NULL;
    }
    *file = (output){.path = copy, .scratch = &set->scratch};
    return choose_format(set, file) || failure_in(copy) ? file : NULL;
}

static bool is_file(const char *path, size_t length) {
    char *copy = strndup(path, length);
    struct stat file;
    bool found = copy && stat(copy, &file) == 0 && S_ISREG(file.st_mode);
    free(copy);
    return found;
}

output *outputs_file(outputs *set, const char *argument, const char **name) {
    size_t length = strlen(argument);
    const char *colon = access(argument, F_OK) == 0 ? NULL : strchr(argument, ':');
    for (; colon; colon = strchr(colon + 1, ':'))
        if (format_of_name(argument, (size_t)(colon - argument)) ||
            has_extension(argument, (size_t)(colon - argument), other_formats) ||
            (!format_of_name(argument, length) && is_file(argument, (size_t)(colon - argument))))
            break;
    *name = colon ? colon + 1 : NULL;
    return find_file(set, argument, colon ? (size_t)(colon - argument) : length);
}

output *outputs_shard(outputs *set, output *index, const char *path) {
    output *file = find_file(set, path, strlen(path));
    output **slot = file ? append(&index->shards, &index->n_shards, sizeof *slot) : NULL;
    return slot ? *slot = file : NULL;
}

static bool choose_name(const output *file, const char *given, char **name) {
    const format *kind = file->format;
    if (kind == &index_format)
        return failure("only convert writes an index: name one of its shards");
    if (!kind->default_name && given)
        return failure("a %s file holds one array, which has no name: leave out ':%s'", kind->name,
                       given);
    if (!given && kind->default_name && file->old.n_arrays > 1)
        return failure("it holds several arrays, so say which to write, as in '%s:NAME'",
                       file->path);
    if (given && !*format_bare_name(kind, given))
        return failure("the name after the colon is empty");
    *name = strdup(given                 ? format_bare_name(kind, given)
                   : !kind->default_name ? ""
                   : file->old.n_arrays  ? file->old.arrays[0]->name
                                         : kind->default_name);
    return *name || memory_failure();
}

static output_array *add_named(output *file, const char *name) {
    output_array *array = append_new(&file->arrays, &file->n_arrays, sizeof *array);
    if (!array || !choose_name(file, name, &array->name)) {
        failure_in(file->path);
        return NULL;
    }
    output_array **found = tsearch(array, &file->by_name, compare_names);
    if (found && *found == array)
        return array;
    if (found)
        usage_failure("two outputs go to %s%s%s", file->path, *array->name ? ":" : "", array->name);
    else
        memory_failure();
    return NULL;
}

static bool array_failure(const output *file, const output_array *array) {
    return *array->name ? failure("%s:%s%s: %s", file->path, file->format->root, array->name,
                                  failure_message())
                        : failure_in(file->path);
}

output_array *outputs_add(outputs *set, output *file, const char *name, const npy_type *type,
                          int rank, const int64_t *shape) {
    output_array *array = add_named(file, name);
    if (!array)
        return NULL;
    npy_header *header = &array->header;
    header->rank = rank;
    /* Nothing in a raw file says how a part is stored, so its readers expect it as it was. */
    const npy_header *part = output_is_part(file) ? &file->raw_input->header : NULL;
    bool fortran_order = part && !set->is_order_given ? part->fortran_order : set->fortran_order;
    header->fortran_order = fortran_order && file->format->has_fortran_order && rank > 1;
    if (part && (part->type.dtype ^ type->dtype) == RST_SWAPPED)
        type = &part->type;
    for (int d = 0; d < rank; d++)
        header->shape[d] = shape[d];
    bool (*accept)(output_array *) = file->format->methods->accept;
    bool ok =
        npy_type_copy(&header->type, type) && (!accept || accept(array)) && npy_lay_out(header);
    return ok || array_failure(file, array) ? array : NULL;
}

output_array *outputs_add_copy(outputs *set, output *file, const char *name,
                               const stored_array *original) {
    const npy_header *header = &original->header;
    bool is_reordered = set->fortran_order && file->format->has_fortran_order &&
                        !header->fortran_order && header->rank > 1 && !original->refusal;
    bool is_carried = file->source && file->format == original->file->format &&
                      file->format->default_name && !is_reordered && name &&
                      strcmp(name, original->name) == 0;
    if (!is_carried && original->refusal) {
        failure("%s", original->refusal);
        stored_array_failure(original);
        return NULL;
    }
    output_array *array =
        is_carried ? add_named(file, name)
                   : outputs_add(set, file, name, &header->type, header->rank, header->shape);
    if (array && is_carried) {
        array->header = *header;
        array->is_carried = true;
        if (header->type.descr && !npy_type_copy(&array->header.type, &header->type))
            return NULL;
    }
    return array;
}

static int64_t data_bytes(const output *file, bool carried_too) {
    int64_t total = 0;
    for (size_t i = 0; i < file->n_arrays; i++)
        if ((carried_too || !file->arrays[i]->is_carried) &&
            __builtin_add_overflow(total, file->arrays[i]->header.data_bytes, &total))
            return INT64_MAX;
    return total;
}

/* All outputs on a file system are counted before the first takes any of its space. */
static bool check_room(const outputs *set) {
    struct disk {
        dev_t device;
        int64_t bytes;
    } *disks = calloc(set->n_files + 1, sizeof *disks);
    bool ok = disks || memory_failure();
    for (size_t i = 0, count = 0; ok && i < set->n_files; i++) {
        place draft = output_file_place(&set->drafts[i]);
        struct stat file = {0};
        fstat(draft.descriptor, &file);
        struct disk *disk = disks;
        while (disk < disks + count && disk->device != file.st_dev)
            disk++;
        count += disk == disks + count;
        disk->device = file.st_dev;
        if (__builtin_add_overflow(disk->bytes, data_bytes(set->files[i], false), &disk->bytes))
            disk->bytes = INT64_MAX;
        ok = place_has_room(draft, disk->bytes);
    }
    free(disks);
    return ok;
}

static bool open_draft(outputs *set, output *file) {
    output_file *draft = file->draft = &set->drafts[set->n_drafts++];
    if (!output_file_open(draft, file->path, 0, set->kind))
        return false;
    draft->is_update = file->format->default_name || file->raw_input;
    if (file->old.format)
        draft->old = file->old.seen;
    return true;
}

bool outputs_start(outputs *set) {
    set->drafts = calloc(set->n_files + 1, sizeof *set->drafts);
    bool ok = set->drafts || memory_failure();
    for (size_t i = 0; ok && i < set->n_files; i++)
        ok = open_draft(set, set->files[i]);
    if (!ok || !check_room(set))
        return false;
    set->scratch.beside = set->drafts[0].destination;
    for (size_t i = 0; i < set->n_files; i++)
        progress_expect(data_bytes(set->files[i], true));
    for (size_t i = 0; ok && i < set->n_files; i++) {
        output *file = set->files[i];
        ok = file->format->methods->start(file) || failure_in(file->path);
        for (size_t k = 0; ok && k < file->n_arrays; k++)
            progress_expect(file->arrays[k]->is_spooled ? file->arrays[k]->header.data_bytes : 0);
    }
    return ok;
}

bool outputs_commit(outputs *set, int64_t memory) {
    bool ok = true;
    for (size_t i = 0; ok && i < set->n_files; i++) {
        output *file = set->files[i];
        bool (*finish)(output *, int64_t) = file->format->methods->finish;
        ok = !finish || finish(file, memory) || failure_in(file->path);
    }
    for (size_t i = 0; ok && i < set->n_inputs; i++)
        ok = array_file_is_unchanged(set->inputs[i]->file);
    return ok && output_files_commit(set->n_drafts, set->drafts);
}

void outputs_close(outputs *set) {
    while (set->n_drafts > 0)
        output_file_close(&set->drafts[--set->n_drafts]);
    for (size_t i = 0; i < set->n_files; i++) {
        output *file = set->files[i];
        tdestroy(file->by_name, keep_item);
        for (size_t k = 0; k < file->n_arrays; k++) {
            npy_header_free(&file->arrays[k]->header);
            free(file->arrays[k]->name);
            free(file->arrays[k]);
        }
        array_file_close(&file->old);
        free(file->arrays);
        free(file->shards);
        free(file->path);
        free(file);
    }
    scratch_close(&set->scratch);
    free(set->files);
    free(set->drafts);
    free(set->inputs);
}

rst_expr *output_array_stored(const output_array *array, rst_expr *expr) {
    const npy_header *header = &array->header;
    if ((rst_expr_dtype(expr) ^ header->type.dtype) & RST_SWAPPED)
        expr = rst_cast(expr, header->type.dtype);
    return header->fortran_order ? rst_permute(expr, header->rank, NULL) : expr;
}
