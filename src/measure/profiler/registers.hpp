#pragma once

#include <array>
#include <cstdint>

// What unwinding has to know of the architecture. Registers go by their numbers in DWARF.

namespace jobwatt::measure::profiler {

/// `sampled` has the DWARF number of each register in `mask`, in the order of a sample.
struct Architecture {
  std::uint64_t mask;
  std::array<int, 33> sampled;
  int stack_pointer;
  int frame_pointer;
  int program_counter;
  std::uint64_t address_mask;  ///< Above it, a return address may be signed.
};

#if defined(__x86_64__)
inline constexpr Architecture architecture{
    0xff01ff,         {0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15}, 7, 6, 16,
    ~std::uint64_t{0}};
#elif defined(__aarch64__)
inline constexpr Architecture architecture{
    0x1ffffffff,
    {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
     17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32},
    31,
    29,
    32,
    (std::uint64_t{1} << 48) - 1};
#endif

using Registers = std::array<std::uint64_t, 33>;

}  // namespace jobwatt::measure::profiler
