// The input and the verdict that all of CUB's sorts share.
#pragma once

#include <cub/util_type.cuh>

#include "harness.h"

// Keys with their positions as values, and room for the result.
template <class T> struct Sorting {
  using V = Value<T>;
  vector<T> input;
  vector<int> offsets;
  int n, segments;
  Device<T> keys, keys_out;
  Device<V> values, values_out;
  Device<int> bounds;
  cub::DoubleBuffer<T> key_buffers{keys.p, keys_out.p};
  cub::DoubleBuffer<V> value_buffers{values.p, values_out.p};

  explicit Sorting(const vector<int> &lengths)
      : input(with_extremes(::keys<T>(offsets_of(lengths).back()))), offsets(offsets_of(lengths)), n(input.size()),
        segments(lengths.size()), keys(input), keys_out(n), values(positions<V>(n)), values_out(n), bounds(offsets) {}

  // Sorts pad a tile with the largest or smallest key, which must not displace a real one.
  static vector<T> with_extremes(vector<T> items) {
    using Limits = std::numeric_limits<T>;
    for (T extreme : {Limits::max(), Limits::lowest(), Limits::denorm_min(), T(0), T(-0.0), Limits::infinity(), T(-Limits::infinity())})
      items[random_below(items.size())] = extreme;
    return items;
  }

  // Each pointer is to whichever buffer holds the result. Without values, only the keys are judged.
  template <class Compare> void expect_sorted(Compare before, const T *sorted_keys, const V *sorted_values = nullptr) {
    vector<int> order = sorted_order(input, offsets, before);
    expect("keys", (sorted_keys == keys.p ? keys : keys_out).read(), gathered(input, order));
    if (sorted_values) expect("values", (sorted_values == values.p ? values : values_out).read(), vector<V>(order.begin(), order.end()));
  }
};
