// For simpleTexture3D, volumeRender, volumeFiltering and bindlessTexture.
#include "case.h"

const int WIDTH = 12, HEIGHT = 10, DEPTH = 6, VOXELS = WIDTH * HEIGHT * DEPTH, COUNT = 1000;

struct Volume {
    std::vector<unsigned char> voxels = generate(VOXELS, [](int) { return (unsigned char)(uniform() * 256); });
    cudaTextureAddressMode mode;
    cudaTextureObject_t texture;

    explicit Volume(cudaTextureAddressMode mode) : mode(mode) {
        texture = texture_of(resource(array_of(voxels, WIDTH, HEIGHT, DEPTH)), filtered(mode, cudaReadModeNormalizedFloat));
    }

    double at(float3 place) const {
        auto voxel = [&](int x, int y, int z) { return voxels[(z * HEIGHT + y) * WIDTH + x] / 255.0; };
        return blend(voxel, {WIDTH, HEIGHT, DEPTH}, mode, place);
    }
};

static float3 around_the_volume(int) { return {3 * uniform() - 1, 3 * uniform() - 1, 3 * uniform() - 1}; }

CASE(a_volume_is_filtered_and_wraps) {
    Volume volume(cudaAddressModeWrap);
    auto points = generate(COUNT, around_the_volume);
    float3 *places = to_device(points);
    float *values = to_device(std::vector<float>(COUNT));
    auto texture = volume.texture;
    on_device(COUNT, [=] __device__(int i) { values[i] = tex3D<float>(texture, places[i].x, places[i].y, places[i].z); });
    auto found = to_host(values, COUNT);
    for (int i = 0; i < COUNT; i++) NEAR(found[i], volume.at(points[i]), 3.0 / 256);
}

// Rays differ in length, so the lanes of a wave stop sampling one by one.
__host__ __device__ int steps_of(int ray) { return 1 + ray % 13; }

__host__ __device__ float3 along(float3 start, int step) { return {start.x + step / 16.0f, start.y - step / 32.0f, start.z + step / 8.0f}; }

CASE(rays_march_through_a_volume) {
    Volume volume(cudaAddressModeClamp);
    std::vector<float4> colours = {{0, 1, 0.5, 0}, {0.25, 0.75, 0.75, 0.25}, {0.5, 0.5, 0.5, 0.25}, {0.75, 0.25, 0.75, 0.5}};
    auto transfer = texture_of(resource(array_of(colours, 4, 0, 0)), filtered(cudaAddressModeClamp, cudaReadModeElementType));
    auto points = generate(COUNT, [](int) { return float3{uniform() - 0.25f, uniform(), uniform() - 0.5f}; });
    float3 *starts = to_device(points);
    float4 *pixels = to_device(std::vector<float4>(COUNT));
    auto texture = volume.texture;
    on_device(COUNT, [=] __device__(int ray) {
        float4 sum = {};
        for (int step = 0; step < steps_of(ray); step++) {
            float3 at = along(starts[ray], step);
            float4 colour = tex1D<float4>(transfer, tex3D<float>(texture, at.x, at.y, at.z));
            sum = {sum.x + colour.x, sum.y + colour.y, sum.z + colour.z, sum.w + colour.w};
        }
        pixels[ray] = sum;
    });
    auto found = to_host(pixels, COUNT);
    for (int ray = 0; ray < COUNT; ray++) {
        for (auto channel : {&float4::x, &float4::y, &float4::z, &float4::w}) {
            double sum = 0;
            for (int step = 0; step < steps_of(ray); step++) {
                float density = volume.at(along(points[ray], step));
                sum += blend([&](int x, int, int) { return colours[x].*channel; }, {4, 1, 1}, cudaAddressModeClamp, {density, 0.5, 0.5});
            }
            // No colour changes faster than the density.
            NEAR(found[ray].*channel, sum, steps_of(ray) * 3.25 / 256);
        }
    }
}

// The centre of one of a voxel's 27 neighbours.
__host__ __device__ float3 neighbour(int voxel, int tap) {
    int x = voxel % WIDTH + tap % 3, y = voxel / WIDTH % HEIGHT + tap / 3 % 3, z = voxel / (WIDTH * HEIGHT) + tap / 9;
    return {(x - 0.5f) / WIDTH, (y - 0.5f) / HEIGHT, (z - 0.5f) / DEPTH};
}

__constant__ float tap_weights[27];

CASE(a_volume_is_convolved_into_a_surface) {
    Volume volume(cudaAddressModeWrap);
    auto weights = generate(27, [](int) { return uniform() * 255 / 27; });
    OK(cudaMemcpyToSymbol(tap_weights, weights.data(), sizeof tap_weights));
    std::vector<unsigned char> found(VOXELS);
    cudaResourceDesc output = resource(array_of(found, WIDTH, HEIGHT, DEPTH));
    cudaSurfaceObject_t surface;
    OK(cudaCreateSurfaceObject(&surface, &output));
    auto texture = volume.texture;
    on_device(VOXELS, [=] __device__(int voxel) {
        float sum = 0.5f;
        for (int tap = 0; tap < 27; tap++) {
            float3 at = neighbour(voxel, tap);
            sum += tap_weights[tap] * tex3D<float>(texture, at.x, at.y, at.z);
        }
        surf3Dwrite((unsigned char)sum, surface, voxel % WIDTH, voxel / WIDTH % HEIGHT, voxel / (WIDTH * HEIGHT));
    });

    cudaMemcpy3DParms copy = {output.res.array.array};
    copy.dstPtr = make_cudaPitchedPtr(found.data(), WIDTH, WIDTH, HEIGHT);
    copy.extent = make_cudaExtent(WIDTH, HEIGHT, DEPTH);
    copy.kind = cudaMemcpyDeviceToHost;
    OK(cudaMemcpy3D(&copy));
    for (int voxel = 0; voxel < VOXELS; voxel++) {
        double sum = 0;
        for (int tap = 0; tap < 27; tap++) sum += weights[tap] * volume.at(neighbour(voxel, tap));
        NEAR(found[voxel], sum, 0.51);
    }
}

const int SIDE = 16, LEVELS = 5;

// Kernels make each level from the one before. `levels` gets what they should hold.
cudaTextureObject_t mipmap(std::vector<float> (&levels)[LEVELS]) {
    cudaResourceDesc whole = {cudaResourceTypeMipmappedArray};
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaTextureDesc sampling = filtered(cudaAddressModeClamp, cudaReadModeElementType);
    cudaArray_t array;
    OK(cudaMallocMipmappedArray(&whole.res.mipmap.mipmap, &format, make_cudaExtent(SIDE, SIDE, 0), LEVELS, cudaArraySurfaceLoadStore));
    OK(cudaGetMipmappedArrayLevel(&array, whole.res.mipmap.mipmap, 0));
    levels[0] = generate(SIDE * SIDE, [](int) { return uniform(); });
    OK(cudaMemcpy2DToArray(array, 0, 0, levels[0].data(), 4 * SIDE, 4 * SIDE, SIDE, cudaMemcpyHostToDevice));
    for (int level = 1; level < LEVELS; level++) {
        int side = SIDE >> level;
        auto larger = texture_of(resource(array), sampling);
        OK(cudaGetMipmappedArrayLevel(&array, whole.res.mipmap.mipmap, level));
        cudaResourceDesc smaller = resource(array);
        cudaSurfaceObject_t surface;
        OK(cudaCreateSurfaceObject(&surface, &smaller));
        on_device(side * side, [=] __device__(int i) {
            surf2Dwrite(tex2D<float>(larger, (i % side + 0.5f) / side, (i / side + 0.5f) / side), surface, 4 * (i % side), i / side);
        });
        levels[level] = generate(side * side, [&](int i) {
            const float *four = &levels[level - 1][i / side * 4 * side + i % side * 2];
            return (four[0] + four[1] + four[2 * side] + four[2 * side + 1]) / 4;
        });
    }
    sampling.mipmapFilterMode = cudaFilterModeLinear;
    sampling.maxMipmapLevelClamp = LEVELS - 1;
    return texture_of(whole, sampling);
}

// The lanes of a wave find their handles in another texture.
CASE(mipmaps_are_written_and_chosen_by_handle) {
    std::vector<float> levels[3][LEVELS];
    auto handles = generate(3, [&](int image) {
        auto handle = mipmap(levels[image]);
        return uint2{(unsigned)handle, (unsigned)(handle >> 32)};
    });
    auto atlas = texture_of(resource(array_of(handles, 3, 1, 0)), {{cudaAddressModeClamp, cudaAddressModeClamp}});
    auto points = generate(COUNT, [](int) { return float3{uniform(), uniform(), uniform() * (LEVELS - 1)}; });
    float3 *places = to_device(points);
    float *values = to_device(std::vector<float>(COUNT));
    on_device(COUNT, [=] __device__(int i) {
        uint2 handle = tex2D<uint2>(atlas, i % 3, 0);
        values[i] = tex2DLod<float>((cudaTextureObject_t)handle.y << 32 | handle.x, places[i].x, places[i].y, places[i].z);
    });
    auto found = to_host(values, COUNT);
    for (int i = 0; i < COUNT; i++) {
        auto of_level = [&](int level) {
            int side = SIDE >> level;
            auto texel = [&](int x, int y, int) { return levels[i % 3][level][y * side + x]; };
            return blend(texel, {side, side, 1}, cudaAddressModeClamp, {points[i].x, points[i].y, 0.5}) * (1 - fabs(points[i].z - level));
        };
        NEAR(found[i], of_level((int)points[i].z) + of_level((int)points[i].z + 1), 3.0 / 256);
    }
}
