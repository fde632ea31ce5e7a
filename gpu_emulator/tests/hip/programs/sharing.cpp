// Scenarios for memory that several addresses, GPUs or processes share.

#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>

#include "host.h"

namespace {

// Passes a buffer from GPU to GPU, and each adds to it.
void several_gpus() {
  Words words = random_words(1 << 16);
  uint32_t* previous = upload(words);
  for (int gpu = 0; gpu < gpu_count(); gpu++) {
    HIP(hipSetDevice(gpu));
    uint32_t* own = zeros<uint32_t>(words.size());
    HIP(hipMemcpyPeer(own, gpu, previous, std::max(gpu - 1, 0), words.size() * 4));
    launch("add", {256, 256}, own, 1u);
    HIP(hipDeviceSynchronize());
    previous = own;
  }
  EXPECT(download(previous, words.size()) == plus(words, gpu_count()));
}

// The second GPU adds to the first one's memory, if it may. Prints whether it may.
void peers() {
  int allowed;
  HIP(hipDeviceCanAccessPeer(&allowed, 1, 0));
  printf("%d\n", allowed);
  fflush(stdout);
  HIP(hipSetDevice(1));
  if (allowed) HIP(hipDeviceEnablePeerAccess(0, 0));
  HIP(hipSetDevice(0));
  uint32_t* word = upload(Words{40});
  HIP(hipSetDevice(1));
  launch("add", {1, 1}, word, 2u);
  HIP(hipDeviceSynchronize());
  HIP(hipSetDevice(0));
  EXPECT(download(word, 1) == Words{42});
}

constexpr size_t CHUNK = 2 << 20;
constexpr hipMemLocation FIRST_GPU{hipMemLocationTypeDevice, 0};

hipMemGenericAllocationHandle_t new_chunk() {
  hipMemAllocationProp properties{};
  properties.type = hipMemAllocationTypePinned;
  properties.requestedHandleType = hipMemHandleTypePosixFileDescriptor;
  properties.location = FIRST_GPU;
  hipMemGenericAllocationHandle_t chunk;
  HIP(hipMemCreate(&chunk, CHUNK, &properties, 0));
  return chunk;
}

uint32_t* map(hipMemGenericAllocationHandle_t chunk) {
  hipMemAccessDesc access{FIRST_GPU, hipMemAccessFlagsProtReadWrite};
  void* start;
  HIP(hipMemAddressReserve(&start, CHUNK, 0, nullptr, 0));
  HIP(hipMemMap(start, CHUNK, 0, chunk, 0));
  HIP(hipMemSetAccess(start, CHUNK, &access, 1));
  return static_cast<uint32_t*>(start);
}

// One allocation, mapped twice. After an unmap the address is a fault.
void virtual_memory() {
  auto chunk = new_chunk();
  uint32_t *first = map(chunk), *second = map(chunk);
  launch("store", {1, 1}, first + 7, 40u);
  launch("add", {1, 1}, second + 7, 2u);
  printf("%u\n", download(first + 7, 1)[0]);
  fflush(stdout);
  HIP(hipMemUnmap(second, CHUNK));
  launch("add", {1, 1}, second + 7, 2u);
  HIP(hipDeviceSynchronize());
}

// A second process, begun before HIP has started, with a socket to it.
struct Child {
  int socket;
  pid_t id;

  explicit Child(void (*work)(int socket)) {
    int ends[2];
    EXPECT(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
    id = fork();
    socket = ends[id == 0];
    close(ends[id != 0]);
    if (id == 0) work(socket), exit(0);
  }

  void join() const {
    int status;
    EXPECT(waitpid(id, &status, 0) == id && status == 0);
  }
};

template <class T> void send_value(int socket, T value) {
  EXPECT(write(socket, &value, sizeof value) == sizeof value);
}

template <class T> T receive_value(int socket) {
  T value;
  EXPECT(read(socket, &value, sizeof value) == sizeof value);
  return value;
}

// Sends the descriptor, or with -1 receives one.
int pass_descriptor(int socket, int descriptor = -1) {
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof descriptor)];
  msghdr message{nullptr, 0, &data, 1, control, sizeof control, 0};
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  *header = {CMSG_LEN(sizeof descriptor), SOL_SOCKET, SCM_RIGHTS};
  int* slot = reinterpret_cast<int*>(CMSG_DATA(header));
  *slot = descriptor;
  EXPECT((descriptor < 0 ? recvmsg(socket, &message, 0) : sendmsg(socket, &message, 0)) == 1);
  return *slot;
}

// Another process adds to a small allocation, which ROCr carves out of a block, and to a large one.
void ipc() {
  static const size_t sizes[] = {1 << 10, 1 << 20};
  Child child([](int socket) {
    for (size_t size : sizes) {
      void* words;
      auto handle = receive_value<hipIpcMemHandle_t>(socket);
      // HIP 5 gave the flag the value 0.
      unsigned flags = hip_major_version() < 6 ? 0 : hipIpcMemLazyEnablePeerAccess;
      HIP(hipIpcOpenMemHandle(&words, handle, flags));
      launch("add", {unsigned(size / 256), 256}, words, 3u);
      HIP(hipDeviceSynchronize());
      HIP(hipIpcCloseMemHandle(words));
      send_value(socket, true);
    }
  });
  for (size_t size : sizes) {
    Words words = random_words(size);
    uint32_t* device = upload(words);
    hipIpcMemHandle_t handle;
    HIP(hipIpcGetMemHandle(&handle, device));
    send_value(child.socket, handle);
    receive_value<bool>(child.socket);
    EXPECT(download(device, size) == plus(words, 3));
    HIP(hipFree(device));
  }
  child.join();
}

// A chunk goes by descriptor from a process that frees it and exits before it is imported.
void shared_chunk() {
  Child child([](int socket) {
    auto chunk = new_chunk();
    uint32_t* words = map(chunk);
    launch("store", {1, 1}, words + 7, 40u);
    HIP(hipDeviceSynchronize());
    int descriptor;
    HIP(hipMemExportToShareableHandle(&descriptor, chunk, hipMemHandleTypePosixFileDescriptor, 0));
    pass_descriptor(socket, descriptor);
    close(descriptor);
    HIP(hipMemUnmap(words, CHUNK));
    HIP(hipMemRelease(chunk));
  });
  child.join();
  int descriptor = pass_descriptor(child.socket);
  // HIP 6 takes the descriptor's address, and HIP 7 its value.
  void* argument = hip_major_version() < 7 ? &descriptor : reinterpret_cast<void*>(descriptor);
  hipMemGenericAllocationHandle_t chunk;
  HIP(hipMemImportFromShareableHandle(&chunk, argument, hipMemHandleTypePosixFileDescriptor));
  close(descriptor);
  uint32_t* words = map(chunk);
  launch("add", {1, 1}, words + 7, 2u);
  EXPECT(download(words + 7, 1) == Words{42});
  // HIP 6.4 crashes at exit if a mapping is left.
  HIP(hipMemUnmap(words, CHUNK));
  HIP(hipMemRelease(chunk));
}

// Children of a process that uses the GPU come and go, and it carries on.
void forks() {
  uint32_t* word = upload(Words{0});
  for (int round = 0; round < 3; round++) {
    launch("add", {1, 1}, word, 14u);
    Child([](int) { _Exit(0); }).join();
    EXPECT(system("true") == 0);
  }
  EXPECT(download(word, 1) == Words{42});
}

}  // namespace

int main(int, char** argv) {
  return run_scenario(argv, {SCENARIO(several_gpus), SCENARIO(peers), SCENARIO(virtual_memory),
                             SCENARIO(ipc), SCENARIO(shared_chunk), SCENARIO(forks)});
}
