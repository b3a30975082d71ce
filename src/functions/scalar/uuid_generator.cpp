#include "functions/scalar/uuid_generator.hpp"

#include <fmt/format.h>

#include <array>
#include <span>

namespace tenon {
namespace {

/// A seed sequence with the Mersenne Twister's `init_by_array`, which Apache Commons Math uses.
struct ArraySeed {
  using result_type = std::uint32_t;

  void generate(std::uint32_t* begin, std::uint32_t* end) const {
    const std::span state(begin, end);
    const auto mix_previous = [&](std::size_t index) { return state[index - 1] ^ state[index - 1] >> 30; };
    state[0] = 19'650'218;
    for (std::uint32_t i = 1; i < state.size(); ++i) state[i] = 1'812'433'253 * mix_previous(i) + i;
    std::uint32_t index = 1;
    const auto store_next = [&](std::uint32_t value) {
      state[index] = value;
      if (++index < state.size()) return;
      state[0] = value;
      index = 1;
    };
    for (std::uint32_t i = 0; i < state.size(); ++i)
      store_next((state[index] ^ mix_previous(index) * 1'664'525) + key[i % 2] + i % 2);
    for (std::uint32_t i = 1; i < state.size(); ++i)
      store_next((state[index] ^ mix_previous(index) * 1'566'083'941) - index);
    state[0] = 0x8000'0000;
  }

  std::array<std::uint32_t, 2> key;
};

std::mt19937 make_twister(std::int64_t seed) {
  ArraySeed sequence{.key = {static_cast<std::uint32_t>(seed >> 32), static_cast<std::uint32_t>(seed)}};
  return std::mt19937(sequence);
}

}  // namespace

UuidGenerator::UuidGenerator(std::int64_t seed) : random_(make_twister(seed)) {}

std::string UuidGenerator::generate_uuid() {
  const std::array words{random_(), random_(), random_(), random_()};
  return fmt::format("{:08x}-{:04x}-4{:03x}-{:04x}-{:04x}{:08x}", words[0], words[1] >> 16, words[1] & 0xFFF,
                     0x8000 | (words[2] >> 16 & 0x3FFF), words[2] & 0xFFFF, words[3]);
}

}  // namespace tenon
