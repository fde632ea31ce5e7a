// Built as a library with machine code alone, for no_ptx_main.cu.
__device__ int value = 5;
__global__ void five(int *out) { *out = value; }

int probe() {
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, five);
}

int launch(int *out) {
    five<<<1, 1>>>(out);
    return cudaGetLastError();
}
