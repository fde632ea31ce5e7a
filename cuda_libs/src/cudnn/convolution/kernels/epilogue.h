// Takes finished sums to the result, through scaling, the residual, the bias and the activation.
#pragma once
#include "activation.h"
#include "places.h"

// The offset of a sum that lies beyond the result. It stays negative when real offsets, or itself, are added.
constexpr i64 NOWHERE = -(1ll << 61);

template <class Sum> DEVICE Sum value_of(const Number &number) {
    return sizeof(Sum) == sizeof(f64) ? number.wide : number.narrow;
}

template <class Sum> DEVICE Sum activated(const Curve &curve, Sum x) {
    Sum slope = value_of<Sum>(curve.slope);
    Sum y = activate(x, ActivationMode(curve.mode), value_of<Sum>(curve.parameter), curve.keeps_nan);
    return slope != 0 && x < 0 ? slope * x : y;
}

// Whether the result is only alpha times the sum.
DEVICE bool is_plain(const Epilogue &e) {
    return !e.residual && !e.bias && ActivationMode(e.curve.mode) == ActivationMode::Identity;
}

// `channel_of(i)` must give an element of the bias even for a sum that is not stored.
template <class T, u32 N, class Channel>
DEVICE void store(const Epilogue &e, Widened<T> (&sums)[N], const i64 (&offsets)[N], Channel channel_of) {
    using Sum = Widened<T>;
    auto write = [&]<class Out>(Out *result) {
        UNROLLED (u32 i = 0; i < N; i++)
            if (offsets[i] >= 0) result[offsets[i]] = Out(sums[i]);
    };
    if (e.is_partial) return write((Sum *)e.result);

    UNROLLED (u32 i = 0; i < N; i++) sums[i] *= value_of<Sum>(e.alpha);
    if (const T *residual = (const T *)e.residual) {
        UNROLLED (u32 i = 0; i < N; i++) sums[i] += value_of<Sum>(e.beta) * Sum(residual[offsets[i] < 0 ? 0 : offsets[i]]);
    }
    if (const T *bias = (const T *)e.bias) {
        UNROLLED (u32 i = 0; i < N; i++) sums[i] += value_of<Sum>(e.gamma) * Sum(bias[channel_of(i) * e.bias_stride]);
    }
    if (ActivationMode(e.curve.mode) != ActivationMode::Identity) {
        // One copy of the curves serves all the sums, which pass through the first register in turn.
        ROLLED (u32 turn = 0; turn < N; turn++) {
            Sum done = activated(e.curve, sums[0]);
            UNROLLED (u32 i = 1; i < N; i++) sums[i - 1] = sums[i];
            sums[N - 1] = done;
        }
    }
    write((T *)e.result);
}
