// Element-wise operations and reductions.
#include "common.h"

enum Operation : u32 { ADD, SCALE, COPY, SWAP };

struct Elementwise {
    Matrices a, b, d;
    Scalar alpha, beta;
    i64 m, n, batches;
    Operation operation;
};

// ADD: D = alpha A + beta B, where a zero factor leaves its operand unread. SCALE: D = alpha A.
template <class T, class Sum> DEVICE void elementwise(const Elementwise &p) {
    Sum alpha = p.alpha.get<Sum>(), beta = p.beta.get<Sum>();
    for (i64 at = i64(block()) * THREADS + thread(); at < p.m * p.n * p.batches; at += i64(blocks()) * THREADS) {
        i64 row = at % p.m, column = at / p.m % p.n, batch = at / p.m / p.n;
        View<T> a = p.a.view<T>(batch);
        T &d = p.d.view<T>(batch)(row, column);
        if (p.operation == ADD) {
            Sum sum = alpha == Sum(0) ? Sum(0) : alpha * Sum(a.get(row, column));
            d = T(beta == Sum(0) ? sum : sum + beta * Sum(p.b.view<T>(batch).get(row, column)));
        } else if (p.operation == SCALE) {
            d = T(alpha * Sum(a(row, column)));
        } else {
            T value = a(row, column);
            if (p.operation == SWAP) a(row, column) = d;
            d = value;
        }
    }
}

enum Reduction : u32 { DOT, NORM, ABSOLUTE_SUM, FIRST_LARGEST, FIRST_SMALLEST };

// Several blocks write a partial result each; one block then reads those and writes the result.
struct Reduce {
    Matrices x, y;
    void *partials, *result;
    i64 n;
    u32 partials_to_read;
    Reduction reduction;
    u32 wide_index;
};

template <class Term, class Finish> DEVICE void reduce_with(const Reduce &p, Term term, Finish finish) {
    using Partial = decltype(term(0));
    Partial sum = {}, *partials = (Partial *)p.partials;
    if (p.partials_to_read) {
        for (u32 at = thread(); at < p.partials_to_read; at += THREADS) sum = sum + partials[at];
    } else {
        for (i64 at = i64(block()) * THREADS + thread(); at < p.n; at += i64(blocks()) * THREADS) sum = sum + term(at);
    }
    sum = block_sum(sum);
    if (thread() != 0) return;
    if (blocks() > 1) partials[block()] = sum;
    else finish(sum);
}

template <class T, class Sum, class Magnitude> DEVICE void reduce(const Reduce &p) {
    using R = Real<Sum>;
    View<T> x = p.x.view<T>(), y = p.y.view<T>();
    void *result = p.result;
    if (p.reduction == DOT) {
        reduce_with(p, [&](i64 i) { return Sum(x.get(i)) * Sum(y(i)); }, [&](Sum sum) { *(T *)result = T(sum); });
    } else if (p.reduction == NORM) {
        reduce_with(p, [&](i64 i) { return Squares<R>::of(Sum(x(i))); },
                    [&](Squares<R> sum) { *(Magnitude *)result = Magnitude(sum.root()); });
    } else if (p.reduction == ABSOLUTE_SUM) {
        reduce_with(p, [&](i64 i) { return abs1(Sum(x(i))); }, [&](R sum) { *(Magnitude *)result = Magnitude(sum); });
    } else {
        R sign = p.reduction == FIRST_LARGEST ? 1 : -1;
        reduce_with(p, [&](i64 i) { return Largest<R>{sign * abs1(Sum(x(i))), i + 1}; }, [&](Largest<R> best) {
            if (p.wide_index) *(i64 *)result = best.index;
            else *(i32 *)result = best.index;
        });
    }
}

#define VECTORS(T, Sum, Magnitude)                                      \
    KERNEL elementwise_##T(Elementwise p) { elementwise<T, Sum>(p); }   \
    KERNEL reduce_##T(Reduce p) { reduce<T, Sum, Magnitude>(p); }
VECTORS(f32, f32, f32)
VECTORS(f64, f64, f64)
VECTORS(c32, c32, f32)
VECTORS(c64, c64, f64)
VECTORS(f16, f32, f16)
VECTORS(bf16, f32, bf16)
