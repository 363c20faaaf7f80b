/* Included before each source of the OpenCL plugin, this makes a plugin whose driver calls can fail
 * and whose device can be made awkward. */
#ifndef TESTS_GPU_RIGGING_H
#define TESTS_GPU_RIGGING_H

#include "opencl/opencl.h"

/* Above 0, the number of the next driver call to fail. Each call counts it down. */
extern _Atomic long rigging_countdown;

bool rigging_fails(void);
cl_int rigged_device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
                          size_t *needed);
rst_status rigged_plan_create(const rst_services *given, const rsti_gpu_limits *limits,
                              const rst_header *params, rsti_gpu_plan **created);

#define clGetDeviceInfo(...) rigged_device_info(__VA_ARGS__)
#define rsti_gpu_plan_create(...) rigged_plan_create(__VA_ARGS__)

#define OR_ERROR(call) (rigging_fails() ? CL_OUT_OF_RESOURCES : (call))
#define clBuildProgram(...) OR_ERROR(clBuildProgram(__VA_ARGS__))
#define clEnqueueMarkerWithWaitList(...) OR_ERROR(clEnqueueMarkerWithWaitList(__VA_ARGS__))
#define clEnqueueNDRangeKernel(...) OR_ERROR(clEnqueueNDRangeKernel(__VA_ARGS__))
#define clEnqueueSVMMemcpy(...) OR_ERROR(clEnqueueSVMMemcpy(__VA_ARGS__))
#define clFlush(...) OR_ERROR(clFlush(__VA_ARGS__))
#define clGetEventInfo(...) OR_ERROR(clGetEventInfo(__VA_ARGS__))
#define clGetEventProfilingInfo(...) OR_ERROR(clGetEventProfilingInfo(__VA_ARGS__))
#define clSetKernelArg(...) OR_ERROR(clSetKernelArg(__VA_ARGS__))
#define clSetKernelArgSVMPointer(...) OR_ERROR(clSetKernelArgSVMPointer(__VA_ARGS__))
#define clSetKernelExecInfo(...) OR_ERROR(clSetKernelExecInfo(__VA_ARGS__))
#define clSVMAlloc(...) (rigging_fails() ? NULL : clSVMAlloc(__VA_ARGS__))

/* The plugin always names the result `code`. */
#define OR_NULL(call) (rigging_fails() ? (code = CL_OUT_OF_HOST_MEMORY, NULL) : (call))
#define clCreateCommandQueueWithProperties(...)                                                    \
    OR_NULL(clCreateCommandQueueWithProperties(__VA_ARGS__))
#define clCreateContext(...) OR_NULL(clCreateContext(__VA_ARGS__))
#define clCreateKernel(...) OR_NULL(clCreateKernel(__VA_ARGS__))
#define clCreateProgramWithSource(...) OR_NULL(clCreateProgramWithSource(__VA_ARGS__))

#endif
