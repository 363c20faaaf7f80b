/* Tells the file formats apart. */
#include "cli/formats/format.h"

#include "base/utf8.h"
#include "cli/failure.h"

#include <search.h>
#include <string.h>
#include <unistd.h>

#ifdef WITH_HDF5
#define IF_HDF5(methods) methods
#else
#define IF_HDF5(methods) NULL
#endif
#ifdef WITH_ZIP
#define IF_ZIP(methods) methods
#else
#define IF_ZIP(methods) NULL
#endif
#ifdef WITH_JSON
#define IF_JSON(methods) methods
#else
#define IF_JSON(methods) NULL
#endif

const format npy_file_format = {"npy", ".npy ", NULL, "", true, NULL, &npy_methods};
const format raw_format = {"raw", ".raw .bin ", NULL, "", true, NULL, &raw_methods};
const format npz_format = {"npz", ".npz ", "arr_0", "", true, "zip", IF_ZIP(&npz_methods)};
const format safetensors_format = {
    "safetensors", ".safetensors ", "data", "", false, "json", IF_JSON(&safetensors_methods)};
const format index_format = {"sharded safetensors",  ".index.json ", "data", "", false, "json",
                             IF_JSON(&index_methods)};
const format hdf5_format = {"HDF5", ".h5 .hdf5 .he5 .nc .nc4 ", "data", "/", false,
                            "hdf5", IF_HDF5(&hdf5_methods)};

bool has_extension(const char *path, size_t length, const char *extensions) {
    for (size_t count; (count = strcspn(extensions, " ")); extensions += count + 1)
        if (length >= count && strncasecmp(path + length - count, extensions, count) == 0)
            return true;
    return false;
}

const format *format_of_name(const char *path, size_t length) {
    static const format *const all[] = {&npy_file_format,    &raw_format,   &npz_format,
                                        &safetensors_format, &index_format, &hdf5_format};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        if (has_extension(path, length, all[i]->extensions))
            return all[i];
    return NULL;
}

/* HDF5's signature may follow a user block of 512 bytes, or twice that, and so on. */
static bool is_hdf5(int descriptor, int64_t bytes) {
    char signature[8];
    for (uint64_t at = 0; at < (uint64_t)bytes; at = at ? 2 * at : 512)
        if (pread(descriptor, signature, sizeof signature, (off_t)at) == sizeof signature &&
            memcmp(signature, "\x89HDF\r\n\x1a\n", sizeof signature) == 0)
            return true;
    return false;
}

const format *format_of_contents(int descriptor, int64_t bytes) {
    char start[64] = "";
    if (pread(descriptor, start, sizeof start - 1, 0) <= 0)
        return NULL;
    if (memcmp(start, "\x93NUMPY", 6) == 0)
        return &npy_file_format;
    if (memcmp(start, "PK\3\4", 4) == 0 || memcmp(start, "PK\5\6", 4) == 0)
        return &npz_format;
    if (memcmp(start + 4, "\0\0\0\0{", 5) == 0 && (start[9] == '"' || start[9] == '}'))
        return &safetensors_format;
    return is_hdf5(descriptor, bytes) ? &hdf5_format : NULL;
}

bool format_is_built(const format *kind) {
    return kind->methods || failure("this restride was built without support for %s files: "
                                    "configure it --with-%s",
                                    kind->name, kind->option);
}

const char *format_bare_name(const format *kind, const char *name) {
    return name + strspn(name, kind->root);
}

int compare_names(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

output_array *output_find(const output *file, const char *name) {
    output_array **found = tfind(&name, &file->by_name, compare_names);
    return found ? *found : NULL;
}

bool is_utf8_name(const char *name) {
    for (const unsigned char *next = (const unsigned char *)name; *next;) {
        int32_t code = rsti_read_utf8(&next);
        if (code < 0 || (code >= 0xd800 && code <= 0xdfff))
            return failure("its name is not UTF-8, as it must be in this format");
    }
    return true;
}
