// With PLUGIN, a library whose constructor and destructor use the GPU while the dynamic loader holds
// its lock. Without, a program that opens and closes it twice, after using the GPU itself (`warm`)
// or while another thread starts the driver (`race`).
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <thread>

// The constructor writes to this descriptor, if it is open, to start the race.
enum { STARTER = 100 };

#ifdef PLUGIN
__device__ int counter = 40;
__global__ void count(int *out) { *out = ++counter; }

// Each step needs a thread of the driver's.
static void work(const char *when) {
    int *out, got = 0, called = 0;
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaLaunchHostFunc(stream, [](void *called) { *(int *)called = 1; }, &called);
    cudaMalloc(&out, 4);
    count<<<1, 1, 0, stream>>>(out);
    cudaMemcpy(&got, out, 4, cudaMemcpyDeviceToHost);
    cudaStreamDestroy(stream);
    cudaFree(out);
    printf("%s %d %d %s\n", when, called, got, cudaGetErrorName(cudaGetLastError()));
}

static struct Worker {
    Worker() {
        if (write(STARTER, "", 1) == 1) usleep(200000);
        work("opened");
    }
    ~Worker() { work("closing"); }
} worker;
#else
int main(int count, char **arguments) {
    alarm(120);
    void *warm;
    if (!strcmp(arguments[2], "warm") && (cudaMalloc(&warm, 4) || cudaMemset(warm, 0, 4) || cudaDeviceSynchronize())) return 1;
    std::thread racer;
    int ends[2];
    if (!strcmp(arguments[2], "race")) {
        auto init = (int (*)(unsigned))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuInit");
        if (pipe(ends) || dup2(ends[1], STARTER) < 0) return 1;
        racer = std::thread([=] {
            char go;
            if (read(ends[0], &go, 1) != 1 || init(0)) _exit(1);
        });
    }
    for (int round = 0; round < 2; round++) {
        void *plugin = dlopen(arguments[1], RTLD_NOW);
        if (racer.joinable()) racer.join();
        if (!plugin || dlclose(plugin)) return puts(dlerror()), 1;
    }
}
#endif
