// Handles that name nothing. NVIDIA's driver checks few of them, and may crash on the rest.
#include "scenario.h"

enum { CONTEXT, STREAM, EVENT, MODULE, FUNCTION, LIBRARY, KERNEL, LINKER, KINDS };

static void make_one_of_each(void *made[KINDS]) {
    OK(cuCtxCreate((CUcontext *)&made[CONTEXT], NULL, 0, 0));
    made[STREAM] = new_stream(0);
    made[EVENT] = new_event();
    made[MODULE] = load_kernels();
    made[FUNCTION] = find(made[MODULE], "add");
    OK(cuLibraryLoadFromFile((CUlibrary *)&made[LIBRARY], kernels_path, NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel((CUkernel *)&made[KERNEL], made[LIBRARY], "add"));
    OK(cuLinkCreate(0, NULL, NULL, (CUlinkState *)&made[LINKER]));
}

static void expect_refused(int kind, void *handle, void *live[KINDS]) {
    union {
        CUfunction function;
        CUkernel kernel;
        CUdeviceptr address;
        unsigned flags;
        int number;
        float time;
        const char *name;
    } out;
    CUdeviceptr nowhere = 0;
    switch (kind) {
    case CONTEXT:
        FAILS(cuCtxSetCurrent(handle), INVALID_CONTEXT);
        FAILS(cuCtxPushCurrent(handle), INVALID_CONTEXT);
        FAILS(cuCtxGetApiVersion(handle, &out.flags), INVALID_CONTEXT);
        FAILS(cuCtxEnablePeerAccess(handle, 0), INVALID_CONTEXT);
        FAILS(cuCtxDestroy(handle), INVALID_CONTEXT);
        break;
    case STREAM:
        FAILS(cuStreamSynchronize(handle), INVALID_HANDLE);
        FAILS(cuStreamGetFlags(handle, &out.flags), INVALID_HANDLE);
        FAILS(cuEventRecord(live[EVENT], handle), INVALID_HANDLE);
        FAILS(cuMemsetD8Async(0, 0, 0, handle), INVALID_HANDLE);
        FAILS(LAUNCH(live[FUNCTION], 1, 1, handle, &nowhere, &(int){0}), INVALID_HANDLE);
        FAILS(cuStreamDestroy(handle), INVALID_HANDLE);
        break;
    case EVENT:
        FAILS(cuEventRecord(handle, NULL), INVALID_HANDLE);
        FAILS(cuEventSynchronize(handle), INVALID_HANDLE);
        FAILS(cuStreamWaitEvent(NULL, handle, 0), INVALID_HANDLE);
        FAILS(cuEventElapsedTime(&out.time, live[EVENT], handle), INVALID_HANDLE);
        FAILS(cuEventDestroy(handle), INVALID_HANDLE);
        break;
    case MODULE:
        FAILS(cuModuleGetFunction(&out.function, handle, "add"), INVALID_HANDLE);
        FAILS(cuModuleGetGlobal(&out.address, NULL, handle, "counter"), INVALID_HANDLE);
        FAILS(cuModuleUnload(handle), INVALID_HANDLE);
        break;
    case FUNCTION:
        FAILS(LAUNCH(handle, 1, 1, NULL, &nowhere, &(int){0}), INVALID_HANDLE);
        FAILS(cuFuncGetAttribute(&out.number, CU_FUNC_ATTRIBUTE_NUM_REGS, handle), INVALID_HANDLE);
        FAILS(cuOccupancyMaxActiveBlocksPerMultiprocessor(&out.number, handle, 32, 0), INVALID_HANDLE);
        break;
    case LIBRARY:
        FAILS(cuLibraryGetKernel(&out.kernel, handle, "add"), INVALID_HANDLE);
        FAILS(cuLibraryUnload(handle), INVALID_HANDLE);
        break;
    case KERNEL:
        FAILS(cuKernelGetFunction(&out.function, handle), INVALID_HANDLE);
        FAILS(cuKernelGetName(&out.name, handle), INVALID_HANDLE);
        break;
    case LINKER:
        FAILS(cuLinkComplete(handle, NULL, NULL), INVALID_HANDLE);
        FAILS(cuLinkDestroy(handle), INVALID_HANDLE);
        break;
    }
}

SCENARIO(stale_handles_are_refused) {
    void *destroyed[KINDS], *orphaned[KINDS], *live[KINDS];
    OK(cuInit(0));
    make_one_of_each(destroyed);
    OK(cuStreamDestroy(destroyed[STREAM]));
    OK(cuEventDestroy(destroyed[EVENT]));
    OK(cuModuleUnload(destroyed[MODULE]));
    OK(cuLibraryUnload(destroyed[LIBRARY]));
    OK(cuLinkDestroy(destroyed[LINKER]));
    OK(cuCtxDestroy(destroyed[CONTEXT]));
    make_one_of_each(orphaned);
    OK(cuCtxDestroy(orphaned[CONTEXT]));
    // These take the places that the others have left.
    make_one_of_each(live);
    for (int kind = 0; kind < KINDS; kind++) {
        expect_refused(kind, destroyed[kind], live);
        if (kind <= FUNCTION) {
            expect_refused(kind, orphaned[kind], live);
        }
    }
    OK(cuStreamSynchronize(live[STREAM]));
}

SCENARIO(foreign_and_null_handles_are_refused) {
    void *live[KINDS];
    OK(cuInit(0));
    make_one_of_each(live);
    void *made_up[] = {calloc(1, 4096), live, (void *)0x1000, (void *)-1};
    for (int kind = 0; kind < KINDS; kind++) {
        for (int other = 0; other < KINDS; other++) {
            // A kernel may stand for its function.
            if (other != kind && !(kind == FUNCTION && other == KERNEL)) {
                expect_refused(kind, live[other], live);
            }
        }
        for (int i = 0; i < 4; i++) {
            expect_refused(kind, made_up[i], live);
        }
        // A null context or stream has a meaning.
        if (kind > STREAM) {
            expect_refused(kind, NULL, live);
        }
    }
    OK(cuStreamSynchronize(live[STREAM]));
}

// What an H200 with driver 580 answers to the calls that a statically linked cuBLAS makes.
SCENARIO(the_undocumented_tables_name_contexts_and_streams) {
    start();
    CUuuid ids[] = {{"\x42\xd8\x5a\x81\x23\xf6\xcb\x47\x82\x98\xf6\xe7\x8a\x3a\xec\xdc"},
                    {"\x21\x31\x8c\x60\x97\x14\x32\x48\x8c\xa6\x41\xff\x73\x24\xc8\xf2"}};
    CUresult (**of_thread)(CUcontext *), (**of_streams)(CUcontext, void *, void *);
    OK(cuGetExportTable((const void **)&of_thread, &ids[0]));
    OK(cuGetExportTable((const void **)&of_streams, &ids[1]));
    CUcontext current, context;
    OK(cuCtxGetCurrent(&current));
    OK(of_thread[2](&context));
    HOLDS(context == current);
    CUstream streams[] = {NULL, CU_STREAM_LEGACY, CU_STREAM_PER_THREAD, new_stream(0)};
    for (int i = 0; i < 4; i++) {
        void *inner = NULL;
        unsigned long long expected, id;
        OK(cuStreamGetId(streams[i], &expected));
        OK(of_streams[51](context, streams[i], &inner));
        OK(of_streams[39](context, inner, &id));
        HOLDS(inner && id == expected);
    }
}
