#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "compat/ear/jobs.hpp"
#include "compat/ear/span_means.hpp"

namespace jobwatt::compat::ear {

/// Picks one figure of a row.
struct FigureSelector {
  std::function<double(const RowFigures&)> of;
  bool is_count = false;  ///< Over the row's time, rather than a mean. Its levels are per second.

  static FigureSelector node(Column column);
  static FigureSelector gpu(int number, GpuColumn column);
};

/// An apps row with its loops, or either alone, at its place in time. It points into the rows.
struct Application {
  struct Window {
    analysis::Span span;
    const RowFigures* figures;
  };

  AppId id;
  const AppRow* row = nullptr;
  analysis::Span span;
  bool has_clock = false;  ///< Otherwise it only follows the step before it.
  std::vector<Window> windows;

  /// "step-1", "batch", "step-0-app-4711".
  std::string name() const;
  /// The batch script's row and its kin, which contain every other on their node.
  bool encloses() const { return row != nullptr && row->by_daemon && id.spans_job(); }
  /// As its loops have it.
  SpanMeans sampled(const FigureSelector& metric) const;
  /// What its apps row comes to; 0 without one.
  double total(const FigureSelector& metric) const;
  /// The shape of the first, with the sum of the second.
  SpanMeans levels(const FigureSelector& metric) const;
};

/// By step, without rows that repeat others. Those that give no stretch of time are left out, with
/// a notice that says why.
std::vector<Application> applications_of(const NodeRows& node,
                                         std::vector<recording::Notice>& notices);

}  // namespace jobwatt::compat::ear
