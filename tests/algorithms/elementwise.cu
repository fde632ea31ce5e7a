// cub::DeviceFor, DeviceTransform, DeviceCopy and DeviceMemcpy.
#include <cub/device/device_copy.cuh>
#include <cub/device/device_for.cuh>
#include <cub/device/device_memcpy.cuh>
#include <cub/device/device_transform.cuh>
#include <cuda/ptx>

#include "harness.h"

// Input that is aligned is read in vectors, and from compute_90 on DeviceTransform fetches its tiles with bulk copies, whose
// ends need care when they are not. `apply` gets two inputs, an output, and the size.
template <class T, class Apply, class Want> void elementwise(Apply apply, Want want) {
  for (int n : {1, 100, 9000, 100001})
    for (int skip : {0, 1}) {
      vector<T> a = summands<T>(skip + n), b = summands<T>(skip + n);
      Device<T> first(a), second(b), out(b);
      check(apply(first.p + skip, second.p + skip, out.p + skip, n));
      expect("items", out.read(), table<T>(skip + n, [&](int i) { return i < skip ? b[i] : T(want(a[i], b[i])); }));
    }
}
#define ELEMENTWISE(family, entry, slot, want, ...)                                                                          \
  CASE(family, entry, slot) {                                                                                                \
    elementwise<T>([](T *a, T *b, T *out, int n) { return cub::family::entry(__VA_ARGS__); }, [](T a, T b) { return want; }); \
  }

template <class T> struct AddAt {
  T *from, *to;
  __device__ void operator()(int i) const { to[i] += from[i]; }
};
// It must not add: up to CCCL 3.0, ForEachInExtents visits some positions twice, on NVIDIA's GPUs too.
template <class T> struct CopyAt {
  T *from, *to;
  __device__ void operator()(int i, int row, int column) const { to[i] = from[row + column]; }
};

ELEMENTWISE(DeviceFor, Bulk, 0, a + b, n, AddAt<T>{a, out})
ELEMENTWISE(DeviceFor, ForEach, 3, 3 * b, out, out + n, TripleInPlace())
ELEMENTWISE(DeviceFor, ForEachN, 1, 3 * b, out, n, TripleInPlace())
ELEMENTWISE(DeviceFor, ForEachInExtents, 4, a, cuda::std::dextents<int, 2>(n, 1), CopyAt<T>{a, out})

ELEMENTWISE(DeviceTransform, Transform, 0, 3 * a, a, out, n, Triple())
ELEMENTWISE(DeviceTransform, TransformStableArgumentAddresses, 2, a - b, cuda::std::make_tuple(a, b), out, n, Minus())
CASE(DeviceTransform, TransformTwoInputs, 3, 4) {
  auto apply = [](T *a, T *b, T *out, int n) { return cub::DeviceTransform::Transform(cuda::std::make_tuple(a, b), out, n, Minus()); };
  elementwise<T>(apply, Minus());
}
#if CUB_VERSION >= 300200
template <class T> struct Seven {
  __device__ T operator()() const { return 7; }
};
ELEMENTWISE(DeviceTransform, TransformIf, 5, Low()(a) ? T(3 * a) : b, a, out, n, Low(), Triple())
ELEMENTWISE(DeviceTransform, Fill, 4, 7, out, n, T(7))
ELEMENTWISE(DeviceTransform, Generate, 1, 7, out, n, Seven<T>())
#endif

#if __CUDA_ARCH_LIST__ >= 900
// DeviceTransform copies in bulk only into shared memory. This goes back as well.
__global__ void there_and_back(const int *in, int *out, unsigned bytes) {
  namespace ptx = cuda::ptx;
  __shared__ alignas(16) int tile[1024];
  __shared__ uint64_t arrived;
  ptx::mbarrier_init(&arrived, 1);
  ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, tile, in, bytes, &arrived);
  ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &arrived, bytes);
  while (!ptx::mbarrier_try_wait_parity(&arrived, 0)) {}
  ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, out, tile, bytes);
  ptx::cp_async_bulk_commit_group();
  ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
}

CASE_OF(ptx, cp_async_bulk, int) {
  for (int n : {4, 28, 32, 36, 1020}) {
    vector<T> input = keys<T>(1024), want(1024);
    Device<T> in(input), out(want);
    there_and_back<<<1, 1>>>(in.p, out.p, n * sizeof(T));
    std::copy_n(input.begin(), n, want.begin());
    expect("items", out.read(), want);
  }
}
#endif

// These two hand over a copy of each item, so the operator can only count.
struct Tally {
  int *counts;
  template <class T> __device__ void operator()(T x) const { atomicAdd(counts + int(x), 1); }
};
#define FOR_EACH_COPY(entry, slot, end)                                      \
  CASE(DeviceFor, entry, slot) {                                             \
    for (int n : {1, 100, 9000})                                             \
      for (int skip : {0, 1}) {                                              \
        vector<T> input = table<T>(skip + n, [](int) { return random_below(100); }); \
        vector<int> want(100);                                               \
        Device<T> in(input);                                                 \
        Device<int> counts(want);                                            \
        check(cub::DeviceFor::entry(in.p + skip, end, Tally{counts.p}));     \
        for (int i = skip; i < skip + n; i++) want[int(input[i])]++;         \
        expect("counts", counts.read(), want);                               \
      }                                                                      \
  }

FOR_EACH_COPY(ForEachCopy, 2, in.p + skip + n)
FOR_EACH_COPY(ForEachCopyN, 5, n)

// A buffer of up to 128 units goes to threads, one of up to 8,192 to a warp, and a larger one to a second kernel. A block takes
// 512 buffers. They are copied into the reverse order, which gives every pair of alignments.
template <class T, class Copy> void batched(Copy copy) {
  for (int count : {20, 1500}) {
    vector<int> lengths = {0, 1, 128, 129, 8192, 8193, 40001};
    while (int(lengths.size()) < count) lengths.push_back(random_below(random_below(100) ? 200 : 10000));
    vector<int> offsets = offsets_of(lengths);
    int n = offsets.back();
    vector<T> input = keys<T>(n), want;
    for (int i = count; i--;) want.insert(want.end(), input.begin() + offsets[i], input.begin() + offsets[i + 1]);
    Device<T> in(input), out(n);
    Device<T *> from(table<T *>(count, [&](int i) { return in.p + offsets[i]; }));
    Device<T *> to(table<T *>(count, [&](int i) { return out.p + n - offsets[i + 1]; }));
    Device<int> sizes(lengths);
    copy(from.p, to.p, sizes.p, count);
    expect("items", out.read(), want);
  }
}

CASE(DeviceCopy, Batched, 0, 3) {
  batched<T>([](T **from, T **to, int *sizes, int count) { CUB(DeviceCopy::Batched, from, to, sizes, count); });
}
CASE_OF(DeviceMemcpy, Batched, uint8_t) {
  batched<T>([](T **from, T **to, int *sizes, int count) { CUB(DeviceMemcpy::Batched, from, to, sizes, count); });
}
