/* DLTensors as inputs and destinations. */
#include "support/testing.h"

#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>

#include <restride/dlpack.h>

/* Older headers lack these. */
enum { ONEAPI = 14, BOOL = 6, FLOAT8_E4M3FN = 10, FLOAT8_E5M2 = 12, FLOAT4 = 17 };

static DLTensor tensor_of(void *data, int rank, int64_t *shape, int64_t *strides) {
    return (DLTensor){data, {kDLCPU, 0}, rank, {kDLInt, 16, 1}, shape, strides, 0};
}

static void assert_refused(const DLTensor *tensor, rst_status status, const char *words) {
    rst_array array;
    int64_t strides[RST_MAX_RANK];
    assert_int_equal(rst_array_from_dlpack(NULL, tensor, &array, strides), status);
    if (!strstr(rst_last_error(), words))
        fail_msg("'%s' is not in: %s", words, rst_last_error());
}

static void tensors_are_inputs_and_destinations_with_their_offsets_and_strides(void **state) {
    (void)state;
    int16_t source[] = {-1, 1, 2, 3, 4, 5, 6}, target[12] = {0};
    DLTensor from = tensor_of(source, 2, (int64_t[]){2, 3}, NULL);
    DLTensor to = tensor_of(target, 2, (int64_t[]){3, 2}, (int64_t[]){-4, 2});
    from.byte_offset = sizeof *source;
    to.byte_offset = 8 * sizeof *target;
    rst_array input, output;
    int64_t strides[2][RST_MAX_RANK];
    assert_ok(rst_array_from_dlpack(NULL, &from, &input, strides[0]));
    assert_ok(rst_array_from_dlpack(NULL, &to, &output, strides[1]));
    assert_ok(rst_evaluate(NULL, "x.T", 1, (const char *[]){"x"}, &input, 1, &output));
    int16_t wanted[] = {3, 0, 6, 0, 2, 0, 5, 0, 1, 0, 4, 0};
    assert_memory_equal(target, wanted, sizeof wanted);
}

static void scalars_and_empty_tensors_need_no_shape_or_data(void **state) {
    (void)state;
    int16_t value = 7, row[2] = {0};
    DLTensor scalar = tensor_of(&value, 0, NULL, NULL);
    DLTensor filled = tensor_of(row, 2, (int64_t[]){1, 2}, (int64_t[]){INT64_MAX, 1});
    DLTensor empty = tensor_of(NULL, 2, (int64_t[]){5, 0}, (int64_t[]){INT64_MAX, 1});
    rst_array from, to;
    int64_t strides[2][RST_MAX_RANK];
    assert_ok(rst_array_from_dlpack(NULL, &scalar, &from, strides[0]));
    assert_ok(rst_array_from_dlpack(NULL, &empty, &to, strides[1]));
    assert_ok(rst_copy(NULL, &to, &from));
    assert_ok(rst_array_from_dlpack(NULL, &filled, &to, strides[1]));
    assert_ok(rst_copy(NULL, &to, &from));
    assert_true(row[0] == 7 && row[1] == 7);
}

static rst_dtype dtype_for(uint8_t code, uint8_t bits, uint16_t lanes) {
    DLTensor tensor = tensor_of(NULL, 0, NULL, NULL);
    tensor.dtype = (DLDataType){code, bits, lanes};
    rst_array array;
    int64_t strides[RST_MAX_RANK];
    assert_ok(rst_array_from_dlpack(NULL, &tensor, &array, strides));
    return array.dtype;
}

static void types_are_restrides_own_or_opaque_and_distinct(void **state) {
    (void)state;
    assert_int_equal(dtype_for(kDLInt, 64, 1), RST_I64);
    assert_int_equal(dtype_for(kDLUInt, 8, 1), RST_U8);
    assert_int_equal(dtype_for(kDLFloat, 16, 1), RST_F16);
    assert_int_equal(dtype_for(kDLBfloat, 16, 1), RST_BF16);
    assert_int_equal(dtype_for(kDLComplex, 128, 1), RST_C128);
    assert_int_equal(dtype_for(BOOL, 8, 1), RST_BOOL);
    assert_int_equal(RST_DTYPE_KIND(dtype_for(kDLFloat, 32, 4)), RST_KIND_OPAQUE);
    assert_int_equal(RST_DTYPE_SIZE(dtype_for(kDLFloat, 32, 4)), 16);
    assert_int_equal(RST_DTYPE_SIZE(dtype_for(FLOAT4, 4, 2)), 1);
    assert_int_equal(dtype_for(FLOAT8_E4M3FN, 8, 1), RST_F8_E4M3FN);
    assert_int_equal(dtype_for(FLOAT8_E5M2, 8, 1), RST_F8_E5M2);
    assert_int_not_equal(dtype_for(FLOAT8_E4M3FN + 1, 8, 1), dtype_for(FLOAT8_E5M2 + 1, 8, 1));
}

static void only_memory_in_reach_is_taken(void **state) {
    (void)state;
    int16_t value;
    DLTensor tensor = tensor_of(&value, 0, NULL, NULL);
    rst_array array;
    int64_t strides[RST_MAX_RANK];
    tensor.device = (DLDevice){kDLCUDAHost, 0};
    assert_ok(rst_array_from_dlpack(NULL, &tensor, &array, strides));
    tensor.device = (DLDevice){kDLCUDA, 3};
    assert_refused(&tensor, RST_ERROR_UNSUPPORTED, "CUDA device 3");
    tensor.device.device_type = kDLOpenCL;
    assert_refused(&tensor, RST_ERROR_UNSUPPORTED, "OpenCL");
    tensor.device.device_type = (DLDeviceType)-1;
    assert_refused(&tensor, RST_ERROR_UNSUPPORTED, "type -1");
    tensor.device.device_type = (DLDeviceType)ONEAPI;
    assert_refused(&tensor, RST_ERROR_UNSUPPORTED, "oneAPI");

    rst_device *cpu;
    rst_queue *queue;
    assert_ok(rst_device_select("cpu", &cpu));
    assert_ok(rst_queue_create(NULL, cpu, NULL, &queue));
    assert_ok(rst_malloc(queue, RST_MEMORY_DEVICE, 2, &tensor.data));
    assert_ok(rst_array_from_dlpack(rst_queue_context(queue), &tensor, &array, strides));
    assert_ptr_equal(array.data, tensor.data);
    assert_ok(rst_free(queue, tensor.data));
    rst_queue_release(queue);
}

static void malformed_tensors_are_refused(void **state) {
    (void)state;
    assert_refused(NULL, RST_ERROR_VALUE, "NULL");
    DLTensor tensor = tensor_of(NULL, 1, NULL, (int64_t[]){INT64_MAX});
    assert_refused(&tensor, RST_ERROR_VALUE, "shape");
    tensor.shape = (int64_t[]){2};
    assert_refused(&tensor, RST_ERROR_LIMIT, "overflows");
    tensor.dtype = (DLDataType){FLOAT4, 4, 1};
    assert_refused(&tensor, RST_ERROR_TYPE, "4 bits");
    tensor.dtype.lanes = 0;
    assert_refused(&tensor, RST_ERROR_TYPE, "0 bits");
    tensor.ndim = RST_MAX_RANK + 1;
    assert_refused(&tensor, RST_ERROR_LIMIT, "rank 33");
    tensor.ndim = -1;
    assert_refused(&tensor, RST_ERROR_VALUE, "rank -1");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(tensors_are_inputs_and_destinations_with_their_offsets_and_strides),
    cmocka_unit_test(scalars_and_empty_tensors_need_no_shape_or_data),
    cmocka_unit_test(types_are_restrides_own_or_opaque_and_distinct),
    cmocka_unit_test(only_memory_in_reach_is_taken),
    cmocka_unit_test(malformed_tensors_are_refused),
};

int main(void) {
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#else

#include <stdio.h>

int main(void) {
    const char *ci = getenv("CI");
    puts("this test needs DLPack's header (libdlpack-dev)");
    return ci && strcmp(ci, "true") == 0 ? 1 : 77;
}

#endif
