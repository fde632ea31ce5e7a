// The quick part: the algorithms that most programs use, once each. The other programs go through every entry point.
#include <thrust/device_ptr.h>
#include <thrust/sort.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <cub/device/device_transform.cuh>

#include "sorting.h"

CASE_OF(thrust, sort, int) {
  Sorting<T> s({9000});
  thrust::sort(thrust::device_ptr<T>(s.keys.p), thrust::device_ptr<T>(s.keys.p + s.n));
  s.expect_sorted(Less(), s.keys.p);
}

CASE_OF(DeviceRadixSort, SortKeys, int) {
  T *none = nullptr;
  int tile = SINGLE_TILE(DeviceRadixSort::SortKeys, none, none, n);
  for (int n : {tile, tile + 1, 20000}) {
    Sorting<T> s({n});
    CUB(DeviceRadixSort::SortKeys, s.keys.p, s.keys_out.p, n);
    s.expect_sorted(Less(), s.keys_out.p);
  }
}

CASE(DeviceReduce, Sum, 2) {
  for (int n : SIZES) {
    vector<T> input = summands<T>(n);
    Device<T> in(input), out(1);
    CUB(DeviceReduce::Sum, in.p, out.p, n);
    expect("sum", out.read(), {std::accumulate(input.begin(), input.end(), T(0))});
  }
}

CASE(DeviceScan, InclusiveSum, 1) {
  for (int n : SIZES) {
    vector<T> items = summands<T>(n);
    Device<T> in(items), out(n);
    CUB(DeviceScan::InclusiveSum, in.p, out.p, n);
    std::partial_sum(items.begin(), items.end(), items.begin());
    expect("sums", out.read(), items);
  }
}

CASE(DeviceSelect, If, 5) {
  for (int n : SIZES) {
    vector<T> input = keys<T>(n);
    Device<T> in(input), out(n);
    Device<int> count(1);
    CUB(DeviceSelect::If, in.p, out.p, count.p, n, Low());
    expect("selected", out.read(count.first()), gathered(input, where(n, [&](int i) { return Low()(input[i]); })));
  }
}

// From compute_90 on, this fetches its tiles with bulk copies.
CASE(DeviceTransform, Transform, 1) {
  for (int n : SIZES) {
    vector<T> input = summands<T>(n);
    Device<T> in(input), out(n);
    check(cub::DeviceTransform::Transform(in.p, out.p, n, Triple()));
    expect("items", out.read(), table<T>(n, [&](int i) { return 3 * input[i]; }));
  }
}
