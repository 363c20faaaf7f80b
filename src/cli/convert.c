/* restride convert: writes every array of a file to another, through the first rule that matches.
 */
#include "cli/commands.h"
#include "cli/engine/engine.h"
#include "cli/failure.h"
#include "cli/progress.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define INDEX_SUFFIX ".safetensors.index.json"

typedef struct conversion {
    const options *line;
    array_file source;
    const char **expressions; /* for each array; NULL if no rule matches it */
    output_array **targets;
    outputs set;
    output *file;
    const char *name; /* after the colon of -o */
    engine machine;
} conversion;

/* A name in an HDF5 file matches with or without its first slash. */
static bool matches(const char *glob, const stored_array *array, bool *is_match) {
    char *full;
    if (asprintf(&full, "%s%s", array->file->format->root, array->name) < 0)
        return memory_failure();
    *is_match = strcmp(glob, full) == 0 || strcmp(glob, array->name) == 0 ||
                fnmatch(glob, full, 0) == 0 || fnmatch(glob, array->name, 0) == 0;
    free(full);
    return true;
}

/* Within its format, a link stays a link. */
static bool is_written(const conversion *c, size_t index) {
    return !c->source.arrays[index]->is_link || c->file->format != c->source.format || c->name;
}

static bool apply_rule(conversion *c, const char *rule) {
    char *glob = strndup(rule, strcspn(rule, "="));
    bool ok = glob || memory_failure(), has_match = false, has_own = false;
    for (size_t i = 0; ok && i < c->source.n_arrays; i++) {
        bool is_match = false;
        ok = !is_written(c, i) || matches(glob, c->source.arrays[i], &is_match);
        has_match |= is_match;
        if (is_match && !c->expressions[i]) {
            c->expressions[i] = strchr(rule, '=') + 1;
            has_own = true;
        }
    }
    if (ok && !has_match)
        ok = failure("--map: '%s' matches nothing in %s: 'restride list' shows the names", glob,
                     c->source.path);
    else if (ok && !has_own)
        ok =
            failure("--map: all that '%s' matches is taken by an earlier rule: put it first", glob);
    free(glob);
    return ok;
}

/* Close the job whatever the result. */
static bool open_job(job *work, const char *expression, const stored_array *array) {
    *work = (job){0};
    return ((!array->refusal || failure("%s", array->refusal)) &&
            job_open_on(work, expression, array) &&
            (work->n_outputs == 1 ||
             failure("'%s' gives %zu arrays, not one", expression, work->n_outputs))) ||
           stored_array_failure(array);
}

static bool add_array(conversion *c, size_t index, output *file, const char *given) {
    const stored_array *array = c->source.arrays[index];
    const char *name = given || !file->format->default_name || !*array->name ? given : array->name;
    output_array **target = &c->targets[index];
    if (c->expressions[index]) {
        job work;
        if (open_job(&work, c->expressions[index], array))
            *target = engine_add_output(&work, 0, &c->set, file, name);
        job_close(&work);
    } else {
        *target = outputs_add_copy(&c->set, file, name, array);
    }
    if (*target)
        (*target)->original = array;
    return *target && outputs_note_input(&c->set, array);
}

/* Shards keep their names if their index does, and are otherwise named after it. */
static output *add_shard(conversion *c, output *index, const array_file *from, size_t number,
                         size_t count) {
    const char *name = basename(index->path);
    size_t length = strlen(index->path);
    bool keeps_name = c->source.n_shards && strcmp(name, basename(c->source.path)) == 0;
    length -= has_extension(index->path, length, INDEX_SUFFIX " ") ? strlen(INDEX_SUFFIX)
              : has_extension(index->path, length, ".index.json ") ? strlen(".index.json")
                                                                   : 0;
    char *path;
    if ((keeps_name ? asprintf(&path, "%.*s%s", (int)(name - index->path), index->path,
                               basename(from->path))
                    : asprintf(&path, "%.*s-%05zu-of-%05zu.safetensors", (int)length, index->path,
                               number, count)) < 0) {
        memory_failure();
        return NULL;
    }
    output *shard = outputs_shard(&c->set, index, path);
    free(path);
    return shard;
}

static bool add_arrays_of(conversion *c, const array_file *from, output *file, const char *name) {
    bool ok = file != NULL;
    /* An array that gets another name leaves its file's structure behind. */
    if (ok && !name)
        file->source = from;
    for (size_t i = 0; ok && i < c->source.n_arrays; i++)
        if (is_written(c, i) && (from == &c->source || c->source.arrays[i]->file == from))
            ok = add_array(c, i, file, name);
    return ok;
}

static bool choose_output(conversion *c) {
    const array_file *source = &c->source;
    if (!outputs_note_input(&c->set, source->arrays[0]) ||
        !(c->file = outputs_file(&c->set, c->line->outputs[0], &c->name)))
        return false;
    if (source->n_arrays > 1 && (c->name || !c->file->format->default_name))
        return failure("%s takes one array, and %s has %zu: pick one with 'restride run'",
                       c->line->outputs[0], source->path, source->n_arrays);
    return source->format != &npy_file_format || !npy_has_more(source) ||
           failure("%s: more arrays were saved after its first, and have no names: save them with "
                   "np.savez, or take only the first with 'restride run'",
                   source->path);
}

static bool add_outputs(conversion *c) {
    const array_file *source = &c->source;
    output *file = c->file;
    const char *name = c->name;
    if (file->format != &index_format)
        return add_arrays_of(c, source, file, name);
    file->source = source;
    size_t count = source->n_shards ? source->n_shards : 1;
    bool ok = true;
    for (size_t k = 0; ok && k < count; k++) {
        const array_file *from = source->n_shards ? source->shards[k] : source;
        ok = add_arrays_of(c, from, add_shard(c, file, from, k + 1, count), name);
    }
    return ok;
}

static bool write_array(conversion *c, size_t index) {
    const stored_array *array = c->source.arrays[index];
    const npy_header *from = &array->header, *to = &c->targets[index]->header;
    const char *expression = c->expressions[index];
    if (c->targets[index]->is_carried)
        return true;
    if (!expression && from->data_offset >= 0 && from->fortran_order == to->fortran_order &&
        from->type.dtype == to->type.dtype)
        return place_copy(c->targets[index]->data, stored_array_place(array), to->data_bytes);
    job work;
    bool ok = open_job(&work, expression ? expression : "x", array) &&
              engine_run(&c->machine, &work, &c->targets[index]);
    job_close(&work);
    return ok;
}

static bool convert(conversion *c) {
    size_t count = c->source.n_arrays;
    c->expressions = calloc(count, sizeof *c->expressions);
    c->targets = calloc(count, sizeof *c->targets);
    bool ok = ((c->expressions && c->targets) || memory_failure()) && choose_output(c);
    for (size_t k = 0; ok && k < c->line->n_rules; k++)
        ok = apply_rule(c, c->line->rules[k]);
    ok = ok && add_outputs(c) && engine_open(&c->machine, c->line, &c->set.scratch) &&
         outputs_start(&c->set);
    for (size_t i = 0; ok && i < count; i++)
        ok = !is_written(c, i) || write_array(c, i);
    return ok && outputs_commit(&c->set, c->machine.memory);
}

bool command_convert(const options *line) {
    if (line->n_outputs > 1)
        return usage_failure("convert takes one -o");
    conversion c = {.line = line,
                    .set = {.fortran_order = line->fortran_order,
                            .is_order_given = line->given & OPTION_ORDER}};
    const char *name;
    bool ok = array_file_open_argument(&c.source, line->expression, &name);
    if (ok && name)
        ok = usage_failure("convert takes a whole file: for one array, use 'restride run'");
    progress_start(stderr);
    ok = ok && (c.source.n_arrays || failure("%s: it holds no arrays", c.source.path)) &&
         convert(&c);
    progress_end();
    engine_close(&c.machine);
    outputs_close(&c.set);
    array_file_close(&c.source);
    free(c.targets);
    free(c.expressions);
    return ok;
}
