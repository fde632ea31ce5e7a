// Graphs, pools and mappings, where the recordings of NVIDIA's driver cannot reach: two GPUs,
// CUDA 13.2's calls, memory running out, and what depends on timing.
#include "scenario.h"

static CUgraph new_graph(void) {
    CUgraph graph;
    OK(cuGraphCreate(&graph, 0));
    return graph;
}

static CUgraphExec instantiate(CUgraph graph) {
    CUgraphExec executable;
    OK(cuGraphInstantiate(&executable, graph, 0));
    return executable;
}

static CUgraphNode add_node(CUgraph graph, CUgraphNode after, CUgraphNodeParams *params) {
    CUgraphNode node;
    OK(cuGraphAddNode(&node, graph, &after, NULL, after != NULL, params));
    return node;
}

static CUgraphNode add_kernel(CUgraph graph, CUgraphNode after, CUdeviceptr word, int value) {
    CUgraphNodeParams params = {CU_GRAPH_NODE_TYPE_KERNEL};
    params.kernel = (CUDA_KERNEL_NODE_PARAMS_v3){kernel("add"), 1, 1, 1, 1, 1, 1, 0, (void *[]){&word, &value}};
    return add_node(graph, after, &params);
}

static CUgraphNode add_copy(CUgraph graph, CUgraphNode after, CUdeviceptr to, CUdeviceptr from) {
    CUgraphNodeParams params = {CU_GRAPH_NODE_TYPE_MEMCPY};
    params.memcpy.copyParams = (CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_UNIFIED, .srcDevice = from,
                                               .dstMemoryType = CU_MEMORYTYPE_UNIFIED, .dstDevice = to,
                                               .WidthInBytes = 4, .Height = 1, .Depth = 1};
    return add_node(graph, after, &params);
}

static CUmemLocation on(int device) { return (CUmemLocation){.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device}; }

static CUcontext use_device(CUdevice device) {
    CUcontext context;
    OK(cuDevicePrimaryCtxRetain(&context, device));
    OK(cuCtxSetCurrent(context));
    return context;
}

SCENARIO(capture_extends_a_graph) {
    start();
    CUgraph graph = new_graph(), ended;
    CUdeviceptr words = device_words(2);
    CUstream stream = new_stream(0);
    CUgraphNode first = add_kernel(graph, NULL, words, 5);
    OK(cuStreamBeginCaptureToGraph(stream, graph, &first, NULL, 1, CU_STREAM_CAPTURE_MODE_GLOBAL));
    OK(cuMemcpyDtoDAsync(words + 4, words, 4, stream));
    FAILS(cuMemsetD8Async(words, 0, 1000, stream), INVALID_VALUE);
    OK(cuStreamEndCapture(stream, &ended));
    EQUAL(ended, graph);
    OK(cuGraphLaunch(instantiate(graph), stream));
    EQUAL(word_at(words + 4), 5);
}

SCENARIO(nodes_describe_themselves) {
    start();
    CUgraph graph = new_graph(), found;
    CUdeviceptr word = device_words(1);
    CUgraphNode first = add_kernel(graph, NULL, word, 5), second = add_kernel(graph, first, word, 6);
    unsigned graph_id, executable_id, local_id;
    unsigned long long tools_id;
    OK(cuGraphNodeGetContainingGraph(second, &found));
    OK(cuGraphGetId(graph, &graph_id));
    OK(cuGraphExecGetId(instantiate(graph), &executable_id));
    OK(cuGraphNodeGetLocalId(second, &local_id));
    OK(cuGraphNodeGetToolsId(second, &tools_id));
    HOLDS(found == graph && graph_id != executable_id && local_id == 1);
    EQUAL(tools_id, (unsigned long long)graph_id << 32 | local_id);

    // llama.cpp has kept this array across updates, and stored its own pointers in it.
    CUgraphNodeParams params;
    OK(cuGraphNodeGetParams(second, &params));
    EQUAL(params.type, CU_GRAPH_NODE_TYPE_KERNEL);
    EQUAL(*(int *)params.kernel.kernelParams[1], 6);
    for (int value = 10; value <= 20; value += 10) {
        params.kernel.kernelParams[1] = &value;
        OK(cuGraphNodeSetParams(second, &params));
    }
    OK(cuGraphLaunch(instantiate(graph), NULL));
    EQUAL(word_at(word), 25);

    OK(cuGraphDestroy(graph));
    FAILS(cuGraphNodeGetParams(second, &params), INVALID_VALUE);
    FAILS(cuGraphGetId(graph, &graph_id), INVALID_VALUE);
}

// A graph that passes `*from` through memory of its own to `*to`, adding one.
static CUgraph through_graph_memory(CUdeviceptr to, CUdeviceptr from) {
    CUgraph graph = new_graph();
    CUgraphNodeParams allocate = {CU_GRAPH_NODE_TYPE_MEM_ALLOC}, release = {CU_GRAPH_NODE_TYPE_MEM_FREE};
    allocate.alloc.poolProps = (CUmemPoolProps){CU_MEM_ALLOCATION_TYPE_PINNED, 0, on(0)};
    allocate.alloc.bytesize = 4;
    CUgraphNode node = add_node(graph, NULL, &allocate);
    CUdeviceptr block = release.free.dptr = allocate.alloc.dptr;
    node = add_kernel(graph, add_copy(graph, node, block, from), block, 1);
    add_node(graph, add_copy(graph, node, to, block), &release);
    return graph;
}

SCENARIO(graph_memory_moves_and_is_returned) {
    start();
    CUdeviceptr words = device_words(3);
    CUgraph parent = new_graph(), child = through_graph_memory(words + 4, words), clone;
    CUgraphNodeParams params = {CU_GRAPH_NODE_TYPE_GRAPH};
    params.graph = (CUDA_CHILD_GRAPH_NODE_PARAMS){child, CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE};
    CUgraphNode node = add_node(parent, NULL, &params);
    FAILS(cuGraphDestroy(child), INVALID_VALUE);
    FAILS(cuGraphClone(&clone, parent), NOT_SUPPORTED);
    params.graph.graph = parent;
    FAILS(cuGraphAddNode(&(CUgraphNode){0}, child, NULL, NULL, 0, &params), INVALID_VALUE);

    CUgraphExec executable = instantiate(parent);
    OK(cuGraphLaunch(executable, NULL));
    CUgraph next = through_graph_memory(words + 8, words + 4);
    OK(cuGraphExecChildGraphNodeSetParams(executable, node, next));
    OK(cuGraphLaunch(executable, NULL));
    EQUAL(word_at(words + 8), 2);

    OK(cuGraphExecDestroy(executable));
    OK(cuGraphDestroy(parent));
    OK(cuGraphDestroy(next));
    for (cuuint64_t used = 1; used > 0; usleep(1000)) {
        OK(cuDeviceGetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT, &used));
    }
}

static void set_flag(void *flag) { *(volatile int *)flag = 1; }

SCENARIO(a_launch_keeps_its_user_objects) {
    start();
    static volatile int destroyed;
    CUgraph graph = new_graph();
    CUdeviceptr word = device_words(1);
    CUstream stream = new_stream(0);
    CUuserObject object;
    OK(cuUserObjectCreate(&object, (void *)&destroyed, set_flag, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    OK(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
    add_kernel(graph, NULL, word, 5);
    CUgraphExec executable = instantiate(graph);
    sem_t *gate = block(stream);
    OK(cuGraphLaunch(executable, stream));
    OK(cuGraphExecDestroy(executable));
    OK(cuGraphDestroy(graph));
    usleep(100000);
    EQUAL(destroyed, 0);
    sem_post(gate);
    await(&destroyed);
    EQUAL(word_at(word), 5);
}

SCENARIO(a_branch_may_wait_for_a_later_one) {
    CUcontext context = start();
    CUgraph graph = new_graph();
    CUdeviceptr words = device_words(2);
    CUstreamBatchMemOpParams wait = {.waitValue = {CU_STREAM_MEM_OP_WAIT_VALUE_32, words, {5}, CU_STREAM_WAIT_VALUE_EQ}};
    CUgraphNodeParams params = {CU_GRAPH_NODE_TYPE_BATCH_MEM_OP};
    params.memOp = (CUDA_BATCH_MEM_OP_NODE_PARAMS_v2){context, 1, &wait, 0};
    add_copy(graph, add_node(graph, NULL, &params), words + 4, words);
    add_kernel(graph, NULL, words, 5);
    OK(cuGraphLaunch(instantiate(graph), NULL));
    EQUAL(word_at(words + 4), 5);
}

SCENARIO(one_capture_spans_two_gpus) {
    CUcontext contexts[2] = {start()};
    CUstream streams[2];
    CUevent events[2];
    CUdeviceptr words[2];
    CUfunction add[2];
    for (int i = 1; i >= 0; i--) {
        contexts[i] = use_device(i);
        streams[i] = new_stream(CU_STREAM_NON_BLOCKING), events[i] = new_event();
        words[i] = device_words(1), add[i] = kernel("add");
    }
    CUgraph graph;
    OK(cuStreamBeginCapture(streams[0], CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int i = 0, value = 1; i < 2; i++, value *= 10) {
        OK(LAUNCH(add[i], 1, 1, streams[i], &words[i], &value));
        OK(cuMemcpyPeerAsync(words[!i], contexts[!i], words[i], contexts[i], 4, streams[i]));
        OK(cuEventRecord(events[i], streams[i]));
        OK(cuStreamWaitEvent(streams[!i], events[i], 0));
    }
    OK(cuStreamEndCapture(streams[0], &graph));
    CUgraphExec executable = instantiate(graph);
    for (int launch = 0; launch < 3; launch++) {
        OK(cuGraphLaunch(executable, NULL));
    }
    EQUAL(word_at(words[0]), 33);

    OK(cuDevicePrimaryCtxReset(1));
    FAILS(cuGraphLaunch(executable, NULL), CONTEXT_IS_DESTROYED);
}

SCENARIO(a_peer_is_let_into_a_pool_and_a_mapping) {
    start();
    enum { GRANULE = 2 << 20 };
    CUmemAccessDesc grants[] = {{on(0), CU_MEM_ACCESS_FLAGS_PROT_READWRITE}, {on(1), CU_MEM_ACCESS_FLAGS_PROT_READWRITE}};
    CUmemoryPool pool;
    CUmemAccess_flags access;
    CUdeviceptr words[2];
    OK(cuDeviceGetDefaultMemPool(&pool, 0));
    OK(cuMemAllocAsync(&words[0], 4, NULL));
    OK(cuMemPoolGetAccess(&access, pool, &grants[1].location));
    EQUAL(access, CU_MEM_ACCESS_FLAGS_PROT_NONE);
    OK(cuMemPoolSetAccess(pool, &grants[1], 1));
    OK(cuMemPoolGetAccess(&access, pool, &grants[1].location));
    EQUAL(access, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);

    CUmemGenericAllocationHandle handle;
    OK(cuMemCreate(&handle, GRANULE, &(CUmemAllocationProp){CU_MEM_ALLOCATION_TYPE_PINNED, 0, on(0)}, 0));
    OK(cuMemAddressReserve(&words[1], GRANULE, 0, 0, 0));
    OK(cuMemMap(words[1], GRANULE, 0, handle, 0));
    OK(cuMemSetAccess(words[1], GRANULE, grants, 2));
    for (int i = 0, value = 30; i < 2; i++) {
        use_device(0);
        OK(cuMemsetD32(words[i], 5, 1));
        OK(cuCtxSynchronize());
        use_device(1);
        OK(LAUNCH(kernel("add"), 1, 1, NULL, &words[i], &value));
        OK(cuCtxSynchronize());
        use_device(0);
        EQUAL(word_at(words[i]), 35);
    }
}

// Only the second GPU can reach the mapping, and the first one's context allocates the other ends.
SCENARIO(a_mapping_is_copied_across_gpus) {
    start();
    enum { BYTES = 6 << 20, WORDS = BYTES / 4 };
    int *source = (int *)pinned_words(WORDS), *result = (int *)pinned_words(WORDS), one = 1;
    CUdeviceptr mapping, other = device_words(WORDS);
    for (int i = 0; i < WORDS; i++) source[i] = i;
    OK(cuMemcpyHtoD(other, &one, 4));
    OK(cuCtxSynchronize());

    use_device(1);
    CUmemGenericAllocationHandle handle;
    OK(cuMemCreate(&handle, BYTES, &(CUmemAllocationProp){CU_MEM_ALLOCATION_TYPE_PINNED, 0, on(1)}, 0));
    OK(cuMemAddressReserve(&mapping, BYTES, 0, 0, 0));
    OK(cuMemMap(mapping, BYTES, 0, handle, 0));
    OK(cuMemSetAccess(mapping, BYTES, &(CUmemAccessDesc){on(1), CU_MEM_ACCESS_FLAGS_PROT_READWRITE}, 1));
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    OK(cuMemcpyHtoD(mapping, &one, 4));
    EQUAL(word_at(mapping), 1);
    OK(cuMemcpyHtoDAsync(mapping, source, BYTES, stream));
    OK(LAUNCH(kernel("add"), 1, 1, stream, &mapping, &one));
    OK(cuMemcpyDtoDAsync(other, mapping, BYTES, stream));
    OK(cuMemsetD32Async(mapping, 0, WORDS, stream));
    OK(cuMemcpyDtoDAsync(mapping, other, BYTES, stream));
    OK(cuMemcpyDtoHAsync(result, mapping, BYTES, stream));
    OK(cuStreamSynchronize(stream));
    for (int i = 0; i < WORDS; i++) EQUAL(result[i], i ? i : 1);
    use_device(0);
    EQUAL(word_at(mapping + 400), 100);
}

SCENARIO(pools_give_way_when_memory_is_short) {
    start();
    size_t total;
    CUmemoryPool pool;
    CUdeviceptr block_address, again;
    CUstream first = new_stream(CU_STREAM_NON_BLOCKING), second = new_stream(CU_STREAM_NON_BLOCKING);
    OK(cuMemGetInfo(NULL, &total));
    OK(cuDeviceGetDefaultMemPool(&pool, 0));
    OK(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &(cuuint64_t){UINT64_MAX}));
    size_t most = total / 4 * 3;

    // The second stream gets the first's memory, and has to wait for the first's use of it.
    OK(cuMemAllocAsync(&block_address, most, first));
    sem_t *gate = block(first);
    OK(cuMemsetD32Async(block_address, 1, 1, first));
    OK(cuMemFreeAsync(block_address, first));
    OK(cuMemAllocAsync(&again, most, second));
    EQUAL(again, block_address);
    OK(cuMemsetD32Async(again, 2, 1, second));
    FAILS(cuStreamQuery(second), NOT_READY);
    sem_post(gate);
    OK(cuCtxSynchronize());
    EQUAL(word_at(again), 2);

    OK(cuMemFreeAsync(again, second));
    OK(cuCtxSynchronize());
    OK(cuMemAlloc(&again, most));
    FAILS(cuMemAllocAsync(&again, most, first), OUT_OF_MEMORY);
}

// Programs choose their allocator by this attribute, so it must say what the calls then do.
SCENARIO(virtual_memory_is_as_advertised) {
    start();
    CUdeviceptr address;
    CUmemGenericAllocationHandle handle;
    int supported = attribute(CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED);
    CUresult expected = supported ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED;
    EQUAL(cuMemAddressReserve(&address, 2 << 20, 0, 0, 0), expected);
    EQUAL(cuMemCreate(&handle, 2 << 20, &(CUmemAllocationProp){CU_MEM_ALLOCATION_TYPE_PINNED, 0, on(0)}, 0), expected);
    printf("%d\n", supported);
}
