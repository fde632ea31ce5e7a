// Blocks and tiles as the plain intrinsics that a HIP programmer would write for them. HIP's own
// cooperative groups lack reductions and tiles wider than a wave.
#pragma once

#include "cuda_runtime.h"

namespace cooperative_groups {

struct thread_block {
  __device__ void sync() const { __syncthreads(); }
  __device__ unsigned size() const { return blockDim.x * blockDim.y * blockDim.z; }
  __device__ unsigned thread_rank() const {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  }
  __device__ dim3 group_index() const { return {blockIdx.x, blockIdx.y, blockIdx.z}; }
  __device__ dim3 group_dim() const { return {blockDim.x, blockDim.y, blockDim.z}; }
};

template <unsigned Size> struct thread_block_tile {
  __device__ static constexpr unsigned size() { return Size; }
  __device__ unsigned thread_rank() const { return thread_block().thread_rank() % Size; }
  __device__ unsigned meta_group_rank() const { return thread_block().thread_rank() / Size; }
  __device__ unsigned meta_group_size() const { return thread_block().size() / Size; }

  __device__ void sync() const {
    static_assert(Size <= 32);
    __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
    __builtin_amdgcn_wave_barrier();
    __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
  }
  template <class T> __device__ T shfl(T x, int lane) const { return __shfl(x, lane, Size); }
  template <class T> __device__ T shfl_up(T x, int by) const { return __shfl_up(x, by, Size); }
  template <class T> __device__ T shfl_down(T x, int by) const { return __shfl_down(x, by, Size); }
  template <class T> __device__ T shfl_xor(T x, int by) const { return __shfl_xor(x, by, Size); }
  __device__ uint4 shfl_xor(uint4 v, int by) const {
    return {shfl_xor(v.x, by), shfl_xor(v.y, by), shfl_xor(v.z, by), shfl_xor(v.w, by)};
  }
};

template <unsigned BlockSize> struct block_tile_memory {};

template <class... Memory> __device__ thread_block this_thread_block(Memory&...) { return {}; }

template <unsigned Size> __device__ thread_block_tile<Size> tiled_partition(const thread_block&) {
  return {};
}

template <class Group> __device__ void sync(const Group& group) { group.sync(); }

}  // namespace cooperative_groups
