#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "run/tune/confirmation.hpp"
#include "run/tune/trial.hpp"

namespace jobwatt::run::tune {

/// A candidate against the baseline, in runs that had no part in choosing it.
struct Confirmation {
  Setting candidate = baseline;
  std::vector<Trial> turns;
  Change cost;  ///< In the goal.
  Change time;
};

struct SearchResult {
  std::vector<Trial> trials;
  /// The baseline, unless a candidate came out ahead of it and kept to the slowdown.
  Setting best = baseline;
  std::optional<Confirmation> confirmation;
  bool is_finished = true;   ///< If not, a larger budget lets it go on.
  bool was_hurried = false;  ///< The budget ended the search for a candidate early.

  bool saves() const { return best != baseline && confirmation->cost.high < 0; }
};

/// Runs a setting once, and stops it after `limit_s`. It throws if the baseline fails.
using RunTrial = std::function<Trial(Setting, Phase, std::optional<double> limit_s)>;

/// How many runs a search takes at most, if nothing interrupts it and no candidate fails.
std::size_t most_runs(const Problem& problem);

/// How many runs there will be at least, with these, once a warm-up and a confirmation have
/// followed.
std::size_t fewest_runs(std::span<const Trial> trials);

/// Searches and confirms. `trials` are those so far, which end with a warm-up.
SearchResult search(const Problem& problem, std::vector<Trial> trials, const RunTrial& run_trial);

/// What is left of the budget's time; nothing if it has none.
std::optional<double> seconds_left(const Problem& problem, std::span<const Trial> trials);

}  // namespace jobwatt::run::tune
