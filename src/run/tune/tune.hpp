#pragma once

#include <string>
#include <vector>

#include "analysis/run_summary.hpp"
#include "run/tune/search.hpp"
#include "settings/settings.hpp"

namespace jobwatt::run::tune {

struct Tuning {
  std::string id;
  Problem problem;  ///< As it was searched: a knob that no meter sees has only its first value.
  SearchResult result;
  std::vector<analysis::Warning> warnings;
};

/// Runs the command until it has an answer, and says how each run went. It goes on with an
/// unfinished search, unless it `restarts`. Throws Error.
Tuning find_best_setting(Problem problem, const Settings& settings,
                         const std::vector<std::string>& command, bool restarts);

std::string tuning_text(const Tuning& tuning);
std::string tuning_json(const Tuning& tuning);

/// "saves" or "no-difference-shown"
inline const char* verdict_of(const SearchResult& result) {
  return result.saves() ? "saves" : "no-difference-shown";
}

}  // namespace jobwatt::run::tune
