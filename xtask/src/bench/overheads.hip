// What a HIP process pays on the emulator apart from its kernels, in CPU time of all its threads.

#include <hip/hip_runtime.h>
#include <unistd.h>

#include <cstdio>
#include <ctime>

__global__ void nothing() {}

static double cpu_seconds() { return double(clock()) / CLOCKS_PER_SEC; }

static void finish() {
  if (hipDeviceSynchronize() != hipSuccess) exit(1);
}

template <class Work> double cpu_seconds_each(int count, Work work) {
  double start = cpu_seconds();
  for (int i = 0; i < count; i++) work();
  finish();
  return (cpu_seconds() - start) / count;
}

int main() {
  if (hipSetDeviceFlags(hipDeviceScheduleBlockingSync) != hipSuccess) return 1;
  auto launch = [] { nothing<<<1, 32>>>(); };
  launch();
  finish();
  printf("  from the start of the process to the end of its first kernel: %.0f ms\n", cpu_seconds() * 1e3);
  printf("  an empty launch: %.1f us\n", cpu_seconds_each(10000, launch) * 1e6);
  printf("  an empty launch that is waited for: %.1f us\n", cpu_seconds_each(2000, [&] { launch(), finish(); }) * 1e6);
  printf("  an idle second: %.1f ms\n", cpu_seconds_each(2, [] { sleep(1); }) * 1e3);
}
