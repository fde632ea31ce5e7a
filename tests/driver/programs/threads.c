// Many threads at once.
#include "usage.h"

enum { THREADS = 8, ROUNDS = 12, WORDS = 64, LARGE = 4 << 20 };

static CUlibrary library;
static CUkernel add;
// The latest allocation of each thread, which the others ask about while it comes and goes.
static _Atomic CUdeviceptr latest[THREADS];

static void ask_about_the_others(void) {
    for (int i = 0; i < THREADS; i++) {
        CUdeviceptr address = latest[i], start = address;
        size_t size = 1;
        CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
        OK(cuPointerGetAttributes(2, asked, (void *[]){&start, &size}, address));
        HOLDS(address - start < size);
    }
}

static void nothing(void *unused) { (void)unused; }

// Leaves everything for the context to free, unless `tidy`.
static void work(int self, int value, int tidy) {
    CUdeviceptr words, counter;
    OK(cuMemAlloc(&words, LARGE));
    latest[self] = words;
    volatile int *pinned = pinned_words(WORDS);
    CUstream stream = new_stream(value % 2 ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT);
    CUevent event = new_event();
    OK(cuLibraryGetGlobal(&counter, NULL, library, "counter"));
    OK(cuMemsetD32Async(words, self, WORDS, stream));
    OK(cuLaunchHostFunc(stream, nothing, NULL));
    OK(LAUNCH((CUfunction)add, 1, WORDS, stream, &words, &value));
    OK(cuEventRecord(event, stream));
    ask_about_the_others();
    OK(cuStreamWaitEvent(CU_STREAM_PER_THREAD, event, 0));
    OK(cuMemcpyDtoHAsync((void *)pinned, words, WORDS * sizeof(int), CU_STREAM_PER_THREAD));
    EQUAL(word_at(counter), 40);
    OK(cuStreamSynchronize(CU_STREAM_PER_THREAD));
    EQUAL(pinned[WORDS - 1], self + value);
    OK(LAUNCH((CUfunction)add, 1, WORDS, stream, &words, &value));
    if (tidy) {
        OK(cuEventDestroy(event));
        OK(cuStreamDestroy(stream));
        OK(cuMemFree(words));
        OK(cuMemFreeHost((void *)pinned));
    }
}

static void *run_rounds(void *number) {
    int self = (intptr_t)number;
    for (int round = 0; round < ROUNDS; round++) {
        CUcontext context;
        if ((round + self) % 3) {
            OK(cuCtxCreate(&context, NULL, 0, 0));
            work(self, round, round % 2);
            OK(cuCtxDestroy(context));
        } else {
            OK(cuDevicePrimaryCtxRetain(&context, 0));
            OK(cuCtxPushCurrent(context));
            work(self, round, 1);
            OK(cuCtxPopCurrent(NULL));
            OK(cuDevicePrimaryCtxRelease(0));
        }
    }
    return NULL;
}

static Usage run_threads(void) {
    pthread_t threads[THREADS];
    for (intptr_t i = 0; i < THREADS; i++) {
        threads[i] = spawn(run_rounds, (void *)i);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
    }
    for (int i = 0; i < THREADS; i++) {
        unsigned type;
        FAILS(cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, latest[i]), INVALID_VALUE);
    }
    return usage();
}

// The first run fills the pools and caches. The bound on the heap allows for HIP's own, which grows
// by up to a kilobyte in each round. What the pools hold depends on how the threads overlapped, and
// swings by some 400 KB, so the bound is held over enough rounds to dwarf that.
SCENARIO(eight_threads_leak_nothing) {
    enum { RUNS = 4, ALL_ROUNDS = RUNS * THREADS * ROUNDS };
    OK(cuInit(0));
    OK(cuLibraryLoadFromFile(&library, kernels_path, NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&add, library, "add"));
    Usage before = run_threads(), after;
    for (int run = 0; run < RUNS; run++) {
        after = run_threads();
    }
    print_growth(before, after);
    HOLDS(after.device_bytes - before.device_bytes < 2 * LARGE);
    HOLDS(after.heap_bytes - before.heap_bytes < ALL_ROUNDS * 4096);
    HOLDS(after.threads - before.threads < THREADS);
    HOLDS(after.files - before.files < THREADS);
}
