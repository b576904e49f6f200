#include "run/tune/selection.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <random>
#include <set>

#include "run/tune/response_model.hpp"

namespace jobwatt::run::tune {
namespace {

/// Up to this many settings are all tried.
constexpr std::size_t largest_full_design = 12;
/// Another run is not worth it for a smaller expected improvement.
constexpr double least_improvement = 0.0001;

double normal_below(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

/// The mean of max(-x, 0).
double expected_gain(ResponseModel::Belief x) {
  const double z = -x.mean / x.deviation;
  return x.deviation * (z * normal_below(z) +
                        std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2);
}

/// Of a large grid, a Latin hypercube: each knob's values come about equally often.
std::vector<Setting> first_settings(const Problem& problem) {
  const Grid& grid = problem.grid;
  std::mt19937_64 random(problem.seed);
  std::set<Setting> chosen;
  if (grid.size() <= largest_full_design) {
    for (Setting setting = 0; setting < grid.size(); ++setting) chosen.insert(setting);
  } else {
    const std::size_t count =
        std::max(6 + 2 * grid.knobs().size(), std::min<std::size_t>(grid.size() / 6, 60));
    std::vector<std::vector<std::size_t>> indices(count);
    for (const Knob& knob : grid.knobs()) {
      for (std::size_t i = 0; i < count; ++i)
        indices[i].push_back((2 * i + 1) * knob.values.size() / (2 * count));
      std::ranges::shuffle(indices, random);
    }
    for (const std::vector<std::size_t>& each : indices) chosen.insert(grid.setting_of(each));
  }
  chosen.insert(baseline);
  std::vector<Setting> settings(chosen.begin(), chosen.end());
  std::ranges::shuffle(settings, random);
  // Nothing can be judged without it, and its second run shows the noise.
  settings.insert(settings.begin(), baseline);
  return settings;
}

/// What the trials of the search say. Those that confirm have no say in the choice.
struct Evidence {
  Observations costs;
  Observations times;
  std::set<Setting> excluded;

  Evidence(const Problem& problem, std::span<const Trial> trials) {
    for (const Trial& trial : trials) {
      const bool is_out = rules_out(problem, trial, trials);
      if (is_out) excluded.insert(trial.setting);
      if (trial.phase != Phase::search) continue;
      if (trial.outcome == Outcome::done)
        costs[trial.setting].push_back(log_cost(trial, problem.goal));
      // One that was stopped would have taken still longer, which is enough to warn of its
      // neighbours.
      if (trial.outcome == Outcome::done || (is_out && trial.outcome == Outcome::stopped))
        times[trial.setting].push_back(log_cost(trial, Goal::time));
    }
  }

  std::size_t runs_of(Setting setting) const {
    return costs.contains(setting) ? costs.at(setting).size() : 0;
  }
};

class Beliefs {
 public:
  Beliefs(const Problem& problem, const Evidence& evidence)
      : evidence_(evidence),
        cost_(problem.grid, evidence.costs),
        time_(problem.grid, evidence.times),
        allowed_(std::log1p(problem.max_slowdown)) {}

  double chance_in_time(Setting setting) const {
    const auto [mean, deviation] = time_.difference(setting, baseline);
    return setting == baseline ? 1 : normal_below((allowed_ - mean) / deviation);
  }

  Setting leader() const {
    std::pair<double, Setting> best{0, baseline};
    for (const auto& [setting, costs] : evidence_.costs) {
      const double chance = chance_in_time(setting);
      const double gain = -cost_.difference(setting, baseline).mean * chance;
      if (chance > 0.5 && gain > best.first && !evidence_.excluded.contains(setting))
        best = {gain, setting};
    }
    return best.second;
  }

  /// A run of a setting that is known better than one run could show is worth less.
  double worth_of_run(Setting setting, Setting leader) const {
    const ResponseModel::Belief against_leader = cost_.difference(setting, leader);
    const auto runs = static_cast<double>(evidence_.runs_of(setting));
    return chance_in_time(setting) * expected_gain(against_leader) / (1 + runs * runs / 2);
  }

 private:
  const Evidence& evidence_;
  ResponseModel cost_;
  ResponseModel time_;
  double allowed_;
};

}  // namespace

double log_cost(const Trial& trial, Goal goal) {
  constexpr double tiny = 1e-9;
  const double joules =
      trial.energy.is_unresolved() ? trial.energy.high_joules() : trial.energy.joules;
  return (goal == Goal::time ? 0 : std::log(std::max(joules, tiny))) +
         (goal == Goal::energy ? 0 : std::log(std::max(trial.seconds, tiny)));
}

bool rules_out(const Problem& problem, const Trial& trial, std::span<const Trial> trials) {
  if (trial.setting == baseline) return false;
  if (trial.outcome != Outcome::stopped) return trial.outcome == Outcome::failed;
  // The budget may have stopped it before it had shown anything.
  return std::ranges::none_of(trials, [&](const Trial& other) {
    return other.setting == baseline && other.outcome == Outcome::done &&
           other.phase == Phase::search &&
           trial.seconds < other.seconds * (1 + problem.max_slowdown);
  });
}

std::optional<Setting> next_setting(const Problem& problem, std::span<const Trial> trials) {
  const Evidence evidence(problem, trials);
  std::map<Setting, std::size_t> planned;
  for (const Setting setting : first_settings(problem)) {
    if (++planned[setting] > evidence.runs_of(setting) && !evidence.excluded.contains(setting))
      return setting;
  }
  const Beliefs beliefs(problem, evidence);
  const Setting leader = beliefs.leader();
  std::pair<double, Setting> best{least_improvement, leader};
  for (Setting setting = 0; setting < problem.grid.size(); ++setting) {
    if (setting != leader && !evidence.excluded.contains(setting))
      best = std::max(best, {beliefs.worth_of_run(setting, leader), setting});
  }
  const Setting rival = best.second;
  // A comparison is no better than its less known side, so the leader and the baseline keep up.
  if (evidence.runs_of(leader) <
      std::max<std::size_t>(evidence.runs_of(rival), rival == leader ? 2 : 0))
    return leader;
  if (rival == leader) return std::nullopt;
  const bool is_in_doubt = beliefs.chance_in_time(rival) < 0.9;
  return is_in_doubt && evidence.runs_of(baseline) < evidence.runs_of(rival) ? baseline : rival;
}

Setting best_setting(const Problem& problem, std::span<const Trial> trials) {
  const Evidence evidence(problem, trials);
  return evidence.runs_of(baseline) == 0 ? baseline : Beliefs(problem, evidence).leader();
}

}  // namespace jobwatt::run::tune
