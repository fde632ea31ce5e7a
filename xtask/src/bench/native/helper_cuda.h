// Stands in for the samples' helper of the same name, which needs all of CUDA's error codes.
#pragma once

#include <helper_string.h>

#include <cstdio>
#include <cstdlib>

#include "cuda_runtime.h"

#define checkCudaErrors(call) exit_on_error(call, #call)
#define getLastCudaError(what) exit_on_error(hipGetLastError(), what)
#ifndef MAX
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

inline void exit_on_error(hipError_t error, const char* what) {
  if (error != hipSuccess) {
    fprintf(stderr, "%s: %s\n", what, hipGetErrorName(error));
    exit(EXIT_FAILURE);
  }
}

inline int findCudaDevice(int, const char**) { return 0; }

// Lanes in a work-group processor.
inline int _ConvertSMVer2Cores(int, int) { return 128; }
