// What the host programs share. Each is run as `PROGRAM SCENARIO CODE_OBJECT...`, with a code object
// for each GPU, and exits with 0 if its checks hold.
#pragma once

#include <hip/hip_runtime_api.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <vector>

#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)
#define HIP(call) EXPECT((call) == hipSuccess)

inline void expect(bool holds, const char* what, const char* file, int line) {
  if (!holds) {
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, what);
    fflush(stdout);
    _Exit(1);
  }
}

inline char** code_objects;

struct Shape {
  dim3 grid, block;
  unsigned lds = 0;
  hipStream_t stream = nullptr;
};

// A kernel of the current GPU's code object.
inline hipFunction_t kernel_named(const char* name) {
  static hipModule_t modules[32];
  int gpu;
  HIP(hipGetDevice(&gpu));
  if (!modules[gpu]) HIP(hipModuleLoad(&modules[gpu], code_objects[gpu]));
  hipFunction_t kernel;
  HIP(hipModuleGetFunction(&kernel, modules[gpu], name));
  return kernel;
}

template <class... Arguments> void launch(const char* name, Shape shape, Arguments... arguments) {
  hipFunction_t kernel = kernel_named(name);
  void* pointers[] = {&arguments..., nullptr};
  auto [grid, block, lds, stream] = shape;
  HIP(hipModuleLaunchKernel(kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z, lds, stream,
                            pointers, nullptr));
}

template <class T> T* upload(const std::vector<T>& values) {
  void* device;
  HIP(hipMalloc(&device, values.size() * sizeof(T)));
  HIP(hipMemcpy(device, values.data(), values.size() * sizeof(T), hipMemcpyHostToDevice));
  return static_cast<T*>(device);
}

template <class T> T* zeros(size_t count) { return upload(std::vector<T>(count)); }

template <class T> std::vector<T> download(const T* device, size_t count) {
  std::vector<T> values(count);
  HIP(hipMemcpy(values.data(), device, count * sizeof(T), hipMemcpyDeviceToHost));
  return values;
}

using Words = std::vector<uint32_t>;

inline Words plus(Words words, uint32_t amount) {
  for (auto& word : words) word += amount;
  return words;
}

inline int hip_major_version() {
  int version;
  HIP(hipRuntimeGetVersion(&version));
  return version / 10'000'000;
}

inline int gpu_count() {
  int count;
  HIP(hipGetDeviceCount(&count));
  return count;
}

inline uint64_t random_bits() {
  static uint64_t state;
  uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

inline Words random_words(size_t count) {
  Words words(count);
  for (auto& word : words) word = random_bits();
  return words;
}

struct Scenario {
  const char* name;
  void (*run)();
};

#define SCENARIO(name) Scenario{#name, name}

inline int run_scenario(char** argv, std::initializer_list<Scenario> scenarios) {
  // A deadlock ends the test instead of hanging it.
  alarm(600);
  code_objects = argv + 2;
  for (auto [name, run] : scenarios) {
    if (strcmp(name, argv[1]) == 0) return run(), 0;
  }
  fprintf(stderr, "no scenario is called %s\n", argv[1]);
  return 1;
}
