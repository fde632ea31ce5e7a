// One checked convolution by cuDNN's legacy API, which runs the same kernels as its graph API.
#include <cuda.h>

#include "problem.h"

using Handle = void *;
extern "C" {
int cudnnCreate(Handle *), cudnnCreateTensorDescriptor(Handle *), cudnnCreateFilterDescriptor(Handle *);
int cudnnCreateConvolutionDescriptor(Handle *);
int cudnnSetTensor4dDescriptor(Handle, int format, int type, int n, int c, int h, int w);
int cudnnSetFilter4dDescriptor(Handle, int type, int format, int k, int c, int h, int w);
int cudnnSetConvolution2dDescriptor(Handle, int, int, int, int, int, int, int mode, int compute);
using Size = int(Handle, Handle first, Handle second, Handle settings, Handle result, int algorithm, size_t *bytes);
Size cudnnGetConvolutionForwardWorkspaceSize, cudnnGetConvolutionBackwardDataWorkspaceSize,
    cudnnGetConvolutionBackwardFilterWorkspaceSize;
using Routine = int(Handle, const float *alpha, Handle, void *first, Handle, void *second, Handle settings,
    int algorithm, void *workspace, size_t bytes, const float *beta, Handle, void *result);
Routine cudnnConvolutionForward, cudnnConvolutionBackwardData, cudnnConvolutionBackwardFilter;
}
enum { NCHW = 0, FLOAT = 0, HALF = 2, CROSS_CORRELATION = 1, WITH_WORKSPACE = 1 };

void *allocate(size_t bytes) {
    CUdeviceptr address;
    OK(cuMemAlloc(&address, bytes));
    return (void *)address;
}

void copy(void *to, const void *from, size_t bytes) { OK(cuMemcpy(CUdeviceptr(to), CUdeviceptr(from), bytes)); }

static Handle handle;

void convolve(const Problem &p, void *const (&tensors)[3], char **) {
    Handle descriptors[3], settings;
    int type = p.is_half ? HALF : FLOAT;
    for (int tensor : {X, W, Y}) {
        auto [n, c, h, w] = p.sizes(tensor);
        Handle &descriptor = descriptors[tensor];
        OK((tensor == W ? cudnnCreateFilterDescriptor : cudnnCreateTensorDescriptor)(&descriptor));
        OK(tensor == W ? cudnnSetFilter4dDescriptor(descriptor, type, NCHW, n, c, h, w)
                       : cudnnSetTensor4dDescriptor(descriptor, NCHW, type, n, c, h, w));
    }
    OK(cudnnCreateConvolutionDescriptor(&settings));
    OK(cudnnSetConvolution2dDescriptor(settings, p.padding, p.padding, p.stride, p.stride, 1, 1, CROSS_CORRELATION, FLOAT));

    struct { Size *size; Routine *routine; Tensor first, second; } const ways[] = {
        {cudnnGetConvolutionForwardWorkspaceSize, cudnnConvolutionForward, X, W},
        {cudnnGetConvolutionBackwardDataWorkspaceSize, cudnnConvolutionBackwardData, W, Y},
        {cudnnGetConvolutionBackwardFilterWorkspaceSize, cudnnConvolutionBackwardFilter, X, Y},
    };
    auto [size, routine, first, second] = ways[p.direction];
    size_t bytes;
    float one = 1, zero = 0;
    OK(size(handle, descriptors[first], descriptors[second], settings, descriptors[p.result()], WITH_WORKSPACE, &bytes));
    OK(routine(handle, &one, descriptors[first], tensors[first], descriptors[second], tensors[second], settings,
        WITH_WORKSPACE, allocate(bytes + 1), bytes, &zero, descriptors[p.result()], tensors[p.result()]));
}

int main(int count, char **words) {
    OK(cudnnCreate(&handle));
    run(count, words);
}
