#pragma once

#include <algorithm>
#include <string_view>

#include "analysis/run_summary.hpp"

namespace jobwatt::analysis {

inline constexpr std::string_view codecarbon_launcher = "codecarbon";

/// Such a run has totals and no power readings, and its estimates are CodeCarbon's and not ours.
inline bool is_from_codecarbon(const recording::Header& header) {
  return header.run.launcher == codecarbon_launcher;
}

/// One that rests on our power curve.
inline bool has_own_estimate(const NodeSummary& node) {
  return node.energy.estimated && !is_from_codecarbon(node.header);
}

inline bool has_own_estimate(const RunSummary& run) {
  return std::ranges::any_of(run.nodes, [](const auto& node) { return has_own_estimate(node); });
}

inline bool has_codecarbon_estimate(const RunSummary& run) {
  return std::ranges::any_of(run.nodes, [](const NodeSummary& node) {
    return node.energy.estimated && is_from_codecarbon(node.header);
  });
}

}  // namespace jobwatt::analysis
