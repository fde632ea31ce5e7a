// Dynamic parallelism. `nested.txt` is what this prints on an NVIDIA GPU.
#include <cstdio>

// Grids append letters to a trace, whose order CUDA's rules fix.
__device__ char trace[64];
__device__ int traced;

__global__ void mark(char letter) { trace[atomicAdd(&traced, 1)] = letter; }

// A grid is not complete until all that it launched is.
__global__ void branch(char first) {
    mark<<<1, 1, 0, cudaStreamTailLaunch>>>(first + 2);
    mark<<<1, 1>>>(first);
    mark<<<1, 1>>>(first + 1);
}

__global__ void ordering() {
    cudaStream_t one, other;
    cudaEvent_t event;
    cudaStreamCreateWithFlags(&one, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    branch<<<1, 1, 0, cudaStreamTailLaunch>>>('h');
    mark<<<1, 1, 0, cudaStreamTailLaunch>>>('k');
    branch<<<1, 1, 0, one>>>('a');
    mark<<<1, 1, 0, one>>>('d');
    cudaEventRecord(event, one);
    cudaStreamWaitEvent(other, event, 0);
    branch<<<1, 1, 0, other>>>('e');
    cudaEventDestroy(event);
    cudaStreamDestroy(one);
    cudaStreamDestroy(other);
}

struct Mixed {
    char small;
    double large;
    short list[5];
};

__device__ unsigned long long sum;

// Every thread adds something that depends on each parameter, the shape and shared memory.
__global__ void weigh(char scale, Mixed mixed, int parent) {
    extern __shared__ int ranks[];
    int threads = blockDim.x * blockDim.y * blockDim.z;
    int rank = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    ranks[rank] = rank * gridDim.y + blockIdx.z;
    __syncthreads();
    int own = mixed.small + (int)mixed.large + mixed.list[rank % 5];
    atomicAdd(&sum, ranks[threads - 1 - rank] * scale * own + parent);
}

__global__ void fan_out() {
    int me = blockIdx.x * blockDim.x + threadIdx.x;
    if (me % 3) return;
    dim3 grid(1, 1 + me % 2, 2), block(3 + me, 2, 1 + me % 4);
    Mixed mixed = {2, 1000.5 + me, {1, 2, 3, 4, (short)me}};
    weigh<<<grid, block, 4 * block.x * block.y * block.z, cudaStreamFireAndForget>>>(me % 7, mixed, me);
}

__global__ void descend(int depth) {
    sum = sum * 3 % 1000003 + depth;
    if (depth) descend<<<1, 1>>>(depth - 1);
}

__global__ void hash(const unsigned char *bytes, int size, void *to_free) {
    unsigned long long value = 0;
    for (int i = 0; i < size; i++) value = value * 31 + bytes[i];
    sum = value;
    cudaFree(to_free);
}

__global__ void transfers(unsigned char *area) {
    unsigned char *heap;
    cudaMalloc(&heap, 512);
    for (int i = 0; i < 512; i++) heap[i] = i * 7 + 1;
    cudaMemsetAsync(area, 0x1ab, 8192);
    cudaMemcpyAsync(area, heap, 256, cudaMemcpyDeviceToDevice);
    cudaMemcpyAsync(area + 260, heap + 4, 100, cudaMemcpyDeviceToDevice);
    cudaMemcpyAsync(area + 401, area + 2, 77, cudaMemcpyDefault);
    cudaMemcpy2DAsync(area + 512, 64, heap, 20, 13, 5, cudaMemcpyDeviceToDevice);
    cudaMemset2DAsync(area + 1025, 32, 5, 9, 4);
    cudaMemset3DAsync({area + 2048, 64, 64, 4}, 6, {20, 3, 2});
    cudaMemcpy3DParms box = {};
    box.srcPtr = {heap, 16, 16, 4};
    box.srcPos = {1, 1, 2};
    box.dstPtr = {area + 4096, 32, 32, 8};
    box.dstPos = {3, 2, 1};
    box.extent = {7, 3, 2};
    box.kind = cudaMemcpyDeviceToDevice;
    cudaMemcpy3DAsync(&box);
    hash<<<1, 1>>>(area, 8192, heap);
}

__global__ void __launch_bounds__(64) bounded() {}

__global__ void errors() {
    // Each thread has its own last error.
    __shared__ int peeked[2], taken[2], after[2];
    mark<<<1, threadIdx.x ? 2048 : 1>>>('x');
    __syncthreads();
    peeked[threadIdx.x] = cudaPeekAtLastError();
    taken[threadIdx.x] = cudaGetLastError();
    after[threadIdx.x] = cudaGetLastError();
    __syncthreads();
    if (threadIdx.x) return;
    for (int i = 0; i < 2; i++) printf("thread %d: %d %d %d\n", i, peeked[i], taken[i], after[i]);
    mark<<<0, 1>>>('y');
    printf("an empty grid: %s\n", cudaGetErrorName(cudaGetLastError()));
    bounded<<<1, 65>>>();
    printf("beyond the launch bounds: %d\n", cudaGetLastError());
    void *memory;
    printf("no memory: %d\n", cudaMalloc(&memory, 0));
    printf("too much memory: %d\n", cudaMalloc(&memory, 1ull << 40));
    printf("a copy to the host: %d\n", cudaMemcpyAsync(trace, trace + 8, 1, cudaMemcpyDeviceToHost));
    printf("a copy to nowhere: %d\n", cudaMemcpyAsync(nullptr, trace, 1, cudaMemcpyDefault));
    printf("rows that overlap: %d %d\n", cudaMemset2DAsync(trace, 4, 0, 8, 2),
           cudaMemcpy2DAsync(trace, 4, trace + 32, 4, 8, 2, cudaMemcpyDefault));
    cudaStream_t stream;
    cudaEvent_t event;
    printf("a blocking stream: %d\n", cudaStreamCreateWithFlags(&stream, cudaStreamDefault));
    printf("a timed event: %d\n", cudaEventCreateWithFlags(&event, cudaEventDefault));
    int value = 0;
    printf("an unknown attribute: %d\n", cudaDeviceGetAttribute(&value, (cudaDeviceAttr)9999, 0));
    printf("an unknown device: %d\n", cudaDeviceGetAttribute(&value, cudaDevAttrWarpSize, 99));
}

__global__ void questions(int multiprocessors) {
    int device = -1, count = -1, answer = -1;
    size_t pending = 0;
    cudaGetDevice(&device);
    cudaGetDeviceCount(&count);
    cudaDeviceGetAttribute(&answer, cudaDevAttrMultiProcessorCount, device);
    cudaDeviceGetLimit(&pending, cudaLimitDevRuntimePendingLaunchCount);
    printf("device %d of %d, as the host sees it: %d, pending %d\n", device, count, answer == multiprocessors,
           (int)pending);
}

// What compilers other than nvcc emit.
__global__ void by_hand() {
    char *buffer = (char *)cudaGetParameterBuffer(1, 1), *unused = (char *)cudaGetParameterBuffer(1, 1);
    *buffer = 'n', *unused = '?';
    mark<<<1, 1>>>('m');
    cudaLaunchDevice((void *)mark, buffer, 1, 1, 0, nullptr);
}

// Reads and clears the results. The copies alone must wait for every descendant.
void report(const char *what) {
    char letters[64] = {}, none[64] = {};
    unsigned long long total = 0, zero = 0;
    int status = cudaMemcpyFromSymbol(letters, trace, sizeof letters);
    cudaMemcpyFromSymbol(&total, sum, sizeof total);
    cudaMemcpyToSymbol(trace, none, sizeof none);
    cudaMemcpyToSymbol(traced, &zero, sizeof(int));
    cudaMemcpyToSymbol(sum, &zero, sizeof zero);
    printf("%s: status %d, trace '%s', sum %llu\n", what, status, letters, total);
}

int main() {
    cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 4096);
    ordering<<<1, 1>>>();
    mark<<<1, 1>>>('l');
    by_hand<<<1, 1>>>();
    report("ordering");

    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams) cudaStreamCreate(&stream);
    for (cudaStream_t stream : streams) fan_out<<<2, 40, 0, stream>>>();
    report("two families at once");

    descend<<<1, 1>>>(40);
    report("descent");

    unsigned char *area;
    cudaMalloc(&area, 8192);
    transfers<<<1, 1>>>(area);
    report("transfers");

    errors<<<1, 2>>>();
    cudaDeviceSynchronize();
    report("errors");

    int multiprocessors;
    cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0);
    questions<<<1, 1>>>(multiprocessors);
    return cudaDeviceSynchronize();
}
