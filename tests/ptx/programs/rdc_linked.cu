// Is linked with `rdc_shapes.cu` and the device runtime by the driver.
#include "rdc.h"

__device__ void *room[2];

__global__ void measure(Shape *shape, unsigned long long *out) {
    out[0] = shape->area();
    out[1] = others_private_value();
    out[2] = calls;
}

extern "C" __global__ void k(unsigned long long *out) {
    if (threadIdx.x == 0) measure<<<1, 1>>>(make_square(room), out);
}
