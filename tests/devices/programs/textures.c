// Textures that need sampling in software, where no call is left that could refuse them.
#include "scenario.h"

// Each samples outside its texture, which has a grey border.
static const char KERNELS[] =
    ".version 8.0\n.target sm_75\n.address_size 64\n"
    ".global .texref image;\n"
    ".entry by_reference(.param .u64 out) {\n"
    "  .reg .b64 %out; .reg .f32 %x, %f<4>;\n"
    "  ld.param.u64 %out, [out]; mov.f32 %x, -2.0;\n"
    "  tex.2d.v4.f32.f32 {%f0, %f1, %f2, %f3}, [image, {%x, %x}];\n"
    "  st.global.f32 [%out], %f0;\n"
    "}\n"
    ".entry by_stored_handle(.param .u64 place) {\n"
    "  .reg .b64 %place, %texture; .reg .f32 %x, %f<4>;\n"
    "  ld.param.u64 %place, [place]; ld.global.u64 %texture, [%place]; mov.f32 %x, -2.0;\n"
    "  tex.2d.v4.f32.f32 {%f0, %f1, %f2, %f3}, [%texture, {%x, %x}];\n"
    "  st.global.f32 [%place + 8], %f0;\n"
    "}\n";

static const CUDA_ARRAY3D_DESCRIPTOR SQUARE = {4, 4, 0, CU_AD_FORMAT_FLOAT, 1, 0};
static float grey[4] = {0.5, 0.5, 0.5, 0.5};
static const int BITS_OF_GREY = 0x3f000000;

static CUmodule load(void) {
    CUmodule module;
    start();
    OK(cuModuleLoadData(&module, KERNELS));
    return module;
}

SCENARIO(reference_that_is_refused) {
    CUmodule module = load();
    CUdeviceptr out = device_words(1);
    CUtexref image;
    CUarray array;
    CUmipmappedArray mipmap;
    OK(cuArray3DCreate(&array, &SQUARE));
    OK(cuMipmappedArrayCreate(&mipmap, &SQUARE, 2));
    OK(cuModuleGetTexRef(&image, module, "image"));
    for (int axis = 0; axis < 2; axis++) OK(cuTexRefSetAddressMode(image, axis, CU_TR_ADDRESS_MODE_BORDER));
    OK(cuTexRefSetBorderColor(image, grey));

    OK(cuTexRefSetArray(image, array, CU_TRSA_OVERRIDE_FORMAT));
    OK(LAUNCH(find(module, "by_reference"), 1, 1, NULL, &out));
    EQUAL(word_at(out), BITS_OF_GREY);

    OK(cuTexRefSetMipmappedArray(image, mipmap, CU_TRSA_OVERRIDE_FORMAT));
    OK(LAUNCH(find(module, "by_reference"), 1, 1, NULL, &out));
    FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
}

SCENARIO(texture_newer_than_its_launch) {
    CUmodule module = load();
    volatile int *place = pinned_words(4);
    CUDA_RESOURCE_DESC resource = {CU_RESOURCE_TYPE_ARRAY};
    CUDA_TEXTURE_DESC sampling = {{CU_TR_ADDRESS_MODE_BORDER, CU_TR_ADDRESS_MODE_BORDER}};
    memcpy(sampling.borderColor, grey, sizeof grey);
    OK(cuArray3DCreate(&resource.res.array.hArray, &SQUARE));

    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    sem_t *gate = block(stream);
    OK(LAUNCH(find(module, "by_stored_handle"), 1, 1, stream, &place));
    OK(cuTexObjectCreate((CUtexObject *)place, &resource, &sampling, NULL));
    sem_post(gate);
    FAILS(cuStreamSynchronize(stream), ILLEGAL_ADDRESS);
}
