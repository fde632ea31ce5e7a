// Kernels whose lanes wait for each other. Each leaves one number for every thread, which `main`
// compares with the right one. A wait that never ends is ended by the alarm.
#include <alloca.h>
#include <cassert>
#include <cooperative_groups.h>
#include <cstdio>
#include <cuda/barrier>
#include <cuda/semaphore>
#include <unistd.h>

constexpr int THREADS = 64;
constexpr unsigned ALL = ~0u;

struct Memory {
  int out[THREADS], flags[4 * THREADS], values[4 * THREADS], lock, count, next, serving;
};

__device__ int peek(int &word) { return *(volatile int *)&word; }
__device__ void poke(int &word, int value) { *(volatile int *)&word = value; }

__device__ void acquire(Memory *m) {
  while (atomicCAS(&m->lock, 0, 1)) {}
  __threadfence();
}

// Gives the number of threads that came before.
__device__ int count_and_release(Memory *m) {
  int before = peek(m->count);
  poke(m->count, before + 1);
  __threadfence();
  atomicExch(&m->lock, 0);
  return before;
}

__device__ void report_count(Memory *m) {
  __syncthreads();
  m->out[threadIdx.x] = peek(m->count);
}

__global__ void flag_set_by_a_plain_store(Memory *m, int) {
  int t = threadIdx.x, before = 0;
  if (t > 0) {
    while (!peek(m->flags[t - 1])) {}
    __threadfence();
    before = __ldcg(m->values + t - 1);
  }
  m->out[t] = m->values[t] = before + 1;
  __threadfence();
  m->flags[t] = 1;
}

// A race, which works where the compiler loads on every trip. Within one warp it hangs on an H200.
__global__ void flag_read_by_a_plain_load(Memory *m, int) {
  __shared__ int flag;
  flag = 0;
  __syncthreads();
  if (threadIdx.x >= 32) __nanosleep(100000), poke(flag, 6);
  while (!flag) {
#ifndef __CUDACC_DEBUG__
    __threadfence();
#endif
  }
  m->out[threadIdx.x] = flag;
}

// The last lane's first row needs the first lane's fourth.
__global__ void rows_that_need_later_trips(Memory *m, int three) {
  int t = threadIdx.x, sum = 0;
  for (int trip = 0; trip <= three; trip++) {
    int row = 4 * t + trip, before = 0;
    while (row > 0 && !(before = peek(m->values[row - 1]))) {}
    poke(m->values[row], before + 1);
    sum += before;
  }
  m->out[t] = sum;
}

__global__ void flags_polled_in_turn(Memory *m, int) {
  int t = threadIdx.x, at = 0;
  if (t == 0) {
    while (!peek(m->flags[at])) at = (at + 1) % THREADS;
    poke(m->count, at);
  } else if (t == 7) {
    m->flags[41] = 1;
  }
  report_count(m);
}

__global__ void two_lanes_take_turns(Memory *m, int three) {
  int t = threadIdx.x;
  int &ball = m->flags[t / 2];
  if (t % 2) {
    for (int turn = 1; turn < 20 * three; turn += 2) {
      while (peek(ball) != turn) {}
      poke(ball, turn + 1);
    }
  } else {
    for (int turn = 0; turn < 20 * three; turn += 2)
      while (atomicCAS(&ball, turn, turn + 1) != turn) {}
  }
  __syncwarp();
  m->out[t] = peek(ball);
}

// Two lanes hand a lock to and fro until a third, which never wants it, tells them to stop.
__global__ void a_busy_pair_is_stopped(Memory *m, int) {
  int t = threadIdx.x;
  if (t < 2)
    while (!peek(m->next)) acquire(m), count_and_release(m);
  if (t == 5) poke(m->next, 9);
  __syncthreads();
  m->out[t] = peek(m->next);
}

__global__ void ticket_lock(Memory *m, int) {
  int ticket = atomicAdd(&m->next, 1);
  while (atomicAdd(&m->serving, 0) != ticket) {}
  poke(m->count, peek(m->count) + 1);
  __threadfence();
  atomicAdd(&m->serving, 1);
  report_count(m);
}

// It looks like the retry of a lock-free update, but succeeds only while the word is 0.
__global__ void lock_that_expects_what_it_saw(Memory *m, int) {
  for (int seen = 1; seen;) {
    seen = peek(m->lock);
    seen |= atomicCAS(&m->lock, seen, 1);
  }
  __threadfence();
  count_and_release(m);
  report_count(m);
}

__global__ void library_semaphore_and_barrier(Memory *m, int) {
  __shared__ cuda::binary_semaphore<cuda::thread_scope_block> lock;
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) new (&lock) decltype(lock)(1), init(&barrier, THREADS);
  __syncthreads();
  lock.acquire();
  m->count++;
  lock.release();
  if (threadIdx.x % 3) barrier.arrive_and_wait();
  else barrier.wait(barrier.arrive());
  m->out[threadIdx.x] = m->count;
}

__device__ __noinline__ int descend(Memory *m, int depth) {
  if (depth == 0) return acquire(m), count_and_release(m), 0;
  int kept[3] = {depth, 2 * depth, 3 * depth};
  return descend(m, depth - 1) * 5 + kept[(depth + threadIdx.x) % 3];
}

__global__ void lock_in_recursion(Memory *m, int three) {
  int sum = descend(m, threadIdx.x % (three + 1));
  report_count(m);
  m->out[threadIdx.x] += 1000 * sum;
}

__device__ __noinline__ int with_own_stack(Memory *m, int count) {
  auto *words = (volatile int *)alloca(count * sizeof(int));
  for (int i = 0; i < count; i++) words[i] = i + threadIdx.x;
  acquire(m), count_and_release(m);
  return words[count - 1];
}

__global__ void lock_beside_alloca(Memory *m, int three) {
  int last = with_own_stack(m, 1 + threadIdx.x % 5) + with_own_stack(m, three);
  report_count(m);
  m->out[threadIdx.x] += 1000 * last;
}

__device__ void count_once(Memory *m) { acquire(m), count_and_release(m); }
__device__ void count_twice(Memory *m) { count_once(m), count_once(m); }
__device__ void (*volatile counters[2])(Memory *) = {count_once, count_twice};

__global__ void lock_behind_a_pointer(Memory *m, int) {
  counters[threadIdx.x % 2](m);
  report_count(m);
}

// Every lane reads the count from the same address, and each gets another number.
__global__ void branch_on_what_a_lock_guards(Memory *m, int three) {
  int t = threadIdx.x;
  acquire(m);
  if (count_and_release(m) % 2) m->out[t] = __shfl_xor_sync(ALL, 3 * t, 1) + 3;
  else m->out[t] = three + __shfl_xor_sync(ALL, three * t, three - 2);
}

__global__ void holder_of_a_lock_fails(Memory *m, int three) {
  acquire(m);
  assert(threadIdx.x != three);
  count_and_release(m);
}

__global__ void votes_in_a_loop_and_after_it(Memory *m, int three) {
  int work = threadIdx.x % 4, busy = 0;
  for (int i = 0; i < work; i++) busy += __popc(__ballot_sync(ALL, 1));
  for (int i = work; i <= three; i++) busy += __popc(__ballot_sync(ALL, 0));
  m->out[threadIdx.x] = busy;
}

__global__ void one_shuffle_in_different_trips(Memory *m, int three) {
  int t = threadIdx.x, sum = 0;
#pragma unroll 1
  for (int trip = 0; trip <= 2 * three + 1; trip++)
    if ((trip + t) % 2) sum = 10 * sum + __shfl_xor_sync(ALL, trip, 1);
  m->out[t] = sum;
}

// Each lane exchanges with the one below and then with the one above, so only one pair is ever ready.
__global__ void one_shuffle_with_overlapping_masks(Memory *m, int three) {
  int lane = threadIdx.x % 32, sum = 0;
#pragma unroll 1
  for (int trip = 0; trip < three - 1; trip++) {
    int other = trip ? lane + 1 : lane - 1;
    if (0 <= other && other < 32) sum += __shfl_sync(1u << lane | 1u << other, lane, other);
  }
  m->out[threadIdx.x] = sum;
}

__device__ __noinline__ int butterfly(int value, int step) {
  return step ? butterfly(value + __shfl_xor_sync(ALL, value, step), step / 2) + 1 : value;
}

__global__ void shuffles_in_recursion(Memory *m, int three) {
  int t = threadIdx.x;
  if (t % 2) m->out[t] = butterfly(1, 13 + three) + 37;
  else m->out[t] = 2 * butterfly(t < THREADS, 13 + three);
}

__device__ __noinline__ int sweep(int *words, int step) {
  int t = threadIdx.x, below = t >= step ? words[t - step] : 0;
  if (step >= THREADS) return words[t];
  __syncthreads();
  words[t] += below;
  __syncthreads();
  return sweep(words, 2 * step) + 1;
}

__global__ void barriers_in_recursion(Memory *m, int three) {
  __shared__ int words[THREADS];
  words[threadIdx.x] = three;
  __syncthreads();
  m->out[threadIdx.x] = sweep(words, 1);
}

__global__ void tiles_make_different_trips(Memory *m, int three) {
  auto tile = cooperative_groups::tiled_partition<4>(cooperative_groups::this_thread_block());
  int sum = 0;
  for (int trip = 0; trip < tile.meta_group_rank() % (three + 1); trip++) sum += tile.shfl(sum + 1, 2);
  m->out[threadIdx.x] = sum + 100 * tile.shfl_xor(threadIdx.x, 1);
}

__global__ void unaligned_barriers_in_both_arms(Memory *m, int three) {
  __shared__ int words[THREADS];
  int t = threadIdx.x;
  if (t % three) {
    words[t] = t;
    __barrier_sync(1);
    m->out[t] = words[THREADS - 1 - t];
  } else {
    poke(words[t], t);
    __barrier_sync(1);
    m->out[t] = peek(words[THREADS - 1 - t]) + 100;
  }
}

int descended(int t, int depth) {
  return depth ? descended(t, depth - 1) * 5 + depth * (1 + (depth + t) % 3) : 0;
}

#define CASE(kernel, expected) {#kernel, kernel, [](int t) -> int { return expected; }}

const struct {
  const char *name;
  void (*kernel)(Memory *, int);
  int (*expected)(int);
} CASES[] = {
    CASE(flag_set_by_a_plain_store, t + 1),
    CASE(flag_read_by_a_plain_load, 6),
    CASE(rows_that_need_later_trips, 16 * t + 6),
    CASE(flags_polled_in_turn, 41),
    CASE(two_lanes_take_turns, 60),
    CASE(a_busy_pair_is_stopped, 9),
    CASE(ticket_lock, THREADS),
    CASE(lock_that_expects_what_it_saw, THREADS),
    CASE(library_semaphore_and_barrier, THREADS),
    CASE(lock_in_recursion, THREADS + 1000 * descended(t, t % 4)),
    CASE(lock_beside_alloca, 2 * THREADS + 1000 * (2 * t + t % 5 + 2)),
    CASE(lock_behind_a_pointer, 3 * THREADS / 2),
    CASE(branch_on_what_a_lock_guards, 3 * (t ^ 1) + 3),
    CASE(votes_in_a_loop_and_after_it, 24 + 16 + 8),
    CASE(one_shuffle_in_different_trips, t % 2 ? 1357 : 246),
    CASE(one_shuffle_with_overlapping_masks, t % 32 == 0 ? 1 : t % 32 == 31 ? 30 : 2 * (t % 32)),
    CASE(shuffles_in_recursion, 74),
    CASE(barriers_in_recursion, 3 * (t + 1) + 6),
    CASE(tiles_make_different_trips, (1 << t / 4 % 4) - 1 + 100 * (t ^ 1)),
    CASE(unaligned_barriers_in_both_arms, THREADS - 1 - t + (t % 3 ? 0 : 100)),
};

int main() {
  Memory *memory;
  int got[THREADS], failed = 0;
  setbuf(stdout, nullptr);
  cudaMalloc(&memory, sizeof *memory);
  for (auto [name, kernel, expected] : CASES) {
    printf("%s: ", name), alarm(120);
    cudaMemset(memory, 0, sizeof *memory);
    kernel<<<1, THREADS>>>(memory, 3);
    cudaError_t launch = cudaGetLastError();
    cudaError_t copy = cudaMemcpy(got, memory->out, sizeof got, cudaMemcpyDeviceToHost);
    int t = 0;
    while (t < THREADS && got[t] == expected(t)) t++;
    if (launch || copy) printf("errors %d and %d\n", launch, copy), failed++;
    else if (t < THREADS) printf("thread %d has %d, not %d\n", t, got[t], expected(t)), failed++;
    else puts("ok");
  }
  alarm(120);
  holder_of_a_lock_fails<<<1, THREADS>>>(memory, 3);
  printf("holder_of_a_lock_fails: %s\n", cudaGetErrorName(cudaDeviceSynchronize()));
  return failed;
}
