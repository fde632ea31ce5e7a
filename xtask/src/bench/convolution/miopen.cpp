// One checked convolution by MIOpen's immediate mode. It prints the numbers of the solvers that MIOpen offers, the
// one that it expects to be fastest first. A further argument says which place in that list to run.
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>
#include <miopen/miopen.h>

#include <string>

#include "problem.h"

// Debian's MIOpen compiles its OpenCL kernels by running a clang that only its build machine had. This runs ours.
extern "C" FILE *popen(const char *command, const char *mode) {
    std::string line = command;
    size_t start = line.find("/build/reproducible-path/");
    if (start != line.npos) line.replace(start, line.find(' ', start) - start, "\"$CLANG\" --rocm-path=\"$HIP_SDK\"");
    return ((decltype(popen) *)dlsym(RTLD_NEXT, "popen"))(line.c_str(), mode);
}

void *allocate(size_t bytes) {
    void *address;
    OK(hipMalloc(&address, bytes));
    return address;
}

void copy(void *to, const void *from, size_t bytes) { OK(hipMemcpy(to, from, bytes, hipMemcpyDefault)); }

void convolve(const Problem &p, void *const (&tensors)[3], char **more_arguments) {
    miopenHandle_t handle;
    miopenTensorDescriptor_t descriptors[3];
    miopenConvolutionDescriptor_t settings;
    OK(miopenCreate(&handle));
    for (int tensor : {X, W, Y}) {
        auto [n, c, h, w] = p.sizes(tensor);
        OK(miopenCreateTensorDescriptor(&descriptors[tensor]));
        OK(miopenSet4dTensorDescriptor(descriptors[tensor], p.is_half ? miopenHalf : miopenFloat, n, c, h, w));
    }
    OK(miopenCreateConvolutionDescriptor(&settings));
    OK(miopenInitConvolutionDescriptor(settings, miopenConvolution, p.padding, p.padding, p.stride, p.stride, 1, 1));

    using Offer = decltype(miopenConvolutionForwardGetSolution);
    using Routine = decltype(miopenConvolutionForwardImmediate);
    struct { Offer *offer; Routine *routine; Tensor first, second; } const ways[] = {
        {miopenConvolutionForwardGetSolution, miopenConvolutionForwardImmediate, W, X},
        {miopenConvolutionBackwardDataGetSolution, miopenConvolutionBackwardDataImmediate, Y, W},
        {miopenConvolutionBackwardWeightsGetSolution, miopenConvolutionBackwardWeightsImmediate, Y, X},
    };
    auto [offer, routine, first, second] = ways[p.direction];
    miopenConvSolution_t solutions[16];
    size_t count, place = *more_arguments ? atoi(*more_arguments) : 0;
    OK(offer(handle, descriptors[first], descriptors[second], settings, descriptors[p.result()], std::size(solutions),
        &count, solutions));
    for (size_t i = 0; i < count; i++) printf("%lu\n", solutions[i].solution_id);
    fflush(stdout);
    require(place < count, "MIOpen offers such a solver");
    size_t bytes = solutions[place].workspace_size;
    OK(routine(handle, descriptors[first], tensors[first], descriptors[second], tensors[second], settings,
        descriptors[p.result()], tensors[p.result()], allocate(bytes + 1), bytes, solutions[place].solution_id));
}

int main(int count, char **words) { run(count, words); }
