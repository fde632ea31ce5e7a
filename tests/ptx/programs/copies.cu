// Each kernel copies pieces of a table with cp.async, and counts the words that it then finds wrong.

#include <cstdio>

constexpr int THREADS = 64, PIECES = 32 * THREADS, STALE = -1;

__device__ int4 table[PIECES];
__device__ int checked, wrong;

__device__ int word(int piece, int at) { return 0x01020304 * (4 * piece + at + 1); }

__global__ void fill() {
    for (int piece = threadIdx.x; piece < PIECES; piece += THREADS)
        table[piece] = {word(piece, 0), word(piece, 1), word(piece, 2), word(piece, 3)};
}

template <int SIZE = 16> __device__ void copy(int4 *to, const int4 *from, int length = SIZE) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(unsigned(__cvta_generic_to_shared(to))),
                 "l"(from), "n"(SIZE), "r"(length)
                 : "memory");
}
__device__ void commit() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int BUT> __device__ void wait() { asm volatile("cp.async.wait_group %0;" ::"n"(BUT) : "memory"); }

// The first `length` bytes are the piece's, the rest of `size` are zeros, and the others are as before.
__device__ int differences(int4 found, int piece, int length = 16, int size = 16) {
    int words[] = {found.x, found.y, found.z, found.w}, count = 0;
    for (int at = 0; at < 4; at++) {
        int bytes = min(max(length - 4 * at, 0), 4);
        count += words[at] != (4 * at >= size ? STALE : word(piece, at) & int((1ull << 8 * bytes) - 1));
    }
    return count;
}

struct Tally {
    int pieces = 0, errors = 0;
    __device__ void operator+=(int differences) { pieces++, errors += differences; }
    __device__ ~Tally() { atomicAdd(&checked, pieces), atomicAdd(&wrong, errors); }
};

__shared__ int4 tiles[24][THREADS];

__device__ void clear() {
    for (auto &tile : tiles)
        tile[threadIdx.x] = {STALE, STALE, STALE, STALE};
    __syncthreads();
}

// A ring of tiles, each of which is read by another warp. Every third thread has nothing to copy, and
// either skips its copy or fills with zeros from no address.
template <int STAGES, bool COPIES_LAST, bool SKIPS> __global__ void ring(int trips) {
    constexpr int AHEAD = COPIES_LAST ? STAGES : STAGES - 1;
    int own = threadIdx.x, other = THREADS - 1 - own;
    auto is_absent = [=](int trip, int thread) { return trip >= trips || (trip + thread) % 3 == 0; };
    auto start = [=](int trip) {
        if (!SKIPS || !is_absent(trip, own))
            copy(&tiles[trip % STAGES][own], is_absent(trip, own) ? nullptr : &table[trip * THREADS + own],
                 is_absent(trip, own) ? 0 : 16);
        commit();
    };
    Tally tally;
    clear();
#pragma unroll
    for (int trip = 0; trip < AHEAD; trip++)
        start(trip);
#pragma unroll 1
    for (int trip = 0; trip < trips; trip++) {
        wait<AHEAD - 1>();
        __syncthreads();
        if (!COPIES_LAST)
            start(trip + AHEAD);
        if (!SKIPS || !is_absent(trip, other))
            tally += differences(tiles[trip % STAGES][other], trip * THREADS + other, is_absent(trip, other) ? 0 : 16);
        if (COPIES_LAST) {
            __syncthreads();
            start(trip + AHEAD);
        }
    }
    wait<0>();
}

template <int SIZE> __global__ void lengths(int first) {
    int own = threadIdx.x, length = (first + own) % (SIZE + 1);
    Tally tally;
    clear();
    copy<SIZE>(&tiles[0][own], length ? &table[own] : nullptr, length);
    asm volatile("cp.async.wait_all;" ::: "memory");
    tally += differences(tiles[0][own], own, length, SIZE);
}

// The copy's group is the latest but one on one path, and the latest on the other.
__global__ void uneven_groups(int more) {
    int own = threadIdx.x;
    Tally tally;
    clear();
    copy(&tiles[0][own], &table[own]);
    commit();
    if (more)
        commit();
    wait<1>();
    if (more)
        tally += differences(tiles[0][own], own);
    wait<0>();
    tally += differences(tiles[0][own], own);
}

// Recursion keeps these from being inlined.
__device__ __noinline__ int read_in_callee(int depth) {
    if (depth > 0)
        return 2 * read_in_callee(depth - 1) | read_in_callee(depth - 1);
    wait<0>();
    return differences(tiles[0][threadIdx.x], threadIdx.x);
}

__device__ __noinline__ void copy_in_callee(int depth) {
    if (depth > 0)
        copy_in_callee(depth - 1);
    copy(&tiles[1 + depth][threadIdx.x], &table[depth]);
    commit();
}

__global__ void calls(int depth) {
    Tally tally;
    clear();
    copy(&tiles[0][threadIdx.x], &table[threadIdx.x]);
    commit();
    tally += read_in_callee(depth);
    copy_in_callee(depth);
    wait<0>();
    for (int at = 0; at <= depth; at++)
        tally += differences(tiles[1 + at][threadIdx.x], at);
}

// More copies than are kept in flight; then a loop of copies that lanes leave at different times.
__global__ void many(int least) {
    int own = threadIdx.x, count = least + own % 5;
    Tally tally;
    clear();
#pragma unroll
    for (int at = 0; at < 24; at++)
        copy(&tiles[at][own], &table[at * THREADS + own]);
    commit(), wait<0>();
#pragma unroll 1
    for (int at = 0; at < 24; at++)
        tally += differences(tiles[at][own], at * THREADS + own);
#pragma unroll 1
    for (int at = 0; at < count; at++)
        copy(&tiles[at][own], &table[at]);
    commit(), wait<0>();
#pragma unroll 1
    for (int at = 0; at < 24; at++)
        tally += differences(tiles[at][own], at < count ? at : at * THREADS + own);
}

void run(const char *name, void (*kernel)(int)) {
    int counts[2] = {};
    cudaMemcpyToSymbol(checked, counts, 4), cudaMemcpyToSymbol(wrong, counts, 4);
    for (int argument : {0, 1, 2, 7})
        kernel<<<1, THREADS>>>(argument);
    cudaMemcpyFromSymbol(counts, checked, 4), cudaMemcpyFromSymbol(counts + 1, wrong, 4);
    printf("%s: %d pieces, %d words wrong, %s\n", name, counts[0], counts[1], cudaGetErrorName(cudaGetLastError()));
}
#define RUN(...) run(#__VA_ARGS__, __VA_ARGS__)

int main() {
    fill<<<1, THREADS>>>();
    RUN(ring<2, true, false>), RUN(ring<3, true, true>), RUN(ring<2, false, true>);
    RUN(ring<3, false, false>), RUN(ring<4, false, true>);
    RUN(lengths<4>), RUN(lengths<8>), RUN(lengths<16>);
    RUN(uneven_groups), RUN(calls), RUN(many);
}
