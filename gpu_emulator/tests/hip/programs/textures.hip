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

extern "C" __global__ void twice(hipSurfaceObject_t surface) {
  float value;
  surf2Dread(&value, surface, 4 * threadIdx.x, threadIdx.y);
  surf2Dwrite(2 * value, surface, 4 * threadIdx.x, threadIdx.y);
}
