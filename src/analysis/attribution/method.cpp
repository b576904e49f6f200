#include "analysis/attribution/method.hpp"

#include <array>

namespace jobwatt::analysis {

std::string_view to_string(Attribution attribution) {
  constexpr std::array names{"interval", "fit", "time-share"};
  return names.at(static_cast<std::size_t>(attribution));
}

std::string_view to_string(NoFit obstacle) {
  constexpr std::array names{"estimate",   "slow-sensor", "lagging-sensor", "few-readings",
                             "steady-mix", "noise",       "crowded"};
  return names.at(static_cast<std::size_t>(obstacle));
}

}  // namespace jobwatt::analysis
