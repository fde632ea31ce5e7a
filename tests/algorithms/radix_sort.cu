// cub::DeviceRadixSort.
//
// One block sorts up to a tile. Beyond that the sort is onesweep, except that before compute_90 keys of 8 and 16 bits take
// upsweep, scan and downsweep kernels, in two widths of digit.
#include <cub/device/device_radix_sort.cuh>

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
