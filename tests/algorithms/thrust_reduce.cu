// Thrust's reductions, searches and scans.
#include <thrust/adjacent_difference.h>
#include <thrust/count.h>
#include <thrust/equal.h>
#include <thrust/extrema.h>
#include <thrust/find.h>
#include <thrust/inner_product.h>
#include <thrust/logical.h>
#include <thrust/mismatch.h>
#include <thrust/partition.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/transform_reduce.h>
#include <thrust/transform_scan.h>

#include "thrust.h"

// Thrust may hand this a reference of its own to device memory, from which T could not be deduced.
template <class T> struct Times3 {
  __host__ __device__ T operator()(T x) const { return 3 * x; }
};
struct Late {
  OPERATOR bool operator()(T x) const { return x >= 90; }
};

template <class Pair, class Pointer> ptrdiff_t both_positions(Pair pair, Pointer first) {
  return (pair.first - first) << 32 | (pair.second - first);
}

THRUST(reduce, 0, summands, thrust::reduce(a, a + n, T(5)))
THRUST(reduce_by_key, 3, runs, thrust::reduce_by_key(a, a + n, flag, out, values_out).first - out)
THRUST(transform_reduce, 1, summands, thrust::transform_reduce(a, a + n, Times3<T>(), T(5), Plus()))
THRUST(inner_product, 4, summands, thrust::inner_product(a, a + n, b, T(5), Plus(), Minus()))
THRUST(count, 2, runs, thrust::count(a, a + n, T(a[n / 2])))
THRUST(count_if, 5, keys, thrust::count_if(a, a + n, Low()))
THRUST(min_element, 0, keys, thrust::min_element(a, a + n) - a)
THRUST(max_element, 3, keys, thrust::max_element(a, a + n) - a)
THRUST(minmax_element, 1, keys, both_positions(thrust::minmax_element(a, a + n), a))

THRUST(find, 4, keys, thrust::find(a, a + n, T(a[n - 1])) - a)
THRUST(find_if, 2, nearly_equal, thrust::find_if(a, a + n, Late()) - a)
THRUST(any_of, 2, nearly_equal, thrust::any_of(a, a + n, Late()) + 2 * thrust::any_of(a, a + n / 2, Late()))
THRUST(none_of, 2, nearly_equal, thrust::none_of(a, a + n, Late()) + 2 * thrust::none_of(a, a + n / 2, Late()))
THRUST(find_if_not, 5, nearly_equal, thrust::find_if_not(a + n / 20 * 17, a + n, Late()) - a)
THRUST(all_of, 5, nearly_equal, thrust::all_of(a, a + n, Late()) + 2 * thrust::all_of(a + n / 20 * 19, a + n, Late()))
THRUST(partition_point, 5, nearly_equal, thrust::partition_point(a + n / 20 * 19, a + n, Late()) - a)
THRUST(is_partitioned, 1, nearly_equal, thrust::is_partitioned(a, a + n, Late()) + 2 * thrust::is_partitioned(a, a + n / 2, Late()))
THRUST(mismatch, 0, nearly_equal, thrust::mismatch(a, a + n, b).first - a)
THRUST(equal, 0, nearly_equal, thrust::equal(a, a + n, b) + 2 * thrust::equal(a, a + n / 2, b))

THRUST(inclusive_scan, 5, summands, thrust::inclusive_scan(a, a + n, out) - out)
THRUST(exclusive_scan, 3, summands, thrust::exclusive_scan(a, a + n, a, T(5)) - a)
THRUST(inclusive_scan_by_key, 4, runs, thrust::inclusive_scan_by_key(a, a + n, flag, values_out) - values_out)
THRUST(exclusive_scan_by_key, 1, runs, thrust::exclusive_scan_by_key(a, a + n, flag, values_out, 5) - values_out)
THRUST(transform_inclusive_scan, 2, summands, thrust::transform_inclusive_scan(a, a + n, out, Triple(), Plus()) - out)
THRUST(transform_exclusive_scan, 0, summands, thrust::transform_exclusive_scan(a, a + n, out, Triple(), T(5), Plus()) - out)
THRUST(adjacent_difference, 1, summands, thrust::adjacent_difference(a, a + n, out) - out)
