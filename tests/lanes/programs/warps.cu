// Kernels whose warps wait for each other, or go different ways. Neighbouring warps share a wave on some
// GPUs. Each kernel gives a number in every thread, which `main` compares with the right one.
#include <cstdio>
#include <cuda/barrier>
#include <unistd.h>

constexpr int MOST = 1024;
constexpr unsigned ALL = ~0u;

#define KERNEL(name)                                                                      \
  __device__ __forceinline__ void name##_body(int &, volatile int *, int, int, int, int); \
  __global__ void name(int *out, int three) {                                             \
    __shared__ int words[MOST];                                                           \
    int t = threadIdx.y * blockDim.x + threadIdx.x;                                       \
    words[t] = 0;                                                                         \
    __syncthreads();                                                                      \
    name##_body(out[t], words, t, t / 32, blockDim.x * blockDim.y / 32, three);           \
  }                                                                                       \
  __device__ void name##_body(int &out, volatile int *words, int t, int warp, int warps, int three)

__device__ void sync(int barrier, int threads) { asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory"); }
__device__ void arrive(int barrier, int threads) { asm volatile("bar.arrive %0, %1;" ::"r"(barrier), "r"(threads) : "memory"); }

// The comments keep the compiler from merging two of these.
#define BARRIER(place) asm volatile("bar.sync 0; // " place ::: "memory")

KERNEL(collectives_stay_in_their_warp) {
  int sum = __reduce_add_sync(ALL, t) + __shfl_sync(ALL, t, 5) + __shfl_sync(ALL, t, warp % three);
  sum += __popc(__ballot_sync(ALL, t % 32 <= warp)) + __popc(__match_any_sync(ALL, (long long)(t % 32 <= warp) << 40));
  for (int step = 1; step < 32; step *= 2) sum += __shfl_xor_sync(ALL, t, step) - (t ^ step);
  if (t % 32 % 3 == 0) sum += __reduce_max_sync(0x49249249, t);
  out = sum + __shfl_down_sync(ALL, t, 3);
}

int collected(int t) {
  int warp = t / 32, first = 32 * warp, lane = t % 32;
  int sum = 32 * first + 496 + first + 5 + first + warp % 3 + warp + 1 + (lane <= warp ? warp + 1 : 31 - warp);
  return sum + (lane % 3 ? 0 : first + 30) + (lane < 29 ? t + 3 : t);
}

KERNEL(warps_make_different_trips) {
  int sum = 0;
  while (__any_sync(ALL, sum < warp * three && t % 32 == warp)) sum = __shfl_xor_sync(ALL, sum, 16) + 1;
  out = sum;
}

KERNEL(each_waits_for_the_next) {
  int after = 0;
  if (warp + 1 < warps)
    while (!(after = words[warp + 1])) {}
  out = __reduce_max_sync(ALL, after) + 1;
  if (t % 32 == 7) words[warp] = out;
}

KERNEL(neighbours_take_turns) {
  int sum = 0;
  if ((warp | 1) < warps)
    for (int turn = warp % 2; turn < 4 * three; turn += 2) {
      while (words[warp / 2] != turn) {}
      sum += __shfl_sync(ALL, turn, t % 5);
      __syncwarp();
      if (t % 32 == 0) words[warp / 2] = turn + 1;
    }
  out = sum;
}

KERNEL(a_warp_holds_a_lock) {
  if (t % 32 == 0)
    while (atomicCAS((int *)words, 0, 1)) {}
  __syncwarp();
  __threadfence_block();
  words[32 + t % 32] += __shfl_xor_sync(ALL, three, 1);
  __threadfence_block();
  __syncwarp();
  if (t % 32 == 0) atomicExch((int *)words, 0);
  __syncthreads();
  out = words[32 + t % 32];
}

KERNEL(barriers_in_both_arms) {
  int other = (t + 32) % (32 * warps);
  if (warp % 2) {
    words[t] = t;
    BARRIER("odd");
    out = words[other];
  } else {
    atomicAdd((int *)words + t, t);
    BARRIER("even");
    out = atomicAdd((int *)words + other, 0);
  }
}

KERNEL(counts_in_both_arms) {
  if (warp % 2) out = __syncthreads_count(t % 2);
  else asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; bar.red.popc.u32 %0, 0, p; }" : "=r"(out) : "r"(t % 2));
}

KERNEL(one_barrier_in_different_trips) {
  int sum = 0;
#pragma unroll 1
  for (int trip = 0; trip <= 2 * three + 1; trip++)
    if ((trip + warp) % 2) {
      words[trip / 2 * 32 + warp] = trip;
      BARRIER("trip");
      sum = 10 * sum + words[trip / 2 * 32 + (warp + 1) % warps];
    }
  out = sum;
}

// Whichever arm a wave runs first, one of its warps has a write to make before the barrier ends.
KERNEL(a_warp_writes_and_exits) {
  if (warp == 0) return words[t] = three, out = 3, void();
  BARRIER("first");
  if (warp == 1 || warp == 3) return words[t] = three + words[t % 32], out = 3, void();
  BARRIER("second");
  out = words[t % 32 + 32] - words[t % 32];
}

// The same within a warp, with either arm first in the program.
#define LANES_WRITE_AND_EXIT(name, meet)                                                \
  KERNEL(name) {                                                                        \
    if (t % 4 == 0) return words[t] = three, out = 3, void();                           \
    meet;                                                                               \
    if (t % 4 != 1) {                                                                   \
      meet;                                                                             \
      out = words[t & ~3 | 1] - words[t & ~3];                                          \
    } else {                                                                            \
      for (int trip = 0; trip < three; trip++) words[t] = words[t - 1] + trip + 1;      \
      out = 3;                                                                          \
    }                                                                                   \
  }

LANES_WRITE_AND_EXIT(lanes_write_and_exit, __syncthreads())
LANES_WRITE_AND_EXIT(lanes_write_and_exit_unaligned, asm volatile("barrier.sync 0;" ::: "memory"))
LANES_WRITE_AND_EXIT(lanes_write_and_exit_in_a_warp, __syncwarp())

KERNEL(producers_and_consumers) {
  int pair = warp / 2, sum = 0, full = 1 + 2 * pair, empty = 2 + 2 * pair;
  if (pair < 7 && (warp | 1) < warps)
    for (int item = 1; item <= three; item++)
      if (warp % 2 == pair % 2) {
        words[t] = item;
        arrive(full, 64);
        sync(empty, 64);
      } else {
        sync(full, 64);
        sum = 10 * sum + words[t ^ 32];
        arrive(empty, 64);
      }
  out = sum;
}

// The even warps meet at one barrier, and the odd ones at another, more often.
KERNEL(two_teams) {
  int team = warp % 2, threads = 32 * ((warps + 1 - team) / 2), sum = 0;
  for (int trip = 0; trip < three + 2 * team; trip++) {
    int votes;
    asm volatile("{ .reg .pred p; setp.lt.u32 p, %3, 2; barrier.red.popc.u32 %0, %1, %2, p; }"
                 : "=r"(votes) : "r"(1 + team), "r"(threads), "r"(t % 32));
    sum += votes;
  }
  __syncthreads();
  out = sum;
}

KERNEL(neighbours_wait_at_an_mbarrier) {
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> ready;
  if (t == 0) init(&ready, 32 * warps);
  __syncthreads();
  if (warp % 2) {
    ready.arrive_and_wait();
    out = words[t - 32];
    ready.arrive_and_wait();
  } else {
    words[t] = __shfl_sync(ALL, t, 0);
    ready.wait(ready.arrive());
    out = three;
    (void)ready.arrive();
  }
}

#define CASE(kernel, expected) {#kernel, kernel, [](int t, int warp, int warps) -> int { return expected; }}

const struct {
  const char *name;
  void (*kernel)(int *, int);
  int (*expected)(int, int, int);
} CASES[] = {
    CASE(collectives_stay_in_their_warp, collected(t)),
    CASE(warps_make_different_trips, 3 * warp),
    CASE(each_waits_for_the_next, warps - warp),
    CASE(neighbours_take_turns, (warp | 1) < warps ? 30 + 6 * (warp % 2) : 0),
    CASE(a_warp_holds_a_lock, 3 * warps),
    CASE(barriers_in_both_arms, (t + 32) % (32 * warps)),
    CASE(counts_in_both_arms, 16 * warps),
    CASE(one_barrier_in_different_trips, (warp + 1) % warps % 2 ? 246 : 1357),
    CASE(a_warp_writes_and_exits, 3),
    CASE(lanes_write_and_exit, 3),
    CASE(lanes_write_and_exit_unaligned, 3),
    CASE(lanes_write_and_exit_in_a_warp, 3),
    CASE(producers_and_consumers, warp < 14 && (warp | 1) < warps && warp % 2 != warp / 2 % 2 ? 123 : 0),
    CASE(two_teams, warp % 2 ? 10 * (warps / 2) : 6 * ((warps + 1) / 2)),
    CASE(neighbours_wait_at_an_mbarrier, warp % 2 ? 32 * (warp - 1) : 3),
};

int main() {
  int *out, got[MOST], failed = 0;
  setbuf(stdout, nullptr);
  cudaMalloc(&out, sizeof got);
  for (auto [name, kernel, expected] : CASES) {
    printf("%s:", name), alarm(120);
    for (dim3 block : {dim3(24, 4), dim3(MOST), dim3(160)}) {
      // The last block then runs code that was not made for its shape.
      if (cudaFuncAttributes attributes; block.x == 160) cudaFuncGetAttributes(&attributes, kernel);
      cudaMemset(out, -1, sizeof got);
      kernel<<<1, block>>>(out, 3);
      cudaError_t launch = cudaGetLastError();
      cudaError_t copy = cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost);
      int t = 0, threads = block.x * block.y;
      while (t < threads && got[t] == expected(t, t / 32, threads / 32)) t++;
      if (launch || copy) printf(" errors %d and %d", launch, copy), failed++;
      else if (t < threads) printf(" thread %d has %d, not %d", t, got[t], expected(t, t / 32, threads / 32)), failed++;
      else printf(" ok");
    }
    puts("");
  }
  return failed;
}
