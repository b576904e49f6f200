#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jobwatt::analysis {

/// A set of kinds of hardware.
using Coverage = std::uint8_t;
inline constexpr Coverage covers_cpu = 1;
inline constexpr Coverage covers_dram = 2;
inline constexpr Coverage covers_gpu = 4;
/// The whole node, which holds all the others.
inline constexpr Coverage covers_node = 8 | covers_cpu | covers_dram | covers_gpu;

std::vector<std::string> coverage_names(Coverage coverage);

/// Joules, together with how they are known and which hardware they cover.
struct Energy {
  double joules = 0;
  double estimated_joules = 0;  ///< Part of `joules`.
  double below_joules = 0;      ///< The truth may lie this far below...
  double above_joules = 0;      ///< ...and this far above.
  double missing_s = 0;
  Coverage covers = 0;
  bool measured = false;
  bool estimated = false;

  bool available() const { return measured || estimated; }
  bool has_range() const { return below_joules > 0 || above_joules > 0; }
  /// Too small to tell from nothing: only its upper bound says anything.
  bool is_unresolved() const { return above_joules > 0 && joules - below_joules <= 0; }
  std::optional<double> known_joules() const {
    return available() ? std::optional(joules) : std::nullopt;
  }
  double high_joules() const { return joules + above_joules; }
  /// "measured", "estimated", "mixed" or "unavailable".
  std::string_view basis() const;

  /// Other hardware over the same time: the coverage grows.
  void add_hardware(const Energy& other);
  /// Another node, or another time: the coverage is what both have.
  void add_elsewhere(const Energy& other);
  Energy scaled(double factor) const;
};

/// A total by kind of hardware. `other` is what a wider meter saw beyond the rest.
struct Split {
  Energy cpu;
  Energy dram;
  Energy gpu;
  Energy other;

  void add_elsewhere(const Split& more);
};

}  // namespace jobwatt::analysis
