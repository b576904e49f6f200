#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "analysis/energy.hpp"
#include "run/tune/grid.hpp"

namespace jobwatt::run::tune {

enum class Goal { energy, edp, time };
enum class Phase { warmup, search, confirm };
enum class Outcome {
  done,
  failed,
  stopped,      ///< It took too long.
  interrupted,  ///< The search itself was killed. It adds to the cost, and says nothing.
};

// As flags, tags and JSON have them.
inline constexpr std::array<std::string_view, 3> goal_names{"energy", "edp", "time"};
inline constexpr std::array<std::string_view, 3> phase_names{"warmup", "search", "confirm"};
inline constexpr std::array<std::string_view, 4> outcome_names{"done", "failed", "stopped",
                                                               "interrupted"};

template <std::size_t count>
std::string name_in(const std::array<std::string_view, count>& names, auto value) {
  return std::string(names.at(static_cast<std::size_t>(value)));
}

/// One run of one setting.
struct Trial {
  Setting setting = baseline;
  Phase phase = Phase::search;
  Outcome outcome = Outcome::done;
  double seconds = 0;
  analysis::Energy energy;
  double overhead_s = 0;  ///< What starting and summarising it took from the budget.
  std::string run;        ///< Its id.
  std::string problem;    ///< How it failed.
};

/// A search ends at the first of the two.
struct Budget {
  std::optional<std::size_t> runs;
  std::optional<double> seconds;
};

struct Problem {
  Grid grid;
  Goal goal = Goal::energy;
  double max_slowdown = 0.05;
  Budget budget;
  std::uint64_t seed = 0;
};

/// The logarithm of what is to be made small.
double log_cost(const Trial& trial, Goal goal);

}  // namespace jobwatt::run::tune
