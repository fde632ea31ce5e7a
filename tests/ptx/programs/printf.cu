// Device printf. `printf.txt` is what this prints on an NVIDIA GPU.
#include <cstdio>

__constant__ char constant_text[] = "constant";

__global__ void conversions(const char *null, int width) {
    printf("no arguments, 100%%\n");
    printf("%d %i %u %o %x %X\n", -42, 7, 4000000000u, 8, 0xbeef, 0xbeef);
    printf("%hd %hu %ld %lld %llu %llx\n", (short)-2, (unsigned short)65535, -1L << 40, -1LL, ~0ULL, 1ULL << 63);
    printf("[%5d] [%-5d] [%05d] [%+d] [% d] [%.3d] [%#x] [%#o]\n", 1, 2, 3, 4, 5, 6, 255, 8);
    printf("%f %.2f %e %E %g %G %a\n", 1.5f, 2.675, 12345.678, 1e-7, 0.0001, 1e20, 0.75);
    printf("%f %f %8.3lf|\n", 1.0 / (width - 6), -1.0 / (width - 6), 3.14159);
    printf("%c%c %d %f %d %lld %c %f\n", 'o', 'k', 1, 2.0, 3, 4LL, '5', 6.0);
    printf("[%*d] [%-*d]\n", width, 1, width, 2);
    printf("%p %p %s\n", (void *)0x1234, null, null);

    __shared__ char shared_text[8];
    char local_text[8];
    for (int i = 0; i < 8; i++) {
        shared_text[i] = i < width ? 's' : 0;
        local_text[i] = i < width ? 'a' + i : 0;
    }
    printf("%s %s %s [%10s] [%-10s] [%.3s]\n", constant_text, shared_text, local_text, "right", "left", "truncated");
    printf("a string is no format: %s\n", "%d %s %n");
    int none = printf("-\n"), three = printf("%d %s %f\n", 1, "two", 3.0);
    printf("results %d %d\n", none, three);
}

__global__ void in_turn() {
    for (int turn = 0; turn < blockDim.x; turn += 33) {
        if (threadIdx.x == turn) printf("thread %d\n", turn);
        __syncthreads();
    }
}

int main() {
    printf("before\n");
    conversions<<<1, 1>>>(nullptr, 6);
    cudaDeviceSynchronize();
    printf("between\n");
    in_turn<<<1, 100>>>();
    printf("after: %d\n", cudaDeviceSynchronize());
    printf("resizing the buffer now: %d\n", cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 2 << 20));
}
