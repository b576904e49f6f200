#pragma once

#include <map>
#include <memory>
#include <vector>

#include "run/tune/grid.hpp"

namespace jobwatt::run::tune {

/// The logarithms of one figure, from each run of each setting that has been tried.
using Observations = std::map<Setting, std::vector<double>>;

/// A Gaussian process over the grid, by which the runs of one setting say something of its
/// neighbours. How much they do, and how noisy a run is, are fitted to the observations.
class ResponseModel {
 public:
  struct Belief {
    double mean = 0;
    double deviation = 0;
  };

  /// It needs one observation at least.
  ResponseModel(const Grid& grid, const Observations& observations);
  ~ResponseModel();

  /// Of the true figure at `setting`, less that at `reference`.
  Belief difference(Setting setting, Setting reference) const;

 private:
  struct Posterior;
  std::unique_ptr<Posterior> posterior_;
};

}  // namespace jobwatt::run::tune
