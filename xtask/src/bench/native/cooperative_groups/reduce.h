#pragma once

#include "../cooperative_groups.h"

namespace cooperative_groups {

template <class T> struct plus {
  __device__ T operator()(T a, T b) const { return a + b; }
};

// Tiles wider than a wave use the block's barrier, so all of them must call this together.
template <unsigned Size, class T, class Operation>
__device__ T reduce(const thread_block_tile<Size>& tile, T value, Operation operation) {
  for (unsigned by = (Size < 32 ? Size : 32) / 2; by > 0; by /= 2) {
    value = operation(value, __shfl_xor(value, by));
  }
  if constexpr (Size > 32) {
    __shared__ T waves[32];
    __syncthreads();
    waves[thread_block().thread_rank() / 32] = value;
    __syncthreads();
    const T* own = waves + tile.meta_group_rank() * (Size / 32);
    value = own[0];
    for (unsigned wave = 1; wave < Size / 32; wave++) value = operation(value, own[wave]);
  }
  return value;
}

}  // namespace cooperative_groups
