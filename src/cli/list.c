/* restride list: the names, dtypes and shapes of a file's arrays. */
#include "base/utf8.h"
#include "cli/commands.h"
#include "cli/failure.h"
#include "cli/formats/array_file.h"
#include "cli/print.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { WIDEST_COLUMN = 60 };

static void print_shape(const npy_header *header) {
    putchar('[');
    for (int d = 0; d < header->rank; d++)
        printf("%s%" PRId64, d ? ", " : "", header->shape[d]);
    putchar(']');
}

/* No byte of a file's reaches the terminal as a control character. */
static void print_plain(const char *text, int width) {
    for (; *text; text++)
        width -= (unsigned char)*text < ' ' || *text == 0x7f ? printf("\\x%02x", *text)
                                                             : (putchar(*text) & 0xc0) != 0x80;
    printf("%*s", width > 0 ? width : 0, "");
}

static void print_line(const stored_array *array, const char *dtype, int width) {
    if (width) {
        fputs(array->file->format->root, stdout);
        print_plain(array->name, width);
        fputs("  ", stdout);
    }
    print_plain(dtype ? dtype : "?", sizeof "complex128" - 1);
    fputs("  ", stdout);
    print_shape(&array->header);
    if (array->header.fortran_order)
        fputs("  Fortran order", stdout);
    if (array->refusal) {
        fputs("  not readable: ", stdout);
        print_plain(array->refusal, 0);
    }
    putchar('\n');
}

static void print_object(const stored_array *array, const char *dtype, bool is_first) {
    printf("%s\n  {\"name\": \"%s", is_first ? "" : ",", array->file->format->root);
    rsti_write_json_text(stdout, array->name);
    print_json_string("\", \"dtype\": ", dtype);
    fputs(", \"shape\": ", stdout);
    print_shape(&array->header);
    printf(", \"order\": \"%c\"", array->header.fortran_order ? 'F' : 'C');
    print_json_string(", \"error\": ", array->refusal);
    putchar('}');
}

static bool print_arrays(const array_file *file, const stored_array *only, bool is_json) {
    size_t width = 0;
    for (size_t i = 0; i < file->n_arrays; i++)
        if (strnlen(file->arrays[i]->name, WIDEST_COLUMN) > width)
            width = strnlen(file->arrays[i]->name, WIDEST_COLUMN);
    for (size_t i = 0; i < (only ? 1 : file->n_arrays); i++) {
        const stored_array *array = only ? only : file->arrays[i];
        char *dtype = array->header.type.descr ? npy_type_name(&array->header.type) : NULL;
        if (array->header.type.descr && !dtype)
            return false;
        if (is_json)
            print_object(array, dtype, i == 0);
        else
            print_line(array, dtype, (int)width);
        free(dtype);
    }
    return true;
}

static bool print_json(const array_file *file, const stored_array *only) {
    print_json_string("{\"format\": ", file->format->name);
    fputs(",\n \"metadata\": {", stdout);
    for (size_t i = 0; i < file->n_notes; i++) {
        print_json_string(i ? ", " : "", file->notes[i].key);
        print_json_string(": ", file->notes[i].value);
    }
    fputs("},\n \"arrays\": [", stdout);
    bool ok = print_arrays(file, only, true);
    puts("]}");
    return ok;
}

bool command_list(const options *line) {
    array_file file;
    const char *name;
    const stored_array *only = NULL;
    bool ok =
        array_file_open_argument(&file, line->expression, &name) &&
        (!name || (only = array_file_pick(&file, name))) &&
        (line->given & OPTION_JSON ? print_json(&file, only) : print_arrays(&file, only, false));
    array_file_close(&file);
    return ok;
}
