/* An open file of arrays, in any format. Messages of failures name the file. */
#ifndef CLI_ARRAY_FILE_H
#define CLI_ARRAY_FILE_H

#include "cli/formats/format.h"

/* Its contents say which format it has, or else its extension. With `wanted`, other arrays may be
 * left out; it may also describe a raw array. `file` must not move. Close it whatever the result,
 * as one that is zeroed may be. */
bool array_file_open(array_file *file, const char *path, const char *wanted);
/* The same for FILE, FILE:NAME or FILE:DESCRIPTION. `*name` is NULL unless a name was given. */
bool array_file_open_argument(array_file *file, const char *argument, const char **name);
void array_file_close(array_file *file);

/* NULL if there is none. Records no failure. */
stored_array *array_file_find(const array_file *file, const char *name);
/* The array that a user means, if it can be read. `name` may be NULL where there is just one. */
const stored_array *array_file_pick(const array_file *file, const char *name);
/* Whether nobody has written to it, or to its shards, since it was opened. */
bool array_file_is_unchanged(const array_file *file);

/* For the formats. A new array is zeroed, and NULL after a failure. */
stored_array *array_file_add(array_file *file, const char *name, size_t length);
bool array_file_list(array_file *file, stored_array *of_shard);
bool array_file_add_note(array_file *file, const char *key, const char *value);
/* Makes the latest failure's message the array's refusal. */
bool stored_array_refuse(stored_array *array);

/* Records "FILE:NAME: " before the latest failure's message. */
bool stored_array_failure(const stored_array *array);

static inline place stored_array_place(const stored_array *array) {
    return (place){array->file->path, array->file->descriptor, array->header.data_offset};
}

/* Gives a place that holds at least that part of the array, dense and in its own order: in its
 * file, or else in the intermediate one. A NULL part is all of it. */
bool stored_array_locate(const stored_array *array, const array_part *part, int64_t memory,
                         scratch *file, place *data);

#endif
