// Recursion and alloca, within the stack limit and beyond it: stack CASE DEPTH [LIMIT]
#include <alloca.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#define BOTH __host__ __device__ __noinline__

BOTH unsigned simple(unsigned depth) { return depth ? (simple(depth - 1) ^ depth) * 3 : 1; }

template <int WORDS, class Inner> __host__ __device__ unsigned around(unsigned seed, Inner inner) {
    unsigned words[WORDS];
    for (unsigned at = seed % 16, word = seed; at < WORDS; at += 16) words[at] = word = word * 5 + 1;
    unsigned sum = inner();
    for (int round = 0; round < 8; round++) sum = sum * 3 + words[sum % (WORDS / 16) * 16 + seed % 16];
    return sum;
}

// The large frame belongs to a function that the kernel does not call itself. Each calls itself
// too, so that neither is inlined.
BOTH unsigned narrow(unsigned depth);
BOTH unsigned wide(unsigned depth) {
    return around<1500>(depth, [=] { return depth == 77777 ? wide(1) : narrow(depth); });
}
BOTH unsigned narrow(unsigned depth) {
    return depth == 77777 ? narrow(1) * 7 + 1 : depth ? wide(depth - 1) * 5 + depth : 1;
}

BOTH unsigned allocating(unsigned words, int levels) {
    volatile unsigned *block = (unsigned *)alloca(4 * words);
    for (unsigned at = 0; at < words; at += 16) block[at] = at + levels;
    unsigned sum = levels ? allocating(words, levels - 1) : 0;
    for (unsigned at = 0; at < words; at += 16) sum = sum * 3 + block[at];
    return sum;
}

template <int CASE> __host__ __device__ unsigned compute(unsigned depth) {
    if (CASE == 0) return simple(depth);
    if (CASE == 1) return narrow(depth);
    if (CASE == 2) return allocating(depth, depth % 2);
    return around<6000>(depth, [=] { return simple(depth); });
}

const int THREADS = 40;
template <int CASE> __global__ void kernel(unsigned *out, unsigned depth) {
    out[threadIdx.x] = compute<CASE>(depth - threadIdx.x % 3);
}

// The graph is older than the limit.
template <int CASE> void run(unsigned depth, size_t limit) {
    unsigned *out, got[THREADS];
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaMalloc(&out, sizeof got), cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    kernel<CASE><<<1, THREADS, 0, stream>>>(out, depth);
    cudaStreamEndCapture(stream, &graph), cudaGraphInstantiate(&executable, graph, 0);
    int set = limit ? cudaDeviceSetLimit(cudaLimitStackSize, limit) : 0;
    cudaGraphLaunch(executable, stream);
    kernel<CASE><<<1, THREADS, 0, stream>>>(out, depth);
    int copied = cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost), right = 0;
    for (int at = 0; at < THREADS && !copied; at++) right += got[at] == compute<CASE>(depth - at % 3);
    printf("limit %d, copy %d, right %d\n", set, copied, right);
}

int main(int count, char **arguments) {
    const char *names[] = {"simple", "mutual", "alloca", "large-kernel"};
    void (*cases[])(unsigned, size_t) = {run<0>, run<1>, run<2>, run<3>};
    for (int at = 0; at < 4; at++)
        if (!strcmp(arguments[1], names[at]))
            cases[at](atoi(arguments[2]), count > 3 ? atoi(arguments[3]) : 0);
}
