#pragma once

#include <span>
#include <vector>

#include "analysis/attribution/process_division.hpp"
#include "compat/ear/columns.hpp"

namespace jobwatt::compat::ear {

using analysis::Process;

/// Figures that are being added up over time.
struct RowSums {
  RowFigures sums;     ///< Counts, and everything else times seconds.
  RowFigures known_s;  ///< Of the means that are no shares.

  void add(const RowSums& more);
  RowFigures over(double seconds) const;
};

/// Fills EAR's columns for each process of a node, with its part of those that processes share.
class ColumnDivision {
 public:
  /// All three must outlive it.
  ColumnDivision(const analysis::NodeSummary& node, const analysis::NodeTimeline& timeline,
                 const std::vector<Process>& processes);

  /// A sums for each of the processes that are `present` for all of some `seconds` of an interval.
  std::vector<RowSums> divide(std::size_t interval, double seconds,
                              std::span<const std::size_t> present) const;

 private:
  struct Feed {
    const analysis::Curve* curve;
    double factor = 1;  ///< To EAR's unit.
  };
  using Feeds = std::vector<std::pair<Column, Feed>>;

  Feeds usage_of(std::string_view device) const;
  void add_gpu(int number, std::size_t interval, double seconds, RowSums& sums) const;

  const analysis::NodeTimeline& timeline_;
  analysis::ProcessDivision division_;
  Feeds shares_;
  Feeds means_;
  Feeds job_usage_;
  std::vector<Feeds> own_usage_;                                    ///< By process.
  std::vector<std::vector<std::pair<GpuColumn, Feed>>> gpu_means_;  ///< By GPU.
};

}  // namespace jobwatt::compat::ear
