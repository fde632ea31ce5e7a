// What the programs here share: named cases, their input, device memory and the comparison.
//
// Without arguments a program lists its cases. Given names, it runs those in order, prints `ok NAME` after each, and ends at the
// first that fails. Every comparison is exact.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <numeric>
#include <string>
#include <tuple>
#include <vector>

using std::vector;

// Every type with every entry point and target would take hours to compile. So a case names slots in this list, and each target
// is built with its own SHIFT. Over shifts 0 to 2, a slot takes three types, and two slots that are three apart take all six.
using Types = std::tuple<int8_t, int32_t, uint64_t, float, double, uint16_t>;
template <int slot> using Type = std::tuple_element_t<(slot + SHIFT) % std::tuple_size_v<Types>, Types>;

// The values that go with keys of type T. They hold positions, and so show whether an algorithm is stable.
template <class T> using Value = std::conditional_t<sizeof(T) % 4 == 0 && std::is_integral_v<T>, int32_t, int64_t>;

struct Case {
  std::string name;
  void (*run)();
};
inline vector<Case> cases;

template <class Body, class... Ts> bool add_cases(std::string name) {
  auto kind = [](auto x) { return std::is_floating_point_v<decltype(x)> ? "<float" : std::is_signed_v<decltype(x)> ? "<int" : "<uint"; };
  (cases.push_back({name + kind(Ts()) + std::to_string(8 * sizeof(Ts)) + ">", Body::template run<Ts>}), ...);
  return true;
}
template <class Body, int... slots> bool add_slots(std::string name) { return add_cases<Body, Type<slots>...>(name); }

#define DEFINE_CASE(add, family, entry, ...)                                                   \
  struct family##_##entry {                                                                    \
    template <class T> static void run();                                                      \
  };                                                                                           \
  bool added_##family##_##entry = add<family##_##entry, __VA_ARGS__>(#family "::" #entry);     \
  template <class T> void family##_##entry::run()
// Both are followed by a body, in which T is the type. The first takes slots, and the second types.
#define CASE(...) DEFINE_CASE(add_slots, __VA_ARGS__)
#define CASE_OF(...) DEFINE_CASE(add_cases, __VA_ARGS__)

// ---- Verdicts

[[noreturn]] inline void fail(const std::string &why) {
  printf("%s\n", why.c_str());
  exit(1);
}

inline void check(cudaError_t error) {
  if (error) fail(cudaGetErrorName(error));
}

template <class T> void expect(const char *what, const vector<T> &got, const vector<T> &want) {
  using std::to_string;
  if (got.size() != want.size()) fail(what + (": " + to_string(got.size())) + " items, not " + to_string(want.size()));
  const T *a = got.data(), *b = want.data();
  for (size_t i = 0, n = want.size(); i < n; i++)
    if (a[i] != b[i])
      fail(what + (": item " + to_string(i)) + " of " + to_string(n) + " is " + to_string(a[i]) + ", not " + to_string(b[i]));
}

// ---- Device memory

template <class T> struct Device {
  T *p;
  size_t size;

  // Filled with junk, so that no earlier result can pass for this one.
  explicit Device(size_t size) : size(size) {
    check(cudaMalloc(&p, (size + 1) * sizeof(T)));
    check(cudaMemset(p, 0xa5, (size + 1) * sizeof(T)));
  }
  Device(const vector<T> &items) : Device(items.size()) { check(cudaMemcpy(p, items.data(), size * sizeof(T), cudaMemcpyHostToDevice)); }
  Device(const Device &) = delete;
  ~Device() { check(cudaFree(p)); }

  vector<T> read(size_t count) const {
    if (count > size) fail("a count of " + std::to_string(count) + " where there is room for " + std::to_string(size));
    vector<T> items(count);
    check(cudaMemcpy(items.data(), p, count * sizeof(T), cudaMemcpyDeviceToHost));
    return items;
  }
  vector<T> read() const { return read(size); }
  T first() const { return read(1)[0]; }
};

// Calls one of CUB's entry points twice: for the size of its temporary storage, and to do the work.
template <class Call> void with_storage(Call call) {
  size_t bytes = 0;
  check(call(nullptr, bytes));
  Device<char> storage(bytes);
  check(call(storage.p, bytes));
  check(cudaDeviceSynchronize());
}
#define CUB(entry, ...) with_storage([&](void *storage, size_t &bytes) { return cub::entry(storage, bytes, __VA_ARGS__); })

// ---- Sizes

// For algorithms that work tile by tile: part of a warp, part of a tile, a few tiles, and more tiles than the 32 that one step of
// a scan's look-back covers.
inline const vector<int> SIZES = {1, 100, 9000, 300001};

// The most items for which `storage_for(n)` is the one byte that CUB asks for when a single block does all the work.
template <class Query> int single_tile(Query storage_for) {
  int low = 1, high = 1 << 20;
  if (storage_for(low) > 1 || storage_for(high) <= 1) fail("the size of the storage does not show where the kernel changes");
  while (high - low > 1) {
    int middle = (low + high) / 2;
    (storage_for(middle) > 1 ? high : low) = middle;
  }
  return low;
}
// The arguments may use `n`.
#define SINGLE_TILE(entry, ...)                        \
  single_tile([&](int n) {                             \
    size_t bytes = 0;                                  \
    check(cub::entry(nullptr, bytes, __VA_ARGS__));    \
    return bytes;                                      \
  })

// ---- Input

// SplitMix64. Each case starts it afresh, so that a case fails alone as it does among others.
inline uint64_t random_state;
inline uint64_t random_bits() {
  uint64_t x = random_state += 0x9e3779b97f4a7c15;
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}
inline int random_below(int limit) { return random_bits() % limit; }

template <class T, class Item> vector<T> table(int n, Item item) {
  vector<T> items(n);
  T *p = items.data();
  for (int i = 0; i < n; i++) p[i] = item(i);
  return items;
}

template <class T> T random_key() {
  if constexpr (std::is_integral_v<T>) return T(random_bits());
  else return T(std::ldexp(double(int64_t(random_bits())), random_below(40) - 80));
}

// Keys that use every bit. A quarter repeat an earlier one.
template <class T> vector<T> keys(int n) {
  vector<T> items(n);
  T *p = items.data();
  for (int i = 0; i < n; i++) p[i] = i && !random_below(4) ? p[random_below(i)] : random_key<T>();
  return items;
}

// Runs of equal keys: mostly short, some longer than a warp's share, and a few longer than a tile.
template <class T> vector<T> runs(int n) {
  T key{};
  int left = 0;
  return table<T>(n, [&](int) {
    if (!left--) key = random_key<T>(), left = random_below(!random_below(4000) ? 30000 : !random_below(200) ? 700 : 4);
    return key;
  });
}

// Numbers whose sum is the same in any order: floats add without rounding, and no int or wider type overflows.
template <class T> vector<T> summands(int n) {
  return table<T>(n, [](int) {
    if constexpr (std::is_floating_point_v<T>) return T(random_below(65) - 31) / 4;
    else return T(random_key<T>() >> (sizeof(T) == 1 ? 0 : sizeof(T) == 2 ? 4 : 20));
  });
}

template <class T> vector<T> positions(int n) {
  return table<T>(n, [](int i) { return i; });
}

inline vector<char> flags(int n) {
  return table<char>(n, [](int) { return !random_below(3); });
}

// Where segments of these lengths begin, and where the last one ends.
inline vector<int> offsets_of(const vector<int> &lengths) {
  vector<int> offsets(lengths.size() + 1);
  std::partial_sum(lengths.begin(), lengths.end(), offsets.begin() + 1);
  return offsets;
}

// ---- Operators, for both sides

#define OPERATOR template <class T> __host__ __device__

// True of about half of all keys.
struct Low {
  OPERATOR bool operator()(T x) const { return std::is_signed_v<T> ? x < T(1) : x < T(1ull << (8 * sizeof(T) - 1)); }
};
struct Less {
  OPERATOR bool operator()(T a, T b) const { return a < b; }
};
struct Greater {
  OPERATOR bool operator()(T a, T b) const { return a > b; }
};
struct Equal {
  OPERATOR bool operator()(T a, T b) const { return a == b; }
};
struct Plus {
  OPERATOR T operator()(T a, T b) const { return a + b; }
};
struct Minus {
  OPERATOR T operator()(T a, T b) const { return a - b; }
};
struct Larger {
  OPERATOR T operator()(T a, T b) const { return a < b ? b : a; }
};
// Associative but not commutative, so it shows operands that have changed places.
struct LastHigh {
  OPERATOR T operator()(T a, T b) const { return Low()(b) ? a : b; }
};
struct Triple {
  OPERATOR T operator()(T x) const { return 3 * x; }
};
struct TripleInPlace {
  OPERATOR void operator()(T &x) const { x = 3 * x; }
};

// ---- Results on the CPU

// The positions of the keys once each segment is stably sorted.
template <class T, class Compare> vector<int> sorted_order(const vector<T> &keys, const vector<int> &offsets, Compare before) {
  vector<int> order = positions<int>(keys.size());
  const T *key = keys.data();
  for (size_t s = 0; s + 1 < offsets.size(); s++)
    std::stable_sort(order.data() + offsets[s], order.data() + offsets[s + 1], [=](int a, int b) { return before(key[a], key[b]); });
  return order;
}

// The positions below `n` of which `chosen` is true.
template <class Predicate> vector<int> where(int n, Predicate chosen) {
  vector<int> found;
  for (int i = 0; i < n; i++)
    if (chosen(i)) found.push_back(i);
  return found;
}

template <class T> vector<int> run_starts(const vector<T> &keys) {
  return where(keys.size(), [&](int i) { return !i || keys[i] != keys[i - 1]; });
}

template <class T> vector<T> gathered(const vector<T> &items, const vector<int> &order) {
  return table<T>(order.size(), [&](int i) { return items[order[i]]; });
}

int main(int argc, char **argv) {
  if (argc == 1)
    for (Case &known : cases) puts(known.name.c_str());
  for (int i = 1; i < argc; i++) {
    auto chosen = std::find_if(cases.begin(), cases.end(), [&](Case &known) { return known.name == argv[i]; });
    if (chosen == cases.end()) fail(std::string("no case ") + argv[i]);
    alarm(300);  // A hang fails this case alone.
    random_state = 0;
    chosen->run();
    printf("ok %s\n", argv[i]);
    fflush(stdout);
  }
}
