// Kernels of two kinds that NVIDIA's samples lack: block-wide algorithms with many items to a thread, as
// CUB writes them, and kernels that keep as much in registers as they can. It builds as CUDA and as HIP.

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "product_check.h"

constexpr int THREADS = 256, WARPS = THREADS / 32, BLOCKS = 256;

// The sum of the threads before this one. `total` gets that of all.
__device__ unsigned exclusive_sum(unsigned value, unsigned &total) {
    __shared__ unsigned warps[WARPS];
    unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32, sum = value;
#pragma unroll
    for (int by = 1; by < 32; by *= 2) {
        unsigned other = __shfl_up_sync(~0u, sum, by);
        if (lane >= by) sum += other;
    }
    if (lane == 31) warps[warp] = sum;
    __syncthreads();
    unsigned before = total = 0;
#pragma unroll
    for (int at = 0; at < WARPS; at++) {
        if (at == warp) before = total;
        total += warps[at];
    }
    return before + sum - value;
}

// Keeps a thread's consecutive items in different banks.
__device__ int padded(int at) { return at + at / 32; }

template <int ITEMS> __device__ void load_blocked(unsigned (&items)[ITEMS], const unsigned *tile, unsigned *shared) {
#pragma unroll
    for (int i = 0; i < ITEMS; i++) shared[padded(i * THREADS + threadIdx.x)] = tile[i * THREADS + threadIdx.x];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < ITEMS; i++) items[i] = shared[padded(threadIdx.x * ITEMS + i)];
    __syncthreads();
}

// Moves each tile's odd keys to its start, in order, and its even keys after them.
template <int ITEMS> __global__ void partition(const unsigned *in, unsigned *out) {
    constexpr int TILE = THREADS * ITEMS;
    __shared__ unsigned shared[TILE + TILE / 32];
    unsigned keys[ITEMS], count = 0, total;
    load_blocked(keys, in + blockIdx.x * TILE, shared);
#pragma unroll
    for (int i = 0; i < ITEMS; i++) count += keys[i] & 1;
    unsigned odd = exclusive_sum(count, total), even = total + threadIdx.x * ITEMS - odd;
#pragma unroll
    for (int i = 0; i < ITEMS; i++) shared[keys[i] & 1 ? odd++ : even++] = keys[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < ITEMS; i++) out[blockIdx.x * TILE + i * THREADS + threadIdx.x] = shared[i * THREADS + threadIdx.x];
}

// Sorts each tile, four bits at a time. A thread counts two digits in each of its words.
template <int ITEMS> __global__ void radix_sort(const unsigned *in, unsigned *out, int bits) {
    constexpr int TILE = THREADS * ITEMS, WORDS = 8;
    __shared__ unsigned shared[TILE + TILE / 32], counters[WORDS * THREADS];
    unsigned keys[ITEMS], ranks[ITEMS];
    load_blocked(keys, in + blockIdx.x * TILE, shared);
    for (int bit = 0; bit < bits; bit += 4) {
        auto word = [&](int i) -> unsigned & { return counters[(keys[i] >> bit & 7) * THREADS + threadIdx.x]; };
        auto half = [&](int i) { return (keys[i] >> bit & 8) * 2; };
#pragma unroll
        for (int i = 0; i < WORDS; i++) counters[i * THREADS + threadIdx.x] = 0;
#pragma unroll
        for (int i = 0; i < ITEMS; i++) ranks[i] = word(i), word(i) = ranks[i] + (1 << half(i));
        __syncthreads();
        unsigned raked[WORDS], sum = 0, total;
#pragma unroll
        for (int i = 0; i < WORDS; i++) sum += raked[i] = counters[threadIdx.x * WORDS + i];
        sum = exclusive_sum(sum, total);
        sum += total << 16;
#pragma unroll
        for (int i = 0; i < WORDS; i++) counters[threadIdx.x * WORDS + i] = sum, sum += raked[i];
        __syncthreads();
#pragma unroll
        for (int i = 0; i < ITEMS; i++) shared[padded((ranks[i] + word(i)) >> half(i) & 0xffff)] = keys[i];
        __syncthreads();
#pragma unroll
        for (int i = 0; i < ITEMS; i++) keys[i] = shared[padded(threadIdx.x * ITEMS + i)];
    }
#pragma unroll
    for (int i = 0; i < ITEMS; i++) out[blockIdx.x * TILE + i * THREADS + threadIdx.x] = shared[padded(i * THREADS + threadIdx.x)];
}

// Sorts each tile: a thread's items in its registers, and then ever longer runs along their merge path.
template <int ITEMS> __global__ void merge_sort(const unsigned *in, unsigned *out) {
    constexpr int TILE = THREADS * ITEMS;
    __shared__ unsigned shared[TILE + TILE / 32];
    unsigned keys[ITEMS];
    load_blocked(keys, in + blockIdx.x * TILE, shared);
#pragma unroll
    for (int round = 0; round < ITEMS; round++)
#pragma unroll
        for (int i = round % 2; i + 1 < ITEMS; i += 2) {
            unsigned low = keys[i], high = keys[i + 1];
            if (high < low) keys[i] = high, keys[i + 1] = low;
        }
    for (int threads = 2; threads <= THREADS; threads *= 2) {
#pragma unroll
        for (int i = 0; i < ITEMS; i++) shared[threadIdx.x * ITEMS + i] = keys[i];
        __syncthreads();
        int run = threads / 2 * ITEMS, start = (threadIdx.x & -threads) * ITEMS, middle = start + run;
        int diagonal = threadIdx.x * ITEMS - start, low = max(0, diagonal - run), high = min(diagonal, run);
        while (low < high) {
            int at = (low + high) / 2;
            if (shared[middle + diagonal - 1 - at] < shared[start + at]) high = at;
            else low = at + 1;
        }
        int left = start + low, right = middle + diagonal - low;
        unsigned a = shared[left], b = shared[right];
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            bool takes_b = right < middle + run && (left >= middle || b < a);
            keys[i] = takes_b ? b : a;
            if (takes_b) b = shared[++right];
            else a = shared[++left];
        }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < ITEMS; i++) out[blockIdx.x * TILE + threadIdx.x * ITEMS + i] = keys[i];
}

// C = A B, with 8 x 8 sums to a thread, while the next tiles of A and B wait in registers.
__global__ void sgemm(const float *a, const float *b, float *c, int n, int k) {
    __shared__ float as[8][132], bs[8][128];
    int x = threadIdx.x % 16 * 4, y = threadIdx.x / 16 * 4, row = blockIdx.y * 128, column = blockIdx.x * 128;
    a += (row + threadIdx.x / 2) * k + threadIdx.x % 2 * 4;
    b += threadIdx.x / 32 * n + column + threadIdx.x % 32 * 4;
    float sums[8][8] = {};
    float4 next_a = *(const float4 *)a, next_b = *(const float4 *)b;
    for (int start = 8; start <= k; start += 8) {
        float of_a[] = {next_a.x, next_a.y, next_a.z, next_a.w}, of_b[] = {next_b.x, next_b.y, next_b.z, next_b.w};
#pragma unroll
        for (int i = 0; i < 4; i++)
            as[threadIdx.x % 2 * 4 + i][threadIdx.x / 2] = of_a[i], bs[threadIdx.x / 32][threadIdx.x % 32 * 4 + i] = of_b[i];
        __syncthreads();
        if (start < k) next_a = *(const float4 *)(a + start), next_b = *(const float4 *)(b + start * n);
#pragma unroll
        for (int inner = 0; inner < 8; inner++)
#pragma unroll
            for (int i = 0; i < 8; i++)
#pragma unroll
                for (int j = 0; j < 8; j++) sums[i][j] += as[inner][y + i % 4 + i / 4 * 64] * bs[inner][x + j % 4 + j / 4 * 64];
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < 8; i++)
#pragma unroll
        for (int j = 0; j < 8; j++) c[(row + y + i % 4 + i / 4 * 64) * n + column + x + j % 4 + j / 4 * 64] = sums[i][j];
}

// The rounds of Keccak-f[1600], with the round's number for its constant.
__host__ __device__ void permute(uint64_t (&state)[25]) {
    auto rotated = [](uint64_t word, int by) { return word << by | word >> (64 - by); };
#pragma unroll 1
    for (int round = 0; round < 24; round++) {
        uint64_t parity[5] = {}, moved[25];
#pragma unroll
        for (int i = 0; i < 25; i++) parity[i % 5] ^= state[i];
#pragma unroll
        for (int i = 0; i < 25; i++) state[i] ^= parity[(i + 4) % 5] ^ rotated(parity[(i + 1) % 5], 1);
        moved[0] = state[0];
        int x = 1, y = 0;
#pragma unroll
        for (int step = 1; step < 25; step++) {
            int to = (2 * x + 3 * y) % 5;
            moved[y + 5 * to] = rotated(state[x + 5 * y], step * (step + 1) / 2 % 64);
            x = y, y = to;
        }
#pragma unroll
        for (int i = 0; i < 25; i++) state[i] = moved[i] ^ (~moved[i / 5 * 5 + (i + 1) % 5] & moved[i / 5 * 5 + (i + 2) % 5]);
        state[0] ^= round;
    }
}

__global__ void keccak(uint64_t *states, int count) {
    int own = blockIdx.x * blockDim.x + threadIdx.x;
    uint64_t state[25];
#pragma unroll
    for (int i = 0; i < 25; i++) state[i] = states[i * count + own];
    permute(state);
#pragma unroll
    for (int i = 0; i < 25; i++) states[i * count + own] = state[i];
}

// The pull of the first `sources` bodies on each of a thread's own.
template <int BODIES> __global__ void gravity(const float4 *bodies, float4 *pulls, int sources) {
    __shared__ float4 tile[THREADS];
    int first = blockIdx.x * THREADS * BODIES + threadIdx.x;
    float4 own[BODIES], pull[BODIES] = {};
#pragma unroll
    for (int i = 0; i < BODIES; i++) own[i] = bodies[first + i * THREADS];
    for (int start = 0; start < sources; start += THREADS) {
        tile[threadIdx.x] = bodies[start + threadIdx.x];
        __syncthreads();
        for (int at = 0; at < min(THREADS, sources - start); at++)
#pragma unroll
            for (int i = 0; i < BODIES; i++) {
                float x = tile[at].x - own[i].x, y = tile[at].y - own[i].y, z = tile[at].z - own[i].z;
                float inverse = rsqrtf(x * x + y * y + z * z + 1), strength = tile[at].w * inverse * inverse * inverse;
                pull[i].x += x * strength, pull[i].y += y * strength, pull[i].z += z * strength;
            }
        __syncthreads();
    }
#pragma unroll
    for (int i = 0; i < BODIES; i++) pulls[first + i * THREADS] = pull[i];
}

template <class T> struct Buffer {
    std::vector<T> host;
    T *device;
    Buffer(std::vector<T> values) : host(std::move(values)) {
        OK(cudaMalloc(&device, host.size() * sizeof(T)));
        OK(cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
    }
    std::vector<T> fetched() {
        std::vector<T> values(host.size());
        OK(cudaMemcpy(values.data(), device, host.size() * sizeof(T), cudaMemcpyDeviceToHost));
        return values;
    }
};

template <class T> std::vector<T> random_words(size_t count) {
    std::vector<T> words(count);
    std::generate(words.begin(), words.end(), std::mt19937_64());
    return words;
}

template <class Launch, class Reference> void check_tiles(const char *name, int items, Launch launch, Reference reference) {
    Buffer in(random_words<unsigned>(BLOCKS * THREADS * items)), out(std::vector<unsigned>(in.host.size()));
    launch(in.device, out.device);
    for (auto tile = in.host.begin(); tile != in.host.end(); tile += THREADS * items) reference(tile, tile + THREADS * items);
    require(out.fetched() == in.host, name);
}

int main() {
    auto sort = [](auto first, auto last) { std::sort(first, last); };
    auto odd_first = [](auto first, auto last) { std::stable_partition(first, last, [](unsigned key) { return key & 1; }); };
    check_tiles("partition", 12, [](unsigned *in, unsigned *out) { partition<12><<<BLOCKS, THREADS>>>(in, out); }, odd_first);
    check_tiles("radix sort", 16, [](unsigned *in, unsigned *out) { radix_sort<16><<<BLOCKS, THREADS>>>(in, out, 32); }, sort);
    check_tiles("merge sort", 11, [](unsigned *in, unsigned *out) { merge_sort<11><<<BLOCKS, THREADS>>>(in, out); }, sort);

    const int n = 2048, k = 128;
    Buffer a(factor<float>(n * k)), b(factor<float>(k * n)), c(std::vector<float>(n * n));
    sgemm<<<dim3(n / 128, n / 128), THREADS>>>(a.device, b.device, c.device, n, k);
    auto rows = [](const std::vector<float> &all, int width) { return [&all, width](int row, int column) { return all[row * width + column]; }; };
    check_product(n, n, k, false, rows(a.host, k), rows(b.host, n), rows(c.fetched(), n));

    // The last two are checked on every 97th result, to spare the host's time.
    const int count = BLOCKS * THREADS;
    Buffer states(random_words<uint64_t>(25 * count));
    keccak<<<BLOCKS, THREADS>>>(states.device, count);
    auto permuted = states.fetched();
    for (int own = 0; own < count; own += 97) {
        uint64_t state[25];
        for (int i = 0; i < 25; i++) state[i] = states.host[i * count + own];
        permute(state);
        for (int i = 0; i < 25; i++) require(state[i] == permuted[i * count + own], "keccak");
    }

    const int sources = 32;
    std::vector<float4> places(count * 16);
    for (float4 &it : places) it = make_float4(numbers() % 8, numbers() % 8, numbers() % 8, 1 + numbers() % 4);
    Buffer bodies(places), pulls(places);
    gravity<16><<<BLOCKS, THREADS>>>(bodies.device, pulls.device, sources);
    auto pulled = pulls.fetched();
    for (size_t own = 0; own < places.size(); own += 97) {
        double left[] = {pulled[own].x, pulled[own].y, pulled[own].z};
        for (int at = 0; at < sources; at++) {
            double to[] = {places[at].x - places[own].x, places[at].y - places[own].y, places[at].z - places[own].z};
            for (int axis = 0; axis < 3; axis++) left[axis] -= to[axis] * places[at].w * std::pow(std::inner_product(to, to + 3, to, 1.0), -1.5);
        }
        require(std::hypot(left[0], left[1], left[2]) < 1e-4, "gravity");
    }
}
