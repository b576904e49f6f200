#include "site/accounting/account/plausibility.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/units.hpp"

namespace jobwatt::site {
namespace {

// Wide limits: they are to catch counters that wrapped, were reset or stood still.
constexpr double most_billed_node_watts = 30e3;
constexpr double least_node_watts = 0.1;
constexpr double most_machine_watts = 100e6;
constexpr double longest_job_s = 90 * 86400;
/// In less, a counter may not have moved.
constexpr double shortest_telling_s = 10;

}  // namespace

std::string why_implausible(const JobRecord& record) {
  if (!record.figures.joules) return {};
  const double joules = record.hardware_joules.value_or(*record.figures.joules);
  if (joules < 0 || record.figures.joules < 0) return "negative energy";
  if (record.figures.duration_s.value_or(0) < 0) return "it ended before it began";

  const double nodes = std::max(record.node_count, 1);
  const auto& seconds = record.figures.duration_s;
  const double most_watts =
      record.node_count > 0 ? most_billed_node_watts * nodes : most_machine_watts;
  if (!seconds) {
    return joules > most_watts * longest_job_s ? "more energy than any job can use" : "";
  }
  // A log's times are whole seconds.
  const bool too_much = joules > most_watts * (*seconds + 1);
  const bool too_little =
      *seconds >= shortest_telling_s && joules < least_node_watts * nodes * *seconds;
  if (!too_much && !too_little) return {};
  return fmt::format("{}{}", format_si(joules / std::max(*seconds, 1.0) / nodes, "W"),
                     record.node_count > 0 ? " a node" : "");
}

}  // namespace jobwatt::site
