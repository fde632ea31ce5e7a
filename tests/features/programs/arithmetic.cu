// For fp16ScalarProduct, simpleGL and UnifiedMemoryPerf.
#include <cuda_fp16.h>

#include "case.h"

__global__ void dot_products(const half2 *a, const half2 *b, int count, float2 *results) {
    __shared__ half2 sums[128];
    half2 sum = __float2half2_rn(0);
    for (int i = blockIdx.x * count + threadIdx.x; i < (blockIdx.x + 1) * count; i += 128) {
        sum = __hfma2(a[i], b[i], sum);
    }
    sums[threadIdx.x] = sum;
    for (int step = 64; step > 0; step /= 2) {
        __syncthreads();
        if (threadIdx.x < step) sums[threadIdx.x] += sums[threadIdx.x + step];
    }
    if (threadIdx.x == 0) results[blockIdx.x] = __half22float2(sums[0]);
}

// The factors are small whole numbers, so that every sum is exact.
CASE(half_pairs_are_multiplied_and_summed) {
    const int BLOCKS = 4, COUNT = 500;
    auto pair = [](int) { return __floats2half2_rn((int)(uniform() * 3), (int)(uniform() * 4) - 2); };
    auto a = generate(BLOCKS * COUNT, pair), b = generate(BLOCKS * COUNT, pair);
    float2 *results = to_device(std::vector<float2>(BLOCKS));
    dot_products<<<BLOCKS, 128>>>(to_device(a), to_device(b), COUNT, results);
    auto found = to_host(results, BLOCKS);
    for (int block = 0; block < BLOCKS; block++) {
        float low = 0, high = 0;
        for (int i = block * COUNT; i < (block + 1) * COUNT; i++) {
            low += __low2float(a[i]) * __low2float(b[i]);
            high += __high2float(a[i]) * __high2float(b[i]);
        }
        EQUAL(found[block].x, low);
        EQUAL(found[block].y, high);
    }
}

const int MESH = 64;

__global__ void wave(float4 *vertices, float time) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float u = 2.0f * x / MESH - 1, v = 2.0f * y / MESH - 1;
    vertices[y * MESH + x] = {u, sinf(4 * u + time) * cosf(4 * v + time), v, 1};
}

// The later time takes the slow path of the argument's reduction.
CASE(a_mesh_follows_a_sine_wave) {
    float4 *vertices = to_device(std::vector<float4>(MESH * MESH));
    for (double time : {0.75, 200000.0}) {
        wave<<<dim3(MESH / 8, MESH / 8), dim3(8, 8)>>>(vertices, time);
        auto found = to_host(vertices, MESH * MESH);
        for (int i = 0; i < MESH * MESH; i++) {
            double u = 2.0 * (i % MESH) / MESH - 1, v = 2.0 * (i / MESH) / MESH - 1;
            EQUAL(found[i].x, u);
            NEAR(found[i].y, sin(4 * u + time) * cos(4 * v + time), 5e-7);
            EQUAL(found[i].z, v);
            EQUAL(found[i].w, 1);
        }
    }
}

const int SIDE = 32, CELLS = SIDE * SIDE;

__global__ void await(volatile int *latch) {
    while (!*latch) {}
}

// `matrices` holds both factors and then the product.
__global__ void multiply(float *matrices) {
    float sum = 0;
    for (int k = 0; k < SIDE; k++) sum += matrices[blockIdx.x * SIDE + k] * matrices[CELLS + k * SIDE + threadIdx.x];
    matrices[2 * CELLS + blockIdx.x * SIDE + threadIdx.x] = sum;
}

CASE(every_kind_of_memory_holds_a_product) {
    enum { MANAGED, ATTACHED, MAPPED, PINNED, PAGEABLE, KINDS };
    const size_t BYTES = 3 * CELLS * sizeof(float);
    cudaStream_t stream;
    int *latch;
    OK(cudaStreamCreate(&stream));
    OK(cudaHostAlloc(&latch, sizeof(int), cudaHostAllocMapped));
    // Loading a kernel may wait for the GPU, which the latch would make a deadlock.
    multiply<<<1, 1>>>(to_device(std::vector<float>(3 * CELLS)));
    OK(cudaDeviceSynchronize());

    for (int kind = 0; kind < KINDS; kind++) {
        std::vector<float> pageable(3 * CELLS);
        float *host = pageable.data(), *device;
        if (kind <= ATTACHED) OK(cudaMallocManaged(&host, BYTES, kind == MANAGED ? cudaMemAttachGlobal : cudaMemAttachHost));
        if (kind == MAPPED || kind == PINNED) OK(cudaHostAlloc(&host, BYTES, cudaHostAllocMapped));
        device = kind >= PINNED ? to_device(pageable) : host;
        if (kind == MAPPED) OK(cudaHostGetDevicePointer(&device, host, 0));
        for (int i = 0; i < 3 * CELLS; i++) host[i] = (int)(uniform() * 16);

        // Everything is queued behind a kernel that spins, but a copy of pageable memory waits.
        *(volatile int *)latch = kind == PAGEABLE;
        await<<<1, 1, 0, stream>>>(latch);
        if (kind == ATTACHED) OK(cudaStreamAttachMemAsync(stream, host, 0, cudaMemAttachGlobal));
        if (kind >= PINNED) OK(cudaMemcpyAsync(device, host, BYTES, cudaMemcpyHostToDevice, stream));
        multiply<<<SIDE, SIDE, 0, stream>>>(device);
        if (kind >= PINNED) OK(cudaMemcpyAsync(host, device, BYTES, cudaMemcpyDeviceToHost, stream));
        if (kind == ATTACHED) OK(cudaStreamAttachMemAsync(stream, host, 0, cudaMemAttachHost));
        if (kind != PAGEABLE) EQUAL(cudaStreamQuery(stream), cudaErrorNotReady);
        *(volatile int *)latch = 1;
        OK(cudaStreamSynchronize(stream));

        for (int i = 0; i < CELLS; i++) {
            float sum = 0;
            for (int k = 0; k < SIDE; k++) sum += host[i / SIDE * SIDE + k] * host[CELLS + k * SIDE + i % SIDE];
            EQUAL(host[2 * CELLS + i], sum);
        }
    }
}
