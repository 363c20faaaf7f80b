/* .npz: a zip archive of .npy files, through libzip, which checks each one's CRC. */
#include "base/checked.h"
#include "cli/failure.h"
#include "cli/formats/array_file.h"
#include "cli/progress.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zip.h>

enum { BUFFER_BYTES = 1 << 19, SUFFIX_BYTES = sizeof ".npy" - 1 };

/* ---- A range of an open file, as a source of libzip's ---- */

typedef struct range {
    place start;
    int64_t bytes, read_at, write_at;
    zip_error_t error;
    zip_t *archive; /* that was opened on it, if any */
} range;

static zip_int64_t io_error(range *part) {
    zip_error_set(&part->error, ZIP_ER_READ, errno);
    return -1;
}

static zip_int64_t seek(range *part, int64_t *at, void *data, zip_uint64_t length) {
    zip_int64_t to = zip_source_seek_compute_offset((zip_uint64_t)*at, (zip_uint64_t)part->bytes,
                                                    data, length, &part->error);
    *at = to < 0 ? *at : to;
    return to < 0 ? -1 : 0;
}

static zip_int64_t serve_range(void *user, void *data, zip_uint64_t length, zip_source_cmd_t what) {
    range *part = user;
    int64_t count = (int64_t)length;
    switch (what) {
    case ZIP_SOURCE_SUPPORTS:
        return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_STAT:
        zip_stat_init(data);
        ((zip_stat_t *)data)->size = (zip_uint64_t)part->bytes;
        ((zip_stat_t *)data)->valid = ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
    case ZIP_SOURCE_OPEN:
        return part->read_at = 0;
    case ZIP_SOURCE_READ:
        count = rsti_min(count, part->bytes - part->read_at);
        part->read_at += count;
        return place_read(place_after(part->start, part->read_at - count), data, count)
                   ? count
                   : io_error(part);
    case ZIP_SOURCE_WRITE:
        part->write_at += count;
        part->bytes = rsti_max(part->bytes, part->write_at);
        if (place_write(place_after(part->start, part->write_at - count), data, count))
            return count;
        zip_error_set(&part->error, ZIP_ER_WRITE, errno);
        return -1;
    case ZIP_SOURCE_SEEK:
        return seek(part, &part->read_at, data, length);
    case ZIP_SOURCE_SEEK_WRITE:
        return seek(part, &part->write_at, data, length);
    case ZIP_SOURCE_TELL:
        return part->read_at;
    case ZIP_SOURCE_TELL_WRITE:
        return part->write_at;
    case ZIP_SOURCE_ERROR:
        return zip_error_to_data(&part->error, data, length);
    case ZIP_SOURCE_FREE:
        zip_error_fini(&part->error);
        free(part);
        return 0;
    default: /* a draft needs no commit and no rollback */
        return 0;
    }
}

static zip_source_t *source_of(place start, int64_t bytes, range **part) {
    if (!(*part = malloc(sizeof **part)))
        return NULL;
    **part = (range){.start = start, .bytes = bytes};
    zip_error_init(&(*part)->error);
    zip_source_t *source = zip_source_function_create(serve_range, *part, NULL);
    if (!source)
        free(*part);
    return source;
}

/* The archive owns the range. NULL after a failure. */
static range *open_archive(place start, int64_t bytes, int flags) {
    zip_error_t error;
    zip_error_init_with_code(&error, ZIP_ER_MEMORY);
    range *whole;
    zip_source_t *source = source_of(start, bytes, &whole);
    zip_t *archive = source ? zip_open_from_source(source, flags, &error) : NULL;
    if (archive) {
        whole->archive = archive;
    } else {
        failure("cannot open it as a zip archive%s: %s",
                zip_error_code_zip(&error) == ZIP_ER_NOZIP ? ", so it may be truncated" : "",
                zip_error_strerror(&error));
        zip_source_free(source);
    }
    zip_error_fini(&error);
    return archive ? whole : NULL;
}

static zip_t *archive_of(const array_file *file) {
    return ((const range *)file->handle)->archive;
}

static zip_stat_t about_entry(const array_file *file, int64_t entry) {
    zip_stat_t about;
    zip_stat_init(&about);
    zip_stat_index(archive_of(file), (zip_uint64_t)entry, 0, &about);
    return about;
}

static bool is_compressed(const stored_array *array) {
    return about_entry(array->file, array->entry).comp_method != ZIP_CM_STORE;
}

/* ---- Reading ---- */

/* The length of the array's name, or -1 for an entry that is none. */
static int64_t name_length(const char *entry) {
    int64_t length = (int64_t)strlen(entry) - SUFFIX_BYTES;
    return length >= 0 && strcmp(entry + length, ".npy") == 0 ? length : -1;
}

static bool read_exactly(zip_file_t *entry, void *data, int64_t bytes) {
    zip_int64_t got = zip_fread(entry, data, (zip_uint64_t)bytes);
    if (got < 0)
        return failure("cannot unpack it: %s", zip_file_strerror(entry));
    return got == bytes || failure("truncated: it is shorter than the archive says");
}

/* Leaves the entry open at its data. Close it whatever the result. */
static bool open_entry(const stored_array *array, zip_file_t **entry, npy_header *header) {
    zip_t *archive = archive_of(array->file);
    zip_stat_t about;
    *header = (npy_header){0};
    *entry = zip_fopen_index(archive, (zip_uint64_t)array->entry, 0);
    if (!*entry || zip_stat_index(archive, (zip_uint64_t)array->entry, 0, &about) != 0)
        return failure("cannot unpack it: %s", zip_strerror(archive));
    if (about.size > INT64_MAX)
        return failure("its size overflows 64 bits");
    char prefix[NPY_PREFIX_BYTES] = "";
    int64_t size = (int64_t)about.size, known = rsti_min(size, NPY_PREFIX_BYTES);
    if (!read_exactly(*entry, prefix, known))
        return false;
    size_t bytes = npy_header_bytes(prefix, size);
    char *text = malloc(bytes + 1);
    bool ok = (text || memory_failure()) &&
              read_exactly(*entry, mempcpy(text, prefix, (size_t)known), (int64_t)bytes - known) &&
              npy_parse(text, bytes, size, header);
    free(text);
    return ok;
}

static bool describe(stored_array *array) {
    zip_file_t *entry;
    bool ok = open_entry(array, &entry, &array->header);
    if (entry)
        zip_fclose(entry);
    array->header.data_offset = -1;
    return ok || stored_array_refuse(array);
}

static bool npz_open(array_file *file, const char *wanted) {
    file->handle =
        open_archive((place){file->path, file->descriptor, 0}, file->seen.st_size, ZIP_RDONLY);
    zip_t *archive = file->handle ? archive_of(file) : NULL;
    bool ok = archive != NULL;
    for (zip_int64_t k = 0; ok && k < zip_get_num_entries(archive, 0); k++) {
        const char *name = zip_get_name(archive, (zip_uint64_t)k, 0);
        if (!name)
            return failure("cannot read its names: %s", zip_strerror(archive));
        if (has_extension(name, strlen(name), "/data.pkl "))
            return failure("it is a pickle of PyTorch's: save it as .safetensors");
        if (name_length(name) < 0)
            continue;
        stored_array *array = array_file_add(file, name, (size_t)name_length(name));
        if (!array)
            return false;
        array->entry = k;
        ok = (wanted && strcmp(wanted, array->name) != 0) || describe(array);
    }
    return ok;
}

static void npz_close(array_file *file) {
    zip_discard(archive_of(file));
}

/* The CRC is of the whole entry, so all of it is read, to its very end. One that is not compressed
 * is then used where it lies, which shows only in what libzip reads. */
static bool npz_decode(const stored_array *array, const array_part *part, int64_t memory,
                       scratch *file, place *copy) {
    (void)part, (void)memory;
    int64_t bytes = array->header.data_bytes;
    char *buffer = malloc(BUFFER_BYTES);
    zip_file_t *entry;
    npy_header again;
    const range *whole = array->file->handle;
    bool is_packed = is_compressed(array);
    bool ok = open_entry(array, &entry, &again) && (buffer || memory_failure());
    *copy = place_after(whole->start, whole->read_at);
    ok = ok && (!is_packed || scratch_take(file, bytes, bytes, copy));
    progress_expect(bytes);
    for (int64_t done = 0; ok && done < bytes; done += BUFFER_BYTES) {
        int64_t count = rsti_min(BUFFER_BYTES, bytes - done);
        ok = read_exactly(entry, buffer, count) &&
             (!is_packed || place_write(place_after(*copy, done), buffer, count));
        progress_add(is_packed ? 0 : count);
    }
    ok = ok && (is_packed || whole->read_at - copy->offset == bytes ||
                failure("cannot find its data in the archive"));
    for (zip_int64_t got = 1; ok && got > 0;)
        ok = (got = zip_fread(entry, buffer, BUFFER_BYTES)) >= 0 ||
             failure("cannot unpack it: %s", zip_file_strerror(entry));
    if (entry)
        zip_fclose(entry);
    npy_header_free(&again);
    free(buffer);
    return ok;
}

/* ---- Writing ---- */

static bool npz_accept(output_array *array) {
    return npy_accept(array) && is_utf8_name(array->name);
}

/* It is if the array that it comes from or replaces was. */
static bool will_be_compressed(const output *file, const output_array *array) {
    const stored_array *like = array->original;
    if (!like || like->file->format != &npz_format)
        like = array_file_find(&file->old, array->name);
    return like && is_compressed(like);
}

/* Each new entry is made whole in the intermediate file, where libzip reads it. So it needs room
 * there, and in the draft. */
static bool npz_start(output *file) {
    int64_t least = 0;
    for (size_t k = 0; k < file->n_arrays; k++) {
        const output_array *array = file->arrays[k];
        for (int copies = array->is_carried ? 0 : 2 - will_be_compressed(file, array); copies--;)
            least += rsti_min(array->header.data_bytes, INT64_MAX - least);
    }
    bool ok = place_has_room(output_file_place(file->draft), least);
    for (size_t k = 0; ok && k < file->n_arrays; k++) {
        output_array *array = file->arrays[k];
        npy_header *header = &array->header;
        char *text;
        if (array->is_carried)
            continue;
        ok = npy_format(header, &text);
        int64_t bytes = ok ? header->data_offset + header->data_bytes : 0;
        ok = ok && scratch_take(file->scratch, bytes, bytes, &array->data) &&
             place_write(array->data, text, header->data_offset);
        free(text);
        array->data.offset += header->data_offset;
        array->is_spooled = true;
    }
    return ok;
}

typedef struct builder {
    zip_t *archive;
    int64_t bytes; /* the least that it will take */
} builder;

static bool add_entry(builder *made, const char *name, zip_source_t *source, zip_int32_t method) {
    zip_int64_t index = source ? zip_file_add(made->archive, name, source, ZIP_FL_ENC_UTF_8) : -1;
    if (index < 0)
        zip_source_free(source);
    /* Naming the method that an entry has already would make libzip pack it again. */
    return (index >= 0 &&
            (method == ZIP_CM_DEFAULT ||
             zip_set_file_compression(made->archive, (zip_uint64_t)index, method,
                                      method == ZIP_CM_DEFLATE ? 6 /* as NumPy */ : 0) == 0)) ||
           failure("cannot add '%s': %s", name, zip_strerror(made->archive));
}

static bool carry_entry(builder *made, const array_file *from, int64_t entry, const char *name) {
    zip_stat_t about = about_entry(from, entry);
#if LIBZIP_VERSION_MAJOR > 1 || LIBZIP_VERSION_MINOR >= 10
    zip_source_t *source = zip_source_zip_file(made->archive, archive_of(from), (zip_uint64_t)entry,
                                               ZIP_FL_COMPRESSED, 0, -1, NULL);
#else
    zip_source_t *source =
        zip_source_zip(made->archive, archive_of(from), (zip_uint64_t)entry, 0, 0, -1);
#endif
    if (about.comp_size <= (zip_uint64_t)from->seen.st_size)
        made->bytes += (int64_t)about.comp_size;
    return add_entry(made, name, source,
                     about.comp_method == ZIP_CM_STORE ? ZIP_CM_STORE : ZIP_CM_DEFAULT);
}

static bool add_array(builder *made, const output *file, const output_array *array,
                      const char *name) {
    if (array->is_carried)
        return carry_entry(made, array->original->file, array->original->entry, name);
    bool is_packed = will_be_compressed(file, array);
    int64_t before = array->header.data_offset, bytes = before + array->header.data_bytes;
    made->bytes += is_packed ? 0 : bytes;
    return add_entry(made, name,
                     source_of(place_after(array->data, -before), bytes, &(range *){NULL}),
                     is_packed ? ZIP_CM_DEFLATE : ZIP_CM_STORE);
}

/* Goes through an archive in its order, and takes its comment. */
static bool add_entries_of(builder *made, const output *file, const array_file *from) {
    if (!from || from->format != &npz_format)
        return true;
    int length = 0;
    const char *comment = zip_get_archive_comment(archive_of(from), &length, 0);
    bool ok = !length ||
              zip_set_archive_comment(made->archive, comment, (zip_uint16_t)length) == 0 ||
              failure("cannot keep its comment: %s", zip_strerror(made->archive));
    for (zip_int64_t k = 0; ok && k < zip_get_num_entries(archive_of(from), 0); k++) {
        const char *name = zip_get_name(archive_of(from), (zip_uint64_t)k, 0);
        bool is_array = name_length(name) >= 0;
        if (from != &file->old && (is_array || zip_name_locate(made->archive, name, 0) >= 0))
            continue;
        char *bare = strndup(name, is_array ? (size_t)name_length(name) : 0);
        const output_array *array = bare && is_array ? output_find(file, bare) : NULL;
        ok = !bare   ? memory_failure()
             : array ? add_array(made, file, array, name)
                     : carry_entry(made, from, k, name);
        free(bare);
    }
    return ok;
}

static bool npz_finish(output *file, int64_t memory) {
    (void)memory;
    place draft = output_file_place(file->draft);
    const range *whole = open_archive(draft, 0, ZIP_CREATE | ZIP_TRUNCATE);
    builder made = {whole ? whole->archive : NULL, 0};
    bool ok = made.archive && add_entries_of(&made, file, &file->old);
    for (size_t k = 0; ok && k < file->n_arrays; k++) {
        char *name;
        if (array_file_find(&file->old, file->arrays[k]->name))
            continue;
        if (!(ok = asprintf(&name, "%s.npy", file->arrays[k]->name) >= 0 || memory_failure()))
            break;
        ok = add_array(&made, file, file->arrays[k], name);
        free(name);
    }
    ok = ok && add_entries_of(&made, file, file->source) && place_has_room(draft, made.bytes) &&
         (zip_close(made.archive) == 0 ||
          failure("cannot write it: %s", zip_strerror(made.archive)));
    if (!ok && made.archive)
        zip_discard(made.archive);
    return ok;
}

const format_methods npz_methods = {npz_open,   npz_close, npz_decode,
                                    npz_accept, npz_start, npz_finish};
