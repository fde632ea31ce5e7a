// Atomics of device scope on host memory, however the kernel came by the pointer.
#include <cstdio>
#include <cstdlib>
#include <cstring>

struct Cells {
    int most, least, bits, polled;
    unsigned counted;
    float sum;
    unsigned long long flipped;
};

__device__ void combine(Cells *cells) {
    int thread = threadIdx.x;
    atomicMax(&cells->most, thread), atomicMin(&cells->least, -thread);
    atomicOr(&cells->bits, 1 << thread % 31), atomicInc(&cells->counted, 1000);
    atomicAdd(&cells->sum, 1.f + atomicAdd(&cells->polled, 0));
    atomicXor(&cells->flipped, 1ull << thread);
}

__constant__ Cells *in_constant;
__device__ Cells *volatile mailbox;

__global__ void by_parameter(Cells *cells, long index) { combine(cells + index); }
__global__ void by_constant() { combine(in_constant); }
__global__ void by_table(Cells **table) { combine(*table); }
__global__ void by_mailbox() {
    while (!mailbox) __nanosleep(1000);
    combine(mailbox);
}

const int THREADS = 64;

void show(const char *name, Cells *cells) {
    Cells it = {};
    int status = cudaDeviceSynchronize();
    cudaMemcpy(&it, cells, sizeof it, cudaMemcpyDefault), cudaMemset(cells, 0, sizeof it);
    printf("%s: %d, %d %d %x %u %g %llx\n", name, status, it.most, it.least, it.bits, it.counted, it.sum, it.flipped);
}

Cells *allocate(const char *kind) {
    Cells *cells;
    if (!strcmp(kind, "video")) cudaMalloc(&cells, sizeof(Cells));
    if (!strcmp(kind, "managed")) cudaMallocManaged(&cells, sizeof(Cells));
    if (!strcmp(kind, "mapped")) cudaHostAlloc(&cells, sizeof(Cells), cudaHostAllocMapped);
    if (!strcmp(kind, "registered")) {
        void *own = calloc(1, sizeof(Cells));
        cudaHostRegister(own, sizeof(Cells), cudaHostRegisterMapped);
        cudaHostGetDevicePointer(&cells, own, 0);
    }
    return cells;
}

int main(int, char **arguments) {
    cudaStream_t stream, other;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    Cells **table;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
    cudaMalloc(&table, sizeof *table);

    // These two are older than the memory.
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    by_table<<<1, THREADS, 0, stream>>>(table);
    cudaStreamEndCapture(stream, &graph), cudaGraphInstantiate(&executable, graph, 0);
    by_mailbox<<<1, THREADS, 0, stream>>>();

    Cells *cells = allocate(arguments[1]);
    allocate("mapped");
    cudaMemsetAsync(cells, 0, sizeof *cells, other);
    cudaMemcpyToSymbolAsync(mailbox, &cells, sizeof cells, 0, cudaMemcpyHostToDevice, other);
    show("running", cells);
    cudaMemcpy(table, &cells, sizeof cells, cudaMemcpyHostToDevice), cudaDeviceSynchronize();
    cudaGraphLaunch(executable, stream), show("graph", cells);
    cudaMemcpyToSymbol(in_constant, &cells, sizeof cells);
    by_constant<<<1, THREADS>>>(), show("constant", cells);
    by_parameter<<<1, THREADS>>>(cells, 0), show("parameter", cells);
    by_parameter<<<1, THREADS>>>(cells - (1l << 30), 1l << 30), show("biased", cells);
}
