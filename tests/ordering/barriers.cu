// In each kernel one warp writes global memory and, beyond a barrier, the other reads it. The reader
// has the line in its cache from before. The control has a barrier that orders only shared memory.

#include <cstdio>

__shared__ volatile int arrivals[2];

template <bool CONTROL> struct Block {
    int round = 0;
    __device__ Block() {
        arrivals[threadIdx.x / 32] = 0;
        __syncthreads();
    }
    __device__ void sync() {
        if (!CONTROL) {
            asm volatile("barrier.sync 0;" ::: "memory");
            return;
        }
        arrivals[threadIdx.x / 32] = ++round;
        while (arrivals[1 - threadIdx.x / 32] < round)
            asm volatile("" ::: "memory");
    }
};

// Each thread has two words: one that stays 0, and one for the other warp's thread to write.
__device__ int *own(int *words) { return words + 2 * threadIdx.x; }
__device__ int *other(int *words) { return words + 2 * (threadIdx.x ^ 32) + 1; }

__device__ __noinline__ void write_in_callee(int *to, int depth) {
    if (depth > 0)
        write_in_callee(to, depth - 1);
    *to = depth;
}

enum Way { STORE, ATOMIC, CALL, GENERIC };

// The read is two barriers after the write.
template <bool CONTROL, Way WAY> __global__ void later(int *words, int *seen, int one) {
    __shared__ int spare;
    Block<CONTROL> block;
    int value = *own(words) + one;
    block.sync();
    if (WAY == ATOMIC)
        atomicExch(other(words), value);
    else if (WAY == CALL)
        write_in_callee(other(words), value);
    else
        *(WAY == GENERIC && one != 1 ? &spare : other(words)) = value;
    block.sync();
    block.sync();
    seen[threadIdx.x] = own(words)[one];
}

// The write is at the bottom of one trip, and the read at the top of the next.
template <bool CONTROL> __global__ void next_trip(int *words, int *seen, int one) {
    Block<CONTROL> block;
    int value;
#pragma unroll 1
    for (int trip = 0; trip <= one; trip++) {
        block.sync();
        value = own(words)[trip];
        block.sync();
        *other(words) = value + 1;
    }
    seen[threadIdx.x] = value;
}

// The writer's barrier has no access after it, and the reader's has no write before it.
template <bool CONTROL> __global__ void apart(int *words, int *seen, int one) {
    Block<CONTROL> block;
    int value = *own(words) + one;
    block.sync();
    if (threadIdx.x < 32) {
        *other(words) = seen[threadIdx.x] = value;
        asm volatile("// The writer's." ::: "memory");
        block.sync();
        asm volatile("exit;");
    } else {
        block.sync();
        seen[threadIdx.x] = own(words)[value];
    }
}

// The read is an asynchronous copy.
template <bool CONTROL> __global__ void copied(int *words, int *seen, int one) {
    __shared__ int tile[64];
    Block<CONTROL> block;
    int value = *own(words) + one;
    block.sync();
    *other(words) = value;
    block.sync();
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.wait_all;" ::"r"(
                     unsigned(__cvta_generic_to_shared(&tile[threadIdx.x]))),
                 "l"(own(words) + one)
                 : "memory");
    block.sync();
    seen[threadIdx.x] = tile[threadIdx.x];
}

using Kernel = void(int *, int *, int);

const char *verdict(Kernel *kernel) {
    int *words, seen[64], right = 0;
    cudaMalloc(&words, 4096), cudaMemset(words, 0, 4096);
    kernel<<<1, 64>>>(words, words + 512, 1);
    if (cudaMemcpy(seen, words + 512, sizeof seen, cudaMemcpyDeviceToHost))
        return "failed";
    for (int value : seen)
        right += value == 1;
    return right == 64 ? "right" : "wrong";
}

void run(const char *name, Kernel *kernel, Kernel *control) {
    printf("%s: %s, control %s\n", name, verdict(kernel), verdict(control));
}

int main() {
    run("store", later<false, STORE>, later<true, STORE>);
    run("atomic", later<false, ATOMIC>, later<true, ATOMIC>);
    run("call", later<false, CALL>, later<true, CALL>);
    run("generic store", later<false, GENERIC>, later<true, GENERIC>);
    run("next trip", next_trip<false>, next_trip<true>);
    run("barriers apart", apart<false>, apart<true>);
    run("copy", copied<false>, copied<true>);
}
