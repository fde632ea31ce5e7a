// As many lines as an H200 keeps by default, with no wait until all are written.
#include <unistd.h>

#include <cstdio>

__global__ void print() { printf("thread %d of block %d has %f\n", threadIdx.x, blockIdx.x, threadIdx.x * .5); }
__global__ void finish(volatile int *done) { *done = 1; }

int main() {
    int *done;
    cudaMallocHost(&done, sizeof *done), *done = 0;
    finish<<<1, 1>>>(done), cudaDeviceSynchronize(), *done = 0;
    print<<<128, 256>>>();
    finish<<<1, 1>>>(done);
    while (!*(volatile int *)done) usleep(1000);
    return cudaDeviceSynchronize();
}
