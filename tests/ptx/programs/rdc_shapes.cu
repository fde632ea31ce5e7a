#include <new>

#include "rdc.h"

__device__ int calls;
__constant__ int side = 5;
static __device__ volatile int private_value = 200;

struct Square : Shape {
    __device__ int area() const override { return side * side; }
};

__device__ Shape *make_square(void *memory) { return new (memory) Square; }
__device__ int others_private_value() { return counted(private_value); }
