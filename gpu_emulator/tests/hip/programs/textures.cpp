// Checks the kernels of textures.hip against the CPU. HIP makes every descriptor and layout.

#include <algorithm>
#include <array>
#include <cmath>

#include "host.h"

namespace {

using Four = std::array<float, 4>;

constexpr int SIZE[3] = {21, 10, 5}, POINTS = 96;
constexpr hipChannelFormatDesc FOUR_FLOATS = {32, 32, 32, 32, hipChannelFormatKindFloat};

float fraction() { return random_bits() % 4096 / 4096.0f; }

std::vector<Four> random_texels(int count) {
  std::vector<Four> texels(count);
  for (auto& texel : texels) texel = {fraction(), fraction(), fraction(), fraction()};
  return texels;
}

hipResourceDesc array_of(const void* texels, hipChannelFormatDesc format, hipExtent size,
                         unsigned flags = 0) {
  hipResourceDesc resource{.resType = hipResourceTypeArray};
  HIP(hipMalloc3DArray(&resource.res.array.array, &format, size, flags));
  size_t row = size.width * (format.x + format.y + format.z + format.w) / 8;
  hipMemcpy3DParms copy{};
  copy.srcPtr = {const_cast<void*>(texels), row, size.width, size.height};
  copy.dstArray = resource.res.array.array;
  copy.extent = {size.width, size.height, std::max<size_t>(size.depth, 1)};
  copy.kind = hipMemcpyHostToDevice;
  HIP(hipMemcpy3D(&copy));
  return resource;
}

std::vector<Four> fetch(const char* kernel, const hipResourceDesc& resource,
                        const hipTextureDesc& sampling, const std::vector<Four>& places) {
  hipTextureObject_t texture;
  HIP(hipCreateTextureObject(&texture, &resource, &sampling, nullptr));
  Four* out = zeros<Four>(places.size());
  launch(kernel, {1, unsigned(places.size())}, texture, upload(places), out);
  return download(out, places.size());
}

// The texel that an index means, or -1 for the border.
int addressed(int index, int size, hipTextureAddressMode mode) {
  int turned = (index % (2 * size) + 2 * size) % (2 * size);
  switch (mode) {
    case hipAddressModeWrap: return turned % size;
    case hipAddressModeMirror: return std::min(turned, 2 * size - 1 - turned);
    case hipAddressModeClamp: return std::clamp(index, 0, size - 1);
    default: return index >= 0 && index < size ? index : -1;
  }
}

// `at` is in texels. The axes after the first `axes` are not filtered.
Four reference(const std::vector<Four>& texels, int pitch, Four at, int axes,
               hipTextureAddressMode mode, bool filtered) {
  Four sum{};
  for (int corner = 0; corner < 8; corner++) {
    int index[3];
    float weight = 1;
    for (int axis = 0; axis < 3; axis++) {
      bool blended = filtered && axis < axes, upper = corner >> axis & 1;
      float place = at[axis] - (blended ? 0.5f : 0), rest = blended ? place - floorf(place) : 0;
      index[axis] = addressed(floorf(place) + upper, SIZE[axis], mode);
      weight *= index[axis] < 0 ? 0 : upper ? rest : 1 - rest;
    }
    for (int channel = 0; channel < 4 && weight > 0; channel++) {
      sum[channel] += weight * texels[(index[2] * SIZE[1] + index[1]) * pitch + index[0]][channel];
    }
  }
  return sum;
}

// Samples at odd sixteenths of a texel, where the weights are exact and no texel ends.
void check_modes(const char* kernel, const hipResourceDesc& resource,
                 const std::vector<Four>& texels, int pitch, int axes, int layers) {
  for (auto mode :
       {hipAddressModeWrap, hipAddressModeClamp, hipAddressModeMirror, hipAddressModeBorder}) {
    for (auto filter : {hipFilterModePoint, hipFilterModeLinear}) {
      bool normalized = mode == hipAddressModeWrap || mode == hipAddressModeMirror;
      std::vector<Four> places(POINTS), given(POINTS);
      for (int i = 0; i < POINTS; i++) {
        given[i][2] = places[i][2] = i % layers;
        for (int axis = 0; axis < axes; axis++) {
          places[i][axis] = (random_bits() % (16 * SIZE[axis]) + 0.5f) / 8 - SIZE[axis] / 2;
          given[i][axis] = places[i][axis] / (normalized ? SIZE[axis] : 1);
        }
      }
      hipTextureDesc sampling{{mode, mode, mode}, filter};
      sampling.normalizedCoords = normalized;
      auto found = fetch(kernel, resource, sampling, given);
      for (int i = 0; i < POINTS; i++) {
        Four expected = reference(texels, pitch, places[i], axes, mode, filter);
        for (int channel = 0; channel < 4; channel++) {
          EXPECT(fabsf(found[i][channel] - expected[channel]) < 1e-6);
        }
      }
    }
  }
}

void arrays() {
  auto texels = random_texels(SIZE[0] * SIZE[1] * SIZE[2]);
  auto array = [&](size_t depth, unsigned flags) {
    return array_of(texels.data(), FOUR_FLOATS, {SIZE[0], SIZE[1], depth}, flags);
  };
  check_modes("plane", array(0, 0), texels, SIZE[0], 2, 1);
  check_modes("volume", array(SIZE[2], 0), texels, SIZE[0], 3, 1);
  check_modes("layers", array(SIZE[2], hipArrayLayered), texels, SIZE[0], 2, SIZE[2]);
}

// LLVM passes coordinates and gradients as halves where it can see that nothing is lost.
void halves() {
  auto texels = random_texels(SIZE[0] * SIZE[1] * SIZE[2]);
  auto volume = array_of(texels.data(), FOUR_FLOATS, {SIZE[0], SIZE[1], SIZE[2]});
  constexpr auto CLAMP = hipAddressModeClamp;
  std::vector<Four> places = {{3.25, 7.5, 1.75}, {20.5, 0.625, 4}};
  for (auto kernel : {"half_coordinates", "half_gradients", "half_everything"}) {
    auto found = fetch(kernel, volume, {{CLAMP, CLAMP, CLAMP}, hipFilterModeLinear}, places);
    for (int i = 0; i < 2; i++) {
      EXPECT(fabsf(found[i][0] - reference(texels, SIZE[0], places[i], 3, CLAMP, true)[0]) < 1e-6);
    }
  }
}

void pitched() {
  constexpr int PITCH = 32;
  auto texels = random_texels(PITCH * SIZE[1]);
  hipResourceDesc resource{.resType = hipResourceTypePitch2D};
  resource.res.pitch2D = {upload(texels), FOUR_FLOATS, SIZE[0], SIZE[1], PITCH * sizeof(Four)};
  check_modes("plane", resource, texels, PITCH, 2, 1);
}

void linear() {
  auto texels = random_texels(100);
  hipResourceDesc resource{.resType = hipResourceTypeLinear};
  resource.res.linear = {upload(texels), FOUR_FLOATS, texels.size() * sizeof(Four)};
  // HIP gives the length in bytes, so the descriptor reaches far past the last texel.
  auto found = fetch("element", resource, {}, {{0}, {99}, {1600}});
  EXPECT((found == std::vector<Four>{texels[0], texels[99], {}}));
}

// Reads one texel of 1, 2 and 4 channels. HIP picks the format's code.
template <class T> void check_format(hipChannelFormatKind kind, float scale) {
  const T stored[4] = {T(100), T(-27), T(3), T(64)};
  for (int channels : {1, 2, 4}) {
    auto bits = [&](int channel) { return channel < channels ? int(8 * sizeof(T)) : 0; };
    auto array = array_of(stored, {bits(0), bits(1), bits(2), bits(3), kind}, {1, 1, 0});
    hipTextureDesc sampling{.readMode = scale ? hipReadModeNormalizedFloat : hipReadModeElementType};
    Four found = fetch("plane", array, sampling, {{0.5, 0.5}})[0];
    for (int channel = 0; channel < channels; channel++) {
      int32_t word;
      memcpy(&word, &found[channel], 4);
      if (kind == hipChannelFormatKindFloat) {
        EXPECT(found[channel] == float(stored[channel]));
      } else {
        EXPECT(scale ? found[channel] == stored[channel] / scale : word == int32_t(stored[channel]));
      }
    }
  }
}

void formats() {
  for (int fraction : {0, 1}) {
    check_format<uint8_t>(hipChannelFormatKindUnsigned, fraction * 255);
    check_format<int8_t>(hipChannelFormatKindSigned, fraction * 127);
    check_format<uint16_t>(hipChannelFormatKindUnsigned, fraction * 65535);
    check_format<int16_t>(hipChannelFormatKindSigned, fraction * 32767);
  }
  check_format<uint32_t>(hipChannelFormatKindUnsigned, 0);
  check_format<int32_t>(hipChannelFormatKindSigned, 0);
  check_format<_Float16>(hipChannelFormatKindFloat, 0);
  check_format<float>(hipChannelFormatKindFloat, 0);
}

void surface() {
  std::vector<float> values(SIZE[0] * SIZE[1]), found(values.size());
  for (auto& value : values) value = fraction();
  auto resource = array_of(values.data(), {32, 0, 0, 0, hipChannelFormatKindFloat},
                           {SIZE[0], SIZE[1], 0}, hipArraySurfaceLoadStore);
  hipSurfaceObject_t made;
  HIP(hipCreateSurfaceObject(&made, &resource));
  launch("twice", {1, dim3(SIZE[0], SIZE[1])}, made);
  HIP(hipMemcpy2DFromArray(found.data(), 4 * SIZE[0], resource.res.array.array, 0, 0, 4 * SIZE[0],
                           SIZE[1], hipMemcpyDeviceToHost));
  for (auto& value : values) value *= 2;
  EXPECT(found == values);
}

void all_but_halves() {
  for (auto [name, run] : {SCENARIO(arrays), SCENARIO(pitched), SCENARIO(linear), SCENARIO(formats),
                           SCENARIO(surface)}) {
    run();
    puts(name);
  }
}

void everything() {
  all_but_halves();
  halves();
  puts("halves");
}

}  // namespace

int main(int, char** argv) {
  return run_scenario(argv, {SCENARIO(everything), SCENARIO(all_but_halves)});
}
