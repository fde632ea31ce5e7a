// A kernel for plain HIP. OpenCL C needs no headers, so it compiles at once.
kernel void store(global int *target) { *target = 1; }
