// The programs of the five users' reports.
#include "scenario.h"

static void ask_about(void *address, CUmemorytype expected) {
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 99;
    int ordinal = 99;
    OK(cuPointerGetAttributes(2, wanted, (void *[]){&type, &ordinal}, (CUdeviceptr)address));
    EQUAL(type, expected);
    EQUAL(ordinal, expected ? 0 : -2);
    EQUAL(cuPointerGetAttribute(&type, wanted[0], (CUdeviceptr)address),
          expected ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE);
    EQUAL(cuMemGetAddressRange(NULL, NULL, (CUdeviceptr)address), expected ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND);
}

// As a framework does: it asks what each batch is, and lets the driver work out the copy's direction.
SCENARIO(training_step) {
    start();
    CUdeviceptr weights = device_words(16), freed = device_words(1);
    OK(cuMemFree(freed));
    // Older HIPs follow the first bytes of memory that they do not know.
    int *batch = memset(malloc(64), 0x41, 64), one = 1, result[16];
    ask_about(batch, 0);
    ask_about(result, 0);
    ask_about((void *)freed, 0);
    ask_about((void *)weights, CU_MEMORYTYPE_DEVICE);
    ask_about((void *)pinned_words(1), CU_MEMORYTYPE_HOST);
    OK(cuMemcpyAsync(weights, (CUdeviceptr)batch, 64, NULL));
    OK(LAUNCH(kernel("add"), 1, 16, NULL, &weights, &one));
    OK(cuMemcpy((CUdeviceptr)result, weights, 64));
    EQUAL(result[15], 0x41414142);
}

static int use_each_device(void (*body)(CUdevice)) {
    int count;
    OK(cuInit(0));
    OK(cuDeviceGetCount(&count));
    for (CUdevice device = 0; device < count; device++) {
        CUcontext context;
        OK(cuDevicePrimaryCtxRetain(&context, device));
        OK(cuCtxSetCurrent(context));
        body(device);
    }
    return count;
}

static void run_and_describe(CUdevice device) {
    CUdeviceptr words = device_words(64);
    int value = 7 + device, integrated;
    OK(LAUNCH(kernel("add"), 1, 64, NULL, &words, &value));
    EQUAL(word_at(words + 63 * sizeof(int)), value);

    char name[64];
    CUuuid uuid;
    OK(cuDeviceGetName(name, sizeof name, device));
    OK(cuDeviceGetUuid(&uuid, device));
    OK(cuDeviceGetAttribute(&integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED, device));
    printf("%s\t%s\tGPU", name, integrated ? "integrated" : "discrete");
    for (int i = 0; i < 16; i++) {
        printf("%s%02x", i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-" : "", (unsigned char)uuid.bytes[i]);
    }
    printf("\n");
}

// Prints each device's name, kind and UUID, once it has run a kernel.
SCENARIO(first_tensor) { use_each_device(run_and_describe); }

static void account_for_memory(CUdevice device) {
    size_t before, during, after, total, capacity, size = (size_t)(device + 1) << 28;
    CUdeviceptr memory;
    OK(cuDeviceTotalMem(&capacity, device));
    OK(cuMemGetInfo(&before, &total));
    OK(cuMemAlloc(&memory, size));
    OK(cuMemGetInfo(&during, NULL));
    // The first device's allocation stays, and must not count against the others.
    if (device > 0) {
        OK(cuMemFree(memory));
        OK(cuMemGetInfo(&after, NULL));
        EQUAL(after, before);
    }
    EQUAL(total, capacity);
    EQUAL(before, total);
    EQUAL(before - during, size);
    printf("%zu GiB\n", total >> 30);
}

SCENARIO(free_memory_of_each_gpu) { use_each_device(account_for_memory); }

enum { PAGES = 4 << 20 };

static void expect_sticky_fault(CUfunction add, CUdeviceptr target) {
    int value = 1;
    CUdeviceptr more;
    CUresult launched = LAUNCH(add, 1, 1, NULL, &target, &value);
    HOLDS(launched == CUDA_SUCCESS || launched == CUDA_ERROR_ILLEGAL_ADDRESS);
    FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
    FAILS(cuStreamQuery(NULL), ILLEGAL_ADDRESS);
    FAILS(cuMemAlloc(&more, 4), ILLEGAL_ADDRESS);
    FAILS(LAUNCH(add, 1, 1, NULL, &target, &value), ILLEGAL_ADDRESS);
    printf("%#llx\n", target);
}

// The GPU reports a fault's page, so the allocation ends just short of one.
SCENARIO(overrun) {
    start();
    CUdeviceptr memory;
    OK(cuMemAlloc(&memory, PAGES - 128));
    expect_sticky_fault(kernel("add"), memory + PAGES);
}

SCENARIO(use_after_free) {
    start();
    CUfunction add = kernel("add");
    CUdeviceptr memory = device_words(PAGES);
    int value = 1;
    // Nothing is left to set up that could take the freed addresses.
    OK(LAUNCH(add, 1, 1, NULL, &memory, &value));
    OK(cuMemFree(memory));
    expect_sticky_fault(add, memory + 8192);
}
