// What both sides of the benchmark share: a convolution's arguments, its operands and the check of its result.
#pragma once

#include <array>
#include <cstring>

#include "../product_check.h"

enum Direction { FORWARD, BACKWARD_DATA, BACKWARD_FILTER };
enum Tensor { X, W, Y };

// From the arguments `f32|f16 DIRECTION BATCH INPUTS SIDE OUTPUTS TAPS STRIDE`. Images and filters are square, in NCHW.
struct Problem {
    bool is_half;
    int direction, batch, inputs, side, outputs, taps, stride, padding, places;

    Problem(int count, char **words) {
        require(count > 8, "there are eight arguments");
        is_half = strcmp(words[1], "f16") == 0;
        words += 2;
        for (int *field : {&direction, &batch, &inputs, &side, &outputs, &taps, &stride}) *field = atoi(*words++);
        padding = taps / 2;
        places = (side + 2 * padding - taps) / stride + 1;
    }

    Tensor result() const { return direction == FORWARD ? Y : direction == BACKWARD_DATA ? X : W; }

    std::array<int, 4> sizes(int tensor) const {
        if (tensor == W) return {outputs, inputs, taps, taps};
        return tensor == X ? std::array{batch, inputs, side, side} : std::array{batch, outputs, places, places};
    }

    // Where a tap meets x, along one axis, at a place of y; and the other way round. -1 is nowhere.
    int in_x(int place, int tap) const {
        int at = place * stride + tap - padding;
        return at >= 0 && at < side ? at : -1;
    }
    int in_y(int at, int tap) const {
        int reach = at + padding - tap;
        return reach >= 0 && reach % stride == 0 && reach / stride < places ? reach / stride : -1;
    }
};

// Each direction is a matrix product, of which one factor is x or y unfolded. Winograd's transforms and WMMA both
// round, so an element may first move to the nearest integer.
template <class T> void check(const Problem &p, const std::vector<T> (&tensors)[3]) {
    int window = p.taps * p.taps;
    // A tensor as a matrix with a row for each pixel, and a column for each channel.
    auto by_pixels = [&](Tensor tensor) {
        int channels = p.sizes(tensor)[1], area = p.sizes(tensor)[2] * p.sizes(tensor)[3];
        const T *first = tensors[tensor].data();
        return [=](int pixel, int channel) { return first[(pixel / area * channels + channel) * area + pixel % area]; };
    };
    // The same with a column for each channel and tap, and a row for each pixel of the other tensor.
    auto unfolded = [&](Tensor tensor) {
        int side = p.sizes(tensor)[2], other = p.sizes(tensor == X ? Y : X)[2], channels = p.sizes(tensor)[1];
        std::vector<int> met;
        for (int pixel = 0; pixel < p.batch * other * other; pixel++)
            for (int tap = 0; tap < window; tap++) {
                auto along = [&](int at, int tap) { return tensor == X ? p.in_x(at, tap) : p.in_y(at, tap); };
                int row = along(pixel / other % other, tap / p.taps), column = along(pixel % other, tap % p.taps);
                met.push_back(row < 0 || column < 0 ? -1 : (pixel / other / other * channels * side + row) * side + column);
            }
        const T *first = tensors[tensor].data();
        return [=](int pixel, int term) {
            int at = met[pixel * window + term % window];
            return at < 0 ? T(0) : first[at + term / window * side * side];
        };
    };
    auto turned = [](auto matrix) { return [=](int row, int column) { return matrix(column, row); }; };
    auto rounded = [](auto matrix) { return [=](int row, int column) { return std::round(float(matrix(row, column))); }; };
    int terms = p.inputs * window, pixels = p.batch * p.places * p.places;
    auto filters = [&](int output, int term) { return tensors[W][output * terms + term]; };
    auto backwards = [&](int term, int input) { return filters(term / window, input * window + term % window); };
    switch (p.direction) {
    case FORWARD:
        return check_product(pixels, p.outputs, terms, false, unfolded(X), turned(filters), rounded(by_pixels(Y)));
    case BACKWARD_DATA:
        pixels = p.batch * p.side * p.side;
        return check_product(pixels, p.inputs, p.outputs * window, false, unfolded(Y), backwards, rounded(by_pixels(X)));
    default:
        return check_product(p.outputs, terms, pixels, false, turned(by_pixels(Y)), unfolded(X), rounded(filters));
    }
}

// Each side defines these.
void *allocate(size_t bytes);
void copy(void *to, const void *from, size_t bytes);
void convolve(const Problem &p, void *const (&tensors)[3], char **more_arguments);

template <class T> void run(const Problem &p, char **more_arguments) {
    std::vector<T> tensors[3];
    void *addresses[3];
    for (int tensor : {X, W, Y}) {
        auto [n, c, h, w] = p.sizes(tensor);
        tensors[tensor] = factor<T>(n * c * h * w);
        size_t bytes = tensors[tensor].size() * sizeof(T);
        copy(addresses[tensor] = allocate(bytes), tensors[tensor].data(), bytes);
    }
    convolve(p, addresses, more_arguments);
    copy(tensors[p.result()].data(), addresses[p.result()], tensors[p.result()].size() * sizeof(T));
    check(p, tensors);
}

inline void run(int count, char **words) {
    Problem problem(count, words);
    (problem.is_half ? run<_Float16> : run<float>)(problem, words + 9);
}
