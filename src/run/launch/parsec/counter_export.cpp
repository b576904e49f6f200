#include "run/launch/counter_export.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "measure/sources/parsec/variables.hpp"

namespace jobwatt::run {

Environment export_counters(const RunMembership& membership, measure::ExecutionHandle& round) {
  const recording::Execution& execution = round.execution();
  const measure::SamplerPlan& plan = membership.plan;
  // A session has no command to hand the variables to.
  if (!plan.settings.parsec || (execution.role == recording::Role::node_only && !membership.outer))
    return {};
  // Each agent must compute the same name that the wrapper gives the job, since the job takes that
  // name to their nodes.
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

void keep_counter_export(const Settings& own, Settings& joined) {
  joined.parsec |= own.parsec;
  if (own.parsec && joined.counters.empty()) joined.counters = own.counters;
}

/// Ranks that share a segment wipe each other's values, and can crash by resizing it.
void refuse_shared_counters(const Settings& settings, std::string_view launcher) {
  if (!settings.parsec) return;
  throw UsageError(
      fmt::format("--parsec can give each rank its own segment only from inside the launcher: "
                  "{} [OPTIONS] jobwatt run --parsec -- PROGRAM",
                  launcher));
}

}  // namespace jobwatt::run
