// A user's program: it uses the CUDA runtime and the C++ library.
#include <iostream>

__global__ void add_up(int *sum) { atomicAdd(sum, threadIdx.x); }

int main() {
    int *sum, result = 0;
    cudaMalloc(&sum, sizeof result);
    cudaMemset(sum, 0, sizeof result);
    add_up<<<1, 100>>>(sum);
    cudaError_t status = cudaMemcpy(&result, sum, sizeof result, cudaMemcpyDeviceToHost);
    std::cout << cudaGetErrorName(status) << " " << result << std::endl;
}
