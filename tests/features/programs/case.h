// What the cases share. The program runs the case that its argument names.
#pragma once

#include <cmath>
#include <cstring>
#include <vector>

#define CASE(name)                                            \
    void name();                                              \
    static const bool name##_added = add_case(#name, name);   \
    void name()
#define NEAR(value, expected, tolerance) check(__FILE__, __LINE__, #value, value, expected, tolerance)
#define EQUAL(value, expected) NEAR(value, expected, 0)
#define OK(call) EQUAL(call, cudaSuccess)

bool add_case(const char *name, void (*run)());
// Ends the program unless the values agree. A NaN agrees with nothing.
void check(const char *file, int line, const char *what, double value, double expected, double tolerance);
// The next number of a fixed sequence in [0, 1).
float uniform();

template <class T> T *to_device(const std::vector<T> &values) {
    T *device;
    OK(cudaMalloc(&device, values.size() * sizeof(T)));
    OK(cudaMemcpy(device, values.data(), values.size() * sizeof(T), cudaMemcpyDefault));
    return device;
}

template <class T> std::vector<T> to_host(const T *device, size_t count) {
    std::vector<T> values(count);
    OK(cudaMemcpy(values.data(), device, count * sizeof(T), cudaMemcpyDefault));
    return values;
}

template <class F> auto generate(int count, F value) {
    std::vector<decltype(value(0))> values;
    for (int i = 0; i < count; i++) values.push_back(value(i));
    return values;
}

template <class F> __global__ void for_each_index(int count, F work) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) work(i);
}

template <class F> void on_device(int count, F work) {
    for_each_index<<<(count + 127) / 128, 128>>>(count, work);
    OK(cudaGetLastError());
}

template <class T> cudaArray_t array_of(const std::vector<T> &texels, int width, int height, int depth) {
    cudaArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<T>();
    OK(cudaMalloc3DArray(&array, &format, make_cudaExtent(width, height, depth), cudaArraySurfaceLoadStore));
    cudaMemcpy3DParms copy = {};
    copy.extent = make_cudaExtent(width, height ? height : 1, depth ? depth : 1);
    copy.srcPtr = make_cudaPitchedPtr((void *)texels.data(), width * sizeof(T), width, copy.extent.height);
    copy.dstArray = array;
    copy.kind = cudaMemcpyHostToDevice;
    OK(cudaMemcpy3D(&copy));
    return array;
}

cudaResourceDesc resource(cudaArray_t array);
// Linear filtering, at normalized coordinates.
cudaTextureDesc filtered(cudaTextureAddressMode mode, cudaTextureReadMode read);
cudaTextureObject_t texture_of(cudaResourceDesc resource, cudaTextureDesc sampling);

// The ideal linear filter over `texel(x, y, z)`. A GPU's weights have 8 fractional bits, so on each
// axis it may be off by 1/256 of the step between two texels.
template <class F> double blend(F texel, int3 size, cudaTextureAddressMode mode, float3 at) {
    const int sizes[] = {size.x, size.y, size.z};
    const double places[] = {at.x * (double)size.x - 0.5, at.y * (double)size.y - 0.5, at.z * (double)size.z - 0.5};
    double sum = 0;
    for (int corner = 0; corner < 8; corner++) {
        int index[3];
        double weight = 1;
        for (int axis = 0; axis < 3; axis++) {
            int n = sizes[axis], i = (int)floor(places[axis]) + (corner >> axis & 1);
            weight *= 1 - fabs(places[axis] - i);
            index[axis] = mode == cudaAddressModeWrap ? (i % n + n) % n : i < 0 ? 0 : i < n ? i : n - 1;
        }
        sum += weight * texel(index[0], index[1], index[2]);
    }
    return sum;
}
