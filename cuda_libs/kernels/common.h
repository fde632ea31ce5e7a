// What every kernel shares. The structures are mirrored in src/blas/operand.rs.
// These files are compiled by clang to PTX, with no CUDA header or library.
#pragma once

#define DEVICE __attribute__((device, always_inline)) inline
#define SHARED __attribute__((shared))
#define KERNEL extern "C" __attribute__((global, launch_bounds(THREADS))) void

using i32 = int;
using u32 = unsigned;
using i64 = long long;
using i8 = signed char;
using f16 = _Float16;
using bf16 = __bf16;
using f32 = float;
using f64 = double;

// Every kernel runs in one-dimensional blocks of at most this size, on a one-dimensional grid.
constexpr u32 THREADS = 256;

DEVICE u32 thread() { return __nvvm_read_ptx_sreg_tid_x(); }
DEVICE u32 block() { return __nvvm_read_ptx_sreg_ctaid_x(); }
DEVICE u32 blocks() { return __nvvm_read_ptx_sreg_nctaid_x(); }

template <class R> struct Complex {
    R re, im;
    Complex() = default;
    DEVICE Complex(R re, R im = 0) : re(re), im(im) {}
    DEVICE Complex operator+(Complex b) const { return {re + b.re, im + b.im}; }
    DEVICE Complex operator-(Complex b) const { return {re - b.re, im - b.im}; }
    DEVICE Complex operator*(Complex b) const { return {re * b.re - im * b.im, re * b.im + im * b.re}; }
    DEVICE bool operator==(Complex b) const { return re == b.re && im == b.im; }
    // Scaled first, so that the divisor's squares neither overflow nor vanish.
    DEVICE Complex operator/(Complex b) const {
        R scale = __builtin_elementwise_abs(b.re) + __builtin_elementwise_abs(b.im);
        Complex a = {re / scale, im / scale}, unit = {b.re / scale, -b.im / scale};
        Complex product = a * unit;
        R norm = unit.re * unit.re + unit.im * unit.im;
        return {product.re / norm, product.im / norm};
    }
};
using c32 = Complex<f32>;
using c64 = Complex<f64>;

template <class T> DEVICE T real(T x) { return x; }
template <class R> DEVICE R real(Complex<R> x) { return x.re; }
template <class T> DEVICE T imaginary(T) { return 0; }
template <class R> DEVICE R imaginary(Complex<R> x) { return x.im; }
template <class T> DEVICE T conjugate(T x) { return x; }
template <class R> DEVICE Complex<R> conjugate(Complex<R> x) { return {x.re, -x.im}; }
template <class T> using Real = decltype(real(T()));

// BLAS's cheap magnitude.
template <class T> DEVICE Real<T> abs1(T x) {
    return __builtin_elementwise_abs(real(x)) + __builtin_elementwise_abs(imaginary(x));
}

// One matrix of a batch. Two strides express every layout, transposition and vector increment.
template <class T> struct View {
    T *first;
    i64 row_stride, column_stride;
    bool conjugated;
    DEVICE T &operator()(i64 row, i64 column = 0) const { return first[row * row_stride + column * column_stride]; }
    DEVICE T get(i64 row, i64 column = 0) const {
        T value = (*this)(row, column);
        return conjugated ? conjugate(value) : value;
    }
};

struct Matrices {
    void *address;  // of the first matrix, or if `indirect` of an array with a pointer to each
    i64 offset, row_stride, column_stride, batch_stride;  // in elements
    u32 indirect, conjugated;
    template <class T> DEVICE View<T> view(i64 batch = 0) const {
        T *base = indirect ? ((T **)address)[batch] : (T *)address + batch * batch_stride;
        return {base + offset, row_stride, column_stride, conjugated != 0};
    }
};

// A factor such as alpha: on the device, or else passed along.
struct Scalar {
    enum Form : u32 { SAME, HALF, REAL_PART };
    const void *address;
    unsigned long long bytes[2];
    Form form;
    template <class T> DEVICE T as() const {
        T value;
        if (address) return *(const T *)address;
        __builtin_memcpy(&value, bytes, sizeof value);
        return value;
    }
    template <class T> DEVICE T get() const {
        return form == HALF ? T(Real<T>(as<f16>())) : form == REAL_PART ? T(as<Real<T>>()) : as<T>();
    }
};

// Combines one value from each thread of the block, in a fixed order; every thread gets the result.
template <class T, class Combine> DEVICE T across_block(T value, Combine combine) {
    SHARED T values[THREADS];
    values[thread()] = value;
    for (u32 half = THREADS / 2; half; half /= 2) {
        __syncthreads();
        if (thread() < half) values[thread()] = combine(values[thread()], values[thread() + half]);
    }
    __syncthreads();
    value = values[0];
    __syncthreads();
    return value;
}

template <class T> DEVICE T block_sum(T value) {
    return across_block(value, [](T a, T b) { return a + b; });
}

// A sum of squares kept as scale² × sum, which cannot overflow or vanish while its root can be represented.
template <class R> struct Squares {
    R scale, sum;
    DEVICE Squares operator+(Squares b) const {
        if (scale == b.scale) return {scale, sum + b.sum};
        Squares large = scale < b.scale ? b : *this, small = scale < b.scale ? *this : b;
        R ratio = small.scale / large.scale;
        return {large.scale, large.sum + small.sum * ratio * ratio};
    }
    template <class T> DEVICE static Squares of(T x) {
        Squares re = {__builtin_elementwise_abs(real(x)), 1};
        if constexpr (sizeof(T) == sizeof(R)) return re;
        return re + Squares{__builtin_elementwise_abs(imaginary(x)), 1};
    }
    DEVICE R root() const { return scale * __builtin_elementwise_sqrt(sum); }
};

// The largest value and the first place that holds it; an index of 0 is no place.
template <class R> struct Largest {
    R value;
    i64 index;
    DEVICE Largest operator+(Largest b) const {
        bool better = b.value > value || (b.value == value && b.index < index);
        return b.index && (!index || better) ? b : *this;
    }
};
