#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "compat/ear/jobs.hpp"
#include "compat/ear/levels.hpp"

namespace jobwatt::ear {

/// Picks one figure of a row.
struct Metric {
  std::function<double(const Figures&)> of;
  bool is_count = false;  ///< Over the row's time, rather than a mean. Its levels are per second.

  static Metric node(Column column);
  static Metric gpu(int number, GpuColumn column);
};

/// An apps row with its loops, or either alone, at its place in time. It points into the rows.
struct Application {
  struct Window {
    Span span;
    const Figures* figures;
  };

  AppId id;
  const AppRow* row = nullptr;
  Span span;
  bool has_clock = false;  ///< Otherwise it only follows the step before it.
  std::vector<Window> windows;

  /// "step-1", "batch", "step-0-app-4711".
  std::string name() const;
  /// The batch script's row and its kin, which contain every other on their node.
  bool encloses() const { return row != nullptr && row->by_daemon && id.spans_job(); }
  /// As its loops have it.
  Levels sampled(const Metric& metric) const;
  /// What its apps row comes to; 0 without one.
  double total(const Metric& metric) const;
  /// The shape of the first, with the sum of the second.
  Levels levels(const Metric& metric) const;
};

/// By step, without rows that repeat others. Those that give no stretch of time are left out, with
/// a notice that says why.
std::vector<Application> applications_of(const NodeRows& node, std::vector<Notice>& notices);

}  // namespace jobwatt::ear
