/* The calls that the OpenCL plugin makes to its driver. */
#ifndef TESTS_FAULTS_OPENCL_CALLS_H
#define TESTS_FAULTS_OPENCL_CALLS_H

#include "faults/injection.h"

extern weak_point opencl_calls;

#endif
