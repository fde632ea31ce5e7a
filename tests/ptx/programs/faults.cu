// Kernels that end themselves while other threads wait for them. The argument picks one.
#include <cassert>
#include <cstdio>
#include <cstring>

__device__ volatile int flag;

#line 100 "faults.cu"
__global__ void assert_before_barrier(int bound) {
    if (threadIdx.x == 0 && blockIdx.y == 1) printf("last words\n");
    __syncthreads();
    assert(blockIdx.y == 0 || threadIdx.x < bound);
    __syncthreads();
}

__global__ void trap_before_flag(int culprit) {
    if (threadIdx.x == culprit) __trap();
    if (threadIdx.x == 0) flag = 1;
    if (threadIdx.x == 64)
        while (!flag) {}
}

int main(int, char **arguments) {
    assert_before_barrier<<<1, 96>>>(96);
    printf("holding: %d\n", cudaDeviceSynchronize());
    if (!strcmp(arguments[1], "assert")) assert_before_barrier<<<dim3(1, 2), 96>>>(94);
    if (!strcmp(arguments[1], "trap")) trap_before_flag<<<1, 96>>>(0);
    printf("failing: %d\n", cudaDeviceSynchronize());
    void *memory;
    printf("afterwards: %d\n", cudaMalloc(&memory, 4));
}
