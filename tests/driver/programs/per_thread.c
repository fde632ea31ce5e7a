// The entry points for which stream 0 is the calling thread's own.
#define CUDA_API_PER_THREAD_DEFAULT_STREAM
#include "scenario.h"

static CUcontext context;

static void add_one(void *word) { ++*(int *)word; }

static void add_two(CUstream stream, CUresult status, void *word) {
    (void)stream;
    *(int *)word += status == CUDA_SUCCESS ? 2 : 0;
}

static void copy_and_fill(CUdeviceptr device, volatile int *pinned) {
    int word = 3;
    CUdeviceptr host = (CUdeviceptr)&word;
    OK(cuMemcpyHtoD(device, &word, 4));
    OK(cuMemcpyDtoD(device + 4, device, 4));
    OK(cuMemcpyPeer(device + 8, context, device + 4, context, 4));
    OK(cuMemcpy(device + 12, device + 8, 4));
    OK(cuMemcpyHtoDAsync(device + 16, &word, 4, 0));
    OK(cuMemcpyDtoDAsync(device + 20, device + 16, 4, 0));
    OK(cuMemcpyPeerAsync(device + 24, context, device + 20, context, 4, 0));
    OK(cuMemcpyAsync(device + 28, host, 4, 0));
    CUDA_MEMCPY2D row = {.srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = device, .srcPitch = 4,
                         .dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstPitch = 4, .WidthInBytes = 4, .Height = 1};
    row.dstDevice = device + 32;
    OK(cuMemcpy2D(&row));
    row.dstDevice += 4;
    OK(cuMemcpy2DAsync(&row, 0));
    CUDA_MEMCPY3D box = {.srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = device, .srcPitch = 4,
                         .dstMemoryType = CU_MEMORYTYPE_DEVICE, .dstPitch = 4, .WidthInBytes = 4, .Height = 1,
                         .Depth = 1};
    box.dstDevice = device + 40;
    OK(cuMemcpy3D(&box));
    box.dstDevice += 4;
    OK(cuMemcpy3DAsync(&box, 0));
    OK(cuMemsetD32(device + 48, 3, 1));
    OK(cuMemsetD32Async(device + 52, 3, 1, 0));
    OK(cuMemsetD2D32(device + 56, 4, 3, 1, 1));
    OK(cuStreamWriteValue32(0, device + 60, 3, 0));
    OK(cuStreamWaitValue32(0, device + 60, 3, CU_STREAM_WAIT_VALUE_EQ));
    OK(cuMemcpyDtoHAsync((void *)pinned, device, 64, 0));
    OK(cuMemcpyDtoH(&word, device + 60, 4));
    for (int i = 0; i < 16; i++) {
        EQUAL(pinned[i], 3);
    }
}

static void *note_stream(void *id) {
    OK(cuCtxSetCurrent(context));
    OK(cuStreamGetId(0, id));
    OK(cuStreamSynchronize(0));
    return NULL;
}

// The legacy stream waits for a blocked stream, so any call that used it would never finish.
SCENARIO(per_thread_calls_avoid_the_legacy_stream) {
    context = start();
    CUdeviceptr device = device_words(16);
    volatile int *pinned = pinned_words(16);
    CUfunction add = kernel("add");
    CUevent event = new_event();
    OK(LAUNCH(add, 1, 1, 0, &device, &(int){0}));
    sem_t *gate = block(new_stream(0));

    copy_and_fill(device, pinned);
    void *arguments[] = {&pinned, &(int){10}};
    CUlaunchConfig config = {1, 1, 1, 1, 1, 1, 0, 0, NULL, 0};
    OK(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, 0, arguments, NULL));
    OK(cuLaunchKernelEx(&config, add, arguments, NULL));
    OK(cuLaunchCooperativeKernel(add, 1, 1, 1, 1, 1, 1, 0, 0, arguments));
    OK(cuEventRecord(event, 0));
    OK(cuStreamWaitEvent(0, event, 0));
    OK(cuEventSynchronize(event));
    EQUAL(pinned[0], 33);
    OK(cuStreamQuery(0));
    FAILS(cuStreamQuery(CU_STREAM_LEGACY), NOT_READY);

    // NVIDIA's driver has one thread for all host functions, which the gate occupies.
    sem_post(gate);
    gate = block(CU_STREAM_PER_THREAD);
    OK(cuLaunchHostFunc(0, add_one, (void *)pinned));
    OK(cuStreamAddCallback(0, add_two, (void *)pinned, 0));
    unsigned long long ours, named, theirs;
    OK(cuStreamGetId(0, &ours));
    OK(cuStreamGetId(CU_STREAM_PER_THREAD, &named));
    pthread_join(spawn(note_stream, &theirs), NULL);
    HOLDS(ours == named && ours != theirs);
    EQUAL(pinned[0], 33);
    sem_post(gate);
    OK(cuStreamSynchronize(0));
    EQUAL(pinned[0], 36);
}
