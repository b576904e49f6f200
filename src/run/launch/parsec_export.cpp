#include "run/launch/parsec_export.hpp"

#include <fmt/format.h>

#include "base/ids.hpp"

namespace jobwatt {

parsec::Export parsec_export(const Placement& placement, const Stay& stay) {
  const SamplerPlan& plan = placement.plan;
  // A session has no command to hand the variables to.
  if (!plan.settings.parsec || (stay.role == Role::watch && !placement.outer)) return {};
  // Watchers must come to the name that their wrapper's job carries to their nodes.
  const bool spans_nodes = placement.needs_watchers || stay.role == Role::watch;
  const std::string round = fmt::format("{} {} {}", plan.folder.native(), stay.round, stay.warmup);
  const bool is_one_of_several = placement.launch && placement.launch->is_parallel();
  return parsec::plan_export({.token = spans_nodes ? digest_hex(round, 16) : stay.key,
                              .rank = is_one_of_several ? stay.rank : std::nullopt,
                              .counters = plan.settings.counters,
                              .trace_folder = plan.folder},
                             Environment::current());
}

}  // namespace jobwatt
