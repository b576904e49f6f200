#include "run/tune/search.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "run/tune/selection.hpp"

namespace jobwatt::run::tune {
namespace {

constexpr std::size_t usual_pairs = 5;
constexpr std::size_t fewest_pairs = 3;

/// With the warm-up and the confirmation, a third of five runs of each setting. A small grid gets
/// more than that, since noise is no less there.
std::size_t most_search_runs(std::size_t settings) {
  if (settings < 20) return std::min<std::size_t>(3 * settings, 22);
  return std::min<std::size_t>((5 * settings - 1) / 3 - 1 - 2 * usual_pairs, 300);
}

class Search {
 public:
  Search(const Problem& problem, std::vector<Trial> trials, const RunTrial& run_trial)
      : problem_(problem), trials_(std::move(trials)), run_trial_(run_trial) {}

  SearchResult run() && {
    const bool was_hurried = problem_.grid.size() > 1 && !explore();
    SearchResult result{.is_finished = !was_hurried};
    // A candidate that fails gives way to the next best.
    std::set<Setting> confirmed{baseline};
    for (Setting candidate = best_setting(problem_, trials_);
         confirmed.insert(candidate).second && !result.confirmation;
         candidate = best_setting(problem_, trials_))
      result = confirm(candidate);
    result.was_hurried = was_hurried;
    result.trials = std::move(trials_);
    return result;
  }

 private:
  std::size_t count(Phase phase) const {
    return std::ranges::count_if(trials_, [&](const Trial& trial) {
      return trial.phase == phase && trial.outcome != Outcome::interrupted;
    });
  }
  bool has_begun(Phase phase) const { return count(phase) > 0; }

  /// What a run that keeps to the slowdown takes from the budget. A warm-up may be far slower than
  /// the rest, so it counts only until there is another run.
  double usual_seconds() const {
    std::optional<double> longest;
    double warmup_s = 0;
    for (const Trial& trial : trials_) {
      if (trial.setting != baseline || trial.outcome != Outcome::done) continue;
      const double seconds = trial.seconds + trial.overhead_s;
      if (trial.phase == Phase::warmup) warmup_s = seconds;
      if (trial.phase != Phase::warmup) longest = std::max(longest.value_or(0), seconds);
    }
    return longest.value_or(warmup_s);
  }

  /// How many more such runs the budget has room for.
  double runs_left() const {
    const Budget& budget = problem_.budget;
    double left = INFINITY;
    if (budget.runs) left = static_cast<double>(*budget.runs) - static_cast<double>(trials_.size());
    const std::optional<double> seconds = seconds_left(problem_, trials_);
    return seconds ? std::min(left, std::floor(*seconds / usual_seconds())) : left;
  }

  /// The confirmation gets up to half of a tight budget.
  std::size_t planned_pairs() const {
    const double all = runs_left() + static_cast<double>(trials_.size());
    return static_cast<std::size_t>(std::clamp<double>(all / 4, fewest_pairs, usual_pairs));
  }

  /// False if the budget stopped it.
  bool try_out(Setting setting, Phase phase, double reserved) {
    std::optional<double> limit_s = seconds_left(problem_, trials_);
    if (limit_s) *limit_s -= reserved * usual_seconds();
    // By then it is far beyond the slowdown, whatever the noise.
    const double hopeless_s = 2 * usual_seconds() * (1 + problem_.max_slowdown) + 2;
    if (setting != baseline) limit_s = std::min(limit_s.value_or(hopeless_s), hopeless_s);
    trials_.push_back(run_trial_(setting, phase, limit_s));
    return trials_.back().outcome != Outcome::stopped ||
           rules_out(problem_, trials_.back(), trials_);
  }

  /// False if the budget ended it.
  bool explore() {
    if (has_begun(Phase::confirm)) return true;
    while (count(Phase::search) < most_search_runs(problem_.grid.size())) {
      const std::optional<Setting> setting = next_setting(problem_, trials_);
      if (!setting) break;
      const double reserved = reserved_runs();
      if (runs_left() < reserved + 1 || !try_out(*setting, Phase::search, reserved)) return false;
    }
    return true;
  }

  /// Runs are kept back only for a candidate, and only if enough are left to confirm it.
  double reserved_runs() const {
    const bool may_confirm = std::isfinite(runs_left()) && runs_left() >= 2.0 * fewest_pairs &&
                             best_setting(problem_, trials_) != baseline;
    return may_confirm ? 2.0 * static_cast<double>(planned_pairs()) : 0;
  }

  /// The runs that have confirmed the present candidate so far.
  std::vector<Trial> turns() const {
    std::vector<Trial> found;
    for (const Trial& trial : trials_) {
      if (trial.phase != Phase::confirm) continue;
      if (trial.outcome == Outcome::done) found.push_back(trial);
      if (rules_out(problem_, trial, trials_)) found.clear();
    }
    return found;
  }

  SearchResult confirm(Setting candidate) {
    if (turns().empty() && runs_left() < 2.0 * fewest_pairs) return {.is_finished = false};
    while (turns().size() < 2 * usual_pairs) {
      const bool begins_pair = turns().size() % 2 == 0;
      if (runs_left() < (begins_pair ? 2 : 1) ||
          !try_out(begins_pair ? candidate : baseline, Phase::confirm, 0))
        break;
      if (rules_out(problem_, trials_.back(), trials_)) return {};
    }
    Confirmation confirmation{candidate, turns()};
    if (confirmation.turns.size() < 2 * fewest_pairs) return {.is_finished = false};
    confirmation.cost = confirmed_change(confirmation.turns, problem_.goal);
    confirmation.time = confirmed_change(confirmation.turns, Goal::time);
    const bool is_ahead =
        confirmation.cost.value < 0 && confirmation.time.value <= problem_.max_slowdown;
    return {.best = is_ahead ? candidate : baseline, .confirmation = std::move(confirmation)};
  }

  const Problem& problem_;
  std::vector<Trial> trials_;
  const RunTrial& run_trial_;
};

}  // namespace

std::size_t most_runs(const Problem& problem) {
  const std::size_t all = 1 + most_search_runs(problem.grid.size()) + 2 * usual_pairs;
  return std::min(all, problem.budget.runs.value_or(all));
}

std::size_t fewest_runs(std::span<const Trial> trials) {
  const std::size_t confirming = std::ranges::count_if(trials, [](const Trial& trial) {
    return trial.phase == Phase::confirm && trial.outcome == Outcome::done;
  });
  return trials.size() + 1 + 2 * fewest_pairs - std::min(confirming, 2 * fewest_pairs);
}

std::optional<double> seconds_left(const Problem& problem, std::span<const Trial> trials) {
  std::optional<double> left = problem.budget.seconds;
  for (const Trial& trial : trials) {
    if (left) *left -= trial.seconds + trial.overhead_s;
  }
  return left;
}

SearchResult search(const Problem& problem, std::vector<Trial> trials, const RunTrial& run_trial) {
  return Search(problem, std::move(trials), run_trial).run();
}

}  // namespace jobwatt::run::tune
