// Triangular solves, and factorisations of the small matrices of a batch.
#include "operands.h"
#include "reductions.h"

// Runs `work(batch, column)` for one column of B in each thread.
template <class Work> DEVICE void for_own_column(const Solve &p, Work work) {
    u32 groups = (p.columns + THREADS - 1) / THREADS;
    i64 column = i64(block() % groups) * THREADS + thread();
    if (column < p.columns) work(block() / groups, column);
}

// B = A^-1 B for a small lower triangle. Negative strides make an upper triangle a lower one.
template <class T> DEVICE void substitute(const Solve &p) {
    for_own_column(p, [&](i64 batch, i64 column) {
        View<T> a = view_of<T>(p.a, batch), b = view_of<T>(p.b, batch);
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
        View<T> b = view_of<T>(p.b, batch);
        for (i64 step = 0; step < p.m; step++) {
            i64 row = p.backwards ? p.m - 1 - step : step;
            swap(b(row, column), b(((i32 *)p.pivots)[batch * p.m + row] - 1, column));
        }
    });
}

// P A = L U, one block to a matrix. Without `pivots`, no rows are exchanged.
template <class T> DEVICE void lu(const Solve &p) {
    View<T> a = view_of<T>(p.a, block());
    i32 n = p.n, first_zero = 0;
    for (i32 k = 0; k < n; k++) {
        if (p.pivots) {
            Largest<Real<T>> best = {};
            for (i32 row = k + thread(); row < n; row += THREADS) best = best + Largest<Real<T>>{abs1(a(row, k)), row + 1};
            best = block_sum(best);
            if (thread() == 0) ((i32 *)p.pivots)[i64(block()) * n + k] = best.index;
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
    if (thread() == 0 && p.info) ((i32 *)p.info)[block()] = first_zero;
}

// A = Q R by Householder reflections, stored as LAPACK does, and B = Q^H B; one block to a matrix.
template <class T> DEVICE void qr(const Solve &p) {
    using R = Real<T>;
    View<T> a = view_of<T>(p.a, block()), b = p.columns ? view_of<T>(p.b, block()) : a;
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
            if (p.tau.address) view_of<T>(p.tau, block())(k) = tau;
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
    if (thread() == 0 && p.info) ((i32 *)p.info)[block()] = first_zero;
}
