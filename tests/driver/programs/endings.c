// Exit, fork and faults: the ways in which a process loses its GPU.
#include <sys/wait.h>

#include "scenario.h"

static CUcontext context;
static CUdeviceptr memory;

static void after_the_driver_has_stopped(void) {
    FAILS(cuMemFree(memory), DEINITIALIZED);
    FAILS(cuCtxSynchronize(), DEINITIALIZED);
    puts("stopped");
}

static void while_the_driver_still_runs(void) {
    EQUAL(word_at(memory), 41);
    OK(LAUNCH(kernel("count_aloud"), 1, 1, NULL, &memory));
}

SCENARIO(exit_with_everything_alive) {
    atexit(after_the_driver_has_stopped);
    start();
    memory = device_words(1);
    CUdeviceptr managed;
    OK(cuMemAllocManaged(&managed, 4096, CU_MEM_ATTACH_GLOBAL));
    OK(cuMemHostRegister(malloc(4096), 4096, 0));
    pinned_words(1);
    OK(LAUNCH(kernel("count_aloud"), 1, 1, new_stream(0), &memory));
    OK(cuEventRecord(new_event(), NULL));
    atexit(while_the_driver_still_runs);
}

SCENARIO(exit_with_work_that_never_ends) {
    start();
    volatile int *words = pinned_words(3);
    CUfunction store_when_told = kernel("store_when_told");
    CUstream streams[3];
    for (int i = 0; i < 3; i++) {
        streams[i] = new_stream(CU_STREAM_NON_BLOCKING);
    }
    OK(LAUNCH(store_when_told, 1, 1, streams[0], &words, &words));
    await(words);
    block(streams[1]);
    OK(cuStreamWaitValue32(streams[2], (CUdeviceptr)(words + 2), 1, CU_STREAM_WAIT_VALUE_EQ));
    for (int i = 0; i < 3; i++) {
        OK(LAUNCH(store_when_told, 1, 1, streams[i], &words, &words));
    }
}

// Each kind of call, again and again, until one fails.
enum { ALLOCATE, COPY, LAUNCH_ONLY, MAKE_STREAMS, WAIT_FOR_EVENT, ACTIVITIES };

typedef struct {
    int activity;
    volatile int started;
    CUresult ended_with;
    pthread_t thread;
} Worker;

static CUresult act(int activity, CUfunction add, CUstream stream, CUevent event, CUdeviceptr words) {
    CUresult status;
    CUdeviceptr made;
    int word;
    switch (activity) {
    case ALLOCATE:
        return (status = cuMemAlloc(&made, 1 << 20)) ? status : cuMemFree(made);
    case COPY:
        return cuMemcpyDtoHAsync(&word, words, sizeof word, stream);
    case LAUNCH_ONLY:
        return LAUNCH(add, 1, 32, stream, &words, &(int){1});
    case MAKE_STREAMS:
        if ((status = cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING))) {
            return status;
        }
        return (status = cuMemsetD32Async(words, 0, 1, stream)) || (status = cuStreamSynchronize(stream))
                   ? status
                   : cuStreamDestroy(stream);
    default:
        return (status = cuEventRecord(event, stream)) ? status : cuEventSynchronize(event);
    }
}

static void *keep_busy(void *argument) {
    Worker *self = argument;
    OK(cuCtxSetCurrent(context));
    CUfunction add = kernel("add");
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUevent event = new_event();
    CUdeviceptr words = device_words(32);
    while (!(self->ended_with = act(self->activity, add, stream, event, words))) {
        self->started = 1;
    }
    return NULL;
}

static Worker workers[ACTIVITIES];

static void start_workers(void) {
    for (int i = 0; i < ACTIVITIES; i++) {
        workers[i].activity = i;
        workers[i].thread = spawn(keep_busy, &workers[i]);
    }
    for (int i = 0; i < ACTIVITIES; i++) {
        await(&workers[i].started);
    }
}

static void expect_workers_to_end_with(CUresult code) {
    for (int i = 0; i < ACTIVITIES; i++) {
        pthread_join(workers[i].thread, NULL);
        EQUAL(workers[i].ended_with, code);
    }
}

static void expect_workers_to_be_turned_away(void) { expect_workers_to_end_with(CUDA_ERROR_DEINITIALIZED); }

SCENARIO(exit_while_other_threads_work) {
    atexit(expect_workers_to_be_turned_away);
    context = start();
    start_workers();
}

static void expect_child_to_succeed(void (*body)(void)) {
    pid_t child = fork();
    if (child == 0) {
        alarm(300);
        body();
        exit(0);
    }
    int status;
    EQUAL(waitpid(child, &status, 0), child);
    EQUAL(status, 0);
}

static void use_the_gpu(void) {
    start();
    CUdeviceptr word = device_words(1);
    OK(LAUNCH(kernel("add"), 1, 1, NULL, &word, &(int){7}));
    EQUAL(word_at(word), 7);
}

static void find_the_gpu_gone(void) {
    CUdeviceptr made;
    FAILS(cuInit(0), NOT_INITIALIZED);
    FAILS(cuMemAlloc(&made, 4), NOT_INITIALIZED);
    FAILS(cuMemsetD32(memory, 0, 1), NOT_INITIALIZED);
    FAILS(cuCtxSynchronize(), NOT_INITIALIZED);
    FAILS(cuDevicePrimaryCtxRetain(&context, 0), NOT_INITIALIZED);
}

SCENARIO(a_forked_child_gets_errors) {
    expect_child_to_succeed(use_the_gpu);
    context = start();
    memory = device_words(1);
    start_workers();
    for (int i = 0; i < 5; i++) {
        expect_child_to_succeed(find_the_gpu_gone);
    }
    use_the_gpu();
}

static void note_status(CUstream stream, CUresult status, void *word) {
    (void)stream;
    *(volatile int *)word = status;
}

SCENARIO(a_fault_ends_every_wait) {
    context = start();
    start_workers();
    volatile int *words = pinned_words(2), status = 0;
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUdeviceptr nowhere = 16;
    OK(LAUNCH(kernel("store_when_told"), 1, 1, stream, &words, &nowhere));
    OK(cuStreamAddCallback(stream, note_status, (void *)&status, 0));
    await(words);
    // Long enough for the workers to be waiting behind the kernel.
    usleep(100000);
    words[1] = 1;
    FAILS(cuStreamSynchronize(stream), ILLEGAL_ADDRESS);
    expect_workers_to_end_with(CUDA_ERROR_ILLEGAL_ADDRESS);
    await(&status);
    FAILS(status, ILLEGAL_ADDRESS);
    OK(cuDevicePrimaryCtxReset(0));
}
