// Work that waits for other streams, branches or the host. Each scenario hangs if it fails.
#include "scenario.h"

// The counts are what NVIDIA's driver took on an H100 without waiting.
enum { CONCURRENT_KERNELS = 32, PENDING_CALLS = 1021, PENDING_LARGE_LAUNCHES = 734, PENDING_COPIES = 497 };

static CUfunction add, relay;
static int one = 1;

static CUcontext start_with_kernels(void) {
    alarm(120);
    CUcontext context = start();
    CUmodule module = load_kernels();
    add = find(module, "add"), relay = find(module, "relay");
    return context;
}

// Launches a kernel that waits for a word, and then sets the next.
static void pass_on(CUstream stream, volatile int *word) { OK(LAUNCH(relay, 1, 1, stream, &word)); }

SCENARIO(no_stream_is_behind_a_kernel_that_polls) {
    enum { STREAMS = 12, BYTES = 1 << 20 };
    start_with_kernels();
    volatile int *flag = pinned_words(2);
    void *host = (void *)pinned_words(2 * BYTES / 4);
    CUdeviceptr device = device_words(2 * BYTES / 4), count = device_words(1);
    CUstream poller = new_stream(CU_STREAM_NON_BLOCKING), streams[STREAMS];
    CUevent polled = new_event();
    OK(LAUNCH(add, 1, 1, poller, &count, &one));
    pass_on(poller, flag);
    OK(cuEventRecord(polled, poller));
    OK(cuMemcpyHtoDAsync(device, host, BYTES, poller));
    OK(cuMemcpyDtoHAsync(host, device, BYTES, poller));
    for (int i = 0; i < STREAMS; i++) {
        // Nor is any behind a stream that waits for that kernel.
        CUstream follower = new_stream(CU_STREAM_NON_BLOCKING);
        OK(cuStreamWaitEvent(follower, polled, 0));
        OK(cuMemcpyDtoHAsync(host, device, BYTES, follower));
        OK(cuStreamCreateWithPriority(&streams[i], CU_STREAM_NON_BLOCKING, -(i % 2)));
    }
    CUdeviceptr word = device + BYTES;
    for (int i = 0; i < STREAMS; i++) {
        OK(cuMemcpyHtoDAsync(word, host + BYTES, BYTES, streams[i]));
        OK(LAUNCH(add, 1, 1, streams[i], &word, &one));
        OK(cuMemcpyDtoHAsync(host + BYTES, word, BYTES, streams[i]));
        OK(cuStreamSynchronize(streams[i]));
    }
    EQUAL(*(int *)(host + BYTES), STREAMS);
    FAILS(cuEventQuery(polled), NOT_READY);
    OK(LAUNCH(add, 1, 1, streams[0], &flag, &one));
    OK(cuCtxSynchronize());
    HOLDS(flag[1] == 2 && word_at(count) == 1);
}

// Each waits for the one that is launched after it.
SCENARIO(many_kernels_wait_for_each_other) {
    start_with_kernels();
    CUstream streams[CONCURRENT_KERNELS];
    for (int round = 0; round < 2; round++) {
        volatile int *words = pinned_words(CONCURRENT_KERNELS + 1);
        words[0] = 1;
        for (int i = CONCURRENT_KERNELS - 1; i >= 0; i--) {
            streams[i] = round ? streams[i] : new_stream(0);
            pass_on(streams[i], words + i);
        }
        OK(cuCtxSynchronize());
        EQUAL(words[CONCURRENT_KERNELS], CONCURRENT_KERNELS + 1);
    }
}

SCENARIO(calls_do_not_wait_behind_a_kernel_that_polls) {
    start_with_kernels();
    CUfunction add_last = kernel("add_last");
    CUstream stream = new_stream(0);
    CUdeviceptr word = device_words(1);
    int table[1000] = {[999] = 1};
    CUgraph graph;
    CUgraphExec executable;
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int i = 0; i < 8; i++) OK(LAUNCH(add, 1, 1, stream, &word, &one));
    OK(cuStreamEndCapture(stream, &graph));
    OK(cuGraphInstantiate(&executable, graph, 0));

    CUevent event = new_event();
    for (int kind = 0; kind < 4; kind++) {
        volatile int *flag = pinned_words(2);
        pass_on(stream, flag);
        for (int i = 0; i < (kind == 1 ? PENDING_LARGE_LAUNCHES : PENDING_CALLS); i++) {
            OK(kind == 0   ? LAUNCH(add, 1, 1, stream, &word, &one)
               : kind == 1 ? LAUNCH(add_last, 1, 1, stream, &word, table)
               : kind == 2 ? cuGraphLaunch(executable, stream)
                           : cuEventRecord(event, stream));
        }
        *flag = 1;
        OK(cuStreamSynchronize(stream));
    }
    EQUAL(word_at(word), 9 * PENDING_CALLS + PENDING_LARGE_LAUNCHES);

    int pageable[2048] = {0};
    CUdeviceptr words = device_words(2048);
    volatile int *flag = pinned_words(2);
    pass_on(stream, flag);
    while (pageable[0]++ < PENDING_COPIES) OK(cuMemcpyHtoDAsync(words, pageable, sizeof pageable, stream));
    *flag = 1;
    EQUAL(word_at(words), PENDING_COPIES);
}

static volatile int calls_made;
enum { TOO_MANY_CALLS = 20000 };

static void *launch_many(void *stream) {
    start();
    CUdeviceptr word = device_words(1);
    for (; calls_made < TOO_MANY_CALLS; calls_made++) OK(LAUNCH(add, 1, 1, stream, &word, &one));
    OK(cuStreamSynchronize(stream));
    EQUAL(word_at(word), TOO_MANY_CALLS);
    return NULL;
}

// Otherwise a program that never waits would fill the host's memory.
SCENARIO(a_stream_holds_only_so_many_calls) {
    start_with_kernels();
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    volatile int *flag = pinned_words(2);
    pass_on(stream, flag);
    pthread_t thread = spawn(launch_many, stream);
    for (int seen = 0; seen < PENDING_CALLS || seen != calls_made; usleep(300000)) seen = calls_made;
    HOLDS(calls_made < TOO_MANY_CALLS);
    *flag = 1;
    pthread_join(thread, NULL);
}

static void relay_on_host(void *word) {
    await(word);
    ((volatile int *)word)[1] = *(volatile int *)word + 1;
}

static CUgraphNode add_node(CUgraph graph, CUgraphNode after, CUgraphNodeParams params) {
    CUgraphNode node;
    OK(cuGraphAddNode(&node, graph, &after, NULL, after != NULL, &params));
    return node;
}

static CUgraphNodeParams kernel_node(CUfunction function, void **arguments) {
    return (CUgraphNodeParams){CU_GRAPH_NODE_TYPE_KERNEL, .kernel = {function, 1, 1, 1, 1, 1, 1, 0, arguments}};
}

// The word goes back and forth between two branches, through a child graph and a host function, so
// there is no order in which the nodes could run one by one.
SCENARIO(branches_wait_for_each_other) {
    start_with_kernels();
    volatile int *words = pinned_words(7), *at[] = {words, words + 1, words + 2, words + 3, words + 4, words + 5};
    CUgraph graph, child;
    OK(cuGraphCreate(&graph, 0));
    OK(cuGraphCreate(&child, 0));
    add_node(child, NULL, kernel_node(relay, (void *[]){&at[3]}));
    add_node(child, NULL, kernel_node(relay, (void *[]){&at[1]}));
    CUgraphNode first = add_node(graph, NULL, (CUgraphNodeParams){CU_GRAPH_NODE_TYPE_GRAPH, .graph = {child}});
    add_node(graph, first, kernel_node(relay, (void *[]){&at[5]}));
    // This one only comes to poll when the executable is changed.
    CUgraphNode changed = add_node(graph, NULL, kernel_node(add, (void *[]){&at[4], &one}));
    CUgraphNode second = add_node(graph, NULL, kernel_node(relay, (void *[]){&at[0]}));
    add_node(graph, second, (CUgraphNodeParams){CU_GRAPH_NODE_TYPE_HOST, .host = {relay_on_host, (void *)at[2]}});
    CUgraphExec executable;
    OK(cuGraphInstantiate(&executable, graph, 0));
    CUgraphNodeParams params = kernel_node(relay, (void *[]){&at[4]});
    OK(cuGraphExecNodeSetParams(executable, changed, &params));

    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    for (int value = 10; value <= 30; value += 10) {
        OK(cuMemsetD32Async((CUdeviceptr)words, 0, 7, stream));
        OK(LAUNCH(add, 1, 1, stream, &words, &value));
        OK(cuGraphLaunch(executable, stream));
        OK(cuStreamSynchronize(stream));
        EQUAL(words[6], value + 6);
    }
}

SCENARIO(memory_calls_do_not_wait_for_a_kernel_that_polls) {
    enum { GRANULE = 2 << 20 };
    start_with_kernels();
    CUstream poller = new_stream(CU_STREAM_NON_BLOCKING), stream = new_stream(CU_STREAM_NON_BLOCKING);
    volatile int *flag = pinned_words(2);
    size_t total;
    CUmemoryPool pool;
    CUdeviceptr address;
    OK(cuMemGetInfo(NULL, &total));
    OK(cuDeviceGetDefaultMemPool(&pool, 0));
    pass_on(poller, flag);

    OK(cuMemAllocAsync(&address, GRANULE, stream));
    OK(cuMemFree(address));
    OK(cuMemPoolTrimTo(pool, 0));

    // A free waits for the work of its own context alone.
    CUcontext other;
    OK(cuCtxCreate(&other, NULL, 0, 0));
    OK(cuMemFree(device_words(1)));
    device_words(1);
    OK(cuCtxDestroy(other));

    if (attribute(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED)) {
        CUmemGenericAllocationHandle handle;
        CUmemLocation here = {CU_MEM_LOCATION_TYPE_DEVICE};
        OK(cuMemCreate(&handle, GRANULE, &(CUmemAllocationProp){CU_MEM_ALLOCATION_TYPE_PINNED, 0, here}, 0));
        OK(cuMemAddressReserve(&address, GRANULE, 0, 0, 0));
        OK(cuMemMap(address, GRANULE, 0, handle, 0));
        OK(cuMemUnmap(address, GRANULE));
        OK(cuMemRelease(handle));
    }

    CUgraph graph;
    CUgraphExec executable;
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuMemAllocAsync(&address, total / 8, stream));
    OK(cuMemsetD32Async(address, 5, 1, stream));
    OK(cuMemcpyDtoHAsync((void *)flag, address, 4, stream));
    OK(cuMemFreeAsync(address, stream));
    OK(cuStreamEndCapture(stream, &graph));
    OK(cuGraphInstantiate(&executable, graph, 0));
    OK(cuGraphLaunch(executable, stream));
    OK(cuCtxSynchronize());
    EQUAL(flag[1], 6);
}
