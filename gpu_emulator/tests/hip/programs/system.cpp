// Scenarios for the driver, the queues and the dispatcher.

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "host.h"

namespace {

uint32_t* pinned_zeros(size_t count) {
  void* words;
  HIP(hipHostMalloc(&words, count * 4, hipHostMallocCoherent | hipHostMallocPortable));
  return static_cast<uint32_t*>(memset(words, 0, count * 4));
}

uint32_t load(const uint32_t* word) { return __atomic_load_n(word, __ATOMIC_ACQUIRE); }

void wait_until_at_least(const uint32_t* word, uint32_t value) {
  while (load(word) < value) usleep(1000);
}

hipStream_t new_stream() {
  hipStream_t stream;
  HIP(hipStreamCreateWithFlags(&stream, hipStreamNonBlocking));
  return stream;
}

// Prints a line for each GPU.
void describe() {
  for (int gpu = 0; gpu < gpu_count(); gpu++) {
    char name[256];
    size_t bytes;
    int processors, kilohertz;
    HIP(hipDeviceGetName(name, sizeof name, gpu));
    HIP(hipDeviceTotalMem(&bytes, gpu));
    HIP(hipDeviceGetAttribute(&processors, hipDeviceAttributeMultiprocessorCount, gpu));
    HIP(hipDeviceGetAttribute(&kilohertz, hipDeviceAttributeClockRate, gpu));
    printf("%s, %d WGPs, %d MHz, %zu GiB\n", name, processors, kilohertz / 1000, bytes >> 30);
  }
}

// Prints whether each GPU is integrated.
void integrated() {
  for (int gpu = 0, answer; gpu < gpu_count(); gpu++) {
    HIP(hipDeviceGetAttribute(&answer, hipDeviceAttributeIntegrated, gpu));
    printf("%d", answer);
  }
}

// Prints how much more VRAM sysfs counts after an allocation, at the PCI address that HIP gives.
void sysfs() {
  char address[32];
  HIP(hipSetDevice(1));
  HIP(hipDeviceGetPCIBusId(address, sizeof address, 1));
  auto used = [&] {
    uint64_t bytes = 0;
    std::ifstream(std::string("/sys/bus/pci/devices/") + address + "/mem_info_vram_used") >> bytes;
    return bytes;
  };
  void* block;
  HIP(hipMalloc(&block, 4 << 20));
  uint64_t before = used();
  HIP(hipMalloc(&block, 64 << 20));
  printf("%lu MiB\n", (used() - before) >> 20);
}

void copies() {
  // Larger than one SDMA packet, and than HIP's staging buffer.
  Words words = random_words(3 << 20);
  uint32_t *first = upload(words), *second = zeros<uint32_t>(words.size());
  EXPECT(download(first, words.size()) == words);
  HIP(hipMemcpy(second, first + 1, 40001, hipMemcpyDeviceToDevice));
  HIP(hipMemset(reinterpret_cast<char*>(second) + 3, 0x7e, 1001));
  Words expected(10002);
  memcpy(expected.data(), &words[1], 40001);
  memset(reinterpret_cast<char*>(expected.data()) + 3, 0x7e, 1001);
  EXPECT(download(second, expected.size()) == expected);

  uint32_t* pinned = pinned_zeros(64 * 9);
  HIP(hipMemcpy2D(pinned + 2, 64 * 4, first + 5, 128 * 4, 20 * 4, 9, hipMemcpyDeviceToHost));
  for (int y = 0; y < 9; y++) {
    for (int x = 0; x < 64; x++) {
      EXPECT(pinned[y * 64 + x] == (x >= 2 && x < 22 ? words[y * 128 + x + 3] : 0));
    }
  }
}

// Prints whether registered memory has the same address on the GPU.
void registered() {
  Words words = random_words(1 << 16), expected = plus(words, 5);
  void* device;
  HIP(hipHostRegister(words.data(), words.size() * 4, hipHostRegisterMapped));
  HIP(hipHostGetDevicePointer(&device, words.data(), 0));
  launch("add", {256, 256}, device, 5u);
  HIP(hipDeviceSynchronize());
  EXPECT(words == expected);
  HIP(hipHostUnregister(words.data()));

  void* managed;
  HIP(hipMallocManaged(&managed, 4096, hipMemAttachGlobal));
  *static_cast<uint32_t*>(managed) = 2;
  launch("add", {1, 1}, managed, 5u);
  HIP(hipDeviceSynchronize());
  EXPECT(*static_cast<uint32_t*>(managed) == 7);
  puts(device == words.data() ? "same" : "different");
}

// Prints the first word of fresh VRAM.
void vram() {
  size_t before, after, total;
  void *small, *large;
  HIP(hipMalloc(&small, 1 << 20));
  auto junk = download(static_cast<float*>(small), 1 << 18);
  EXPECT(std::all_of(junk.begin(), junk.end(), [](float x) { return std::isfinite(x) && x > 1; }));
  printf("%a\n", junk[0]);

  HIP(hipMemGetInfo(&before, &total));
  EXPECT(hipMalloc(&large, total) == hipErrorOutOfMemory);
  for (int round = 0; round < 100; round++) {
    HIP(hipMalloc(&large, 20ull << 30));
    HIP(hipMemGetInfo(&after, &total));
    EXPECT(before - after == 20ull << 30);
    HIP(hipFree(large));
  }
}

void host_reads_vram() { printf("%u\n", load(upload(Words{42}))); }

// Prints a line once the queries have been answered, and another once a copy has worked.
void old_driver() {
  size_t available, total;
  void* memory;
  for (int gpu = 0; gpu < gpu_count(); gpu++) {
    HIP(hipSetDevice(gpu));
    EXPECT(hipMemGetInfo(&available, &total) == hipErrorInvalidValue);
    HIP(hipDeviceTotalMem(&total, gpu));
    HIP(hipMalloc(&memory, total / 2));
  }
  puts("answered");
  fflush(stdout);
  EXPECT(download(upload(Words{42}), 1) == Words{42});
  puts("copied");
}

void dispatch() {
  uint32_t* out = zeros<uint32_t>(12 * 105 + 64);
  launch("ids", {{2, 3, 2}, {5, 3, 7}}, out);
  Words ids = download(out, 12 * 105 + 64);
  for (uint32_t i = 0; i < ids.size(); i++) EXPECT(ids[i] == (i < 12 * 105 ? i + 1 : 0));

  // More packets than the ring holds, between two timestamps.
  hipEvent_t start, end;
  float milliseconds;
  HIP(hipEventCreate(&start));
  HIP(hipEventCreate(&end));
  HIP(hipEventRecord(start, nullptr));
  for (int i = 0; i < 20000; i++) launch("add", {1, 1}, out, 1u);
  HIP(hipEventRecord(end, nullptr));
  HIP(hipEventSynchronize(end));
  HIP(hipEventElapsedTime(&milliseconds, start, end));
  EXPECT(milliseconds > 0 && download(out, 1) == Words{20001});
}

void waits() {
  uint32_t* turn = upload(Words{12});
  launch("relay", {12, 1}, turn);
  EXPECT(download(turn, 1) == Words{0});

  // A kernel waits for one in another queue, which a third queue's event holds up in turn.
  uint32_t* words = pinned_zeros(4);
  hipStream_t streams[] = {new_stream(), new_stream(), new_stream()};
  hipEvent_t host_is_done;
  HIP(hipEventCreate(&host_is_done));
  launch("gather", {3, 64, 0, streams[0]}, words, words + 1);
  launch("gather", {1, 64, 0, streams[1]}, words, words + 2);
  HIP(hipEventRecord(host_is_done, streams[1]));
  HIP(hipStreamWaitEvent(streams[2], host_is_done, 0));
  launch("store", {1, 1, 0, streams[2]}, words + 1, 1u);
  wait_until_at_least(words, 4);
  EXPECT(load(words + 1) == 0);
  __atomic_store_n(words + 2, 1, __ATOMIC_RELEASE);
  HIP(hipDeviceSynchronize());
}

// Prints how many groups are resident: of 256 items, of 1024, and with 40 KiB of LDS.
void print_resident(const char* kernel, Shape shape) {
  uint32_t *words = pinned_zeros(2), arrived = 0;
  launch(kernel, shape, words, words + 1, 0);
  wait_until_at_least(words, 1);
  while (arrived != load(words)) {
    arrived = load(words);
    usleep(200'000);
  }
  __atomic_store_n(words + 1, 1, __ATOMIC_RELEASE);
  HIP(hipDeviceSynchronize());
  EXPECT(load(words) == shape.grid.x);
  printf("%u\n", arrived);
}

void residency() {
  for (Shape shape : {Shape{500, 256}, Shape{500, 1024}, Shape{500, 64, 40 << 10}}) {
    print_resident("gather", shape);
  }
}

// Two code objects take turns, and tend to get the same address.
void reloaded() {
  uint32_t* word = pinned_zeros(1);
  void* arguments[] = {&word};
  for (uint32_t round = 0; round < 8; round++) {
    hipModule_t module;
    hipFunction_t kernel;
    HIP(hipModuleLoad(&module, code_objects[round % 2]));
    HIP(hipModuleGetFunction(&kernel, module, "edition"));
    HIP(hipModuleLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
    HIP(hipDeviceSynchronize());
    EXPECT(*word == 1 + round % 2);
    HIP(hipModuleUnload(module));
  }
}

// Twice with room for its scratch, and then with 110 MiB free.
void scratch() {
  for (int round = 0; round < 2; round++) print_resident("gather_with_scratch", {100, 256});
  size_t free, total;
  void* filling;
  HIP(hipMemGetInfo(&free, &total));
  HIP(hipMalloc(&filling, free - (110 << 20)));
  print_resident("gather_with_scratch", {100, 256});
}

// As many groups as HIP says are resident meet at a barrier, under its cooperative launch.
void cooperative() {
  int per_processor, processors;
  hipFunction_t kernel = kernel_named("meet");
  HIP(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(&per_processor, kernel, 256, 0));
  HIP(hipDeviceGetAttribute(&processors, hipDeviceAttributeMultiprocessorCount, 0));
  uint32_t groups = per_processor * processors, *arrived = zeros<uint32_t>(1);
  void* arguments[] = {&arrived, &groups};
  HIP(hipModuleLaunchCooperativeKernel(kernel, groups, 1, 1, 256, 1, 1, 0, nullptr, arguments));
  EXPECT(groups > 1 && download(arrived, 1) == Words{10 * groups});
}

// A stream waits for a word that the host writes, and then writes one itself.
void stream_values() {
  uint32_t* words = pinned_zeros(2);
  hipStream_t stream = new_stream();
  HIP(hipStreamWaitValue32(stream, words, 5, hipStreamWaitValueEq, ~0u));
  HIP(hipStreamWriteValue32(stream, words + 1, 7, 0));
  usleep(50'000);
  EXPECT(hipStreamQuery(stream) == hipErrorNotReady && load(words + 1) == 0);
  __atomic_store_n(words, 5, __ATOMIC_RELEASE);
  HIP(hipStreamSynchronize(stream));
  EXPECT(load(words + 1) == 7);
}

// HIP works out an array's tiling from what the driver says of the chip.
void arrays() {
  const size_t width = 70, height = 33;
  Words words = random_words(width * height), part(20 * 9);
  hipChannelFormatDesc format{32, 0, 0, 0, hipChannelFormatKindUnsigned};
  hipArray_t array;
  HIP(hipMallocArray(&array, &format, width, height, 0));
  HIP(hipMemcpy2DToArray(array, 0, 0, words.data(), 4 * width, 4 * width, height,
                         hipMemcpyHostToDevice));
  HIP(hipMemcpy2DFromArray(part.data(), 4 * 20, array, 4 * 47, 21, 4 * 20, 9, hipMemcpyDeviceToHost));
  for (size_t i = 0; i < part.size(); i++) {
    EXPECT(part[i] == words[(21 + i / 20) * width + 47 + i % 20]);
  }
}

// The emulator's threads that have used the CPU for a whole tick.
int busy_threads() {
  int count = 0;
  for (auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream file(task.path() / "stat");
    std::vector<std::string> fields{std::istream_iterator<std::string>(file), {}};
    count += fields.size() > 13 && fields[1].starts_with("(gpu-") && fields[13] != "0";
  }
  return count;
}

// Runs long dispatches until as many threads have worked as the variable CORES says.
void all_cores() {
  HIP(hipSetDeviceFlags(hipDeviceScheduleBlockingSync));
  while (busy_threads() < atoi(getenv("CORES"))) {
    launch("counted", {2000, 256});
    HIP(hipDeviceSynchronize());
  }
}

uint32_t fault_seen;

// Keeps the process alive after a fault, and prints the address that ROCr reports.
void handle_faults() {
  struct Event {
    uint64_t type, agent, address;
  };
  using Handler = int (*)(const Event*, void*);
  void* rocr = dlopen("libhsa-runtime64.so.1", RTLD_LAZY | RTLD_NOLOAD);
  auto add_handler =
      reinterpret_cast<int (*)(Handler, void*)>(dlsym(rocr, "hsa_amd_register_system_event_handler"));
  Handler handler = [](const Event* event, void*) {
    printf("%#lx\n", event->address);
    __atomic_store_n(&fault_seen, 1, __ATOMIC_RELEASE);
    return 0;
  };
  EXPECT(add_handler(handler, nullptr) == 0);
}

void fault_stops_all_queues() {
  uint32_t* words = pinned_zeros(3);
  hipStream_t innocent = new_stream(), guilty = new_stream();
  handle_faults();
  launch("gather", {1, 1, 0, innocent}, words, words + 1);
  launch("store", {1, 1, 0, innocent}, words + 2, 1u);
  wait_until_at_least(words, 1);
  launch("store", {1, 1, 0, guilty}, uint64_t{0x1234'5678}, 1u);
  wait_until_at_least(&fault_seen, 1);
  usleep(100'000);
  __atomic_store_n(words + 1, 1, __ATOMIC_RELEASE);
  usleep(200'000);
  EXPECT(load(words + 2) == 0);
  // HIP's destructors would wait for the queues.
  fflush(stdout);
  _Exit(0);
}

void race() {
  uint32_t* device = zeros<uint32_t>(64);
  launch("race", {1, 64}, device);
  Words seen = download(device, 64);
  printf("%u %u\n", seen[0], seen[32]);
}

void trap() {
  launch("trap", {1, 1});
  HIP(hipDeviceSynchronize());
}

void counted() {
  HIP(hipMemset(zeros<char>(4096), 1, 4096));
  for (int i = 0; i < 2; i++) launch("counted", {3, 64});
  HIP(hipDeviceSynchronize());
}

}  // namespace

int main(int, char** argv) {
  return run_scenario(argv, {SCENARIO(describe), SCENARIO(integrated), SCENARIO(sysfs),
                             SCENARIO(copies), SCENARIO(registered), SCENARIO(vram),
                             SCENARIO(host_reads_vram), SCENARIO(old_driver), SCENARIO(dispatch),
                             SCENARIO(waits), SCENARIO(residency), SCENARIO(cooperative),
                             SCENARIO(stream_values), SCENARIO(arrays), SCENARIO(all_cores),
                             SCENARIO(fault_stops_all_queues), SCENARIO(race), SCENARIO(trap),
                             SCENARIO(counted), SCENARIO(scratch), SCENARIO(reloaded)});
}
