// A program that uses the CUDA runtime from start-up to its last static destructor.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#define EQUAL(value, expected) equal(__LINE__, #value, (long)(value), (long)(expected))
#define OK(call) EQUAL(call, cudaSuccess)

static void equal(int line, const char *what, long value, long expected) {
    if (value != expected) {
        fprintf(stderr, "line %d: %s is %ld, not %ld\n", line, what, value, expected);
        _exit(1);
    }
}

__constant__ int factor = 2;
__device__ int launches;
#ifndef MACHINE_CODE_ONLY
// A module with one of these is loaded before `main`.
__managed__ int total;
#endif

__global__ void scale(int *words) {
    words[threadIdx.x] *= factor;
    if (threadIdx.x == 0) {
        launches++;
    }
}

// Outlives the driver, as the global objects of many programs do.
static struct Buffer {
    int *words;
    ~Buffer() {
        cudaError_t status = cudaFree(words);
        EQUAL(status == cudaSuccess || status == cudaErrorCudartUnloading, true);
    }
} buffer;

#ifdef MACHINE_CODE_ONLY
int main() {
    OK(cudaMalloc(&buffer.words, 4));
    scale<<<1, 1>>>(buffer.words);
    EQUAL(cudaGetLastError(), cudaErrorNoKernelImageForDevice);
}
#else
__global__ void sum(const int *words) { atomicAdd(&total, words[threadIdx.x]); }

static void compute() {
    int words[32], count;
    for (int i = 0; i < 32; i++) {
        words[i] = i;
    }
    OK(cudaMalloc(&buffer.words, sizeof words));
    OK(cudaMemcpy(buffer.words, words, sizeof words, cudaMemcpyDefault));
    scale<<<1, 32>>>(buffer.words);
    int three = 3;
    OK(cudaMemcpyToSymbol(factor, &three, sizeof three));
    scale<<<1, 32>>>(buffer.words);
    OK(cudaGetLastError());
    OK(cudaMemcpy(words, buffer.words, sizeof words, cudaMemcpyDeviceToHost));
    EQUAL(words[31], 31 * 2 * 3);
    OK(cudaMemcpyFromSymbol(&count, launches, sizeof count));
    EQUAL(count, 2);
}

int main() {
    alarm(900);
    cudaDeviceProp device;
    OK(cudaGetDeviceProperties(&device, 0));
    EQUAL(device.warpSize, 32);
    compute();
    total = 1000;
    sum<<<1, 32>>>(buffer.words);
    OK(cudaDeviceSynchronize());
    EQUAL(total, 1000 + 6 * 31 * 32 / 2);

    cudaFuncAttributes attributes;
    OK(cudaFuncGetAttributes(&attributes, scale));
    EQUAL(attributes.maxThreadsPerBlock, 1024);
    scale<<<1, 2048>>>(buffer.words);
    EQUAL(cudaGetLastError() != cudaSuccess, true);

    cudaPointerAttributes pointer;
    OK(cudaPointerGetAttributes(&pointer, &device));
    EQUAL(pointer.type, cudaMemoryTypeUnregistered);
    OK(cudaPointerGetAttributes(&pointer, buffer.words + 1));
    EQUAL(pointer.type, cudaMemoryTypeDevice);

    if (fork() == 0) {
        EQUAL(cudaMalloc(&buffer.words, 4), cudaErrorInitializationError);
        _exit(0);
    }
    int status;
    wait(&status);
    EQUAL(status, 0);

    // A reset gives the variables their first values again.
    OK(cudaDeviceReset());
    compute();
    printf("runtime %d\n", CUDART_VERSION);
}
#endif
