// Device malloc and free. `heap.txt` is what this prints on an NVIDIA GPU.
#include <cstdio>

constexpr int THREADS = 256;
__device__ unsigned *blocks[THREADS];
__device__ int problems;

__device__ int me() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ int words(int round) { return 1 + (me() * 37 + round * 101) % (me() % 16 ? 24 : 700); }

__global__ void allocate(int round) {
    unsigned *block = blocks[me()] = (unsigned *)malloc(4 * words(round));
    if (!block || (size_t)block % 16) {
        atomicAdd(&problems, 1);
        return;
    }
    for (int i = 0; i < words(round); i++) block[i] = me() << 16 | i;
}

// Frees every other block and takes a new one, so that holes are reused while others are checked.
__global__ void churn(int round) {
    if (me() % 2) return;
    free(blocks[me()]);
    unsigned *block = blocks[me()] = (unsigned *)malloc(4 * words(round));
    for (int i = 0; i < words(round); i++) block[i] = me() << 16 | i;
}

__global__ void check_and_free(int round) {
    for (int i = 0; i < words(round); i++)
        if (blocks[me()][i] != (me() << 16 | i)) atomicAdd(&problems, 1);
    free(blocks[me()]);
}

__global__ void extremes(size_t heap) {
    free(nullptr);
    printf("far more than the heap: %s\n", malloc(heap * 64) ? "given" : "refused");
    int given = 0;
    for (int i = 0; i < 8; i++) {
        void *volatile half = malloc(heap / 2);
        given += half != nullptr;
        free(half);
    }
    printf("half of the heap, freed each time: given %d times\n", given);
    int *volatile number = new int(7);
    printf("new: %d\n", *number);
    delete number;
}

// Not in the recording: NVIDIA's heap lets this size wrap around, and gives a small block.
__global__ void largest(size_t size) { printf("the largest size: %s\n", malloc(size) ? "given" : "refused"); }

int main(int arguments, char **) {
    if (arguments > 1) {
        largest<<<1, 1>>>(~(size_t)0);
        return cudaDeviceSynchronize();
    }
    const size_t heap = 16 << 20;
    printf("setting the size: %d\n", cudaDeviceSetLimit(cudaLimitMallocHeapSize, heap));
    for (int round = 0; round < 2; round++) {
        allocate<<<4, THREADS / 4>>>(round);
        churn<<<4, THREADS / 4>>>(round);
        check_and_free<<<4, THREADS / 4>>>(round);
    }
    extremes<<<1, 1>>>(heap);
    int found = -1;
    int status = cudaMemcpyFromSymbol(&found, problems, sizeof found);
    printf("status %d, problems %d\n", status, found);
    printf("resizing the heap now: %d\n", cudaDeviceSetLimit(cudaLimitMallocHeapSize, 2 * heap));
}
