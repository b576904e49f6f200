#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "run/prune/run_files.hpp"

namespace jobwatt::run::prune {

struct Request {
  Nanos older_than{};
  bool includes_interrupted = false;
};

/// "30d", "2 weeks", or a duration such as "12h".
std::optional<Nanos> parse_age(std::string_view text);

/// A run, or what a killed prune left of one.
struct Candidate {
  fs::path folder;
  std::string name;
  WallTime started;
  RunFiles files;
  bool is_remains = false;
  std::string kept_because;  ///< Empty if it is to be removed.
};

struct Plan {
  std::vector<Candidate> to_remove;  ///< Oldest first.
  std::vector<Candidate> kept;       ///< They began long enough ago, and stay for another reason.
  std::size_t recent = 0;
};

/// Looks at the runs in these folders of runs, and changes nothing. Throws Error.
Plan make_plan(const std::vector<fs::path>& folders, const Request& request);

/// Removes what it can, and moves the rest to `kept`. False if there is such a rest.
bool carry_out(Plan& plan);

std::string plan_text(const Plan& plan, bool is_carried_out);

}  // namespace jobwatt::run::prune
