// Thrust's sorts, and its algorithms on sorted ranges.
#include <thrust/binary_search.h>
#include <thrust/functional.h>
#include <thrust/merge.h>
#include <thrust/random.h>
#include <thrust/set_operations.h>
#include <thrust/shuffle.h>
#include <thrust/sort.h>

#include "thrust.h"

// Thrust's own comparisons choose the radix sort, and any other the merge sort. Both are stable under either name. The CPU always
// merges, since its radix sort misplaces negative ints in CCCL 3.0.
template <class T> thrust::less<T> ascending(thrust::device_ptr<T>) { return {}; }
template <class T> thrust::greater<T> descending(thrust::device_ptr<T>) { return {}; }
Less ascending(void *) { return {}; }
Greater descending(void *) { return {}; }

THRUST(sort, 2, keys, thrust::sort(a, a + n, ascending(a)), 0)
THRUST(stable_sort, 5, keys, thrust::stable_sort(a, a + n, Greater()), 0)
THRUST(sort_by_key, 1, keys, thrust::sort_by_key(a, a + n, v, Less()), 0)
THRUST(stable_sort_by_key, 3, keys, thrust::stable_sort_by_key(a, a + n, v, descending(a)), 0)
THRUST(is_sorted, 0, sorted, thrust::is_sorted(a, a + n))
THRUST(is_sorted_until, 0, nearly_equal, thrust::is_sorted_until(a, a + n) - a)

// A generator gives the same permutation on either side.
THRUST(shuffle, 1, keys, thrust::shuffle(a, a + n, thrust::default_random_engine(7)), 0)
THRUST(shuffle_copy, 1, keys, thrust::shuffle_copy(a, a + n, out, thrust::default_random_engine(7)), 0)

THRUST(lower_bound, 0, sorted, thrust::lower_bound(a, a + n, b, b + n, values_out) - values_out)
THRUST(upper_bound, 3, sorted, thrust::upper_bound(a, a + n, b, b + n, values_out) - values_out)
THRUST(binary_search, 1, sorted, thrust::binary_search(a, a + n, b, b + n, values_out) - values_out)
THRUST(equal_range, 4, sorted, thrust::equal_range(a, a + n, T(b[n / 2])).second - a)

THRUST(merge, 5, sorted, thrust::merge(a, a + n, b, b + n / 2, out) - out)
THRUST(merge_by_key, 2, sorted, thrust::merge_by_key(a, a + n, b, b + n / 2, v, w, out, values_out).first - out)
THRUST(set_difference, 0, sorted, thrust::set_difference(a, a + n, b, b + n, out) - out)
THRUST(set_intersection, 3, sorted, thrust::set_intersection(a, a + n, b, b + n, out) - out)
THRUST(set_symmetric_difference, 1, sorted, thrust::set_symmetric_difference(a, a + n, b, b + n, out) - out)
THRUST(set_union, 4, sorted, thrust::set_union(a, a + n, b, b + n, out) - out)
THRUST(set_difference_by_key, 2, sorted, thrust::set_difference_by_key(a, a + n, b, b + n, v, w, out, values_out).first - out)
THRUST(set_intersection_by_key, 5, sorted, thrust::set_intersection_by_key(a, a + n, b, b + n, v, out, values_out).first - out)
THRUST(set_symmetric_difference_by_key, 3, sorted,
       thrust::set_symmetric_difference_by_key(a, a + n, b, b + n, v, w, out, values_out).first - out)
THRUST(set_union_by_key, 0, sorted, thrust::set_union_by_key(a, a + n, b, b + n, v, w, out, values_out).first - out)
