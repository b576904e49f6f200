#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/run_summary.hpp"
#include "base/descriptor.hpp"
#include "run/tune/trial.hpp"
#include "settings/settings.hpp"

namespace jobwatt::run::tune {

/// The runs of one search. They are ordinary runs, and their tags are all the state that it has.
class TrialRuns {
 public:
  /// Takes up the unfinished search that has the same question, or begins one. If it `restarts`, it
  /// gives that one up. Throws Error.
  TrialRuns(const Problem& problem, Settings settings, std::vector<std::string> command,
            bool restarts);

  /// Each run has it as its tag "tune", and as the start of its id.
  const std::string& id() const { return id_; }

  /// Those of the search that is taken up. A knob of `grid` may have fewer values than at first.
  std::vector<Trial> earlier(const Grid& grid) const;

  struct Measured {
    Trial trial;
    analysis::RunSummary run;
  };
  /// A signal that ends this process stops the trial first. Throws Error if it could not be
  /// measured.
  Measured measure(const Grid& grid, Setting setting, Phase phase, std::optional<double> limit_s);

  /// The same question then begins a new search.
  void finish(std::string_view verdict) const;

 private:
  bool take_up(const std::string& id);
  Trial trial_of(const analysis::RunSummary& run, Setting setting, Phase phase,
                 Outcome outcome) const;

  Settings settings_;
  std::vector<std::string> command_;
  bool needs_energy_;
  std::string id_;
  std::vector<fs::path> folders_;
  Descriptor lock_;
};

}  // namespace jobwatt::run::tune
