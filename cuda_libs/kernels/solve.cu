// Triangular solves, and factorisations of the small matrices of a batch.
#include "common.h"

struct Solve {
    Matrices a, b, tau;  // A is m x n, and B has m rows and `columns` columns
    i32 *pivots, *info;
    i64 m, n, columns;
    u32 unit_diagonal, backwards;
};

// Runs `work(batch, column)` for one column of B in each thread.
template <class Work> DEVICE void for_own_column(const Solve &p, Work work) {
    u32 groups = (p.columns + THREADS - 1) / THREADS;
    i64 column = i64(block() % groups) * THREADS + thread();
    if (column < p.columns) work(block() / groups, column);
}

// B = A^-1 B for a small lower triangle. Negative strides make an upper triangle a lower one.
template <class T> DEVICE void substitute(const Solve &p) {
    for_own_column(p, [&](i64 batch, i64 column) {
        View<T> a = p.a.view<T>(batch), b = p.b.view<T>(batch);
        for (i64 row = 0; row < p.m; row++) {
            T value = b(row, column);
            for (i64 k = 0; k < row; k++) value = value - a.get(row, k) * b(k, column);
            b(row, column) = p.unit_diagonal ? value : value / a.get(row, row);
        }
    });
}

template <class T> DEVICE void swap(T &a, T &b) {
    T held = a;
    a = b;
    b = held;
}

// Applies the row exchanges of an LU factorisation to B.
template <class T> DEVICE void exchange(const Solve &p) {
    for_own_column(p, [&](i64 batch, i64 column) {
        View<T> b = p.b.view<T>(batch);
        for (i64 step = 0; step < p.m; step++) {
            i64 row = p.backwards ? p.m - 1 - step : step;
            swap(b(row, column), b(p.pivots[batch * p.m + row] - 1, column));
        }
    });
}

// P A = L U, one block to a matrix. Without `pivots`, no rows are exchanged.
template <class T> DEVICE void lu(const Solve &p) {
    View<T> a = p.a.view<T>(block());
    i32 n = p.n, first_zero = 0;
    for (i32 k = 0; k < n; k++) {
        if (p.pivots) {
            Largest<Real<T>> best = {};
            for (i32 row = k + thread(); row < n; row += THREADS) best = best + Largest<Real<T>>{abs1(a(row, k)), row + 1};
            best = block_sum(best);
            if (thread() == 0) p.pivots[i64(block()) * n + k] = best.index;
            for (i32 column = thread(); column < n; column += THREADS) swap(a(k, column), a(best.index - 1, column));
            __syncthreads();
        }
        T pivot = a(k, k);
        if (pivot == T(0)) {
            if (!first_zero) first_zero = k + 1;
        } else {
            for (i32 row = k + 1 + thread(); row < n; row += THREADS) a(row, k) = a(row, k) / pivot;
        }
        __syncthreads();
        for (i32 column = k + 1 + thread() / 16; column < n; column += THREADS / 16)
            for (i32 row = k + 1 + thread() % 16; row < n; row += 16)
                a(row, column) = a(row, column) - a(row, k) * a(k, column);
        __syncthreads();
    }
    if (thread() == 0 && p.info) p.info[block()] = first_zero;
}

// A = Q R by Householder reflections, stored as LAPACK does, and B = Q^H B; one block to a matrix.
template <class T> DEVICE void qr(const Solve &p) {
    using R = Real<T>;
    View<T> a = p.a.view<T>(block()), b = p.columns ? p.b.view<T>(block()) : a;
    i32 m = p.m, n = p.n, first_zero = 0;
    for (i32 k = 0; k < m && k < n; k++) {
        T head = a(k, k), tau = 0, diagonal = head;
        Squares<R> tail = {};
        for (i32 row = k + 1 + thread(); row < m; row += THREADS) tail = tail + Squares<R>::of(a(row, k));
        tail = block_sum(tail);
        if (tail.scale != 0 || imaginary(head) != 0) {
            R length = (tail + Squares<R>::of(head)).root();
            diagonal = real(head) < 0 ? length : -length;
            tau = (diagonal - head) / diagonal;
            for (i32 row = k + 1 + thread(); row < m; row += THREADS) a(row, k) = a(row, k) / (head - diagonal);
        }
        if (diagonal == T(0) && !first_zero) first_zero = k + 1;
        if (thread() == 0) {
            a(k, k) = diagonal;
            if (p.tau.address) p.tau.view<T>(block())(k) = tau;
        }
        __syncthreads();
        for (i32 index = k + 1 + thread(); index < n + p.columns; index += THREADS) {
            View<T> target = index < n ? a : b;
            i32 column = index < n ? index : index - n;
            T weight = target(k, column);
            for (i32 row = k + 1; row < m; row++) weight = weight + conjugate(a(row, k)) * target(row, column);
            weight = conjugate(tau) * weight;
            target(k, column) = target(k, column) - weight;
            for (i32 row = k + 1; row < m; row++) target(row, column) = target(row, column) - a(row, k) * weight;
        }
        __syncthreads();
    }
    if (thread() == 0 && p.info) p.info[block()] = first_zero;
}

#define SOLVERS(T)                                        \
    KERNEL substitute_##T(Solve p) { substitute<T>(p); }  \
    KERNEL exchange_##T(Solve p) { exchange<T>(p); }      \
    KERNEL lu_##T(Solve p) { lu<T>(p); }                  \
    KERNEL qr_##T(Solve p) { qr<T>(p); }
SOLVERS(f32)
SOLVERS(f64)
SOLVERS(c32)
SOLVERS(c64)
