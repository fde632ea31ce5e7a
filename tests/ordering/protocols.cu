// Protocols between blocks and with the host. `protocols fenced|unfenced NAME...` prints, for each,
// how many of the values that it passed arrived wrong.
//
// Before data is sent, its receiver reads the words next to it. That puts the old data in its caches,
// and gives the compiler no earlier load to reuse.

#include <sched.h>

#include <cuda/atomic>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>

constexpr int WORDS = 8, BLOCKS = 4, ROUNDS = 3;

struct alignas(256) Board {
    int neighbours[WORDS];
    int data[WORDS];
    alignas(128) int ready;
    int flag;
    int lock;
    int received[WORDS];
};

// Device-scope and system-scope steps, each with or without its ordering.
template <bool fenced, cuda::thread_scope scope>
struct Steps {
    static constexpr bool with_host = scope == cuda::thread_scope_system;

    static __device__ void fence() {
        if (fenced) with_host ? __threadfence_system() : __threadfence();
    }
    static __device__ void release(int& word, int value) {
        auto order = fenced ? cuda::memory_order_release : cuda::memory_order_relaxed;
        cuda::atomic_ref<int, scope>(word).store(value, order);
    }
    static __device__ int acquire(int& word) {
        auto order = fenced ? cuda::memory_order_acquire : cuda::memory_order_relaxed;
        return cuda::atomic_ref<int, scope>(word).load(order);
    }
    static __device__ bool try_lock(int& word) {
        if (with_host) return atomicCAS_system(&word, 0, 1) == 0;
        return atomicCAS(&word, 0, 1) == 0;
    }
};

__host__ __device__ int message(int index) { return 100 + index; }
__device__ volatile int& shared_word(int& word) { return word; }

// ---- Messages: block 0 receives, and block 1 or the host sends ----

enum Style { VOLATILE_AND_FENCE, ACQUIRE_AND_RELEASE, UNIFORM_ADDRESS };

template <typename S, Style style>
__global__ void pass_message(Board* board) {
    int lane = threadIdx.x;
    if (!S::with_host && blockIdx.x == 1) {
        while (!shared_word(board->ready)) {}
        board->data[lane] = message(lane);
        if (style != ACQUIRE_AND_RELEASE) S::fence();
        __syncthreads();
        if (style == ACQUIRE_AND_RELEASE) S::release(board->flag, 1);
        else shared_word(board->flag) = 1;
    } else if (style == UNIFORM_ADDRESS) {
        // Loads from uniform addresses may go through the scalar cache.
        if (lane == 0) {
            atomicExch(&board->ready, 1 + board->neighbours[0]);
            while (atomicCAS(&board->flag, 2, 2) != 1) {}
            S::fence();
        }
        __syncwarp((1 << WORDS) - 1);
        int seen = 0;
        for (int at = 0; at < WORDS; at++) seen += (at == lane) * board->data[at];
        board->received[lane] = seen;
    } else {
        // The address varies by lane, so that the load takes the vector path as the later one does.
        shared_word(board->ready) = 1 + board->neighbours[lane];
        if (style == ACQUIRE_AND_RELEASE) {
            while (!S::acquire(board->flag)) {}
        } else {
            while (!shared_word(board->flag)) {}
            S::fence();
        }
        board->received[lane] = board->data[lane];
    }
}

// ---- Locks ----

// Every lane contends, so the lanes of one warp wait for each other too.
template <typename S>
__global__ void count_under_lock(Board* board, int parties) {
    // All hold the first counts in their caches before any of them changes one.
    int zero = board->neighbours[threadIdx.x];
    __syncthreads();
    if (threadIdx.x == 0) atomicAdd_system(&board->ready, 1 + zero);
    while (shared_word(board->ready) < parties) {}
    for (int round = 0; round < ROUNDS; round++) {
        while (!S::try_lock(board->lock)) {}
        S::fence();
        board->data[threadIdx.x]++;
        S::fence();
        shared_word(board->lock) = 0;
    }
}

// ---- Atomics that PCIe does not carry ----

__global__ void combine_at_device_scope(int* words) {
    atomicOr(&words[0], 1 << threadIdx.x);
    atomicMax(&words[1], threadIdx.x);
    atomicInc(reinterpret_cast<unsigned*>(&words[2]), 1000);
    atomicAdd(reinterpret_cast<float*>(&words[3]), 1.0f);
}

__device__ int* hidden_words;

template <bool system>
__global__ void combine_through_variable() {
    if (!system) return void(atomicOr(&hidden_words[0], 1 << threadIdx.x));
    atomicOr_system(&hidden_words[0], 1 << threadIdx.x);
    atomicMax_system(&hidden_words[1], threadIdx.x);
    atomicInc_system(reinterpret_cast<unsigned*>(&hidden_words[2]), 1000);
    atomicAdd_system(reinterpret_cast<float*>(&hidden_words[3]), 1.0f);
}

// ---- The host's side ----

void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    printf("%s\n", cudaGetErrorName(status));
    exit(1);
}

Board* new_board(bool on_host) {
    Board* board;
    check(on_host ? cudaHostAlloc(&board, sizeof *board, cudaHostAllocMapped)
                  : cudaMalloc(&board, sizeof *board));
    check(cudaMemset(board, 0, sizeof *board));
    check(cudaDeviceSynchronize());
    return board;
}

Board finish(Board* board) {
    Board copy;
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    check(cudaMemcpy(&copy, board, sizeof copy, cudaMemcpyDefault));
    return copy;
}

void wait_until(int& word, int value) {
    check(cudaGetLastError());
    while (__atomic_load_n(&word, __ATOMIC_ACQUIRE) < value) sched_yield();
}

template <bool fenced, bool with_host>
using StepsFor = Steps<fenced, with_host ? cuda::thread_scope_system : cuda::thread_scope_device>;

template <bool fenced, bool with_host, Style style>
int wrong_messages() {
    Board* board = new_board(with_host);
    pass_message<StepsFor<fenced, with_host>, style><<<with_host ? 1 : 2, WORDS>>>(board);
    if (with_host) {
        wait_until(board->ready, 1);
        for (int at = 0; at < WORDS; at++) board->data[at] = message(at);
        __atomic_store_n(&board->flag, 1, __ATOMIC_RELEASE);
    }
    Board result = finish(board);
    int wrong = 0;
    for (int at = 0; at < WORDS; at++) wrong += result.received[at] != message(at);
    return wrong;
}

template <bool fenced, bool with_host>
int wrong_counts() {
    Board* board = new_board(with_host);
    int blocks = with_host ? 1 : BLOCKS, parties = blocks + with_host;
    count_under_lock<StepsFor<fenced, with_host>><<<blocks, WORDS>>>(board, parties);
    for (int round = 0; with_host && round < ROUNDS; round++) {
        wait_until(board->ready, blocks);
        while (__atomic_exchange_n(&board->lock, 1, __ATOMIC_ACQUIRE)) sched_yield();
        // Only now may the GPU start, so that it cannot finish before the host has had a turn.
        if (round == 0) __atomic_fetch_add(&board->ready, 1, __ATOMIC_RELEASE);
        for (int& count : board->data) count++;
        __atomic_store_n(&board->lock, 0, __ATOMIC_RELEASE);
    }
    Board result = finish(board);
    int wrong = 0;
    for (int count : result.data) wrong += count != parties * ROUNDS;
    return wrong;
}

// Here "unfenced" is a device-scope atomic on host memory that the driver cannot know of.
template <bool system, bool through_variable>
int wrong_combinations() {
    Board* board = new_board(true);
    int* words = board->data;
    check(cudaMemcpyToSymbol(hidden_words, &words, sizeof words));
    if (through_variable) combine_through_variable<system><<<BLOCKS, WORDS>>>();
    else combine_at_device_scope<<<BLOCKS, WORDS>>>(words);
    Board result = finish(board);
    float sum;
    memcpy(&sum, &result.data[3], sizeof sum);
    return (result.data[0] != (1 << WORDS) - 1) + (result.data[1] != WORDS - 1) +
           (result.data[2] != BLOCKS * WORDS) + (sum != BLOCKS * WORDS);
}

template <bool fenced>
const std::map<std::string, int (*)()> PROTOCOLS = {
    {"message-volatile", wrong_messages<fenced, false, VOLATILE_AND_FENCE>},
    {"message-acquire", wrong_messages<fenced, false, ACQUIRE_AND_RELEASE>},
    {"message-uniform", wrong_messages<fenced, false, UNIFORM_ADDRESS>},
    {"lock", wrong_counts<fenced, false>},
    {"host-message-volatile", wrong_messages<fenced, true, VOLATILE_AND_FENCE>},
    {"host-message-acquire", wrong_messages<fenced, true, ACQUIRE_AND_RELEASE>},
    {"host-message-uniform", wrong_messages<fenced, true, UNIFORM_ADDRESS>},
    {"host-lock", wrong_counts<fenced, true>},
    {"host-atomics-by-parameter", wrong_combinations<fenced, false>},
    {"host-atomics-by-variable", wrong_combinations<fenced, true>},
};

int main(int count, char** arguments) {
    auto& protocols = std::string(arguments[1]) == "fenced" ? PROTOCOLS<true> : PROTOCOLS<false>;
    for (int at = 2; at < count; at++) printf("%d\n", protocols.at(arguments[at])());
}
