#include <algorithm>
#include <csignal>

#include <fmt/format.h>

#include "base/units.hpp"
#include "views/advice/node_use.hpp"
#include "views/advice/rules.hpp"

namespace jobwatt::views::advice {
namespace {

/// The part of the node's share that it drew in that time.
double part_drawn_in(const analysis::NodeSummary& node, analysis::Span span) {
  double inside = 0;
  double all = 0;
  for (const analysis::ShareSlice& slice : node.share_history) {
    const double joules = slice.part * slice.shared_joules + slice.gpu_joules;
    const analysis::Span common{std::max(span.begin, slice.span.begin),
                                std::min(span.end, slice.span.end)};
    inside += joules * std::max(common.seconds(), 0.0) / slice.span.seconds();
    all += joules;
  }
  return all > 0 ? inside / all : 0;
}

std::optional<Finding> idle_edge(const analysis::RunSummary& run, Edge edge, const char* code,
                                 const char* remedy) {
  std::size_t nodes = 0;
  double longest_s = 0;
  double joules = 0;
  for (const analysis::NodeSummary& node : run.nodes) {
    double node_s = 0;
    for (const analysis::Span& idle : idle_stretches_at(edge, node)) {
      node_s = std::max(node_s, idle.seconds());
      joules += node.share.joules * part_drawn_in(node, idle);
    }
    nodes += node_s > 0 ? 1 : 0;
    longest_s = std::max(longest_s, node_s);
  }
  if (nodes == 0) return std::nullopt;
  const std::string subject = nodes == run.nodes.size()
                                  ? "the job"
                                  : fmt::format("{} of {} nodes", nodes, run.nodes.size());
  return Finding{code,
                 fmt::format("{} stood idle for the {} {}", subject,
                             edge == Edge::start ? "first" : "last", format_seconds(longest_s)),
                 of_share(run, joules), remedy};
}

/// A run whose nodes or session only lack their end was not seen to be killed.
bool lost_its_command(const analysis::NodeSummary& node) {
  const bool is_imported = node.header.sampler.pid == 0;
  return node.state == analysis::State::interrupted && !is_imported &&
         std::ranges::any_of(node.executions, [](const analysis::ExecutionSummary& execution) {
           return execution.role == recording::Role::command && !execution.ended;
         });
}

}  // namespace

std::optional<Finding> idle_start(const analysis::RunSummary& run) {
  return idle_edge(run, Edge::start, "idle-start",
                   "Fetch the input and do any waiting before the job, or in a smaller one");
}

std::optional<Finding> idle_end(const analysis::RunSummary& run) {
  if (run.state == analysis::State::running) return std::nullopt;
  return idle_edge(run, Edge::end, "idle-end",
                   "End the job when its work is done, and copy the results in a smaller one");
}

std::optional<Finding> lost_run(const analysis::RunSummary& run) {
  constexpr int shell_signal_base = 128;
  constexpr int status_of_timeout = 124;
  const int status = run.signal ? shell_signal_base + *run.signal : run.exit_code.value_or(0);
  const int signal = status - shell_signal_base;
  const bool was_killed = status == status_of_timeout || signal == SIGTERM || signal == SIGKILL ||
                          signal == SIGXCPU ||
                          (status == 0 && std::ranges::any_of(run.nodes, lost_its_command));
  // Ctrl-C and a closed pipe are how some programs are meant to end.
  if ((status == 0 && !was_killed) || signal == SIGINT || signal == SIGPIPE || run.rounds.empty())
    return std::nullopt;
  // A failure ends a series of rounds, and the earlier ones are not lost.
  const analysis::RoundSummary& last = run.rounds.back();
  const std::string time = format_seconds(last.duration_s);
  if (was_killed) {
    return Finding{
        "killed-run",
        fmt::format("the job was killed after {}, as happens at a limit on time or memory", time),
        last.share, "Write checkpoints, so that the next run can go on from there"};
  }
  return Finding{"failed-run", fmt::format("the job failed with status {} after {}", status, time),
                 last.share, "Try a change on a small input first, where a failure costs less"};
}

}  // namespace jobwatt::views::advice
