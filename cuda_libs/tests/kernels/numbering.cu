#include "interface.h"

// Each thread makes a number from its place in the grid. A block stores its numbers in `order`.
template <class T> DEVICE void number(const Numbering &p, Order order, u32 rounds) {
    u32 own = 0, count = 1, group = 0, value = p.first;
    for (i32 at = 2; at >= 0; at--) {
        Axis axis = Axis(at);
        own = own * threads(axis) + thread(axis);
        count *= threads(axis);
        group = group * blocks(axis) + block(axis);
        value += p.steps[at] * (block(axis) * threads(axis) + thread(axis));
    }
    for (u32 round = 0; round < rounds; round++) value = (value * value + 1) % 65521;

    T *numbers = dynamic_shared<T>();
    numbers[own] = value;
    __syncthreads();
    ((T *)p.out)[group * count + own] = numbers[order == Order::Backwards ? count - 1 - own : own];
}
