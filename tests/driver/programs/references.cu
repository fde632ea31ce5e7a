// Texture and surface references, as programs for CUDA 11 use them.
#include <cstdio>

texture<float, 1> line;
texture<unsigned char, 2, cudaReadModeNormalizedFloat> plane;
surface<void, 2> canvas;

__global__ void paint() {
    surf2Dwrite<unsigned char>(255 * threadIdx.x, canvas, threadIdx.x, 0);
}

__global__ void read(float *out) {
    out[0] = tex1Dfetch(line, 1);
    out[1] = tex2D(plane, 0.75f, 0.5f);
}

int main() {
    float *numbers, *out;
    cudaMallocManaged(&numbers, 1024);
    cudaMallocManaged(&out, 4 * sizeof(float));
    for (int i = 0; i < 256; i++) numbers[i] = i;
    cudaArray_t array;
    cudaMallocArray(&array, &plane.channelDesc, 2, 1, cudaArraySurfaceLoadStore);
    cudaBindSurfaceToArray(canvas, array);
    paint<<<1, 2>>>();

    for (int round = 0; round < 2; round++) {
        plane.filterMode = round ? cudaFilterModeLinear : cudaFilterModePoint;
        cudaBindTextureToArray(plane, array);
        cudaBindTexture(nullptr, line, numbers + 128 * round, 512);
        read<<<1, 1>>>(out + 2 * round);
        cudaUnbindTexture(line);
        cudaUnbindTexture(plane);
    }
    cudaDeviceSynchronize();
    printf("%s: %g %g %g %g\n", cudaGetErrorName(cudaGetLastError()), out[0], out[1], out[2], out[3]);
}
