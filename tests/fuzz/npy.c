/* Fuzzes the .npy reader. A header that it accepts must describe bytes within the file, and come
 * back the same after it is written and read again. */
#include "cli/npy.h"
#include "cli/failure.h"
#include "cli/types.h"
#include "fuzz/target.h"

#include <string.h>

/* The library must take its type, with the fields of a record. */
static void check_type(const npy_header *header) {
    type_table types = {0};
    rst_dtype dtype;
    npy_type found;
    rst_graph *graph = rst_graph_new();
    require(types_enter(&types, &header->type, &dtype) && types_define(&types, graph));
    rst_status status =
        rst_expr_status(rst_input(graph, "x", dtype, header->rank, header->shape, header->strides));
    /* Elements of no bytes count as one byte, so their number may be too large for the library. */
    require(status == RST_OK || (status == RST_ERROR_LIMIT && header->type.item_bytes == 0));
    require(types_find(&types, dtype, &found) && strcmp(found.descr, header->type.descr) == 0);
    free(found.descr);
    rst_graph_free(graph);
    types_free(&types);
}

static void check_round_trip(npy_header *header) {
    npy_header again;
    char *text;
    if (!npy_format(header, &text)) {
        require(header->data_offset > INT64_MAX - header->data_bytes);
    } else {
        require(header->data_offset % 64 == 0);
        require(npy_parse(text, header->data_offset, INT64_MAX, &again));
        require(again.type.dtype == header->type.dtype &&
                again.fortran_order == header->fortran_order);
        require(strcmp(again.type.descr, header->type.descr) == 0);
        require(again.data_bytes == header->data_bytes && again.rank == header->rank);
        require(memcmp(again.shape, header->shape, again.rank * sizeof *again.shape) == 0);
        npy_header_free(&again);
    }
    free(text);
}

static void check(const uint8_t *start, size_t available, int64_t file_bytes) {
    npy_header header;
    failure("%s", "");
    if (!npy_parse(start, available, file_bytes, &header)) {
        require(*failure_message());
        return;
    }
    require(header.data_offset > 0 && header.data_offset <= (int64_t)available);
    require(header.rank >= 0 && header.rank <= RST_MAX_RANK && header.type.item_bytes >= 0);
    int64_t bytes = header.type.item_bytes;
    for (int d = 0; d < header.rank; d++)
        require(header.shape[d] >= 0 && !__builtin_mul_overflow(bytes, header.shape[d], &bytes));
    require(bytes == header.data_bytes && bytes <= file_bytes - header.data_offset);
    check_type(&header);
    check_round_trip(&header);
    npy_header_free(&header);
}

/* The input is tried as a whole file, and as the dictionary of a file of each version. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check(data, size, (int64_t)size);
    for (int version = 1; version <= 3; version++) {
        size_t prefix = version == 1 ? 10 : 12;
        uint8_t *file = malloc(prefix + size);
        require(file);
        memcpy(file, (uint8_t[]){0x93, 'N', 'U', 'M', 'P', 'Y', version, 0}, 8);
        for (size_t k = 8; k < prefix; k++)
            file[k] = (uint8_t)(size >> 8 * (k - 8));
        memcpy(file + prefix, data, size);
        check(file, prefix + size, version == 2 ? (int64_t)(prefix + size) + 100 : INT64_MAX);
        free(file);
    }
    return 0;
}
