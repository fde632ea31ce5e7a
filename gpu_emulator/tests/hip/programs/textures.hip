// Kernels for textures.cpp. Each thread fetches at its own coordinates.

#include <hip/hip_runtime.h>

#define FETCH(name, expression)                                                                    \
  extern "C" __global__ void name(hipTextureObject_t texture, const float4* places, float4* out) { \
    float4 at = places[threadIdx.x];                                                               \
    out[threadIdx.x] = expression;                                                                 \
  }

FETCH(plane, tex2D<float4>(texture, at.x, at.y))
FETCH(volume, tex3D<float4>(texture, at.x, at.y, at.z))
FETCH(layers, tex2DLayered<float4>(texture, at.x, at.y, int(at.z)))
FETCH(element, tex1Dfetch<float4>(texture, int(at.x)))

using Image = int __attribute__((ext_vector_type(8)));
using Sampler = int __attribute__((ext_vector_type(4)));
using f16 = _Float16;
using f32 = float;

// Samples a volume with gradients of type G and coordinates of type C. A HIP texture points at its
// image descriptor, and the sampler's follows at byte 48.
#define WITH_GRADIENTS(name, G, C)                                                                 \
  __device__ float name##_intrinsic(int, G, G, G, G, G, G, C, C, C, Image, Sampler, bool, int,     \
                                    int) __asm("llvm.amdgcn.image.sample.d.3d.f32." #G "." #C     \
                                               ".v8i32.v4i32");                                    \
  FETCH(name, float4(name##_intrinsic(1, at.w, at.w, at.w, at.w, at.w, at.w, at.x, at.y, at.z,     \
                                      *(Image*)texture, ((Sampler*)texture)[3], false, 0, 0)))

#ifndef WITHOUT_HALVES
WITH_GRADIENTS(half_coordinates, f32, f16)
WITH_GRADIENTS(half_gradients, f16, f32)
WITH_GRADIENTS(half_everything, f16, f16)
#endif

extern "C" __global__ void twice(hipSurfaceObject_t surface) {
  float value;
  surf2Dread(&value, surface, 4 * threadIdx.x, threadIdx.y);
  surf2Dwrite(2 * value, surface, 4 * threadIdx.x, threadIdx.y);
}
