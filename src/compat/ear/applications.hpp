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
  /// Whether it is a row for the whole job, such as the batch script's, which contains every other
  /// on its node.
  bool encloses() const { return row != nullptr && row->by_daemon && id.spans_job(); }
  /// The values that its loops give.
  SpanMeans sampled(const FigureSelector& metric) const;
  /// The integral that its apps row gives; 0 without one.
  double total(const FigureSelector& metric) const;
  /// The `sampled` values, fitted so that they add up to `total`.
  SpanMeans levels(const FigureSelector& metric) const;
};

/// By step, without rows that repeat others. Those that give no span of time are left out, with
/// a notice that says why.
std::vector<Application> applications_of(const NodeRows& node,
                                         std::vector<recording::Notice>& notices);

}  // namespace jobwatt::compat::ear
