/* DLPack tensors as inputs and destinations.
 *
 * This header needs none of DLPack's. Include <dlpack/dlpack.h> first, and the compiler checks that
 * what you pass is a DLTensor. Of a managed tensor, versioned or not, pass `&managed->dl_tensor`.
 *
 *     rst_array out, x;
 *     int64_t strides[2][RST_MAX_RANK];
 *     rst_status status = rst_array_from_dlpack(NULL, to, &out, strides[0]);
 *     if (status == RST_OK)
 *         status = rst_array_from_dlpack(NULL, from, &x, strides[1]);
 *     if (status == RST_OK)
 *         status = rst_transpose(NULL, &out, &x, (int[]){0, 3, 1, 2}); */
#ifndef RESTRIDE_DLPACK_H
#define RESTRIDE_DLPACK_H

#include <restride.h>

#ifdef __cplusplus
extern "C" {
#endif

#ifdef DLPACK_DLPACK_H_
typedef DLTensor rst_dltensor;
#else
typedef void rst_dltensor;
#endif

/* Describes a tensor as an array, for the one-call functions or for rst_input() and rst_output.
 * Nothing is copied or taken over: `array` points to the tensor's data and shape, and to `strides`,
 * which this fills in bytes.
 *
 * Types that restride has no kind for, such as vectors, are opaque, with a tag from 1 to 255.
 * Packed types of less than a byte are refused. So is memory on a device, with one exception:
 * oneAPI memory that belongs to `context` or, if that is NULL, comes from rst_malloc(). */
rst_status rst_array_from_dlpack(rst_context *context, const rst_dltensor *tensor, rst_array *array,
                                 int64_t strides[RST_MAX_RANK]);

#ifdef __cplusplus
}
#endif

#endif
