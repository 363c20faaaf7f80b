/* A DLPack tensor as an rst_array. */
#include <restride/dlpack.h>

#include "base/status.h"
#include "dlpack/abi.h"

#include <stdbool.h>
#include <string.h>

static const char *const device_names[] = {
    [2] = "CUDA",     [4] = "OpenCL", [7] = "Vulkan",     [8] = "Metal",
    [9] = "Verilog",  [10] = "ROCm",  [12] = "extension", [15] = "WebGPU",
    [16] = "Hexagon", [17] = "MAIA",  [18] = "Trainium",
};

static rst_status check_oneapi(rst_context *context, const rsti_dl_tensor *tensor) {
    rst_pointer_info info = {.size = sizeof info};
    rst_status status = rst_pointer_get_info(context, tensor->data, &info);
    if (status != RST_OK || !tensor->data || info.kind != RST_MEMORY_PLAIN)
        return status;
    return rsti_fail(RST_ERROR_UNSUPPORTED,
                     "the tensor is on oneAPI device %d, in a context that restride cannot reach",
                     tensor->device_id);
}

static rst_status check_device(rst_context *context, const rsti_dl_tensor *tensor) {
    uint32_t type = tensor->device_type;
    if (type == RSTI_DL_CPU || type == RSTI_DL_CUDA_HOST || type == RSTI_DL_ROCM_HOST ||
        type == RSTI_DL_CUDA_MANAGED)
        return RST_OK;
    if (type == RSTI_DL_ONEAPI)
        return check_oneapi(context, tensor);
    if (type < sizeof device_names / sizeof *device_names && device_names[type])
        return rsti_fail(RST_ERROR_UNSUPPORTED,
                         "the tensor is on %s device %d, which restride cannot reach",
                         device_names[type], tensor->device_id);
    return rsti_fail(RST_ERROR_UNSUPPORTED,
                     "the tensor is on a device of DLPack type %d, which restride cannot reach",
                     tensor->device_type);
}

/* DLPack's float128 is IEEE's, which long double is on some machines only, so it stays opaque. */
static rst_kind kind_of(unsigned code, unsigned bits) {
    bool is_word = bits == 8 || bits == 16 || bits == 32 || bits == 64;
    if (code == RSTI_DL_INT && is_word)
        return RST_KIND_INT;
    if (code == RSTI_DL_UINT && is_word)
        return RST_KIND_UINT;
    if (code == RSTI_DL_FLOAT && is_word && bits > 8)
        return RST_KIND_FLOAT;
    if (code == RSTI_DL_BFLOAT && bits == 16)
        return RST_KIND_BFLOAT;
    if (code == RSTI_DL_COMPLEX && (bits == 64 || bits == 128))
        return RST_KIND_COMPLEX;
    if (code == RSTI_DL_FLOAT8_E4M3FN && bits == 8)
        return RST_KIND_FLOAT8_E4M3FN;
    if (code == RSTI_DL_FLOAT8_E5M2 && bits == 8)
        return RST_KIND_FLOAT8_E5M2;
    return code == RSTI_DL_BOOL && bits == 8 ? RST_KIND_BOOL : RST_KIND_OPAQUE;
}

bool rsti_dl_set_dtype(rsti_dl_tensor *tensor, rst_dtype dtype) {
    tensor->bits = (uint8_t)(8 * RST_DTYPE_SIZE(dtype));
    tensor->lanes = 1;
    for (tensor->code = 0; tensor->code <= RSTI_DL_FLOAT8_E5M2; tensor->code++) {
        rst_kind kind = kind_of(tensor->code, tensor->bits);
        if (kind != RST_KIND_OPAQUE && dtype == RST_DTYPE(kind, tensor->bits / 8))
            return true;
    }
    return false;
}

static rst_status read_dtype(const rsti_dl_tensor *tensor, rst_dtype *dtype) {
    unsigned bits = (unsigned)tensor->bits * tensor->lanes;
    if (bits == 0 || bits % 8)
        return rsti_fail(RST_ERROR_TYPE, "the tensor's elements have %u bits, not whole bytes",
                         bits);
    rst_kind kind = tensor->lanes == 1 ? kind_of(tensor->code, bits) : RST_KIND_OPAQUE;
    *dtype = RST_DTYPE(kind, bits / 8);
    if (kind == RST_KIND_OPAQUE)
        *dtype |= RST_TAG(tensor->code % 255 + 1);
    return RST_OK;
}

/* The stride of an axis that is never stepped along means nothing, and may be anything. */
static rst_status read_strides(const rsti_dl_tensor *tensor, int64_t size, int64_t *strides) {
    bool empty = false;
    for (int d = 0; d < tensor->rank; d++)
        empty |= tensor->shape[d] == 0;
    for (int d = 0; d < tensor->rank; d++) {
        strides[d] = 0;
        if (!empty && tensor->shape[d] > 1 &&
            __builtin_mul_overflow(tensor->strides[d], size, &strides[d]))
            return rsti_fail(RST_ERROR_LIMIT, "the tensor's stride on axis %d overflows", d);
    }
    return RST_OK;
}

rst_status rst_array_from_dlpack(rst_context *context, const rst_dltensor *tensor, rst_array *array,
                                 int64_t strides[RST_MAX_RANK]) {
    if (!tensor || !array || !strides)
        return rsti_fail(RST_ERROR_VALUE, "the %s is NULL",
                         !tensor ? "tensor" : "place for the array or its strides");
    *array = (rst_array){0};
    rsti_dl_tensor own;
    memcpy(&own, tensor, sizeof own);
    if (own.rank < 0 || own.rank > RST_MAX_RANK)
        return rsti_fail(own.rank < 0 ? RST_ERROR_VALUE : RST_ERROR_LIMIT,
                         "the tensor has rank %d, outside 0 to %d", own.rank, RST_MAX_RANK);
    if (own.rank && !own.shape)
        return rsti_fail(RST_ERROR_VALUE, "the tensor's shape is NULL");
    rst_dtype dtype = 0;
    rst_status status = check_device(context, &own);
    if (status == RST_OK)
        status = read_dtype(&own, &dtype);
    if (status == RST_OK && own.strides)
        status = read_strides(&own, RST_DTYPE_SIZE(dtype), strides);
    if (status == RST_OK)
        *array = (rst_array){own.data ? (char *)own.data + own.byte_offset : NULL, dtype, own.rank,
                             own.shape, own.strides ? strides : NULL};
    return status;
}
