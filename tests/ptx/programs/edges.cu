// Results that PTX defines and that AMD's instructions do not give by themselves.
#include <cstdio>

// The old value and the addend.
__device__ unsigned pairs[][2] = {
    {0x00000001, 0x00000001}, {0x00400000, 0x00000000}, {0x80400000, 0x80000000},
    {0x00800001, 0x80800000}, {0x80800001, 0x00800000}, {0x00800000, 0x00400000},
    {0x0b800001, 0x8b800000}, {0x807fffff, 0x0c800000}, {0x807fffff, 0x0d000000},
    {0x3f800000, 0x00000001},
};
const int COUNT = 10;
__device__ float in_global[COUNT], in_generic[COUNT], scaled[COUNT];

__device__ __noinline__ float add_generic(float *to, float addend) {
    float old;
    asm volatile("atom.add.f32 %0, [%1], %2;" : "=f"(old) : "l"(to), "f"(addend) : "memory");
    return old;
}

// With FLUSHING, most of the kernel's arithmetic has `.ftz`.
template <bool FLUSHING> __global__ void subnormal_sums(int one) {
    __shared__ float in_shared[2];
    for (int at = 0; at < COUNT; at++) {
        float old = __uint_as_float(pairs[at][0]), addend = __uint_as_float(pairs[at][1]);
        if (FLUSHING) asm("mul.ftz.f32 %0, %1, %1; sub.ftz.f32 %0, %0, %1;" : "=f"(scaled[at]) : "f"(old));
        in_global[at] = in_generic[at] = in_shared[0] = in_shared[1] = old;
        float before = atomicAdd(&in_global[at], addend);
        atomicAdd(&in_shared[0], addend);
        for (int side = 0; side <= one; side++) add_generic(side ? &in_shared[1] : &in_generic[at], addend);
        printf("%08x + %08x: global %08x %08x, shared %08x %08x\n", __float_as_uint(before), pairs[at][1],
               __float_as_uint(in_global[at]), __float_as_uint(in_generic[at]),
               __float_as_uint(in_shared[0]), __float_as_uint(in_shared[1]));
    }
}

__device__ int before_constant;
__constant__ int constant[4];
__device__ int after_constant;
__device__ const void *pointers[3];

__global__ void take_addresses() {
    pointers[0] = &before_constant, pointers[1] = &constant[3], pointers[2] = &after_constant;
}

// It names none of the variables.
__global__ void tell_spaces() {
    for (const void *pointer : pointers) printf("constant %d, global %d\n", __isConstant(pointer), __isGlobal(pointer));
}

int main() {
    subnormal_sums<false><<<1, 1>>>(1);
    subnormal_sums<true><<<1, 1>>>(1);
    take_addresses<<<1, 1>>>();
    tell_spaces<<<1, 1>>>();
    return cudaDeviceSynchronize();
}
