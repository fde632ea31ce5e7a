// The kernels of the scenarios.
#include <cooperative_groups.h>

#include <cassert>
#include <cstdio>

extern "C" {

__device__ int counter = 40;

// Adds `value` to one word for each thread.
__global__ void add(int *words, int value) { words[blockIdx.x * blockDim.x + threadIdx.x] += value; }

// Radeons have no instruction that does this to host memory.
__global__ void add_float(float *sum) { atomicAdd(sum, 1.5f); }

struct Table {
    int entries[1000];
};

// Has large parameters, an atomic and an assertion, each of which adds to what a launch must do.
__global__ void add_last(int *word, Table table) {
    assert(table.entries[999] > 0);
    atomicAdd(word, table.entries[999]);
}

// Needs all that the driver sets up at a first launch: variables, the printf buffer and the heap.
__global__ void count_aloud(int *out) {
    int *volatile cell = (int *)malloc(sizeof(int));
    *cell = ++counter;
    printf("counted %d\n", *cell);
    *out = *cell;
    free(cell);
}

// Sets `words[0]`, and once the host has set `words[1]` stores through `target`.
__global__ void store_when_told(volatile int *words, int *target) {
    words[0] = 1;
    __threadfence_system();
    while (!words[1]) {
    }
    *target = 1;
}

// Waits until `words[0]` is set, and sets `words[1]` to one more.
__global__ void relay(volatile int *words) {
    while (!words[0]) {
        __nanosleep(1000);
    }
    words[1] = words[0] + 1;
}

// Counts the blocks from `first` on, for as many as `count` says, and notes the size of the grid.
__global__ void note_blocks(volatile unsigned *notes, unsigned first, unsigned count) {
    if (blockIdx.x - first < count && threadIdx.x == blockDim.x - 1) {
        notes[blockIdx.x - first] += gridDim.x;
    }
}

// In each round every block takes its neighbour's word, and adds one.
__global__ void pass_around(int *words, int rounds) {
    auto grid = cooperative_groups::this_grid();
    for (int round = 0; round < rounds; round++) {
        int taken = words[(blockIdx.x + 1) % gridDim.x];
        grid.sync();
        if (threadIdx.x == 0) {
            words[blockIdx.x] = taken + 1;
        }
        grid.sync();
    }
}
}
