/* The module's way into C: reads the compiler's array descriptors, and runs the call's plan. */
#include "binding.h"

#include <ISO_Fortran_binding.h>
#include <stdlib.h>
#include <string.h>

static bool is_integer(CFI_type_t type) {
    const CFI_type_t types[] = {CFI_type_int8_t,  CFI_type_int16_t,     CFI_type_int32_t,
                                CFI_type_int64_t, CFI_type_signed_char, CFI_type_short,
                                CFI_type_int,     CFI_type_long,        CFI_type_long_long};
    bool found = false;
    for (size_t i = 0; i < sizeof types / sizeof *types; i++)
        found |= types[i] == type;
    return found;
}

/* The standard has no codes for the other logicals, nor for most numbers wider than these. */
rst_dtype rstf_dtype_of(const CFI_cdesc_t *array) {
    CFI_type_t type = array->type;
    size_t bytes = array->elem_len;
    if (is_integer(type))
        return RST_DTYPE(RST_KIND_INT, bytes);
    if (type == CFI_type_float || type == CFI_type_double)
        return RST_DTYPE(RST_KIND_FLOAT, bytes);
    if (type == CFI_type_float_Complex || type == CFI_type_double_Complex)
        return RST_DTYPE(RST_KIND_COMPLEX, bytes);
    if (type == CFI_type_char)
        return RST_DTYPE(RST_KIND_BYTES, bytes);
    if (type == CFI_type_Bool)
        return RST_BOOL;
    unsigned tag = type == CFI_type_struct    ? TAG_DERIVED
                   : bytes <= sizeof(int64_t) ? TAG_LOGICAL
                                              : TAG_WIDE_NUMBER + ((unsigned)type & 0x7fff);
    return RST_DTYPE(RST_KIND_OPAQUE, bytes) | RST_TAG(tag);
}

static rst_status describe(struct call *call, int k, const CFI_cdesc_t *array) {
    struct layout *layout = &call->layouts[k];
    layout->dtype = 0;
    layout->rank = 0;
    if (!array)
        return RST_OK;
    if (array->elem_len == 0 || array->elem_len > INT32_MAX || array->rank > FORTRAN_MAX_RANK)
        return rstf_fail(call->message, RST_ERROR_LIMIT,
                         "an array has rank %d and elements of %zu bytes, but the limits are 15 "
                         "and from 1 to 2**31 - 1",
                         array->rank, array->elem_len);
    /* A source that is taken for empty does not fit its destination, so that needs no check. */
    if (k == N_INPUTS && array->rank > 0 && array->dim[array->rank - 1].extent == -1)
        return rstf_fail(call->message, RST_ERROR_VALUE,
                         "the destination has an assumed size: pass a section with an end");
    call->data[k] = array->base_addr;
    layout->dtype = rstf_dtype_of(array);
    layout->rank = (unsigned char)array->rank;
    /* gfortran gives some empty dimensions a negative extent. */
    for (int d = 0; d < array->rank; d++)
        layout->dimensions[d] = (struct dimension){
            array->dim[d].extent > 0 ? array->dim[d].extent : 0, array->dim[d].sm};
    return RST_OK;
}

static rst_status convert_input(const struct call *call, rst_queue *queue,
                                const struct conversion *conversion, rst_buffer *buffer) {
    const struct layout *layout = &call->layouts[conversion->input];
    const void *integers = call->data[conversion->input];
    rst_pointer_info info = {.size = sizeof info};
    rst_status status = rstf_checked(
        call->message, rst_pointer_get_info(rst_queue_context(queue), integers, &info));
    if (status != RST_OK)
        return status;
    if (info.kind == RST_MEMORY_DEVICE)
        return rstf_fail(call->message, RST_ERROR_VALUE,
                         "subscripts and shifts must be in memory that the host can read");
    int64_t bytes = rstf_count(layout) * RST_DTYPE_SIZE(rstf_position_type(conversion));
    buffer->data = malloc((size_t)bytes + 1);
    if (!buffer->data)
        return rstf_fail(call->message, RST_ERROR_MEMORY, "out of memory for the subscripts");
    return rstf_convert(call, conversion, layout, integers, buffer->data);
}

static rst_status run(const struct call *call, rst_queue *queue, const rst_cached *cached) {
    const struct conversion *conversions = cached->note;
    size_t n_conversions = cached->note_bytes / sizeof *conversions;
    rst_buffer *buffers = calloc(N_INPUTS + n_conversions + 1, sizeof *buffers);
    if (!buffers)
        return rstf_fail(call->message, RST_ERROR_MEMORY, "out of memory for the arguments");
    rst_buffer *positions = buffers;
    for (int k = 0; k < N_INPUTS; k++)
        if (call->layouts[k].dtype)
            positions++->data = call->data[k];
    rst_status status = RST_OK;
    for (size_t k = 0; k < n_conversions && status == RST_OK; k++)
        status = convert_input(call, queue, &conversions[k], &positions[k]);
    rst_buffer *to = positions + n_conversions;
    to->data = call->data[N_INPUTS];

    rst_arguments arguments = {sizeof arguments, (size_t)(to + 1 - buffers), buffers, 0, NULL};
    if (status == RST_OK)
        status = rstf_checked(call->message, rst_run(queue, cached->plan, &arguments));
    for (size_t k = 0; k < n_conversions; k++)
        free(positions[k].data);
    free(buffers);
    return status;
}

/* Without `to`, the destination is x. A failure's message ends in a zero. */
int rst_fortran_call(const void *source, size_t source_bytes, bool is_text, rst_queue *queue,
                     const CFI_cdesc_t *to, const CFI_cdesc_t *x, const CFI_cdesc_t *y,
                     const CFI_cdesc_t *z, const CFI_cdesc_t *i, const CFI_cdesc_t *j,
                     const CFI_cdesc_t *k, char *message) {
    struct call call;
    call.in_place = !to;
    call.is_text = is_text;
    call.source = source;
    call.source_bytes = source_bytes;
    call.message = message;
    const CFI_cdesc_t *const arrays[N_INPUTS + 1] = {x, y, z, i, j, k, to ? to : x};
    rst_status status = rstf_checked(message, rstf_find_queue(&queue));
    for (int n = 0; n <= N_INPUTS && status == RST_OK; n++)
        status = describe(&call, n, arrays[n]);
    const rst_cached *cached = NULL;
    if (status == RST_OK)
        status = rstf_find_plan(&call, queue, &cached);
    if (status != RST_OK)
        return (int)status;
    status = run(&call, queue, cached);
    rst_cached_release(cached);
    return (int)status;
}

/* Whether it is a scalar of 0, whose product with a NaN would not be 0. */
bool rst_fortran_is_zero(const CFI_cdesc_t *scalar) {
    rst_dtype dtype = rstf_dtype_of(scalar);
    const float *single = scalar->base_addr;
    const double *twice = scalar->base_addr;
    if (scalar->rank)
        return false;
    if (dtype == RST_F32 || dtype == RST_C64)
        return single[0] == 0 && single[dtype == RST_C64] == 0;
    if (dtype == RST_F64 || dtype == RST_C128)
        return twice[0] == 0 && twice[dtype == RST_C128] == 0;
    return is_integer(scalar->type) && !memcmp(scalar->base_addr, &(int64_t){0}, scalar->elem_len);
}
