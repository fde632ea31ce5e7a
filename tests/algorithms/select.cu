// cub::DeviceSelect and DevicePartition.
#include <cub/device/device_partition.cuh>
#include <cub/device/device_select.cuh>

#include "harness.h"

// Runs make some tiles keep all of their items and others none, which are written out in different ways.
template <class T> struct Selection {
  int n;
  vector<T> input = runs<T>(n);
  vector<char> flag = flags(n);
  Device<T> in{input}, out{size_t(n)};
  Device<char> flagged{flag};
  Device<int> count{size_t(2)};

  template <class Predicate> vector<T> those(Predicate chosen) { return gathered(input, where(n, chosen)); }
};

#define SELECT(name, entry, slot, chosen, result, ...)                                   \
  CASE(DeviceSelect, name, slot) {                                                       \
    for (int n : SIZES) {                                                                \
      Selection<T> s{n};                                                                 \
      CUB(DeviceSelect::entry, __VA_ARGS__);                                             \
      expect("selected", s.result.read(s.count.first()), s.those([&](int i) { return chosen; })); \
    }                                                                                    \
  }

SELECT(If, If, 2, Low()(s.input[i]), out, s.in.p, s.out.p, s.count.p, n, Low())
SELECT(IfInPlace, If, 0, Low()(s.input[i]), in, s.in.p, s.count.p, n, Low())
SELECT(Flagged, Flagged, 1, s.flag[i], out, s.in.p, s.flagged.p, s.out.p, s.count.p, n)
SELECT(FlaggedInPlace, Flagged, 4, s.flag[i], in, s.in.p, s.flagged.p, s.count.p, n)
SELECT(FlaggedIf, FlaggedIf, 5, !s.flag[i], out, s.in.p, s.flagged.p, s.out.p, s.count.p, n, Low())
SELECT(Unique, Unique, 3, !i || s.input[i] != s.input[i - 1], out, s.in.p, s.out.p, s.count.p, n)

CASE(DeviceSelect, UniqueByKey, 0, 3) {
  using V = Value<T>;
  for (int n : SIZES) {
    Selection<T> s{n};
    Device<V> values(positions<V>(n)), values_out(n);
    CUB(DeviceSelect::UniqueByKey, s.in.p, values.p, s.out.p, values_out.p, s.count.p, n);
    vector<int> starts = run_starts(s.input);
    expect("keys", s.out.read(s.count.first()), gathered(s.input, starts));
    expect("values", values_out.read(s.count.first()), vector<V>(starts.begin(), starts.end()));
  }
}

// The items that are not chosen follow in reverse.
#define PARTITION(entry, slot, chosen, ...)                                              \
  CASE(DevicePartition, entry, slot) {                                                   \
    for (int n : SIZES) {                                                                \
      Selection<T> s{n};                                                                 \
      CUB(DevicePartition::entry, __VA_ARGS__);                                          \
      vector<T> want = s.those([&](int i) { return chosen; }), rest = s.those([&](int i) { return !chosen; }); \
      expect("count", s.count.read(1), {int(want.size())});                              \
      want.insert(want.end(), rest.rbegin(), rest.rend());                               \
      expect("items", s.out.read(), want);                                               \
    }                                                                                    \
  }

PARTITION(If, 0, Low()(s.input[i]), s.in.p, s.out.p, s.count.p, n, Low())
PARTITION(Flagged, 3, s.flag[i], s.in.p, s.flagged.p, s.out.p, s.count.p, n)

template <class T> struct Above {
  T limit;
  __host__ __device__ bool operator()(T x) const { return x > limit; }
};

CASE(DevicePartition, IfThreeWays, 1, 4) {
  for (int n : SIZES) {
    Selection<T> s{n};
    Device<T> second(n), rest(n);
    Above<T> high{std::is_integral_v<T> ? T(std::numeric_limits<T>::max() / 4 * 3) : T(1000)};
    CUB(DevicePartition::If, s.in.p, s.out.p, second.p, rest.p, s.count.p, n, Low(), high);
    vector<int> counts = s.count.read();
    expect("first part", s.out.read(counts[0]), s.those([&](int i) { return Low()(s.input[i]); }));
    expect("second part", second.read(counts[1]), s.those([&](int i) { return high(s.input[i]); }));
    expect("rest", rest.read(n - counts[0] - counts[1]), s.those([&](int i) { return !Low()(s.input[i]) && !high(s.input[i]); }));
  }
}
