#include "run/launch/counter_export.hpp"

#include <fmt/format.h>

#include "base/ids.hpp"
#include "measure/sources/parsec/variables.hpp"

namespace jobwatt::run {

Environment export_counters(const RunMembership& membership, measure::ExecutionHandle& round) {
  const recording::Execution& execution = round.execution();
  const measure::SamplerPlan& plan = membership.plan;
  // A session has no command to hand the variables to.
  if (!plan.settings.parsec || (execution.role == recording::Role::node_only && !membership.outer))
    return {};
  // Agents must come to the name that their wrapper's job carries to their nodes.
  const bool spans_nodes = membership.needs_agents || execution.role == recording::Role::node_only;
  const std::string place =
      fmt::format("{} {} {}", plan.folder.native(), execution.round, execution.warmup);
  const bool is_one_of_several = membership.launch && membership.launch->is_parallel();
  measure::parsec::Export exported =
      measure::parsec::plan_export({.token = spans_nodes ? digest_hex(place, 16) : execution.key,
                                    .rank = is_one_of_several ? execution.rank : std::nullopt,
                                    .counters = plan.settings.counters,
                                    .trace_folder = plan.folder},
                                   Environment::current());
  round.options().counter_segment = std::move(exported.segment);
  return std::move(exported.variables);
}

}  // namespace jobwatt::run
