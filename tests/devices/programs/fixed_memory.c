// Virtual memory where HIP has none, and the kernel driver ties memory to its first address.
#include "scenario.h"

enum { GRANULE = 2 << 20, WORDS = GRANULE / 4 };

static const CUmemLocation HERE = {CU_MEM_LOCATION_TYPE_DEVICE};

static CUresult create(CUmemGenericAllocationHandle *handle, size_t bytes) {
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, HERE};
    return cuMemCreate(handle, bytes, &properties, 0);
}

static void map(CUdeviceptr address, size_t bytes, CUmemGenericAllocationHandle handle) {
    OK(cuMemMap(address, bytes, 0, handle, 0));
    OK(cuMemSetAccess(address, bytes, &(CUmemAccessDesc){HERE, CU_MEM_ACCESS_FLAGS_PROT_READWRITE}, 1));
}

// As llama.cpp's pool grows: in a reservation beyond the GPU's memory, with no handle kept.
SCENARIO(a_reservation_is_filled_piece_by_piece) {
    start();
    CUdeviceptr base;
    size_t used = 0;
    OK(cuMemAddressReserve(&base, 1ull << 37, 0, 0, 0));
    for (size_t bytes = GRANULE; bytes <= 3 * GRANULE; used += bytes, bytes += GRANULE) {
        CUmemGenericAllocationHandle handle;
        OK(create(&handle, bytes));
        map(base + used, bytes, handle);
        OK(cuMemRelease(handle));
    }
    int *words = malloc(used), seven = 7;
    for (size_t i = 0; i < used / 4; i++) words[i] = i;
    OK(cuMemcpyHtoD(base, words, used));
    CUdeviceptr seam = base + GRANULE - 32 * 4;
    OK(LAUNCH(kernel("add"), 1, 64, NULL, &seam, &seven));
    OK(cuMemcpyDtoH(words, base, used));
    for (size_t i = 0; i < used / 4; i++) EQUAL(words[i], i + (i >= WORDS - 32 && i < WORDS + 32 ? 7 : 0));
    OK(cuMemUnmap(base, used));
    OK(cuMemAddressFree(base, 1ull << 37));
}

SCENARIO(memory_takes_turns_at_one_address) {
    start();
    CUdeviceptr base;
    CUmemGenericAllocationHandle handles[2];
    OK(cuMemAddressReserve(&base, 2 * GRANULE, 0, 0, 0));
    for (int i = 0; i < 2; i++) {
        OK(create(&handles[i], (i + 1) * GRANULE));
        map(base, (i + 1) * GRANULE, handles[i]);
        OK(cuMemsetD32(base, 10 + i, WORDS));
        OK(cuMemUnmap(base, (i + 1) * GRANULE));
    }
    map(base, GRANULE, handles[0]);
    OK(cuMemRelease(handles[1]));
    EQUAL(word_at(base + GRANULE - 4), 10);
}

// XLA takes most of the GPU in one piece, and tries smaller ones until `cuMemCreate` succeeds.
SCENARIO(most_of_the_gpu_is_mapped_and_given_back) {
    start();
    size_t total;
    CUdeviceptr base;
    CUmemGenericAllocationHandle handle, second;
    OK(cuDeviceTotalMem(&total, 0));
    size_t most = total / 4 * 3 / GRANULE * GRANULE;
    OK(cuMemAddressReserve(&base, most, 0, 0, 0));
    for (int round = 0; round < 2; round++) {
        OK(create(&handle, most));
        FAILS(create(&second, most), OUT_OF_MEMORY);
        map(base, most, handle);
        OK(cuMemsetD32(base + most - 4, round, 1));
        EQUAL(word_at(base + most - 4), round);
        OK(cuMemUnmap(base, most));
        OK(cuMemRelease(handle));
    }
}

SCENARIO(memory_is_neither_moved_nor_shared) {
    start();
    int descriptor;
    CUdeviceptr base;
    CUmemGenericAllocationHandle handle;
    OK(cuMemAddressReserve(&base, 2 * GRANULE, 0, 0, 0));
    OK(create(&handle, GRANULE));
    map(base, GRANULE, handle);
    OK(cuMemsetD32(base, 5, 1));
    FAILS(cuMemMap(base + GRANULE, GRANULE, 0, handle, 0), NOT_SUPPORTED);
    FAILS(cuMemExportToShareableHandle(&descriptor, handle, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0), NOT_SUPPORTED);
    EQUAL(word_at(base), 5);
}
