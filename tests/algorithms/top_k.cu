// cub::DeviceTopK.
#include <cub/device/device_topk.cuh>

#include "sorting.h"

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
