// cub::DeviceScan and DeviceAdjacentDifference.
#include <cub/device/device_adjacent_difference.cuh>
#include <cub/device/device_scan.cuh>
#include <optional>

#include "harness.h"

enum Kind { INCLUSIVE, EXCLUSIVE };

// Scans each run of equal keys. An exclusive scan must have a first value.
template <class T, class Key, class Op>
vector<T> scanned(const vector<T> &items, const vector<Key> &keys, Kind kind, Op op, std::optional<T> first) {
  T total{};
  return table<T>(items.size(), [&](int i) {
    bool starts = !i || keys[i] != keys[i - 1];
    T before = starts ? first.value_or(0) : total;
    total = starts && !first ? items[i] : op(before, items[i]);
    return kind == INCLUSIVE ? total : before;
  });
}

// Into other memory, and then in place.
#define SCAN(entry, slot, make, kind, op, first, ...)                                 \
  CASE(DeviceScan, entry, slot) {                                                     \
    for (int n : SIZES) {                                                             \
      vector<T> input = make<T>(n), want = scanned<T>(input, vector<char>(n), kind, op(), first); \
      Device<T> in(input), out(n);                                                    \
      for (Device<T> *to : {&out, &in}) {                                             \
        CUB(DeviceScan::entry, in.p, to->p, ##__VA_ARGS__, n);                        \
        expect("scan", to->read(), want);                                             \
      }                                                                               \
    }                                                                                 \
  }

SCAN(InclusiveSum, 4, summands, INCLUSIVE, Plus, std::nullopt)
SCAN(ExclusiveSum, 0, summands, EXCLUSIVE, Plus, T(0))
SCAN(InclusiveScan, 3, runs, INCLUSIVE, LastHigh, std::nullopt, LastHigh())
SCAN(InclusiveScanInit, 2, summands, INCLUSIVE, Plus, T(5), Plus(), T(5))
SCAN(ExclusiveScan, 5, runs, EXCLUSIVE, LastHigh, T(5), LastHigh(), T(5))

// The keys are of the next type in the list.
#define SCAN_BY_KEY(entry, slot, make, kind, op, first, ...)                          \
  CASE(DeviceScan, entry, slot) {                                                     \
    for (int n : SIZES) {                                                             \
      auto key = runs<Type<slot + 1>>(n);                                             \
      vector<T> input = make<T>(n);                                                   \
      Device<Type<slot + 1>> keys(key);                                               \
      Device<T> in(input), out(n);                                                    \
      CUB(DeviceScan::entry, keys.p, in.p, out.p, ##__VA_ARGS__, n);                  \
      expect("scan", out.read(), scanned<T>(input, key, kind, op(), first));          \
    }                                                                                 \
  }

SCAN_BY_KEY(InclusiveSumByKey, 0, summands, INCLUSIVE, Plus, std::nullopt)
SCAN_BY_KEY(ExclusiveSumByKey, 3, summands, EXCLUSIVE, Plus, T(0))
SCAN_BY_KEY(InclusiveScanByKey, 2, runs, INCLUSIVE, LastHigh, std::nullopt, LastHigh())
SCAN_BY_KEY(ExclusiveScanByKey, 5, runs, EXCLUSIVE, LastHigh, T(5), LastHigh(), T(5))

// In place, a first kernel saves the items at the tiles' edges.
#define DIFFERENCE(entry, slot, step, result, ...)                                    \
  CASE(DeviceAdjacentDifference, entry, slot) {                                       \
    for (int n : SIZES) {                                                             \
      vector<T> input = summands<T>(n);                                               \
      Device<T> in(input), out(n);                                                    \
      CUB(DeviceAdjacentDifference::entry, __VA_ARGS__, n, Minus());                  \
      auto difference = [&](int i) { return input[i] - (i + step < 0 || i + step == n ? 0 : input[i + step]); }; \
      expect("differences", result.read(), table<T>(n, difference));                  \
    }                                                                                 \
  }

DIFFERENCE(SubtractLeft, 0, -1, in, in.p)
DIFFERENCE(SubtractLeftCopy, 3, -1, out, in.p, out.p)
DIFFERENCE(SubtractRight, 2, 1, in, in.p)
DIFFERENCE(SubtractRightCopy, 5, 1, out, in.p, out.p)
