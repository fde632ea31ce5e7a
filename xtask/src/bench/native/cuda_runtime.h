// The part of CUDA's runtime API that the benchmarked samples use, spelt as a HIP port would.
#pragma once

#include <hip/hip_runtime.h>

#define CUDART_VERSION 12090
#ifdef __HIP__
#define __CUDACC__
#endif

#define cudaDeviceProp hipDeviceProp_t
#define cudaDeviceSynchronize hipDeviceSynchronize
#define cudaError_t hipError_t
#define cudaEventCreate hipEventCreate
#define cudaEventDestroy hipEventDestroy
#define cudaEventElapsedTime hipEventElapsedTime
#define cudaEventRecord hipEventRecord
#define cudaEventSynchronize hipEventSynchronize
#define cudaEvent_t hipEvent_t
#define cudaFree hipFree
#define cudaFreeHost hipHostFree
#define cudaFuncAttributes hipFuncAttributes
#define cudaGetDevice hipGetDevice
#define cudaGetDeviceCount hipGetDeviceCount
#define cudaGetDeviceProperties hipGetDeviceProperties
#define cudaGetErrorString hipGetErrorString
#define cudaGetLastError hipGetLastError
#define cudaMalloc hipMalloc
#define cudaMallocHost hipHostMalloc
#define cudaMemcpy hipMemcpy
#define cudaMemcpyAsync hipMemcpyAsync
#define cudaMemcpyDeviceToDevice hipMemcpyDeviceToDevice
#define cudaMemcpyDeviceToHost hipMemcpyDeviceToHost
#define cudaMemcpyHostToDevice hipMemcpyHostToDevice
#define cudaMemcpyToSymbol hipMemcpyToSymbol
#define cudaMemset hipMemset
#define cudaSetDevice hipSetDevice
#define cudaStreamCreateWithFlags hipStreamCreateWithFlags
#define cudaStreamNonBlocking hipStreamNonBlocking
#define cudaStreamSynchronize hipStreamSynchronize
#define cudaStream_t hipStream_t
#define cudaSuccess hipSuccess

// By default HIP spins while it waits, on a core that the emulator could use.
inline const hipError_t waits_sleep = hipSetDeviceFlags(hipDeviceScheduleBlockingSync);

template <class Kernel> hipError_t cudaFuncGetAttributes(hipFuncAttributes* out, Kernel* kernel) {
  return hipFuncGetAttributes(out, reinterpret_cast<const void*>(kernel));
}

// HIP's warp functions take no mask: the active lanes take part. The samples' algorithms are made for
// warps of 32, so a wave of 64 lanes works in halves.
#ifdef __HIP__
#define warpSize 32
#define IN_A_WARP(shuffle)                                                                  \
  template <class T> __device__ T shuffle##_sync(unsigned, T x, int by, int width = 32) {   \
    return shuffle(x, by, width);                                                           \
  }
IN_A_WARP(__shfl_down)
IN_A_WARP(__shfl_up)
#endif
#define __ballot_sync(mask, predicate) \
  static_cast<unsigned>(__ballot(predicate) >> (__AMDGCN_WAVEFRONT_SIZE == 64 ? __lane_id() & 32 : 0))
