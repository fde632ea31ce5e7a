// Expressions that both the GPU and the CPU evaluate, over operands a, b and c of one type.
//
// CASE(type, allowed error in units in the last place, expression). An error of 0 asks for the same
// bits; any NaN equals any other. The bounds for libm are OpenCL's, which AMD's library keeps.
#pragma once

#include <math.h>
#include <stdint.h>

using u8 = uint8_t;
using i8 = int8_t;
using u16 = uint16_t;
using i16 = int16_t;
using u32 = uint32_t;
using i32 = int32_t;
using u64 = uint64_t;
using i64 = int64_t;
using f16 = _Float16;
using f32 = float;
using f64 = double;

#define BITS(type, value) __builtin_bit_cast(type, value)
#define MIN(x, y) ((x) < (y) ? (x) : (y))
#define MAX(x, y) ((x) > (y) ? (x) : (y))

#define SMALL_INTEGER_CASES(T)                                                                     \
  CASE(T, 0, a + b) CASE(T, 0, a - b) CASE(T, 0, u32(a) * u32(b) + c) CASE(T, 0, a >> (b & 7))     \
  CASE(T, 0, u32(a) << (b & 7)) CASE(T, 0, MIN(a, b)) CASE(T, 0, MAX(MAX(a, b), c))                \
  CASE(T, 0, b ? a / b : c) CASE(T, 0, a <= b ? b : c)

#define INTEGER_CASES(U, I, width)                                                                 \
  CASE(U, 0, a + b + c) CASE(U, 0, a - b) CASE(U, 0, a * b + c) CASE(U, 0, b ? a / b : c)          \
  CASE(U, 0, b ? a % b : c) CASE(I, 0, b && b != -1 ? a / b : c)                                   \
  CASE(I, 0, b && b != -1 ? a % b : c) CASE(U, 0, a / 7 + b % 1000) CASE(I, 0, a / 13 ^ b % 24)    \
  CASE(U, 0, a << b % width) CASE(U, 0, a >> b % width) CASE(I, 0, a >> (b & (width - 1)))         \
  CASE(U, 0, (a & b) | (~a & c)) CASE(U, 0, ~(a ^ b) ^ c) CASE(U, 0, (a << 3) + b)                 \
  CASE(U, 0, (a >> 5 & 0x3ff) | b << 10) CASE(I, 0, I(U(a) << 7) >> 19)                            \
  CASE(U, 0, __builtin_rotateleft##width(a, b)) CASE(U, 0, __builtin_bitreverse##width(a))         \
  CASE(U, 0, __builtin_bswap##width(a)) CASE(U, 0, __builtin_popcountg(a) + b)                     \
  CASE(U, 0, __builtin_clzg(a, width)) CASE(U, 0, __builtin_ctzg(a, width))                        \
  CASE(U, 0, MIN(MIN(a, b), c)) CASE(I, 0, MAX(MIN(a, b), MIN(MAX(a, b), c)))                      \
  CASE(I, 0, MIN(MAX(a, -100), 1000)) CASE(I, 0, a < 0 ? 0 - U(a) : U(a))                          \
  CASE(U, 0, __builtin_elementwise_add_sat(a, b)) CASE(I, 0, __builtin_elementwise_sub_sat(a, b))  \
  CASE(I, 0, (a < b) + 2 * (a == c) + 4 * (U(b) >= U(c)))                                          \
  CASE(U, 0, BITS(u32, f32(a))) CASE(I, 0, BITS(u32, f32(a)))                                      \
  CASE(U, 0, BITS(u64, f64(a)) >> (64 - width)) CASE(I, 0, BITS(u64, f64(a)) >> (64 - width))

#define BASIC_FLOAT_CASES(T)                                                                       \
  CASE(T, 0, a + b) CASE(T, 0, a - b) CASE(T, 0, -a * b) CASE(T, 0, a / b)                         \
  CASE(T, 0, __builtin_elementwise_fma(a, b, c)) CASE(T, 0, __builtin_elementwise_sqrt(a))         \
  CASE(T, 0, __builtin_elementwise_abs(a) - b) CASE(T, 0, __builtin_elementwise_copysign(a, b))    \
  CASE(T, 1, __builtin_elementwise_minnum(a, b)) CASE(T, 1, __builtin_elementwise_maxnum(a, b))    \
  CASE(T, 0, __builtin_elementwise_floor(a)) CASE(T, 0, __builtin_elementwise_ceil(a))             \
  CASE(T, 0, __builtin_elementwise_trunc(a)) CASE(T, 0, __builtin_elementwise_roundeven(a))        \
  CASE(T, 0, a < b ? b : c) CASE(T, 0, !(a >= b) ? a : c) CASE(T, 0, a != b ? c : b)               \
  CASE(T, 0, __builtin_isnan(a) + 2 * __builtin_isinf(b) + 4 * __builtin_isnormal(c))              \
  CASE(T, 0, f16(a)) CASE(T, 0, f32(a)) CASE(T, 0, a > -30000 && a < 30000 ? i32(a) : 7)           \
  CASE(T, 0, a >= 0 && f64(a) < 4e9 ? u32(a) % 1999 : 7)                                           \
  CASE(T, 0, f64(a) > -9e18 && f64(a) < 9e18 ? i64(a) % 1999 : 7)

#define LIBM_CASES(T, f)                                                                           \
  CASE(T, 4, sin##f(a)) CASE(T, 4, cos##f(a)) CASE(T, 5, tan##f(a)) CASE(T, 4, asin##f(a))         \
  CASE(T, 6, atan2##f(a, b)) CASE(T, 3, exp##f(a)) CASE(T, 3, exp2##f(a)) CASE(T, 3, expm1##f(a))  \
  CASE(T, 3, log##f(a)) CASE(T, 3, log2##f(a)) CASE(T, 2, log1p##f(a)) CASE(T, 16, pow##f(a, b))   \
  CASE(T, 5, tanh##f(a)) CASE(T, 4, cbrt##f(a)) CASE(T, 16, erf##f(a)) CASE(T, 4, hypot##f(a, b))  \
  CASE(T, 0, fmod##f(a, b)) CASE(T, 0, round##f(a)) CASE(T, 0, logb##f(a))                         \
  CASE(T, 0, ldexp##f(a, b > -200 && b < 200 ? int(b) : -130))

#define CASES                                                                                      \
  SMALL_INTEGER_CASES(u8) SMALL_INTEGER_CASES(i8) SMALL_INTEGER_CASES(u16)                         \
  SMALL_INTEGER_CASES(i16) INTEGER_CASES(u32, i32, 32) INTEGER_CASES(u64, i64, 64)                 \
  CASE(u32, 0, u64(a) * b >> 32) CASE(i32, 0, i64(a) * b >> 32)                                    \
  CASE(u32, 0, (a & 0xffffff) * (b & 0xffffff) + c) CASE(i32, 0, i16(a) * i8(b >> 8))              \
  CASE(u32, 0, (a & 0xff00ff00) | (b >> 8 & 0xff) | (c << 16 & 0xff0000))                          \
  CASE(u32, 0, BITS(u32, f32(a >> 16 & 0xff))) CASE(u64, 0, __uint128_t(a) * b >> 64)              \
  BASIC_FLOAT_CASES(f16) BASIC_FLOAT_CASES(f32) BASIC_FLOAT_CASES(f64)                             \
  CASE(f16, 0, __builtin_fmaf(a, b, c) < 1 ? a : b)                                                \
  CASE(u32, 0, packed_fma(a & 0xbfffbfff, b & 0xbfffbfff, c & 0xbfffbfff))                         \
  CASE(u32, 0, packed_integers(a, b, c)) LIBM_CASES(f32, f) LIBM_CASES(f64, )

#ifdef __HIP__
#define SHARED_FUNCTION __device__ inline
#else
#define SHARED_FUNCTION inline
#endif

SHARED_FUNCTION u32 packed_fma(u32 a, u32 b, u32 c) {
  using Pair = f16 __attribute__((vector_size(4)));
  return BITS(u32, __builtin_elementwise_fma(BITS(Pair, a), BITS(Pair, b), BITS(Pair, c)));
}

SHARED_FUNCTION u32 packed_integers(u32 a, u32 b, u32 c) {
  using Pair = u16 __attribute__((vector_size(4)));
  Pair product = BITS(Pair, a) * BITS(Pair, b) - (BITS(Pair, c) >> 3);
  return BITS(u32, __builtin_elementwise_max(product, BITS(Pair, c)));
}

// Every operand and result has a slot of 64 bits.
template <class T> union Slot {
  u64 bits;
  T value;
};

template <class T> SHARED_FUNCTION T from_slot(u64 bits) { return Slot<T>{bits}.value; }

// The operands of one lane: for each size of float its own, and integers share the fourth set.
struct Operands {
  u64 sets[4][3];
};

template <class T> constexpr int operand_set = 3;
template <> constexpr int operand_set<f16> = 0;
template <> constexpr int operand_set<f32> = 1;
template <> constexpr int operand_set<f64> = 2;

#define WITH_OPERANDS(T, operands)                                                                 \
  const u64* set = (operands).sets[operand_set<T>];                                                \
  [[maybe_unused]] T a = from_slot<T>(set[0]), b = from_slot<T>(set[1]), c = from_slot<T>(set[2])

SHARED_FUNCTION u32 mix(u32 x) { return (x ^ x >> 15) * 0x2c1b3c6d; }

// Each lane takes its own path through loops, a switch and an array that it indexes at random.
SHARED_FUNCTION u32 wander(u32 seed) {
  u32 words[97];
  u8 bytes[61];
  for (u32 i = 0; i < 97; i++) words[i] = mix(seed + i);
  for (u32 i = 0; i < 61; i++) bytes[i] = seed >> i % 23;
  for (u32 steps = seed % 40; steps > 0; steps--) {
    u32& word = words[seed % 97];
    switch (seed >> 8 & 3) {
      case 0: word += bytes[seed % 61]; break;
      case 1: bytes[word % 61] ^= seed; break;
      case 2: if (word % 11 == 0) return word; [[fallthrough]];
      default: word ^= words[word % 97];
    }
    seed = mix(seed + word);
  }
  return seed + words[seed % 97] + bytes[seed % 61];
}

// Real calls: recursion, and a pointer that differs between lanes.
SHARED_FUNCTION __attribute__((noinline)) u32 branch_out(u32 depth, u32 seed) {
  if (depth == 0) return seed;
  return mix(branch_out(depth - 1, seed + 1)) ^ branch_out(depth / 2, mix(seed)) >> 1;
}

SHARED_FUNCTION __attribute__((noinline)) u32 blend(u32 x, u32 y) { return mix(x) - y; }

SHARED_FUNCTION u32 call_around(u32 seed) {
  u32 (*volatile callee)(u32, u32) = seed & 64 ? branch_out : blend;
  return callee(seed % 6, seed);
}

// What the atomics accumulate. The floats are small whole numbers, so their order does not matter.
struct Totals {
  u32 sum, parity, any, largest;
  i32 smallest;
  u32 wrapping, product;
  f32 float_sum;
  unsigned long long wide_sum;
  f64 double_sum;
};

SHARED_FUNCTION Totals no_totals() { return {0, 0, 0, 0, 0, 0, 1, 0, 0, 0}; }

SHARED_FUNCTION Totals totals_of(u32 word) {
  return {word, word, 1u << word % 29, word, i32(word), 0, word | 1, f32(word % 9), u64(word) << 9, f64(word)};
}
