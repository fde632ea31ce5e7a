// cub::DeviceSegmentedSort and DeviceSegmentedRadixSort.
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_segmented_sort.cuh>

#include "sorting.h"

#define SEGMENTS(s) s.n, s.segments, s.bounds.p, s.bounds.p + 1

// DeviceSegmentedSort gives a small segment to a few lanes (up to 56 items), a medium one to 16 or 32 lanes (up to 352), and a
// large one to a block, which keeps it in registers if it fits a tile. The limits depend on the target and the types, so the
// lengths lie on both sides of each that is possible. Up to 500 segments go to one kernel. More are first partitioned by size.
vector<vector<int>> small_medium_and_large() {
  vector<int> lengths = positions<int>(58);
  for (int medium = 64; medium <= 352; medium += 16) lengths.insert(lengths.end(), {medium, medium + 1});
  for (int per_thread : {9, 11, 19, 23}) lengths.insert(lengths.end(), {256 * per_thread, 256 * per_thread + 1});
  while (lengths.size() < 501) lengths.insert(lengths.begin() + random_below(lengths.size()), random_below(12));
  return {{lengths.begin() + 1, lengths.end()}, lengths};
}

// Each plain entry point calls the kernels of its stable twin.
CASE(DeviceSegmentedSort, SortKeys, 0) {
  for (auto lengths : small_medium_and_large()) {
    Sorting<T> s(lengths), stable(lengths);
    CUB(DeviceSegmentedSort::SortKeys, s.keys.p, s.keys_out.p, SEGMENTS(s));
    s.expect_sorted(Less(), s.keys_out.p);
    CUB(DeviceSegmentedSort::StableSortKeys, stable.key_buffers, SEGMENTS(stable));
    stable.expect_sorted(Less(), stable.key_buffers.Current());
  }
}

CASE(DeviceSegmentedSort, SortPairsDescending, 3) {
  for (auto lengths : small_medium_and_large()) {
    Sorting<T> s(lengths), stable(lengths);
    CUB(DeviceSegmentedSort::SortPairsDescending, s.key_buffers, s.value_buffers, SEGMENTS(s));
    s.expect_sorted(Greater(), s.key_buffers.Current(), s.value_buffers.Current());
    CUB(DeviceSegmentedSort::StableSortPairsDescending, stable.keys.p, stable.keys_out.p, stable.values.p, stable.values_out.p,
        SEGMENTS(stable));
    stable.expect_sorted(Greater(), stable.keys_out.p, stable.values_out.p);
  }
}

// These are the dearest kernels to compile, so the other two directions are built for one target each.
#if SHIFT % 3 == 0
CASE(DeviceSegmentedSort, SortPairs, 1) {
  for (auto lengths : small_medium_and_large()) {
    Sorting<T> s(lengths), stable(lengths);
    CUB(DeviceSegmentedSort::SortPairs, s.keys.p, s.keys_out.p, s.values.p, s.values_out.p, SEGMENTS(s));
    s.expect_sorted(Less(), s.keys_out.p, s.values_out.p);
    CUB(DeviceSegmentedSort::StableSortPairs, stable.key_buffers, stable.value_buffers, SEGMENTS(stable));
    stable.expect_sorted(Less(), stable.key_buffers.Current(), stable.value_buffers.Current());
  }
}
#elif SHIFT % 3 == 1
CASE(DeviceSegmentedSort, SortKeysDescending, 2) {
  for (auto lengths : small_medium_and_large()) {
    Sorting<T> s(lengths), stable(lengths);
    CUB(DeviceSegmentedSort::SortKeysDescending, s.key_buffers, SEGMENTS(s));
    s.expect_sorted(Greater(), s.key_buffers.Current());
    CUB(DeviceSegmentedSort::StableSortKeysDescending, stable.keys.p, stable.keys_out.p, SEGMENTS(stable));
    stable.expect_sorted(Greater(), stable.keys_out.p);
  }
}
#endif

// DeviceSegmentedRadixSort gives each segment to a block, which goes through it in tiles of 1,920 to 7,488 items.
const vector<int> LENGTHS = {33, 0, 1, 1920, 3648, 4224, 7488, 7489, 16001};

#if SHIFT % 3 != 1
CASE(DeviceSegmentedRadixSort, SortKeys, 3) {
  Sorting<T> s(LENGTHS);
  CUB(DeviceSegmentedRadixSort::SortKeys, s.keys.p, s.keys_out.p, SEGMENTS(s));
  s.expect_sorted(Less(), s.keys_out.p);
}

CASE(DeviceSegmentedRadixSort, SortPairsDescending, 0) {
  Sorting<T> s(LENGTHS);
  CUB(DeviceSegmentedRadixSort::SortPairsDescending, s.key_buffers, s.value_buffers, SEGMENTS(s));
  s.expect_sorted(Greater(), s.key_buffers.Current(), s.value_buffers.Current());
}
#else
CASE(DeviceSegmentedRadixSort, SortKeysDescending, 3) {
  Sorting<T> s(LENGTHS);
  CUB(DeviceSegmentedRadixSort::SortKeysDescending, s.key_buffers, SEGMENTS(s));
  s.expect_sorted(Greater(), s.key_buffers.Current());
}

CASE(DeviceSegmentedRadixSort, SortPairs, 0) {
  Sorting<T> s(LENGTHS);
  CUB(DeviceSegmentedRadixSort::SortPairs, s.keys.p, s.keys_out.p, s.values.p, s.values_out.p, SEGMENTS(s));
  s.expect_sorted(Less(), s.keys_out.p, s.values_out.p);
}
#endif
