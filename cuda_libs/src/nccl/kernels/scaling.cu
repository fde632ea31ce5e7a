#include "interface.h"

template <class T, class Wide> DEVICE void multiply(const Scaling &p) {
    T factor;
    __builtin_memcpy(&factor, &p.bits, sizeof factor);
    if (p.address) factor = *(const T *)p.address;
    for (u64 at = block() * THREADS + thread(); at < p.count; at += blocks() * THREADS)
        ((T *)p.to)[at] = T(Wide(((const T *)p.from)[at]) * Wide(factor));
}

template <class T> DEVICE void scale(const Scaling &p, bool is_integer) {
    if (is_integer && sizeof(T) == 8) multiply<u64, u64>(p);
    else if (is_integer && sizeof(T) == 4) multiply<u32, u32>(p);
    else multiply<T, Widened<T>>(p);
}
