// One kernel for every producer of PTX, so it includes no header. `portable_results` in `producers.rs`
// computes the same numbers.
#ifdef __clang__
#include <__clang_cuda_builtin_vars.h>
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __constant__ __attribute__((constant))
#endif

typedef unsigned long long u64;

struct Pair {
    char small;
    double large;
};

__constant__ unsigned primes[4] = {2, 3, 5, 7};
__device__ const char *names[2] = {"even", "odd"};

__device__ __attribute__((noinline)) Pair doubled(Pair pair) {
    return {char(pair.small * 2), pair.large * 2};
}

__device__ __attribute__((noinline)) unsigned fibonacci(unsigned n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

__device__ __attribute__((noinline)) unsigned __int128 product(unsigned __int128 a, __int128 b) {
    return a * b;
}

__device__ unsigned add_one(unsigned x) { return x + 1; }
__device__ unsigned square(unsigned x) { return x * x; }
__device__ unsigned (*steps[2])(unsigned) = {add_one, square};

extern "C" __global__ void k(u64 *__restrict__ out) {
    __shared__ unsigned cubes[8];
    unsigned t = threadIdx.x, multiples[8];
    cubes[t] = t * t * t;
    for (unsigned i = 0; i < 8; i++) multiples[i] = i * primes[t % 4];
    __syncthreads();

    Pair pair = doubled({char(t), t + 0.25});
    unsigned __int128 wide = (unsigned __int128)(t + 3) << 100 | 12345;
    __int128 divisor = ((__int128)(t + 1) << 60) + 7;
    out += 4 * t;
    out[0] = cubes[7 - t] + multiples[t * 3 % 8] + names[t % 2][1];
    out[1] = pair.small + (u64)(pair.large * 2) + fibonacci(t) + steps[t % 2](t);
    out[2] = (u64)(wide / divisor) ^ (u64)(-(__int128)wide % divisor);
    out[3] = (u64)(product(wide >> 40, divisor) >> 64);
}
