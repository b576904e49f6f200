#pragma once

#include <array>
#include <map>
#include <optional>
#include <vector>

#include "analysis/attribution/power_fit.hpp"
#include "analysis/attribution/region_tree.hpp"

namespace jobwatt::analysis {

struct PathTime {
  std::uint32_t path;
  double seconds;  ///< Thread time with this path innermost.
};

/// The time between two readings of a meter, and what the processes that use it did then.
struct MeterInterval {
  double seconds = 0;
  double marked_seconds = 0;    ///< With a region open on any thread.
  std::vector<PathTime> times;  ///< Each path once, and each above zero.
  double joules = 0;
  double missing_seconds = 0;
  double resolution_seconds = 0;  ///< The time from one fresh reading of the meter to the next.
  bool estimated = false;
};

struct JouleShare {
  double joules = 0;
  double margin = 0;  ///< Half the width of the fit's 95% confidence interval.
  double missing_seconds = 0;
};

struct RegionShare {
  JouleShare own;
  JouleShare inclusive;
  double idle_joules = 0;  ///< The part of `own` that is idle power, if that is known.
  /// The inclusive joules by how they were found, indexed by Attribution.
  std::array<double, 3> joules_by{};
  std::optional<NoFit> obstacle;  ///< Why the region's own energy was shared by time.
};

struct MeterShares {
  std::vector<RegionShare> regions;  ///< By number; 0 is the unmarked part of the intervals.
  std::optional<double> idle_watts;
};

/// Divides one meter's energy among regions, interval by interval. Each interval's joules are given
/// out in full: by the fitted powers where those are known, and the rest by thread time.
class MeterAttribution {
 public:
  /// This many regions, those with the most energy, have powers of their own. The rest share one.
  static constexpr std::size_t max_fitted_regions = 64;

  void add(const MeterInterval& interval, const RegionTree& tree);
  MeterShares shares(const RegionTree& tree) const;

 private:
  /// The powers are known only at the end, but a path's energy is linear in them.
  struct Account {
    double seconds = 0;
    double alone_seconds = 0;  ///< In intervals that its region had nearly to itself.
    double joules_by_time = 0;
    double missing_seconds = 0;
    std::size_t column = PowerFit::unmarked_column;
    // Over the intervals that entered the fit:
    double fitted_seconds = 0;
    double marked_seconds = 0;     ///< Its part of the marked time.
    std::vector<double> exposure;  ///< Its part of each column's seconds.

    double modelled_joules(const std::vector<double>& watts) const;
    double modelled_share_by_time(const std::vector<double>& watts) const;
  };
  class FitResult;

  struct RegionColumn {
    std::size_t column = PowerFit::unmarked_column;  ///< Until the region has had any time.
    double joules_by_time = 0;
  };

  void choose_column(std::uint32_t region, const RegionTree& tree);
  void add_region_terms(Terms& row, const std::map<std::uint32_t, double>& region_seconds) const;
  void take_over_column(std::uint32_t& holder, std::uint32_t region, const RegionTree& tree);

  std::vector<Account> accounts_{1};    ///< By path.
  std::vector<RegionColumn> columns_;   ///< By region.
  std::vector<std::uint32_t> holders_;  ///< The regions that have a column of their own.
  double takeover_joules_ = 0;          ///< No region with less can take over a column.
  PowerFit fit_;
  std::uint32_t sole_region_ = 0;  ///< It has had the latest intervals to itself...
  double sole_seconds_ = 0;        ///< ...for this long.
  double valid_seconds_ = 0;
  double flawed_seconds_ = 0;
  NoFit flaw_ = NoFit::estimate;
};

}  // namespace jobwatt::analysis
