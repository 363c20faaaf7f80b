/* The layout of DLPack's structs, which is fixed for its major version 1 and all before it. */
#ifndef RSTI_DLPACK_ABI_H
#define RSTI_DLPACK_ABI_H

#include <restride.h>
#include <stdbool.h>

enum { RSTI_DL_MAJOR = 1, RSTI_DL_READ_ONLY = 1, RSTI_DL_COPIED = 2 };

enum {
    RSTI_DL_CPU = 1,
    RSTI_DL_CUDA_HOST = 3,
    RSTI_DL_ROCM_HOST = 11,
    RSTI_DL_CUDA_MANAGED = 13,
    RSTI_DL_ONEAPI = 14
};

enum {
    RSTI_DL_INT = 0,
    RSTI_DL_UINT = 1,
    RSTI_DL_FLOAT = 2,
    RSTI_DL_BFLOAT = 4,
    RSTI_DL_COMPLEX = 5,
    RSTI_DL_BOOL = 6,
    RSTI_DL_FLOAT8_E4M3FN = 10,
    RSTI_DL_FLOAT8_E5M2 = 12
};

typedef struct rsti_dl_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    uint8_t code, bits;
    uint16_t lanes;
    const int64_t *shape;
    const int64_t *strides; /* in elements; NULL means dense */
    uint64_t byte_offset;
} rsti_dl_tensor;

typedef struct rsti_dl_versioned {
    uint32_t major, minor;
    void *manager;
    void (*deleter)(struct rsti_dl_versioned *self);
    uint64_t flags;
    rsti_dl_tensor tensor;
} rsti_dl_versioned;

typedef struct rsti_dl_legacy {
    rsti_dl_tensor tensor;
    void *manager;
    void (*deleter)(struct rsti_dl_legacy *self);
} rsti_dl_legacy;

/* False for a dtype that DLPack does not have. */
bool rsti_dl_set_dtype(rsti_dl_tensor *tensor, rst_dtype dtype);

#endif
