// For particles, smokeParticles and marchingCubes, which sort and scan with Thrust.
#include <thrust/execution_policy.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

#include <algorithm>

#include "case.h"

// More than Thrust sorts in one block.
const int COUNT = 6000, GRID = 16, CELLS = GRID * GRID * GRID;

static float4 random_point(int) { return {uniform(), uniform(), uniform(), uniform()}; }

// Sorts the keys in place, checks their order against the CPU's, and gives it.
static unsigned *sorted_order(unsigned *keys, const std::vector<unsigned> &expected_keys) {
    auto expected = generate(COUNT, [](int i) { return (unsigned)i; });
    unsigned *order = to_device(expected);
    thrust::stable_sort_by_key(thrust::device, keys, keys + COUNT, order);
    std::stable_sort(expected.begin(), expected.end(), [&](int a, int b) { return expected_keys[a] < expected_keys[b]; });
    auto found = to_host(order, COUNT);
    for (int i = 0; i < COUNT; i++) EQUAL(found[i], expected[i]);
    return order;
}

__host__ __device__ unsigned cell_of(float4 at) {
    return ((int)floorf(at.z * GRID) * GRID + (int)floorf(at.y * GRID)) * GRID + (int)floorf(at.x * GRID);
}

CASE(particles_are_sorted_into_cells) {
    auto points = generate(COUNT, random_point);
    float4 *places = to_device(points);
    unsigned *cells = to_device(std::vector<unsigned>(COUNT));
    on_device(COUNT, [=] __device__(int i) { cells[i] = cell_of(places[i]); });
    unsigned *order = sorted_order(cells, generate(COUNT, [&](int i) { return cell_of(points[i]); }));

    // The first particle of each cell sums the cell's weights.
    float *weights = to_device(std::vector<float>(CELLS));
    on_device(COUNT, [=] __device__(int i) {
        if (i > 0 && cells[i - 1] == cells[i]) return;
        for (int other = i; other < COUNT && cells[other] == cells[i]; other++) weights[cells[i]] += places[order[other]].w;
    });
    std::vector<float> expected(CELLS), found = to_host(weights, CELLS);
    for (float4 point : points) expected[cell_of(point)] += point.w;
    for (int cell = 0; cell < CELLS; cell++) EQUAL(found[cell], expected[cell]);
}

CASE(particles_drift_in_a_field_and_sort_by_depth) {
    auto field = generate(CELLS, random_point), points = generate(COUNT, random_point);
    auto noise = texture_of(resource(array_of(field, GRID, GRID, GRID)), filtered(cudaAddressModeWrap, cudaReadModeElementType));
    float4 *places = to_device(points);
    unsigned *depths = to_device(std::vector<unsigned>(COUNT));
    on_device(COUNT, [=] __device__(int i) {
        float4 at = places[i], push = tex3D<float4>(noise, at.x, at.y, at.z);
        places[i] = {at.x + push.x, at.y + push.y, at.z + push.z, at.w + push.w};
        depths[i] = __float_as_uint(places[i].z);
    });
    auto moved = to_host(places, COUNT);
    for (int i = 0; i < COUNT; i++) {
        for (auto channel : {&float4::x, &float4::y, &float4::z, &float4::w}) {
            auto texel = [&](int x, int y, int z) { return field[(z * GRID + y) * GRID + x].*channel; };
            double push = blend(texel, {GRID, GRID, GRID}, cudaAddressModeWrap, {points[i].x, points[i].y, points[i].z});
            NEAR(moved[i].*channel, points[i].*channel + push, 3.0 / 256);
        }
    }
    sorted_order(depths, generate(COUNT, [&](int i) { return *(unsigned *)&moved[i].z; }));
}

template <class T> cudaTextureObject_t linear_texture(const std::vector<T> &texels, cudaTextureReadMode read) {
    cudaResourceDesc memory = {cudaResourceTypeLinear};
    memory.res.linear = {to_device(texels), cudaCreateChannelDesc<T>(), texels.size() * sizeof(T)};
    return texture_of(memory, {{cudaAddressModeClamp}, cudaFilterModePoint, read});
}

__host__ __device__ int corner_of(int voxel, int corner) {
    return (voxel + (corner & 1) + (corner >> 1 & 1) * GRID + (corner >> 2) * GRID * GRID) % CELLS;
}

CASE(voxels_are_classified_and_compacted) {
    auto densities = generate(CELLS, [](int) { return (unsigned char)(uniform() * 256); });
    auto vertices = generate(256, [](int) { return (unsigned)(uniform() * 4); });
    auto volume = linear_texture(densities, cudaReadModeNormalizedFloat), table = linear_texture(vertices, cudaReadModeElementType);
    std::vector<unsigned> zeros(3 * CELLS), expected;
    unsigned *counts = to_device(zeros), *starts = to_device(zeros), *compact = to_device(zeros);
    on_device(CELLS, [=] __device__(int voxel) {
        int inside = 0;
        for (int corner = 0; corner < 8; corner++) inside |= (tex1Dfetch<float>(volume, corner_of(voxel, corner)) < 0.5f) << corner;
        counts[voxel] = tex1Dfetch<unsigned>(table, inside);
    });
    thrust::exclusive_scan(thrust::device, counts, counts + CELLS, starts);
    on_device(CELLS, [=] __device__(int voxel) {
        for (int i = 0; i < counts[voxel]; i++) compact[starts[voxel] + i] = voxel;
    });

    for (int voxel = 0; voxel < CELLS; voxel++) {
        int inside = 0;
        for (int corner = 0; corner < 8; corner++) inside |= (densities[corner_of(voxel, corner)] < 128) << corner;
        expected.insert(expected.end(), vertices[inside], voxel);
    }
    expected.resize(3 * CELLS);
    auto found = to_host(compact, 3 * CELLS);
    for (int i = 0; i < 3 * CELLS; i++) EQUAL(found[i], expected[i]);
}
