// One thread takes each job for its block or its warp, and at the loop's end marks it done.
#include <cstdio>
#include <initializer_list>

const int JOBS = 20;
__managed__ int next, sums[JOBS], done[JOBS];

__global__ void by_blocks() {
    __shared__ int job;
    while (true) {
        if (threadIdx.x == 0) job = atomicAdd(&next, 1);
        __syncthreads();
        int mine = job;
        if (mine >= JOBS) return;
        // A job that is done again and again ends the test, rather than hanging it.
        if (atomicAdd(&sums[mine], 1) > 1000) __trap();
        __syncthreads();
        if (threadIdx.x == 0) done[mine]++;
    }
}

__global__ void by_warps() {
    int job = 0;
    while (true) {
        if (threadIdx.x % 32 == 0) job = atomicAdd(&next, 1);
        int mine = __shfl_sync(~0u, job, 0);
        if (mine >= JOBS) return;
        if (atomicAdd(&sums[mine], 1) > 1000) __trap();
        if (threadIdx.x % 32 == 0) done[mine]++;
    }
}

int main() {
    for (auto kernel : {by_blocks, by_warps}) {
        next = 0;
        kernel<<<2, 64>>>();
        int status = cudaDeviceSynchronize(), sum = 0, count = 0;
        for (int job = 0; job < JOBS && !status; job++) sum += sums[job], count += done[job];
        printf("status %d, sum %d, done %d\n", status, sum, count);
    }
}
