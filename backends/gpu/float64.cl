/* Makes the files that follow compute in float64, which only their own module may do. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define FLOAT64
