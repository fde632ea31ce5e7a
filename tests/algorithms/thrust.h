// Runs one call of Thrust on device pointers and on host pointers, where Thrust's plain loops for the CPU take it.
#pragma once

#include <thrust/device_ptr.h>
#include <thrust/pair.h>

#include "harness.h"

// What a call may use: keys `a` and `b` with values `v` and `w`, a permutation `map`, and `flag`, all of `n` items; and `out`
// and `values_out`, with room for 2n.
template <class T> struct Arrays {
  vector<T> a, b, out;
  vector<int> v, w, values_out, map, flag;
};

// Inputs beside `keys`, `runs` and `summands`.
template <class T> vector<T> sorted(int n) {
  // Two such arrays must have keys in common, each repeated its own number of times.
  int step = std::is_integral_v<T> && sizeof(T) < 4 ? 1 + (2 * n >> (8 * sizeof(T) - 1)) : 1, key = 0;
  return table<T>(n, [&](int) { return (key += random_below(3)) / step; });
}
template <class T> vector<T> nearly_equal(int n) {
  return table<T>(n, [&](int i) { return i * 100ll / n + (i > n / 2 && !random_below(50)); });
}

// Says that a call leaves only this many items of `a` and `v` defined.
struct Kept {
  ptrdiff_t count;
};
// Says that a call leaves `a` in no particular order on either side of this position.
struct Split {
  ptrdiff_t at;
};

template <class T, class Result> double settle(Arrays<T> &, Result result) { return result; }
template <class T> double settle(Arrays<T> &arrays, Kept kept) {
  arrays.a.resize(std::min<size_t>(kept.count, arrays.a.size())), arrays.v.resize(arrays.a.size());
  return kept.count;
}
template <class T> double settle(Arrays<T> &arrays, Split split) {
  int n = arrays.a.size();
  arrays.a = gathered(arrays.a, sorted_order(arrays.a, {0, std::clamp<int>(split.at, 0, n), n}, Less()));
  return split.at;
}

template <class T, class Call> void on_both(vector<T> (*make)(int), const vector<int> &sizes, Call call) {
  for (int n : sizes) {
    vector<int> map = positions<int>(n);
    for (int i = 1; i < n; i++) std::swap(map[i], map[random_below(i + 1)]);
    Arrays<T> want{make(n), make(n), vector<T>(2 * n, 99), positions<int>(n), table<int>(n, [](int i) { return ~i; }),
                   vector<int>(2 * n, 99), map, table<int>(n, [](int) { return !random_below(3); })};
    Device<T> a(want.a), b(want.b), out(want.out);
    Device<int> v(want.v), w(want.w), values_out(want.values_out), on_device(map), flag(want.flag);

    auto p = [](auto &array) { return thrust::device_pointer_cast(array.p); };
    auto result = call(n, p(a), p(b), p(out), p(v), p(w), p(values_out), p(on_device), p(flag));
    auto wanted = call(n, want.a.data(), want.b.data(), want.out.data(), want.v.data(), want.w.data(), want.values_out.data(),
                       want.map.data(), want.flag.data());
    Arrays<T> got{a.read(), b.read(), out.read(), v.read(), w.read(), values_out.read()};
    expect<double>("result", {settle(got, result)}, {settle(want, wanted)});
    if constexpr (std::is_integral_v<decltype(result)>) expect<uint64_t>("result", {uint64_t(result)}, {uint64_t(wanted)});
    expect("a", got.a, want.a), expect("b", got.b, want.b), expect("out", got.out, want.out);
    expect("v", got.v, want.v), expect("w", got.w, want.w), expect("values_out", got.values_out, want.values_out);
  }
}

// Within one block, on both sides of the largest that one block sorts or reduces, and of many tiles.
inline const vector<int> THRUST_SIZES = {1, 100, 9000, 60001};

// The last argument is an expression, whose value is compared along with all the arrays.
#define THRUST(name, slot, make, ...)                                                                                            \
  CASE(thrust, name, slot) {                                                                                                     \
    on_both<T>(make<T>, THRUST_SIZES, [](int n, auto a, auto b, auto out, auto v, auto w, auto values_out, auto map, auto flag) { \
      return __VA_ARGS__;                                                                                                        \
    });                                                                                                                          \
  }
