/* Lets the files that follow compute in float64, which only modules of their own may do. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define RST_WITH_F64
