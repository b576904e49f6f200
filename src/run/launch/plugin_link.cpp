#include "run/launch/plugin_link.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "run/launch/plugin_runner.hpp"
#include "run/launch/supervisor.hpp"

namespace jobwatt::run {
namespace {

constexpr Nanos slack_of_a_phase = 5s;
// A scheduler repeats its SIGTERM, and plugins that are quick should survive that.
constexpr Nanos grace_after_signal = 2s;

Nanos longest_timeout(const auto& plugins, auto timeout) {
  Nanos longest{};
  for (const auto& plugin : plugins) {
    longest = std::max<Nanos>(longest, plugin.*timeout > 0s ? plugin.*timeout : 10'000h);
  }
  return longest + time_to_end_a_plugin + slack_of_a_phase;
}

}  // namespace

PluginLink::PluginLink(const RunMembership& membership) : membership_(membership) {
  if (membership.plugins.data.empty()) return;
  measure::SocketName::Election election = plugin_runner_socket_name(membership.plan).elect();
  connection_ = std::move(election.winner);
  if (connection_.is_open()) return;
  try {
    auto ends = measure::SamplerConnection::pair();
    const auto life = [&] {
      run_plugin_runner(membership, std::move(election.listener), std::move(ends.second));
    };
    if (!spawn_detached("plugins", {election.listener.get(), ends.second.fd()}, life)) {
      throw Error(cannot("start", "a process"));
    }
    connection_ = std::move(ends.first);
  } catch (const Error& error) {
    print_message(fmt::format("{}; the job runs without its plugins", error.what()));
  }
}

Deadline PluginLink::first_phase_deadline() const {
  return after(longest_timeout(membership_.plugins.data, &DataPlugin::stage_timeout));
}

void PluginLink::stage_before() {
  if (!connection_.is_open()) return;
  connection_.send(measure::message::StageBefore{});
  await_answer(first_phase_deadline(), 0s, membership_.leads);
}

void PluginLink::stage_after(const recording::ExecutionEnd& ending,
                             const measure::SamplerLink& sampler) {
  if (!connection_.is_open()) return;
  const bool failed = ending.signal || ending.exit_code > 0;
  const bool will_restart = failed && membership_.launch && membership_.launch->will_restart;
  const bool is_last_rank = membership_.execution.rank > 0 &&
                            membership_.plan.run.ranks == *membership_.execution.rank + 1;
  connection_.send(measure::message::StageAfter{.leads = membership_.leads && !will_restart,
                                                .stands_in = is_last_rank && !will_restart,
                                                .failed = failed,
                                                .folder = sampler.rescued_to().parent_path()});
  const PluginSet& plugins = membership_.plugins;
  const Nanos gathering = plugins.gather_timeout > 0s ? plugins.gather_timeout : 10'000h;
  // A node that arrives meanwhile has the last phases repeated.
  const Nanos concluding =
      2 * (gathering + longest_timeout(plugins.data, &DataPlugin::post_timeout)) +
      longest_timeout(plugins.outputs, &OutputPlugin::timeout);
  await_answer(first_phase_deadline() + concluding, grace_after_signal, true);
  connection_ = {};
}

void PluginLink::await_answer(Deadline deadline, Nanos grace, bool tells) {
  bool was_signalled = false;
  while (connection_.is_open() && !passed(deadline)) {
    const auto message = connection_.receive(std::min(deadline, after(100ms)));
    const auto* notice = message ? std::get_if<recording::Notice>(&*message) : nullptr;
    if (message && !notice) return;
    if (notice && tells) print_message(printable(notice->message));
    if (!was_signalled && pending_termination()) {
      was_signalled = true;
      deadline = std::min(deadline, after(grace));
    }
  }
  const char* why = connection_.is_open() ? "does not answer" : "has died";
  print_message(fmt::format("the process that runs the plugins {}, so their results may be missing",
                            was_signalled ? "was interrupted" : why));
  connection_ = {};
}

}  // namespace jobwatt::run
