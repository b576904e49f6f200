#pragma once

#include <span>
#include <vector>

#include "compat/ear/processes.hpp"
#include "compat/ear/row.hpp"

namespace jobwatt::compat::ear {

/// Figures that are being added up over time.
struct RowSums {
  RowFigures sums;     ///< Counts, and everything else times seconds.
  RowFigures known_s;  ///< Of the means that are no shares.

  void add(const RowSums& more);
  RowFigures over(double seconds) const;
};

/// Divides what a node drew among the processes on it, so that their shares add up to it: each GPU
/// equally among those that may use it, and the rest by CPU time.
class Divider {
 public:
  /// All three must outlive it.
  Divider(const analysis::NodeSummary& node, const analysis::NodeTimeline& timeline,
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

  struct Gpu {
    const analysis::Curve* joules;
    std::vector<std::pair<GpuColumn, Feed>> means;
    std::vector<bool> users;  ///< By process.
  };

  const analysis::Curve* series(std::string_view device, std::string_view quantity) const;
  Feeds usage_of(std::string_view device) const;
  void add_gpu(const recording::Device& device, const analysis::Curve& joules,
               const std::vector<Process>& processes);
  std::vector<double> parts_in(std::size_t interval, std::span<const std::size_t> present) const;
  double divide_gpus(std::size_t interval, double seconds, std::span<const std::size_t> present,
                     std::vector<RowSums>& all_sums) const;
  double amount(const analysis::Curve& curve, std::size_t interval, double seconds) const;

  const analysis::NodeTimeline& timeline_;
  Feeds shares_;
  Feeds means_;
  Feeds job_usage_;
  std::vector<Gpu> gpus_;
  // By process.
  std::vector<Feeds> own_usage_;
  std::vector<const analysis::Curve*> weights_;
  bool weighs_by_power_ = false;  ///< An imported run has EAR's own shares, GPUs included.
};

}  // namespace jobwatt::compat::ear
