// Thrust's algorithms that treat each item alone.
#include <thrust/copy.h>
#include <thrust/fill.h>
#include <thrust/for_each.h>
#include <thrust/gather.h>
#include <thrust/generate.h>
#include <thrust/replace.h>
#include <thrust/reverse.h>
#include <thrust/scatter.h>
#include <thrust/sequence.h>
#include <thrust/swap.h>
#include <thrust/tabulate.h>
#include <thrust/transform.h>
#include <thrust/uninitialized_copy.h>
#include <thrust/uninitialized_fill.h>

#include "thrust.h"

// Thrust may hand these a reference of its own to device memory, from which T could not be deduced.
template <class T> struct Scale {
  __host__ __device__ void operator()(T &x) const { x = 3 * x; }
};
template <class T> struct Seven {
  __host__ __device__ T operator()() const { return 7; }
};

THRUST(for_each, 0, summands, thrust::for_each(a, a + n, Scale<T>()) - a)
THRUST(for_each_n, 3, summands, thrust::for_each_n(a, n, Scale<T>()) - a)
THRUST(transform, 1, summands, thrust::transform(a, a + n, out + 1, Triple()) - out)
THRUST(transform_two_inputs, 4, summands, thrust::transform(a, a + n, b, out, Minus()) - out)
THRUST(transform_if, 2, summands, thrust::transform_if(a, a + n, flag, out, Triple(), Low()) - out)

// Between arrays of one type, a copy is the driver's.
THRUST(copy, 5, keys, thrust::copy(flag, flag + n, out) - out)
THRUST(copy_n, 2, keys, thrust::copy_n(flag, n, out) - out)
THRUST(uninitialized_copy, 0, keys, thrust::uninitialized_copy(a, a + n, out) - out)
THRUST(uninitialized_copy_n, 3, keys, thrust::uninitialized_copy_n(a, n, out) - out)
THRUST(swap_ranges, 1, keys, thrust::swap_ranges(a, a + n, b) - b)
THRUST(reverse, 4, keys, thrust::reverse(a, a + n), 0)
THRUST(reverse_copy, 0, keys, thrust::reverse_copy(a, a + n, out) - out)
THRUST(gather, 2, keys, thrust::gather(map, map + n, a, out) - out)
THRUST(gather_if, 5, keys, thrust::gather_if(map, map + n, flag, a, out) - out)
THRUST(scatter, 0, keys, thrust::scatter(a, a + n, map, out), 0)
THRUST(scatter_if, 3, keys, thrust::scatter_if(a, a + n, map, flag, out), 0)

THRUST(fill, 1, keys, thrust::fill(a, a + n, T(7)), 0)
THRUST(fill_n, 4, keys, thrust::fill_n(out + 1, n, T(7)) - out)
THRUST(uninitialized_fill, 2, keys, thrust::uninitialized_fill(a, a + n, T(7)), 0)
THRUST(uninitialized_fill_n, 5, keys, thrust::uninitialized_fill_n(out + 1, n, T(7)) - out)
THRUST(generate, 0, keys, thrust::generate(a, a + n, Seven<T>()), 0)
THRUST(generate_n, 3, keys, thrust::generate_n(a, n, Seven<T>()) - a)
THRUST(sequence, 1, keys, thrust::sequence(a, a + n, T(5), T(3)), 0)
THRUST(tabulate, 4, keys, thrust::tabulate(a, a + n, Triple()), 0)

THRUST(replace, 2, runs, thrust::replace(a, a + n, T(a[n / 2]), T(7)), 0)
THRUST(replace_if, 5, keys, thrust::replace_if(a, a + n, Low(), T(7)), 0)
THRUST(replace_copy, 0, runs, thrust::replace_copy(a, a + n, out, T(a[n / 2]), T(7)) - out)
THRUST(replace_copy_if, 3, keys, thrust::replace_copy_if(a, a + n, out, Low(), T(7)) - out)
