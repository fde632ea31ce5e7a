// Prints through a small buffer: rounds that fit, one that does not, and one that fits again.
#include <cstdio>

__global__ void report(int round) {
    printf("%d thread %04d\n", round, blockIdx.x * blockDim.x + threadIdx.x);
}

int main() {
    cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 4096);
    for (int round = 0; round < 5; round++) {
        if (round == 3) report<<<20, 100>>>(round);
        else report<<<2, 35>>>(round);
        if (cudaDeviceSynchronize()) return 1;
    }
}
