// Counts the allocations that the driver itself makes. HIP makes some for every launch.
#include "scenario.h"

#include <dlfcn.h>
#include <errno.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void *__libc_memalign(size_t, size_t);

static _Thread_local int counting, allocations;

static void note(void *caller) {
    Dl_info from;
    allocations += counting && dladdr(caller, &from) && strstr(from.dli_fname, "/libcuda.so");
}

void *malloc(size_t size) {
    note(__builtin_return_address(0));
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
    note(__builtin_return_address(0));
    return __libc_calloc(count, size);
}

void *realloc(void *old, size_t size) {
    note(__builtin_return_address(0));
    return __libc_realloc(old, size);
}

int posix_memalign(void **result, size_t alignment, size_t size) {
    note(__builtin_return_address(0));
    return (*result = __libc_memalign(alignment, size)) ? 0 : ENOMEM;
}

// Enough for the stream to wait for the GPU several times, as it does to stay only so far ahead.
enum { ROUNDS = 200 };

static int allocations_of_launches(CUmodule module, CUstream stream, CUdeviceptr sum) {
    CUfunction add = find(module, "add"), add_last = find(module, "add_last");
    int one = 1, table[1000] = {[999] = 2};
    allocations = 0;
    counting = 1;
    for (int round = 0; round < ROUNDS; round++) {
        OK(LAUNCH(add, 1, 1, stream, &sum, &one));
        OK(LAUNCH(add_last, 1, 1, stream, &sum, table));
    }
    counting = 0;
    return allocations;
}

SCENARIO(launches_allocate_nothing) {
    start();
    CUmodule module = load_kernels();
    CUdeviceptr sum = device_words(1);
    CUstream streams[] = {NULL, CU_STREAM_PER_THREAD, new_stream(0), new_stream(CU_STREAM_NON_BLOCKING)};
    for (int i = 0; i < 4; i++) {
        // Setting a stream up does allocate, which shows that the count works.
        HOLDS(allocations_of_launches(module, streams[i], sum) > 0);
        EQUAL(allocations_of_launches(module, streams[i], sum), 0);
        OK(cuCtxSynchronize());
    }
    EQUAL(word_at(sum), 4 * 2 * 3 * ROUNDS);
}
