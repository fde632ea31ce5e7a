// `.ftz` results just below the least normal number, which rounding may or may not lift to it.
#include <cstdio>

__device__ unsigned quotients[][2] = {
    {0x80800000, 0x3f800001}, {0x00ffffff, 0x40000000}, {0x00800000, 0x3f800001}, {0x00800000, 0x3f800000},
};
__device__ unsigned long long doubles[] = {
    0x380fffffc0000000, 0x380fffffc0000001, 0x380fffffe0000000, 0x380fffffe0000001,
    0x380fffffefffffff, 0x380ffffff0000000, 0x380fffffffffffff,
};
// Two factors, and a number of which to take the reciprocal.
__device__ unsigned products[][3] = {
    {0x00ffffff, 0x3f000000, 0x7e800000}, {0x00800001, 0x3f7ffffe, 0x7e800001}, {0x00800002, 0x3f7ffffb, 0x7e800002},
};

#define ONE(name, type, a) ({ unsigned r; asm(name " %0, %1;" : "=r"(r) : type(a)); r; })
#define TWO(name, x) ({ unsigned r; asm(name ".ftz.f32 %0, %1, %2;" : "=r"(r) : "r"(x[0]), "r"(x[1])); r; })

__global__ void flush() {
    for (auto x : quotients)
        printf("div %x %x %x %x\n", TWO("div.rn", x), TWO("div.rz", x), TWO("div.rm", x), TWO("div.rp", x));
    for (auto x : doubles)
        printf("cvt %x %x\n", ONE("cvt.rn.ftz.f32.f64", "l", x), ONE("cvt.rp.ftz.f32.f64", "l", x));
    for (auto x : products)
        printf("mul %x %x rcp %x\n", TWO("mul.rn", x), TWO("mul.rp", x), ONE("rcp.rp.ftz.f32", "r", x[2]));
}

int main() {
    flush<<<1, 1>>>();
    return cudaDeviceSynchronize();
}
