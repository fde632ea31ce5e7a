// Pools, graphs and mappings: programs that never hold more than the GPU has find room.
#include "scenario.h"

static size_t total;
static CUstream stream;

static void start_with_stream(void) {
    alarm(120);
    start();
    OK(cuMemGetInfo(NULL, &total));
    stream = new_stream(CU_STREAM_NON_BLOCKING);
}

static size_t percent(int share) { return total / 100 * share; }

static CUdeviceptr allocate(size_t bytes) {
    CUdeviceptr address;
    OK(cuMemAllocAsync(&address, bytes, stream));
    return address;
}

static void expect_room_for(size_t bytes) {
    CUdeviceptr address;
    OK(cuMemAlloc(&address, bytes));
    OK(cuMemFree(address));
}

// Keeps graphs' allocations small, since HIP maps nothing larger than the host's memory.
static void leave_only(int share) { OK(cuMemAlloc(&(CUdeviceptr){0}, percent(100 - share))); }

static void nap(void *unused) { usleep(200000); }

SCENARIO(a_block_does_not_pin_a_larger_one) {
    start_with_stream();
    size_t sizes[] = {1024, 10 << 20, percent(5), percent(35), percent(45)};
    for (int i = 0; i < 5; i++) {
        CUdeviceptr large = allocate(percent(60));
        OK(cuLaunchHostFunc(stream, nap, NULL));
        OK(cuMemFreeAsync(large, stream));
        CUdeviceptr kept = allocate(sizes[i]);
        OK(cuStreamSynchronize(stream));
        expect_room_for(percent(95) - sizes[i]);
        OK(cuMemFreeAsync(kept, stream));
    }
}

SCENARIO(pending_frees_make_room) {
    start_with_stream();
    for (int from_pool = 0; from_pool < 2; from_pool++) {
        CUdeviceptr parts[3] = {allocate(percent(25)), allocate(percent(25))};
        OK(cuMemAlloc(&parts[2], percent(25)));
        OK(cuLaunchHostFunc(stream, nap, NULL));
        for (int i = 0; i < 3; i++) OK(cuMemFreeAsync(parts[i], stream));
        if (from_pool) {
            OK(cuMemFreeAsync(allocate(percent(90)), stream));
        } else {
            expect_room_for(percent(90));
        }
    }
}

static CUgraphExec end_capture(void) {
    CUgraph graph;
    CUgraphExec executable;
    OK(cuStreamEndCapture(stream, &graph));
    OK(cuGraphInstantiate(&executable, graph, 0));
    OK(cuGraphDestroy(graph));
    return executable;
}

// Captures passing a value to `*out` through the last word of a temporary.
static void through_temporary(size_t bytes, int value, volatile int *out) {
    CUdeviceptr address = allocate(bytes), last = address + bytes / 4 * 4 - 4;
    OK(cuMemsetD32Async(last, value, 1, stream));
    OK(cuMemcpyDtoHAsync((void *)out, last, 4, stream));
    OK(cuMemFreeAsync(address, stream));
}

SCENARIO(graphs_share_their_temporaries) {
    enum { GRAPHS = 16 };
    start_with_stream();
    volatile int *out = pinned_words(GRAPHS);
    CUgraphExec graphs[GRAPHS];
    for (int i = 0; i < GRAPHS; i++) {
        OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        through_temporary(percent(10), i + 1, out + i);
        graphs[i] = end_capture();
    }
    // In one stream they share even while none has run.
    sem_t *gate = block(stream);
    for (int i = 0; i < GRAPHS; i++) OK(cuGraphLaunch(graphs[i], stream));
    sem_post(gate);
    OK(cuStreamSynchronize(stream));
    cuuint64_t reserved;
    OK(cuDeviceGetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &reserved));
    HOLDS(reserved >= percent(10) && reserved < percent(11));
    for (int i = 0; i < GRAPHS; i++) EQUAL(out[i], i + 1);

    // A graph in another stream neither waits for them nor writes to their memory.
    memset((void *)out, 0, GRAPHS * sizeof(int));
    CUstream other = new_stream(CU_STREAM_NON_BLOCKING);
    gate = block(stream);
    OK(cuGraphLaunch(graphs[0], stream));
    OK(cuGraphLaunch(graphs[1], other));
    OK(cuStreamSynchronize(other));
    HOLDS(out[0] == 0 && out[1] == 2);
    sem_post(gate);

    // The program can have the memory in between.
    expect_room_for(percent(95));
    OK(cuGraphLaunch(graphs[2], stream));
    OK(cuStreamSynchronize(stream));
    HOLDS(out[0] == 1 && out[2] == 3);

    // So can a later and larger allocation of the same graph.
    leave_only(20);
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    through_temporary(percent(8), 7, out);
    through_temporary(percent(16), 8, out + 1);
    OK(cuGraphLaunch(end_capture(), stream));
    OK(cuStreamSynchronize(stream));
    HOLDS(out[0] == 7 && out[1] == 8);
    OK(cuDeviceGraphMemTrim(0));
    OK(cuDeviceGetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT, &reserved));
    EQUAL(reserved, 0);
}

SCENARIO(what_a_graph_leaves_is_not_shared) {
    enum { GRAPHS = 4 };
    start_with_stream();
    volatile int *out = pinned_words(1);
    CUdeviceptr left[GRAPHS];
    leave_only(35);
    CUgraphExec graphs[GRAPHS];
    for (int i = 0; i < GRAPHS; i++) {
        OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        left[i] = allocate(percent(10));
        OK(cuMemsetD32Async(left[i], i + 1, 1, stream));
        CUdeviceptr temporary = allocate(percent(10));
        OK(cuMemsetD32Async(temporary, 100, 1, stream));
        OK(cuMemcpyDtoHAsync((void *)out, temporary, 4, stream));
        OK(cuMemFreeAsync(temporary, stream));
        graphs[i] = end_capture();
    }
    // Two results and a temporary fit, and a third result does not.
    OK(cuGraphLaunch(graphs[0], stream));
    for (int i = 1; i < GRAPHS; i++) {
        OK(cuGraphLaunch(graphs[i], stream));
        OK(cuStreamSynchronize(stream));
        FAILS(cuGraphLaunch(graphs[(i + 1) % GRAPHS], stream), OUT_OF_MEMORY);
        HOLDS(word_at(left[i - 1]) == i && word_at(left[i]) == i + 1 && *out == 100);
        OK(cuMemFreeAsync(left[i - 1], stream));
    }
}

enum { GRANULE = 2 << 20 };

static CUmemLocation on(int device) { return (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device}; }

static CUmemGenericAllocationHandle exportable_on(int device) {
    CUmemGenericAllocationHandle handle;
    CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, on(device)};
    OK(cuMemCreate(&handle, GRANULE, &properties, 0));
    return handle;
}

static void map(CUdeviceptr address, CUmemGenericAllocationHandle handle, int device, CUmemAccess_flags access) {
    OK(cuMemMap(address, GRANULE, 0, handle, 0));
    OK(cuMemSetAccess(address, GRANULE, &(CUmemAccessDesc){on(device), access}, 1));
}

SCENARIO(copies_and_memsets_leave_a_read_only_mapping_alone) {
    start_with_stream();
    CUdeviceptr writable, other = device_words(2);
    OK(cuMemAddressReserve(&writable, 2 * GRANULE, 0, 0, 0));
    CUdeviceptr read_only = writable + GRANULE;
    CUmemGenericAllocationHandle handle = exportable_on(0);
    map(writable, handle, 0, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    map(read_only, handle, 0, CU_MEM_ACCESS_FLAGS_PROT_READ);
    OK(cuMemsetD32(writable, 5, 1));
    FAILS(cuMemcpyHtoD(read_only, &(int){1}, 4), INVALID_VALUE);
    FAILS(cuMemcpyDtoDAsync(read_only, other, 4, stream), INVALID_VALUE);
    FAILS(cuMemsetD32(read_only - 4, 1, 2), INVALID_VALUE);
    EQUAL(word_at(read_only), 5);
}

// As an allocator does that gives memory back and keeps its addresses. HIP 6.4 is the one at risk.
SCENARIO(addresses_can_be_mapped_again) {
    start_with_stream();
    volatile int *out = pinned_words(1);
    CUdeviceptr address;
    OK(cuMemAddressReserve(&address, GRANULE, 0, 0, 0));
    for (int round = 1; round <= 20; round++) {
        CUmemGenericAllocationHandle handle = exportable_on(0);
        map(address, handle, 0, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
        // A free makes HIP retire the earlier copies.
        if (round % 3 == 0) expect_room_for(4);
        OK(cuMemsetD32Async(address, round, 1, stream));
        OK(cuMemcpyDtoHAsync((void *)out, address, 4, stream));
        OK(cuStreamSynchronize(stream));
        EQUAL(*out, round);
        OK(cuMemUnmap(address, GRANULE));
        OK(cuMemRelease(handle));
    }
}

SCENARIO(imported_memory_stays_on_its_gpu) {
    start_with_stream();
    int descriptor;
    CUmemGenericAllocationHandle imported;
    CUmemAllocationProp properties;
    OK(cuMemExportToShareableHandle(&descriptor, exportable_on(1), CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0));
    OK(cuMemImportFromShareableHandle(&imported, (void *)(intptr_t)descriptor, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR));
    OK(cuMemGetAllocationPropertiesFromHandle(&properties, imported));
    EQUAL(properties.location.id, 1);
    CUdeviceptr address;
    OK(cuMemAddressReserve(&address, GRANULE, 0, 0, 0));
    map(address, imported, 1, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
    OK(cuMemcpyHtoD(address, &(int){9}, 4));
    EQUAL(word_at(address), 9);
}

SCENARIO(a_refused_reduction_is_sticky) {
    start_with_stream();
    int word;
    CUdeviceptr address = device_words(1);
    CUstreamBatchMemOpParams reduce = {CU_STREAM_MEM_OP_ATOMIC_REDUCTION};
    FAILS(cuStreamBatchMemOp(stream, 1, &reduce, 0), NOT_SUPPORTED);
    FAILS(cuMemcpyDtoH(&word, address, 4), NOT_SUPPORTED);
}
