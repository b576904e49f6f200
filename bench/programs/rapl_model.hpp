#pragma once

#include <array>
#include <cstdint>
#include <random>
#include <string_view>

namespace jobwatt {

/// A RAPL domain of a node with two Intel sockets.
struct Zone {
  std::string_view folder;
  std::string_view name;
  std::string_view device;  ///< What jobwatt calls it.
  std::uint64_t step_nj;
  double busy_watts;

  /// The register has 32 bits, and the kernel scales it to whole microjoules.
  std::int64_t microjoules(double joules) const {
    const auto steps = static_cast<std::uint64_t>(joules * 1e9 / static_cast<double>(step_nj));
    return static_cast<std::int64_t>((steps & 0xFFFF'FFFF) * step_nj / 1000);
  }
  std::int64_t range_uj() const { return static_cast<std::int64_t>(0xFFFF'FFFF * step_nj / 1000); }
  /// A counter that starts here wraps within a minute.
  double joules_before_wrap() const {
    return static_cast<double>(range_uj()) * 1e-6 - 20 * busy_watts;
  }
};

inline constexpr auto zones = std::to_array<Zone>({
    {"intel-rapl:0", "package-0", "package-0", 61'035, 200},
    {"intel-rapl:0:0", "core", "core-0", 61'035, 150},
    {"intel-rapl:0:1", "dram", "dram-0", 15'300, 20},
    {"intel-rapl:1", "psys", "psys", 1'000'000'000, 520},
    {"intel-rapl:2", "package-1", "package-1", 61'035, 180},
    {"intel-rapl:2:0", "dram", "dram-1", 15'300, 15},
});

/// How busy a node is, from 0 to 1: phases of about a second, with 5% of noise on every look.
class Load {
 public:
  explicit Load(unsigned seed) : random_(seed) {}

  void advance(double seconds) {
    if (between(0, 1) < seconds) level_ = between(0.4, 1);
  }
  double look() { return level_ * between(0.95, 1.05); }
  double between(double low, double high) {
    return std::uniform_real_distribution(low, high)(random_);
  }

 private:
  std::mt19937_64 random_;
  double level_ = 0.8;
};

}  // namespace jobwatt
