// Where launches from kernels fall short of NVIDIA's, and must say so. The argument picks one.
#include <cassert>
#include <cstdio>
#include <cstring>

struct Large {
    int words[1000];
};

__device__ int started, finished;

__global__ void child(Large large) { finished += large.words[999]; }
__global__ void failing() { assert(threadIdx.x == 0); }

__global__ void flood() {
    // Only the last word is written, so that thousands of launches cost little.
    while (Large *large = (Large *)cudaGetParameterBuffer(4, sizeof(Large))) {
        large->words[999] = 1;
        if (started++ % 1000 == 0) cudaLaunchDevice((void *)child, large, 1, 1, 0, nullptr);
    }
    printf("error %d after %d\n", cudaGetLastError(), started);
}

__global__ void greedy() { failing<<<1, 1, 60000>>>(); }
__global__ void doomed() { failing<<<1, 2>>>(); }

__global__ void curious() {
    cudaFuncAttributes attributes;
    cudaFuncGetAttributes(&attributes, failing);
    started = attributes.numRegs;
}

int main(int, char **arguments) {
    if (!strcmp(arguments[1], "flood")) flood<<<1, 1>>>();
    if (!strcmp(arguments[1], "greedy")) greedy<<<1, 1>>>();
    if (!strcmp(arguments[1], "doomed")) doomed<<<1, 1>>>();
    if (!strcmp(arguments[1], "curious")) curious<<<1, 1>>>();
    int launched = cudaGetLastError(), synchronised = cudaDeviceSynchronize(), count = 0;
    cudaMemcpyFromSymbol(&count, finished, sizeof count);
    printf("launch %d, wait %d, children %d\n", launched, synchronised, count);
}
