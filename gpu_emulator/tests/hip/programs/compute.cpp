// Checks the kernels of compute.hip against the CPU.

#include <algorithm>
#include <limits>

#include "expressions.h"
#include "host.h"

namespace {

constexpr u32 GROUPS = 6, ITEMS = GROUPS * 256;

u64 random_integer() {
  constexpr u64 edges[] = {0, 1, 2, ~0ull, 0x7f, 0x8000, 0x7fffffff, 0x80000000, 1ull << 63};
  switch (random_bits() % 4) {
    case 0: return edges[random_bits() % std::size(edges)];
    case 1: return i64(random_bits()) >> random_bits() % 64;
    default: return random_bits();
  }
}

// Edge values, everyday values, and any bits at all but for signalling NaNs.
template <class T> u64 random_float() {
  constexpr f64 edges[] = {0.0, -0.0, 1, -1, 0.5, 2.5, INFINITY, -INFINITY, NAN, 6e-8, 1e-40, 1e-310};
  Slot<T> slot{};
  switch (random_bits() % 4) {
    case 0: slot.value = T(edges[random_bits() % std::size(edges)]); break;
    case 1: slot.value = from_slot<T>(random_bits()); break;
    default: slot.value = T(ldexp(i64(random_bits()), int(random_bits() % 12) - 68));
  }
  if (slot.value != slot.value) slot.value = T(NAN);
  return slot.bits;
}

template <class T> u64 bits_of(T value) {
  u64 bits = 0;
  return memcpy(&bits, &value, sizeof value), bits;
}

template <class T> bool agree(T actual, T expected, u64 error) {
  if (actual != actual || expected != expected) return actual != actual && expected != expected;
  u64 x = bits_of(actual), y = bits_of(expected);
  return MAX(x, y) - MIN(x, y) <= error || (error > 0 && actual == expected);
}

template <class T, class Function>
bool check(const char* text, u64 error, const Operands* operands, const u64* results, Function f) {
  for (u32 i = 0; i < ITEMS; i++) {
    WITH_OPERANDS(T, operands[i]);
    T actual = from_slot<T>(results[i]), expected = f(a, b, c);
    if (!agree(actual, expected, error)) {
      fprintf(stderr, "%s with a=%#lx b=%#lx c=%#lx is %#lx, not %#lx\n", text, bits_of(a),
              bits_of(b), bits_of(c), bits_of(actual), bits_of(expected));
      return false;
    }
  }
  return true;
}

void expressions() {
  std::vector<Operands> operands(ITEMS);
  for (auto& [sets] : operands) {
    for (int i = 0; i < 3; i++) {
      sets[0][i] = random_float<f16>();
      sets[1][i] = random_float<f32>();
      sets[2][i] = random_float<f64>();
      sets[3][i] = random_integer();
    }
  }
#define CASE(T, error, expression) +1
  constexpr size_t count = CASES;
#undef CASE
  u64* device = zeros<u64>(count * ITEMS);
  launch("expressions", {GROUPS, 256}, upload(operands), device);
  std::vector<u64> results = download(device, count * ITEMS);
  size_t index = 0, right = 0;
#define CASE(T, error, expression)                                                                 \
  right += check<T>(#T ": " #expression, error, operands.data(), &results[ITEMS * index++],        \
                    [](T a, T b, T c) { return T(expression); });
  CASES
  EXPECT(right == count);
}

// Runs a kernel that changes random words in place, and `reference` on a copy of them.
template <class Function> void in_place(const char* kernel, u32 item_bytes, Function reference) {
  Words words = random_words(ITEMS * item_bytes / 4);
  u32* device = upload(words);
  launch(kernel, {GROUPS, 256, 1024}, device);
  reference(words);
  expect(download(device, words.size()) == words, kernel, __FILE__, __LINE__);
}

void each_word(const char* kernel, u32 (*reference)(u32)) {
  in_place(kernel, 4, [&](Words& words) {
    for (u32& word : words) word = reference(word);
  });
}

template <size_t bytes> void reverse(const char* kernel) {
  struct Element {
    char data[bytes];
  };
  in_place(kernel, bytes, [](Words& words) {
    auto* elements = reinterpret_cast<Element*>(words.data());
    for (u32 i = 0; i < ITEMS; i += 256) std::reverse(elements + i, elements + i + 256);
  });
}

void lds() {
  in_place("sort", 4, [](Words& words) {
    for (u32 i = 0; i < ITEMS; i += 256) std::sort(&words[i], &words[i] + 256);
  });
  reverse<1>("reverse_1");
  reverse<2>("reverse_2");
  reverse<8>("reverse_8");
  reverse<12>("reverse_12");
  reverse<16>("reverse_16");
}

// Prints the wave size.
void shuffles() {
  Words words = random_words(ITEMS);
  words[0] &= ~2u;
  u32* device = zeros<u32>(8 * ITEMS);
  launch("shuffles", {GROUPS, 256}, upload(words), device);
  Words results = download(device, 8 * ITEMS);
  u32 wave_size = results[7];
  printf("wave%u\n", wave_size);
  for (u32 i = 0; i < ITEMS; i++) {
    const u32 *half = &words[i & ~31], *wave = &words[i - i % wave_size], *out = &results[8 * i];
    u32 sum = 0;
    for (u32 lane = 0; lane < 32; lane++) sum += half[lane];
    EXPECT(out[0] == sum);
    EXPECT(out[1] == half[words[i] % 32]);
    EXPECT(out[2] == words[i % 16 < 3 ? i : i - 3]);
    EXPECT(out[3] == (i % 16 < 2 ? 7 : words[i - 2]));
    EXPECT(out[4] == words[i ^ 16]);
    EXPECT(out[5] == wave[5]);
    EXPECT(out[6] == std::count_if(wave, wave + wave_size, [](u32 word) { return word & 1; }));
    auto first = std::find_if(wave, wave + wave_size, [](u32 word) { return word & 2; });
    EXPECT(out[7] == (words[i] & 2 ? *first : wave_size));
  }
}

void atomics() {
  Words words = random_words(ITEMS);
  Totals expected = no_totals(), *device = upload(std::vector(2, expected));
  launch("atomics", {GROUPS, 256}, upload(words), device);
  for (u32 word : words) {
    Totals part = totals_of(word);
    expected.sum += part.sum;
    expected.parity ^= part.parity;
    expected.any |= part.any;
    expected.largest = MAX(expected.largest, part.largest);
    expected.smallest = MIN(expected.smallest, part.smallest);
    expected.product *= part.product;
    expected.float_sum += part.float_sum;
    expected.wide_sum += part.wide_sum;
    expected.double_sum += part.double_sum;
  }
  expected.wrapping = ITEMS % 1000;
  for (Totals totals : download(device, 2)) EXPECT(memcmp(&totals, &expected, sizeof totals) == 0);
}

void print() {
  launch("print", {2, 64});
  HIP(hipDeviceSynchronize());
}

void scratch() {
  each_word("scratch", wander);
  each_word("flat", [](u32 word) { return word % 3 == 0 ? word * 5 + 203 : word + (word % 3 == 1 ? 1003 : 215); });
}

void calls() { each_word("calls", call_around); }

void all_but_expressions() {
  for (auto part : {lds, shuffles, atomics, scratch, calls, print}) part();
}

void everything() { all_but_expressions(), expressions(); }

}  // namespace

int main(int, char** argv) {
  return run_scenario(argv, {SCENARIO(everything), SCENARIO(all_but_expressions),
                             SCENARIO(expressions), SCENARIO(lds), SCENARIO(shuffles),
                             SCENARIO(atomics), SCENARIO(scratch), SCENARIO(calls), SCENARIO(print)});
}
