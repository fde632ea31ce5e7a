// Uses functions, variables and a virtual method of `rdc_shapes.cu`.
#include <cstdio>

#include "rdc.h"

static __device__ volatile int private_value = 100;
__device__ void *memory[2];
__device__ Shape *shape;

__global__ void make() { shape = make_square(memory); }

__global__ void use() {
    int own = counted(private_value), other = others_private_value();
    printf("area %d, own %d, other %d, calls %d\n", shape->area(), own, other, calls);
}

int main() {
    int six = 6, seen = 0;
    cudaMemcpyToSymbol(side, &six, sizeof six);
    make<<<1, 1>>>();
    use<<<1, 1>>>();
    int status = cudaMemcpyFromSymbol(&seen, calls, sizeof seen);
    printf("status %d, calls %d\n", status, seen);
}
