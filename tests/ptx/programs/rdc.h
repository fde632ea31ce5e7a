// What the two objects of the `-rdc` program share.
struct Shape {
    __device__ virtual int area() const = 0;
};

extern __device__ int calls;
extern __constant__ int side;
__device__ Shape *make_square(void *memory);
__device__ int others_private_value();

// Each object has a weak copy.
template <typename T> __device__ __noinline__ T counted(T value) {
    atomicAdd(&calls, 1);
    return value;
}
