// Thrust's algorithms that keep, drop or part items.
#include <thrust/copy.h>
#include <thrust/partition.h>
#include <thrust/remove.h>
#include <thrust/unique.h>

#include "thrust.h"

THRUST(copy_if, 0, runs, thrust::copy_if(a, a + n, out, Low()) - out)
THRUST(copy_if_with_stencil, 3, keys, thrust::copy_if(a, a + n, flag, out, Low()) - out)
THRUST(remove, 1, runs, Kept{thrust::remove(a, a + n, T(a[n / 2])) - a})
THRUST(remove_if, 4, runs, Kept{thrust::remove_if(a, a + n, Low()) - a})
THRUST(remove_copy, 2, runs, thrust::remove_copy(a, a + n, out, T(a[n / 2])) - out)
THRUST(remove_copy_if, 5, runs, thrust::remove_copy_if(a, a + n, out, Low()) - out)

THRUST(unique, 0, runs, Kept{thrust::unique(a, a + n) - a})
THRUST(unique_copy, 4, runs, thrust::unique_copy(a, a + n, out) - out)
THRUST(unique_count, 3, runs, thrust::unique_count(a, a + n))
THRUST(unique_by_key, 1, runs, Kept{thrust::unique_by_key(a, a + n, v).first - a})
THRUST(unique_by_key_copy, 5, runs, thrust::unique_by_key_copy(a, a + n, v, out, values_out).first - out)

THRUST(partition, 2, keys, Split{thrust::partition(a, a + n, Low()) - a})
THRUST(stable_partition, 2, keys, thrust::stable_partition(a, a + n, Low()) - a)
THRUST(partition_copy, 5, keys, thrust::partition_copy(a, a + n, out, b, Low()).first - out)
THRUST(stable_partition_copy, 5, keys, thrust::stable_partition_copy(a, a + n, out, b, Low()).first - out)
