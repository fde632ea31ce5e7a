// The lifetimes of arrays and texture objects, and the textures that we refuse.
#include "scenario.h"

static const char FETCH[] =
    ".version 8.0\n.target sm_75\n.address_size 64\n"
    ".global .texref image;\n"
    ".entry fetch(.param .u64 out, .param .u64 texture) {\n"
    "  .reg .b64 %out, %texture; .reg .b32 %r<4>; .reg .f32 %x;\n"
    "  ld.param.u64 %out, [out]; ld.param.u64 %texture, [texture]; mov.f32 %x, 0.5;\n"
    "  tex.2d.v4.u32.f32 {%r0, %r1, %r2, %r3}, [%texture, {%x, %x}];\n"
    "  st.global.u32 [%out], %r0;\n"
    "}\n";

static const CUDA_ARRAY3D_DESCRIPTOR SQUARE = {4, 4, 0, CU_AD_FORMAT_SIGNED_INT32, 1, 0};

static CUDA_RESOURCE_DESC array_holding(int first) {
    CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_ARRAY};
    OK(cuArray3DCreate(&resource.res.array.hArray, &SQUARE));
    OK(cuMemcpyHtoA(resource.res.array.hArray, 0, &first, sizeof first));
    return resource;
}

static CUtexObject texture_of(CUDA_RESOURCE_DESC resource) {
    CUtexObject texture;
    OK(cuTexObjectCreate(&texture, &resource, &(CUDA_TEXTURE_DESC){0}, NULL));
    return texture;
}

SCENARIO(a_destroyed_texture_serves_earlier_launches) {
    start();
    CUmodule module;
    OK(cuModuleLoadData(&module, FETCH));
    CUDA_RESOURCE_DESC seven = array_holding(7), eight = array_holding(8);
    CUtexObject first = texture_of(seven);
    CUdeviceptr out = device_words(1);
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    sem_t *gate = block(stream);
    OK(LAUNCH(find(module, "fetch"), 1, 1, stream, &out, &first));
    OK(cuTexObjectDestroy(first));
    FAILS(cuTexObjectDestroy(first), INVALID_VALUE);
    // More than one batch of objects.
    for (int i = 0; i < 300; i++) HOLDS(texture_of(eight) != first);
    sem_post(gate);
    OK(cuStreamSynchronize(stream));
    EQUAL(word_at(out), 7);
    EQUAL(texture_of(eight), first);
}

SCENARIO(arrays_go_with_their_context) {
    start();
    size_t before, during, after, total;
    OK(cuMemGetInfo(&before, &total));
    CUcontext context;
    OK(cuCtxCreate(&context, NULL, 0, 0));
    CUDA_ARRAY3D_DESCRIPTOR large = {8192, 8192, 0, CU_AD_FORMAT_FLOAT, 4, 0};
    CUarray array, level;
    CUmipmappedArray mipmap;
    CUmodule module;
    CUtexref reference;
    OK(cuArray3DCreate(&array, &large));
    OK(cuMipmappedArrayCreate(&mipmap, &SQUARE, 2));
    OK(cuMipmappedArrayGetLevel(&level, mipmap, 1));
    OK(cuModuleLoadData(&module, FETCH));
    OK(cuModuleGetTexRef(&reference, module, "image"));
    CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_ARRAY, {.array = {array}}};
    CUtexObject texture = texture_of(resource);
    OK(cuMemGetInfo(&during, &total));
    OK(cuCtxDestroy(context));
    OK(cuMemGetInfo(&after, &total));
    HOLDS(before - during >= 1 << 30 && after - during >= 1 << 30);

    FAILS(cuArrayDestroy(array), INVALID_HANDLE);
    FAILS(cuArray3DGetDescriptor(&large, level), INVALID_HANDLE);
    FAILS(cuMipmappedArrayDestroy(mipmap), INVALID_HANDLE);
    FAILS(cuTexRefSetFlags(reference, 0), INVALID_HANDLE);
    FAILS(cuTexObjectGetResourceDesc(&resource, texture), INVALID_VALUE);
    FAILS(cuMemcpyAtoH(&total, array, 0, 4), INVALID_VALUE);
    FAILS(cuSurfObjectCreate(&texture, &resource), INVALID_VALUE);
}

SCENARIO(unsupported_textures_are_explained) {
    start();
    CUarray array;
    CUDA_ARRAY3D_DESCRIPTOR compressed = {8, 8, 0, CU_AD_FORMAT_BC1_UNORM, 4, 0};
    CUDA_ARRAY3D_DESCRIPTOR video = {8, 8, 0, CU_AD_FORMAT_NV16, 2, 0};
    CUDA_ARRAY3D_DESCRIPTOR sparse = {8, 8, 0, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_SPARSE};
    FAILS(cuArray3DCreate(&array, &compressed), NOT_SUPPORTED);
    FAILS(cuArray3DCreate(&array, &video), NOT_SUPPORTED);
    FAILS(cuArray3DCreate(&array, &sparse), NOT_SUPPORTED);

    CUDA_RESOURCE_DESC levels = {CU_RESOURCE_TYPE_MIPMAPPED_ARRAY};
    OK(cuMipmappedArrayCreate(&levels.res.mipmap.hMipmappedArray, &SQUARE, 2));
    CUDA_TEXTURE_DESC grey = {{CU_TR_ADDRESS_MODE_BORDER}, .borderColor = {0.5}};
    FAILS(cuTexObjectCreate(&(CUtexObject){0}, &levels, &grey, NULL), NOT_SUPPORTED);
}
