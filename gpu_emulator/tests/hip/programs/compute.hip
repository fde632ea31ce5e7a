// Kernels for compute.cpp, which holds the reference for each.

// What hip_runtime.h includes. That header itself refuses wave64 on RDNA.
#include <hip/hip_version.h>
#include <hip/hip_common.h>
#include <hip/amd_detail/amd_hip_runtime.h>
#include <hip/hip_vector_types.h>

#include "expressions.h"

#define KERNEL extern "C" __global__ void __launch_bounds__(256)

static __device__ u32 item() { return blockIdx.x * blockDim.x + threadIdx.x; }

#ifndef WITHOUT_EXPRESSIONS
KERNEL expressions(const Operands* operands, u64* results) {
  u64* slot = results + item();
#define CASE(T, error, expression)                                                                 \
  {                                                                                                \
    WITH_OPERANDS(T, operands[item()]);                                                            \
    *reinterpret_cast<T*>(slot) = T(expression);                                                   \
    slot += gridDim.x * blockDim.x;                                                                \
  }
  CASES
}
#endif

KERNEL scratch(u32* words) { words[item()] = wander(words[item()]); }

KERNEL calls(u32* words) { words[item()] = call_around(words[item()]); }

// A bitonic sort of each group's 256 words in dynamic LDS. It avoids blockDim, which would bring in a
// hidden argument for the size of that LDS, and HIP 6.0 takes that for one of the kernel's own.
KERNEL sort(u32* words) {
  extern __shared__ u32 tile[];
  u32 own = threadIdx.x;
  words += blockIdx.x * 256;
  tile[own] = words[own];
  for (u32 run = 2; run <= 256; run *= 2) {
    for (u32 step = run / 2; step > 0; step /= 2) {
      __syncthreads();
      u32 mine = tile[own], other = tile[own ^ step];
      __syncthreads();
      tile[own] = !(own & run) == !(own & step) ? MIN(mine, other) : MAX(mine, other);
    }
  }
  words[own] = tile[own];
}

// Reverses each group's elements through LDS, at one width.
template <class T> __device__ void reverse(void* data) {
  __shared__ T tile[256];
  tile[threadIdx.x] = static_cast<T*>(data)[item()];
  __syncthreads();
  static_cast<T*>(data)[item()] = tile[255 - threadIdx.x];
}

KERNEL reverse_1(void* data) { reverse<u8>(data); }
KERNEL reverse_2(void* data) { reverse<u16>(data); }
KERNEL reverse_8(void* data) { reverse<u64>(data); }
KERNEL reverse_12(void* data) { reverse<uint3>(data); }
KERNEL reverse_16(void* data) { reverse<uint4>(data); }

// One flat instruction, with lanes in global memory, in LDS and in scratch.
KERNEL flat(u32* words) {
  __shared__ u32 tile[256];
  u32 word = words[item()], own = 3;
  tile[threadIdx.x] = 2;
  u32* volatile pointer = word % 3 == 0 ? &words[item()] : word % 3 == 1 ? &tile[threadIdx.x] : &own;
  *pointer *= 5;
  words[item()] += tile[threadIdx.x] * 100 + own;
}

// Eight results for each item, from its neighbours within 32 lanes or within its wave.
KERNEL shuffles(const u32* words, u32* results) {
  u32 word = words[item()], sum = word, *out = results + 8 * item();
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor(sum, distance, 32);
  out[0] = sum;
  out[1] = __shfl(word, word % 32, 32);
  out[2] = __shfl_up(word, 3, 16);
  out[3] = __builtin_amdgcn_update_dpp(7u, word, 0x112 /* row_shr:2 */, 0xf, 0xf, false);
#if !defined(__GFX8__) && !defined(__GFX9__)
  out[4] = __builtin_amdgcn_permlanex16(word, word, 0x76543210, 0xfedcba98, false, false);
#else
  out[4] = __builtin_amdgcn_ds_swizzle(word, 0x401f /* swap 16 */);
#endif
  out[5] = __builtin_amdgcn_readlane(word, 5);
  out[6] = __popcll(__ballot(word & 1));
  out[7] = word & 2 ? __builtin_amdgcn_readfirstlane(word) : __builtin_amdgcn_wavefrontsize();
}

static __device__ __forceinline__ void accumulate(Totals& totals, const Totals& part, u32 count) {
  atomicAdd(&totals.sum, part.sum);
  atomicXor(&totals.parity, part.parity);
  atomicOr(&totals.any, part.any);
  atomicMax(&totals.largest, part.largest);
  atomicMin(&totals.smallest, part.smallest);
  atomicAdd(&totals.wide_sum, part.wide_sum);
  atomicAdd(&totals.float_sum, part.float_sum);
  atomicAdd(&totals.double_sum, part.double_sum);
  for (u32 i = 0; i < count; i++) atomicInc(&totals.wrapping, 999);
  u32 seen = 1, expected;
  do {
    expected = seen;
    seen = atomicCAS(&totals.product, expected, expected * part.product);
  } while (seen != expected);
}

// totals[0] takes every item directly, and totals[1] takes them through LDS.
KERNEL atomics(const u32* words, Totals* totals) {
  __shared__ Totals group;
  if (threadIdx.x == 0) group = no_totals();
  __syncthreads();
  accumulate(totals[0], totals_of(words[item()]), 1);
  accumulate(group, totals_of(words[item()]), 1);
  __syncthreads();
  if (threadIdx.x == 0) accumulate(totals[1], group, group.wrapping);
}

KERNEL print() {
  if (threadIdx.x % 40 == 1) printf("item %u of %s: %.2f\n", item(), "print", item() / 4.0);
}
