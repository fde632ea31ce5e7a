// cub::DeviceMergeSort and DeviceMerge.
#include <cub/device/device_merge.cuh>
#include <cub/device/device_merge_sort.cuh>

#include "sorting.h"

// One block sorts a tile. More tiles are then merged in pairs, in an odd or even number of passes.
template <class T> vector<int> sizes() {
  int tile = 256 * (sizeof(T) == 8 ? 8 : 17);
  return {1, tile, tile + 1, 3 * tile, 30001};
}

// Entry points that share their kernels share a slot. CUB's merge sort is stable under either name.
#define SORT(entry, slot, before, result, ...) \
  CASE(DeviceMergeSort, entry, slot) {         \
    for (int n : sizes<T>()) {                 \
      Sorting<T> s({n});                       \
      CUB(DeviceMergeSort::entry, __VA_ARGS__, n, before()); \
      s.expect_sorted(before(), result);       \
    }                                          \
  }
#define PAIRS s.keys.p, s.values.p
#define PAIRS_OUT s.keys_out.p, s.values_out.p

SORT(SortKeys, 0, Less, s.keys.p, s.keys.p)
SORT(StableSortKeys, 0, Less, s.keys.p, s.keys.p)
SORT(SortKeysCopy, 0, Less, s.keys_out.p, s.keys.p, s.keys_out.p)
SORT(StableSortKeysCopy, 0, Less, s.keys_out.p, s.keys.p, s.keys_out.p)
SORT(SortPairs, 3, Greater, PAIRS, PAIRS)
SORT(StableSortPairs, 3, Greater, PAIRS, PAIRS)
SORT(SortPairsCopy, 3, Greater, PAIRS_OUT, PAIRS, PAIRS_OUT)

// Sorts the two parts of the input on the CPU. Their stable merge is then the stable sort of the whole.
template <class T, class Merge> void merge(Merge merge) {
  for (auto [left, right] : {std::pair{1, 0}, {40, 60}, {9000, 3}, {20000, 30001}}) {
    Sorting<T> s({left + right});
    vector<int> order = sorted_order(s.input, {0, left, s.n}, Less());
    Device<T> keys(gathered(s.input, order));
    Device<Value<T>> values(vector<Value<T>>(order.begin(), order.end()));
    merge(s, keys.p, values.p, left, right);
  }
}

CASE(DeviceMerge, MergeKeys, 1) {
  merge<T>([](auto &s, T *keys, auto *, int left, int right) {
    CUB(DeviceMerge::MergeKeys, keys, left, keys + left, right, s.keys_out.p, Less());
    s.expect_sorted(Less(), s.keys_out.p);
  });
}

CASE(DeviceMerge, MergePairs, 4) {
  merge<T>([](auto &s, T *keys, auto *values, int left, int right) {
    CUB(DeviceMerge::MergePairs, keys, values, left, keys + left, values + left, right, PAIRS_OUT, Less());
    s.expect_sorted(Less(), PAIRS_OUT);
  });
}
