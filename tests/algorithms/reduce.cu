// cub::DeviceReduce, DeviceSegmentedReduce, DeviceRunLengthEncode and DeviceSpmv.
#include <thrust/iterator/counting_iterator.h>

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#if CUB_VERSION < 300000
#include <cub/device/device_spmv.cuh>
#endif

#include "harness.h"

template <class T> T sum(const T *first, const T *last) { return std::accumulate(first, last, T(0), Plus()); }
template <class T> T least(const T *first, const T *last) { return *std::min_element(first, last); }
template <class T> T most(const T *first, const T *last) { return *std::max_element(first, last); }
template <class T> T most_or_five(const T *first, const T *last) { return std::accumulate(first, last, T(5), Larger()); }
template <class T> T tripled_sum(const T *first, const T *last) { return Triple()(sum(first, last)); }

// One block reduces up to a tile. Beyond that, a second kernel reduces the blocks' results. Input that is not aligned is read
// without vector loads.
#define REDUCE(entry, slot, make, reference, ...)                                                    \
  CASE(DeviceReduce, entry, slot) {                                                                  \
    Device<T> out(1);                                                                                \
    int tile = SINGLE_TILE(DeviceReduce::entry, out.p, out.p, n, ##__VA_ARGS__);                     \
    for (int n : {1, tile, tile + 1, 100001})                                                        \
      for (int skip : {0, 1}) {                                                                      \
        vector<T> input = make<T>(skip + n);                                                         \
        Device<T> in(input);                                                                         \
        CUB(DeviceReduce::entry, in.p + skip, out.p, n, ##__VA_ARGS__);                              \
        expect("result", out.read(), {reference(input.data() + skip, input.data() + skip + n)});     \
      }                                                                                              \
  }

REDUCE(Sum, 5, summands, sum)
REDUCE(Min, 1, keys, least)
REDUCE(Max, 4, keys, most)
REDUCE(Reduce, 0, keys, most_or_five, Larger(), T(5))
REDUCE(TransformReduce, 3, summands, tripled_sum, Plus(), Triple(), T(0))

// With more tiles than the GPU is given blocks, so that each block takes several.
CASE_OF(DeviceReduce, SumOfManyTiles, uint64_t) {
  T n = 30'000'001;
  Device<T> out(1);
  CUB(DeviceReduce::Sum, thrust::counting_iterator<T>(1), out.p, n);
  expect("sum", out.read(), {n * (n + 1) / 2});
}

#define ARG_REDUCE(entry, slot, find)                                         \
  CASE(DeviceReduce, entry, slot) {                                           \
    for (int n : SIZES) {                                                     \
      vector<T> input = keys<T>(n);                                           \
      Device<T> in(input), extreme(1);                                        \
      Device<int64_t> position(1);                                            \
      CUB(DeviceReduce::entry, in.p, extreme.p, position.p, n);               \
      T *found = std::find(input.data(), input.data() + n);                   \
      expect("extreme", extreme.read(), {*found});                            \
      expect("position", position.read(), {found - input.data()});            \
    }                                                                         \
  }

ARG_REDUCE(ArgMin, 0, min_element)
ARG_REDUCE(ArgMax, 3, max_element)

#if CUB_VERSION >= 300200
// One of these adds with atomics, and the other in bins of exponents.
template <class T, class Determinism> void sum_with(Determinism determinism) {
  for (int n : SIZES) {
    vector<T> input = summands<T>(n);
    Device<T> in(input), out(1);
    check(cub::DeviceReduce::Sum(in.p, out.p, n, cuda::execution::require(determinism)));
    expect("sum", out.read(), {sum(input.data(), input.data() + n)});
  }
}
CASE_OF(DeviceReduce, SumInAnyOrder, float, double) { sum_with<T>(cuda::execution::determinism::not_guaranteed); }
CASE_OF(DeviceReduce, SumReproducibly, float, double) { sum_with<T>(cuda::execution::determinism::gpu_to_gpu); }
#endif

// What `reduce` makes of each segment.
template <class Result, class T, class Reduce>
vector<Result> each_segment(const vector<T> &input, const vector<int> &offsets, Reduce reduce) {
  return table<Result>(offsets.size() - 1, [&](int s) { return reduce(input.data() + offsets[s], input.data() + offsets[s + 1]); });
}

// A block takes each segment: within a warp, within a tile, and of several tiles.
const vector<int> OFFSETS = offsets_of({1, 31, 32, 33, 257, 2048, 4096, 4097, 8192, 8193, 2, 30001});

#define SEGMENTED(entry, slot, make, reference, ...)                                                            \
  CASE(DeviceSegmentedReduce, entry, slot) {                                                                    \
    vector<T> input = make<T>(OFFSETS.back());                                                                  \
    Device<T> in(input), out(OFFSETS.size() - 1);                                                               \
    Device<int> offsets(OFFSETS);                                                                               \
    CUB(DeviceSegmentedReduce::entry, in.p, out.p, out.size, offsets.p, offsets.p + 1, ##__VA_ARGS__);          \
    expect("results", out.read(), each_segment<T>(input, OFFSETS, reference<T>));                               \
  }

SEGMENTED(Sum, 0, summands, sum)
SEGMENTED(Min, 3, keys, least)
SEGMENTED(Max, 2, keys, most)
SEGMENTED(Reduce, 5, keys, most_or_five, Larger(), T(5))

#define SEGMENTED_ARG(entry, slot, find)                                                                        \
  CASE(DeviceSegmentedReduce, entry, slot) {                                                                    \
    vector<T> input = keys<T>(OFFSETS.back());                                                                  \
    Device<T> in(input);                                                                                        \
    Device<cub::KeyValuePair<int, T>> out(OFFSETS.size() - 1);                                                  \
    Device<int> offsets(OFFSETS);                                                                               \
    CUB(DeviceSegmentedReduce::entry, in.p, out.p, out.size, offsets.p, offsets.p + 1);                         \
    auto got = out.read();                                                                                      \
    expect("extremes", table<T>(out.size, [&](int s) { return got[s].value; }),                                 \
           each_segment<T>(input, OFFSETS, [](auto first, auto last) { return *std::find(first, last); }));     \
    expect("positions", table<int>(out.size, [&](int s) { return got[s].key; }),                                \
           each_segment<int>(input, OFFSETS, [](auto first, auto last) { return std::find(first, last) - first; })); \
  }

SEGMENTED_ARG(ArgMin, 1, min_element)
SEGMENTED_ARG(ArgMax, 4, max_element)

#if CUB_VERSION >= 300200
// Segments of one length go to a thread, a warp or a block each.
CASE(DeviceSegmentedReduce, SumOfEqualSegments, 0, 1, 4) {
  for (int length : {1, 8, 9, 16, 17, 32, 33, 256, 257, 512, 513, 1024, 1025, 9000}) {
    int segments = 20000 / length;
    vector<T> input = summands<T>(segments * length);
    Device<T> in(input), out(segments);
    CUB(DeviceSegmentedReduce::Sum, in.p, out.p, segments, length);
    expect("sums", out.read(), each_segment<T>(input, offsets_of(vector<int>(segments, length)), sum<T>));
  }
}
#endif

template <class T> vector<int> run_offsets(const vector<T> &keys) {
  vector<int> offsets = run_starts(keys);
  offsets.push_back(keys.size());
  return offsets;
}

template <class T> int length(const T *first, const T *last) { return last - first; }

CASE(DeviceReduce, ReduceByKey, 1, 4) {
  using V = Type<2>;
  for (int n : SIZES) {
    vector<T> input = runs<T>(n);
    vector<V> terms = summands<V>(n);
    Device<T> in(input), unique(n);
    Device<V> values(terms), sums(n);
    Device<int> count(1);
    CUB(DeviceReduce::ReduceByKey, in.p, unique.p, values.p, sums.p, count.p, Plus(), n);
    expect("keys", unique.read(count.first()), gathered(input, run_starts(input)));
    expect("sums", sums.read(count.first()), each_segment<V>(terms, run_offsets(input), sum<V>));
  }
}

CASE(DeviceRunLengthEncode, Encode, 0) {
  for (int n : SIZES) {
    vector<T> input = runs<T>(n);
    Device<T> in(input), unique(n);
    Device<int> lengths(n), count(1);
    CUB(DeviceRunLengthEncode::Encode, in.p, unique.p, lengths.p, count.p, n);
    expect("keys", unique.read(count.first()), gathered(input, run_starts(input)));
    expect("lengths", lengths.read(count.first()), each_segment<int>(input, run_offsets(input), length<T>));
  }
}

CASE(DeviceRunLengthEncode, NonTrivialRuns, 0, 3) {
  for (int n : SIZES) {
    vector<T> input = runs<T>(n);
    Device<T> in(input);
    Device<int> starts(n), lengths(n), count(1);
    CUB(DeviceRunLengthEncode::NonTrivialRuns, in.p, starts.p, lengths.p, count.p, n);
    vector<int> all = each_segment<int>(input, run_offsets(input), length<T>);
    vector<int> longer = where(all.size(), [&](int run) { return all[run] > 1; });
    expect("starts", starts.read(count.first()), gathered(run_starts(input), longer));
    expect("lengths", lengths.read(count.first()), gathered(all, longer));
  }
}

#if CUB_VERSION < 300000
// A matrix of one column has a kernel of its own. One of many tiles adds kernels that search before and fix up after.
CASE_OF(DeviceSpmv, CsrMV, float, double) {
  for (auto shape : {std::pair{300, 1}, {20, 30}, {9000, 5000}}) {
    int rows = shape.first, columns = shape.second;
    vector<int> offsets = offsets_of(table<int>(rows, [&](int row) { return random_below(1 + std::min(columns, row % 500 ? 9 : 3000)); }));
    int n = offsets.back();
    vector<int> column = table<int>(n, [&](int) { return random_below(columns); });
    vector<T> entries = summands<T>(n), factors = summands<T>(columns);
    Device<T> matrix(entries), x(factors), y(rows);
    Device<int> row_offsets(offsets), column_indices(column);
    CUB(DeviceSpmv::CsrMV, matrix.p, row_offsets.p, column_indices.p, x.p, y.p, rows, columns, n);
    expect("product", y.read(), each_segment<T>(table<T>(n, [&](int i) { return entries[i] * factors[column[i]]; }), offsets, sum<T>));
  }
}
#endif
