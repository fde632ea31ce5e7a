// Times driver calls beside the HIP calls that do the same, in one process: `calls PTX CODE_OBJECT`.
// A figure is the calling thread's CPU time for each call, as the median of many short batches. The
// two sides take turns, and the GPU catches up between batches. One row is elapsed
// time instead. A line of output has the name, both
// figures and the highest ratio allowed.
#include <cuda.h>
#include <hip/hip_runtime_api.h>
#include <pthread.h>

#include "host_time.h"

enum { BATCHES = 201, QUERY_BATCH = 4096, ALLOCATIONS = 10000, SMALL = 256 };
static const double WORK_TARGET = 1.10, QUERY_TARGET = 0.75, WAIT_TARGET = 1.03;

// Each holds the side's own kind of handle.
static void *stream[SIDES], *event[SIDES], *kernel[SIDES], *lasting[SIDES], *device[SIDES], *pinned[SIDES];
static char pageable[SMALL];
// Device memory and host memory, alternately.
static char *pointers[2 * ALLOCATIONS];

static void launch(int side) {
    void *arguments[] = {&device[side], &(int){1}};
    OK(side == CUDA ? (int)cuLaunchKernel(kernel[side], 1, 1, 1, 1, 1, 1, 0, stream[side], arguments, NULL)
                    : (int)hipModuleLaunchKernel(kernel[side], 1, 1, 1, 1, 1, 1, 0, stream[side], arguments, NULL));
}

static void copy(int side, void *to, void *from) {
    OK(side == CUDA ? (int)cuMemcpyAsync((CUdeviceptr)to, (CUdeviceptr)from, SMALL, stream[side])
                    : (int)hipMemcpyAsync(to, from, SMALL, hipMemcpyDefault, stream[side]));
}

static void copy_on_device(int side) { copy(side, (char *)device[side] + SMALL, device[side]); }
static void copy_pinned(int side) { copy(side, device[side], pinned[side]); }
static void copy_pageable(int side) { copy(side, device[side], pageable); }

// HIP skips a record that follows no work, so each has a launch before it.
static void launch_and_record(int side) {
    launch(side);
    OK(side == CUDA ? (int)cuEventRecord(event[side], stream[side]) : (int)hipEventRecord(event[side], stream[side]));
}

static void synchronize(int side) {
    OK(side == CUDA ? (int)cuStreamSynchronize(stream[side]) : (int)hipStreamSynchronize(stream[side]));
}

static void launch_and_wait(int side) {
    void *arguments[] = {&(int){300}};
    OK(side == CUDA ? (int)cuLaunchKernel(lasting[side], 1, 1, 1, 1, 1, 1, 0, stream[side], arguments, NULL)
                    : (int)hipModuleLaunchKernel(lasting[side], 1, 1, 1, 1, 1, 1, 0, stream[side], arguments, NULL));
    synchronize(side);
}

static void query(int side) {
    static _Thread_local unsigned random = 1;
    random = random * 1664525 + 1013904223;
    size_t index = (size_t)random * 2 * ALLOCATIONS >> 32;
    char *pointer = pointers[index] + 8;
    unsigned type;
    int failed = side == CUDA ? (int)cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)pointer)
                              : (int)hipPointerGetAttribute(&type, HIP_POINTER_ATTRIBUTE_MEMORY_TYPE, pointer);
    OK(!!failed != index % 2);
}

static _Atomic int rival_side;

static void *query_too(void *unused) {
    for (int side; (side = rival_side) != SIDES;) {
        query(side);
    }
    return unused;
}

static void compare_by(clockid_t clock, const char *name, void (*call)(int), int batch, double target) {
    double times[SIDES][BATCHES];
    for (int round = 0; round < BATCHES; round++) {
        for (int side = 0; side < SIDES; side++) {
            rival_side = side;
            for (int i = 0; i < UNTIMED; i++) {
                call(side);
            }
            double start = nanoseconds(clock);
            for (int i = 0; i < batch; i++) {
                call(side);
            }
            times[side][round] = (nanoseconds(clock) - start) / batch;
            synchronize(side);
        }
    }
    report(name, BATCHES, times, target);
}

static void compare(const char *name, void (*call)(int), int batch, double target) {
    compare_by(CLOCK_THREAD_CPUTIME_ID, name, call, batch, target);
}

int main(int count, char **files) {
    OK(count != 3);
    CUcontext context;
    CUmodule module;
    OK(cuInit(0));
    OK(cuDevicePrimaryCtxRetain(&context, 0));
    OK(cuCtxSetCurrent(context));
    OK(cuModuleLoad(&module, files[1]));
    OK(cuModuleGetFunction((CUfunction *)&kernel[CUDA], module, "add"));
    OK(cuModuleGetFunction((CUfunction *)&lasting[CUDA], module, "last"));
    OK(cuStreamCreate((CUstream *)&stream[CUDA], CU_STREAM_DEFAULT));
    OK(cuEventCreate((CUevent *)&event[CUDA], CU_EVENT_DEFAULT));
    OK(cuMemAlloc((CUdeviceptr *)&device[CUDA], 2 * SMALL));
    OK(cuMemAllocHost(&pinned[CUDA], SMALL));

    hipModule_t code;
    OK(hipModuleLoad(&code, files[2]));
    OK(hipModuleGetFunction((hipFunction_t *)&kernel[HIP], code, "add"));
    OK(hipModuleGetFunction((hipFunction_t *)&lasting[HIP], code, "last"));
    OK(hipStreamCreate((hipStream_t *)&stream[HIP]));
    OK(hipEventCreate((hipEvent_t *)&event[HIP]));
    OK(hipMalloc(&device[HIP], 2 * SMALL));
    OK(hipHostMalloc(&pinned[HIP], SMALL, 0));

    compare("Launch / `hipModuleLaunchKernel`", launch, WORK_BATCH, WORK_TARGET);
    compare("Launch and event record / the same in HIP", launch_and_record, WORK_BATCH, WORK_TARGET);
    compare("256 bytes, device to device / `hipMemcpyAsync`", copy_on_device, WORK_BATCH, WORK_TARGET);
    compare("256 bytes, pinned to device / the same", copy_pinned, WORK_BATCH, WORK_TARGET);
    // HIP waits for the GPU in each of these.
    compare("256 bytes, pageable to device / the same", copy_pageable, WORK_BATCH / 8, WORK_TARGET);
    compare_by(CLOCK_MONOTONIC, "A 300 µs kernel and the wait for it, elapsed / `hipStreamSynchronize`",
               launch_and_wait, 8, WAIT_TARGET);

    // Both sides know these allocations.
    for (int i = 0; i < ALLOCATIONS; i++) {
        OK(cuMemAlloc((CUdeviceptr *)&pointers[2 * i], SMALL));
        pointers[2 * i + 1] = calloc(1, SMALL);
    }
    compare("Pointer query / `hipPointerGetAttribute`", query, QUERY_BATCH, QUERY_TARGET);
    pthread_t rival;
    OK(pthread_create(&rival, NULL, query_too, NULL));
    compare("The same, in two threads", query, QUERY_BATCH, QUERY_TARGET);
    rival_side = SIDES;
    return pthread_join(rival, NULL);
}
