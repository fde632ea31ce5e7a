// cub::DeviceHistogram.
//
// A block counts up to 256 bins in shared memory, and more in global memory. Samples of one byte are counted by value and put
// in their bins afterwards. Rows that are not aligned are read without vector loads.
#include <cub/device/device_histogram.cuh>

#include "harness.h"

template <class T> using Level = std::conditional_t<sizeof(T) < 4, int, T>;

// `count` gets the arguments of an entry point as the fields of one object.
template <class T, int channels, int active, class Count> void histogram(bool even, Count count) {
  using L = Level<T>;
  // CUB uses a signed byte as an index as it is, so those stay positive.
  int range = sizeof(T) == 1 ? 128 : 2400;
  for (int bins : sizeof(T) == 1 ? vector<int>{7, 50} : vector<int>{7, 256, 257, 1000})
    for (auto shape : {std::pair{100, 1}, {40000, 1}, {1001, 9}}) {
      int width = shape.first, rows = shape.second, stride = channels * width + (rows > 1);
      // Even bins have a width of 2, so that no rounding moves a sample across a level.
      vector<L> levels = table<L>(bins + 1, [&](int i) { return 10 + 2 * i + (even ? 0 : random_below(2)); });
      T last{};
      vector<T> input = table<T>(rows * stride, [&](int) {
        return last = random_below(3) ? T(random_below(std::min(range, 2 * bins + 30))) : last;
      });

      vector<int> want(active * bins);
      for (int row = 0; row < rows; row++)
        for (int i = 0; i < width * channels; i++) {
          int bin = std::upper_bound(levels.data(), levels.data() + bins + 1, L(input[row * stride + i])) - levels.data() - 1;
          if (i % channels < active && bin >= 0 && bin < bins) want[i % channels * bins + bin]++;
        }

      Device<T> in(input);
      Device<L> on_device(levels);
      Device<int> out(active * bins);
      struct {
        T *samples;
        int *histograms[active], level_counts[active], width, rows;
        L *levels[active], lowest[active], highest[active];
        size_t row_bytes;
      } a;
      a.samples = in.p, a.width = width, a.rows = rows, a.row_bytes = stride * sizeof(T);
      for (int c = 0; c < active; c++) {
        a.histograms[c] = out.p + c * bins, a.level_counts[c] = bins + 1;
        a.levels[c] = on_device.p, a.lowest[c] = levels.front(), a.highest[c] = levels.back();
      }
      count(a);
      expect("counts", out.read(), want);
    }
}

CASE(DeviceHistogram, HistogramEven, 0, 3) {
  histogram<T, 1, 1>(true, [](auto &a) {
    CUB(DeviceHistogram::HistogramEven, a.samples, a.histograms[0], a.level_counts[0], a.lowest[0], a.highest[0], a.width, a.rows,
        a.row_bytes);
  });
}

CASE(DeviceHistogram, HistogramRange, 2) {
  histogram<T, 1, 1>(false, [](auto &a) {
    CUB(DeviceHistogram::HistogramRange, a.samples, a.histograms[0], a.level_counts[0], a.levels[0], a.width, a.rows, a.row_bytes);
  });
}

CASE(DeviceHistogram, MultiHistogramEven, 4) {
  histogram<T, 4, 3>(true, [](auto &a) {
    with_storage([&](void *storage, size_t &bytes) {
      return cub::DeviceHistogram::MultiHistogramEven<4, 3>(storage, bytes, a.samples, a.histograms, a.level_counts, a.lowest, a.highest,
                                                            a.width, a.rows, a.row_bytes);
    });
  });
}

CASE(DeviceHistogram, MultiHistogramRange, 5) {
  histogram<T, 3, 2>(false, [](auto &a) {
    with_storage([&](void *storage, size_t &bytes) {
      return cub::DeviceHistogram::MultiHistogramRange<3, 2>(storage, bytes, a.samples, a.histograms, a.level_counts, a.levels, a.width,
                                                             a.rows, a.row_bytes);
    });
  });
}
