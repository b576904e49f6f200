#pragma once

#include <optional>
#include <span>

namespace jobwatt::views::compare {

/// How the mean of B differs from that of A, as parts of A's.
struct Difference {
  double change = 0;
  std::optional<double> margin;  ///< Nothing with fewer than two values a side.

  bool is_shown() const { return margin && (change > *margin || change < -*margin); }
};

/// By Welch's t, which lets the two vary differently. Nothing if a side is empty or A's mean is 0.
std::optional<Difference> difference_of(std::span<const double> a, std::span<const double> b,
                                        double confidence = 0.95);

}  // namespace jobwatt::views::compare
