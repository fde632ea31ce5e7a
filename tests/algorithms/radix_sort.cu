// cub::DeviceRadixSort and DeviceTopK.
//
// One block sorts up to a tile. Beyond that the sort is onesweep, except that before compute_90 keys of 8 and 16 bits take
// upsweep, scan and downsweep kernels, in two widths of digit.
#include <cub/device/device_radix_sort.cuh>
#if CUB_VERSION >= 300200
#include <cub/device/device_topk.cuh>
#endif

#include "sorting.h"

vector<int> around(int tile) { return {1, tile, tile + 1, 50001}; }

CASE(DeviceRadixSort, SortKeys, 0, 3) {
  cub::DoubleBuffer<T> none;
  for (int n : around(SINGLE_TILE(DeviceRadixSort::SortKeys, none, n))) {
    Sorting<T> s({n});
    CUB(DeviceRadixSort::SortKeys, s.keys.p, s.keys_out.p, n);
    s.expect_sorted(Less(), s.keys_out.p);
  }
}

CASE(DeviceRadixSort, SortKeysDescending, 1) {
  cub::DoubleBuffer<T> none;
  for (int n : around(SINGLE_TILE(DeviceRadixSort::SortKeysDescending, none, n))) {
    Sorting<T> s({n});
    CUB(DeviceRadixSort::SortKeysDescending, s.key_buffers, n);
    s.expect_sorted(Greater(), s.key_buffers.Current());
  }
}

CASE(DeviceRadixSort, SortPairs, 2, 5) {
  Sorting<T> one({1});
  for (int n : around(SINGLE_TILE(DeviceRadixSort::SortPairs, one.key_buffers, one.value_buffers, n))) {
    Sorting<T> s({n});
    CUB(DeviceRadixSort::SortPairs, s.key_buffers, s.value_buffers, n);
    s.expect_sorted(Less(), s.key_buffers.Current(), s.value_buffers.Current());

    if constexpr (std::is_unsigned_v<T>) {
      Sorting<T> part({n});
      CUB(DeviceRadixSort::SortPairs, part.keys.p, part.keys_out.p, part.values.p, part.values_out.p, n, 3, 14);
      part.expect_sorted([](T a, T b) { return (a & 0x3ff8) < (b & 0x3ff8); }, part.keys_out.p, part.values_out.p);
    }
  }
}

// With a 64-bit count, which has kernels of its own.
CASE(DeviceRadixSort, SortPairsDescending, 4) {
  Sorting<T> one({1});
  for (int64_t n : around(SINGLE_TILE(DeviceRadixSort::SortPairsDescending, one.key_buffers, one.value_buffers, int64_t(n)))) {
    Sorting<T> s({int(n)});
    CUB(DeviceRadixSort::SortPairsDescending, s.keys.p, s.keys_out.p, s.values.p, s.values_out.p, n);
    s.expect_sorted(Greater(), s.keys_out.p, s.values_out.p);
  }
}

#if CUB_VERSION >= 300200
// The result comes in no order, and any of the keys that tie for last place may be in it.
template <class T, class Compare, class Select> void top(Compare before, bool pairs, Select select) {
  namespace execution = cuda::execution;
  auto unordered = execution::require(execution::determinism::not_guaranteed, execution::output_ordering::unsorted);
  for (int n : {100, 9000, 50001})
    for (int k : {1, n / 3}) {
      Sorting<T> s({n});
      select(s, k, unordered);
      vector<T> got = s.keys_out.read(k), want = gathered(s.input, sorted_order(s.input, s.offsets, before));
      if (pairs) {
        auto values = s.values_out.read(k);
        expect("keys at the values", table<T>(k, [&](int i) { return s.input.at(values[i]); }), got);
      }
      want.resize(k);
      expect("keys", gathered(got, sorted_order(got, {0, k}, before)), want);
    }
}

CASE(DeviceTopK, MinKeys, 0, 3) {
  top<T>(Less(), false, [](auto &s, int k, auto order) { CUB(DeviceTopK::MinKeys, s.keys.p, s.keys_out.p, s.n, k, order); });
}
CASE(DeviceTopK, MaxKeys, 1, 4) {
  top<T>(Greater(), false, [](auto &s, int k, auto order) { CUB(DeviceTopK::MaxKeys, s.keys.p, s.keys_out.p, s.n, k, order); });
}
CASE(DeviceTopK, MinPairs, 2) {
  top<T>(Less(), true, [](auto &s, int k, auto order) {
    CUB(DeviceTopK::MinPairs, s.keys.p, s.keys_out.p, s.values.p, s.values_out.p, s.n, k, order);
  });
}
CASE(DeviceTopK, MaxPairs, 5) {
  top<T>(Greater(), true, [](auto &s, int k, auto order) {
    CUB(DeviceTopK::MaxPairs, s.keys.p, s.keys_out.p, s.values.p, s.values_out.p, s.n, k, order);
  });
}
#endif
