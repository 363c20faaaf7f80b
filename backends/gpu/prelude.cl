/* Starts every module. */
#pragma OPENCL FP_CONTRACT OFF

/* rst_form has a field whose name is a keyword here; __constant remains. */
#undef constant
#define constant constant_term
