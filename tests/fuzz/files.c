/* Fuzzes what the command parses itself: safetensors' header, the index of its shards, and the
 * forms of an input. Every array that is accepted must lie within its file. */
#include "cli/failure.h"
#include "cli/input.h"
#include "fuzz/target.h"

#include <endian.h>
#include <string.h>
#include <unistd.h>

enum { DATA_BYTES = 8 };

static char folder[] = "/tmp/restride-fuzz-XXXXXX";
static const char *const names[] = {"f.safetensors", "f.index.json", "s"};

static void write_file(const char *name, const void *text, size_t size, bool is_safetensors) {
    FILE *file = fopen(name, "w");
    uint64_t length = htole64(size);
    require(file && (!is_safetensors || fwrite(&length, sizeof length, 1, file) == 1));
    require(fwrite(text, 1, size, file) == size);
    require((!is_safetensors || fwrite("12345678", DATA_BYTES, 1, file) == 1) && fclose(file) == 0);
}

static void remove_folder(void) {
    require(chdir(folder) == 0);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        unlink(names[i]);
    rmdir(folder);
}

static void check_array(const stored_array *array) {
    const npy_header *header = &array->header;
    int64_t bytes = header->type.item_bytes;
    require(header->rank >= 0 && header->rank <= RST_MAX_RANK);
    for (int d = 0; d < header->rank; d++)
        require(header->shape[d] >= 0 && !__builtin_mul_overflow(bytes, header->shape[d], &bytes));
    require(array->refusal || bytes == header->data_bytes);
    require(header->data_offset >= 0 && header->data_bytes >= 0 &&
            header->data_bytes <= array->file->seen.st_size - header->data_offset);
}

static void check_file(const char *name) {
    array_file file;
    failure("%s", "");
    if (array_file_open(&file, name, NULL)) {
        for (size_t i = 0; i < file.n_arrays; i++) {
            check_array(file.arrays[i]);
            require(array_file_find(&file, file.arrays[i]->name) == file.arrays[i]);
        }
        array_file_pick(&file, "weight");
    } else {
        require(strncmp(failure_message(), name, strlen(name)) == 0);
    }
    array_file_close(&file);
}

/* With no slash, the value names nothing outside the folder. */
static void check_input(const char *start, const uint8_t *data, size_t size) {
    char *argument;
    input array;
    if (size == 0 || !*data || memchr(data, '/', size))
        return;
    require(asprintf(&argument, "%s%.*s", start, (int)size, data) > 0);
    bool is_open = input_open(&array, argument, true);
    if (is_open && array.stored)
        check_array(array.stored);
    if (is_open && array.source == INPUT_NUMBER) {
        rst_graph *graph = rst_graph_new();
        input_define_number(&array, graph);
        rst_graph_free(graph);
    }
    input_close(&array);
    free(argument);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char shard[] = "{\"a\":{\"dtype\":\"I32\",\"shape\":[2],\"data_offsets\":[0,8]}}";
    static bool has_folder;
    char *before = getcwd(NULL, 0);
    require(before && (has_folder || (mkdtemp(folder) && atexit(remove_folder) == 0)));
    require(chdir(folder) == 0);
    if (!has_folder)
        write_file(names[2], shard, strlen(shard), true);
    has_folder = true;
    for (size_t i = 0; i < 2; i++) {
        write_file(names[i], data, size, i == 0);
        check_file(names[i]);
        unlink(names[i]);
    }
    check_input("x=", data, size);
    check_input("x=s:", data, size);
    require(chdir(before) == 0);
    free(before);
    return 0;
}
