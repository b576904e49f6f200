#include "run/launch/parsec_export.hpp"

#include <fmt/format.h>

#include "base/ids.hpp"

namespace jobwatt::run {

measure::parsec::Export parsec_export(const RunMembership& membership,
                                      const recording::Execution& execution) {
  const measure::SamplerPlan& plan = membership.plan;
  // A session has no command to hand the variables to.
  if (!plan.settings.parsec || (execution.role == recording::Role::node_only && !membership.outer))
    return {};
  // Watchers must come to the name that their wrapper's job carries to their nodes.
  const bool spans_nodes = membership.needs_agents || execution.role == recording::Role::node_only;
  const std::string round =
      fmt::format("{} {} {}", plan.folder.native(), execution.round, execution.warmup);
  const bool is_one_of_several = membership.launch && membership.launch->is_parallel();
  return measure::parsec::plan_export({.token = spans_nodes ? digest_hex(round, 16) : execution.key,
                                       .rank = is_one_of_several ? execution.rank : std::nullopt,
                                       .counters = plan.settings.counters,
                                       .trace_folder = plan.folder},
                                      Environment::current());
}

}  // namespace jobwatt::run
