// A library without PTX does no harm until one of its kernels is launched.
#include <cstdio>

int probe();
int launch(int *out);

__global__ void seven(int *out) { *out = 7; }

int main() {
    int *out, got = 0;
    cudaMalloc(&out, 4);
    printf("probe %d\n", probe());
    seven<<<1, 1>>>(out);
    int copied = cudaMemcpy(&got, out, 4, cudaMemcpyDeviceToHost);
    printf("copy %d, got %d\n", copied, got);
    printf("launch %d\n", launch(out));
    printf("copy %d\n", cudaMemcpy(&got, out, 4, cudaMemcpyDeviceToHost));
}
