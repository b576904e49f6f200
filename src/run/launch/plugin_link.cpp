#include "run/launch/plugin_link.hpp"

#include <poll.h>

#include <algorithm>
#include <list>
#include <utility>

#include <fmt/format.h>

#include "analysis/plugin_results.hpp"
#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "measure/sampler/socket_name.hpp"
#include "run/launch/supervisor.hpp"
#include "run/plugins/records.hpp"
#include "run/plugins/run_conclusion.hpp"
#include "run/plugins/spool.hpp"
#include "run/plugins/staging.hpp"
#include "run/plugins/trust.hpp"

namespace jobwatt::run {
namespace {

constexpr Nanos phase_margin = 5s;
// A scheduler repeats its SIGTERM, and plugins that are quick should survive that.
constexpr Nanos grace_after_signal = 2s;
// One rank of a short job can end before the next has begun.
constexpr Nanos ranks_timeout = 5s;
// Rank 0 would like to print the results, but not at the price of ending late.
constexpr Nanos leader_timeout = 2s;
// Once the job is killed, nobody is left who could interrupt a plugin.
constexpr Nanos timeout_after_kill = 5s;

/// A timeout of 0 means no limit. What stands for it here can be added up without overflow.
Nanos finite_timeout(Nanos timeout) { return timeout > 0s ? timeout : 10'000h; }

Nanos longest_timeout(const auto& plugins, auto timeout) {
  Nanos longest{};
  for (const auto& plugin : plugins) longest = std::max(longest, finite_timeout(plugin.*timeout));
  return longest + time_to_end_a_plugin + phase_margin;
}

measure::SocketName plugin_runner_socket_name(const measure::SamplerPlan& plan) {
  return {fmt::format("plugins {} {}", plan.folder.native(), plan.settings.node_name),
          plan.settings.socket_dir};
}

/// The process jw-plugins. It runs the plugins once for all the wrappers of a node: the first phase
/// when the first wrapper asks, and the others when the last one has left.
class PluginRunner {
 public:
  PluginRunner(const RunMembership& membership, Descriptor listener)
      : membership_(membership),
        plan_(membership.plan),
        plugins_(membership.plugins),
        host_(plan_.settings.node_name.empty() ? host_name() : plan_.settings.node_name),
        folder_(plan_.folder),
        listener_(std::move(listener)) {}

  void serve(measure::SamplerConnection first) {
    wrappers_.push_back({std::move(first)});
    while (handle_events()) continue;
    if (listener_) plugin_runner_socket_name(plan_).clear();
    listener_.close();
    if (has_begun_) finish();
    spool_.reset();
    for (const Wrapper& wrapper : wrappers_) wrapper.connection.send(measure::message::Done{});
  }

 private:
  struct Wrapper {
    measure::SamplerConnection connection;
    std::optional<Deadline> held_until;  ///< Once its job has ended.
  };

  /// False once the job is over on this node. Then only wrappers that wait for the end are left.
  bool handle_events() {
    for (auto peer = measure::accept_own(listener_); peer.is_open();
         peer = measure::accept_own(listener_)) {
      wrappers_.push_back({std::move(peer)});
    }
    for (Wrapper& wrapper : wrappers_) listen_to(wrapper);
    std::erase_if(wrappers_, [](const Wrapper& wrapper) { return !wrapper.connection.is_open(); });

    Deadline deadline = Deadline::max();
    if (std::ranges::all_of(wrappers_,
                            [](const Wrapper& each) { return each.held_until.has_value(); })) {
      const bool expects_more = membership_.launch && membership_.launch->local_size > ranks_;
      if (!expects_more || failed_ || wrappers_.empty() || passed(ranks_due_)) return false;
      deadline = ranks_due_;
    } else {
      std::erase_if(wrappers_, [&](const Wrapper& wrapper) {
        const Deadline until = wrapper.held_until.value_or(Deadline::max());
        const bool is_released = passed(until);
        if (is_released) wrapper.connection.send(measure::message::Done{});
        if (!is_released) deadline = std::min(deadline, until);
        return is_released;
      });
    }
    std::vector<pollfd> watched{{listener_.get(), POLLIN}};
    for (const Wrapper& wrapper : wrappers_) watched.push_back({wrapper.connection.fd(), POLLIN});
    poll(watched.data(), watched.size(), milliseconds_until(deadline));
    return true;
  }

  void listen_to(Wrapper& wrapper) {
    while (const auto message = wrapper.connection.receive(after(0s))) {
      if (const auto* ending = std::get_if<measure::message::StageAfter>(&*message)) {
        leads_ |= ending->leads;
        stands_in_ |= ending->stands_in;
        failed_ |= ending->failed;
        if (!ending->folder.empty()) folder_ = ending->folder;
        wrapper.held_until = after(ending->leads && !ending->failed ? leader_timeout : 0s);
        continue;
      }
      ++ranks_;
      if (!std::exchange(has_begun_, true)) begin(wrapper.connection.fd());
      for (const recording::Notice& notice : notices_) wrapper.connection.send(notice);
      wrapper.connection.send(measure::message::Ready{});
    }
  }

  void choose_spool() {
    try {
      if (!plugins_.spool.empty()) prepare_own_folder(plugins_.spool);
    } catch (const Error& error) {
      notices_.push_back(
          {.message = fmt::format("{}; plugins stage in a private folder", error.what())});
      plugins_.spool.clear();
    }
    if (!plugins_.spool.empty()) return;
    plugins_.spool = spool_.emplace(temporary_folder(PluginOwner::user)).path();
  }

  void begin(int cancel) {
    if (plan_.node.measured && plugins_.stages()) {
      choose_spool();
      for (const recording::PluginProblem& problem :
           stage_before(plugins_, apid_of(plan_.run), host_, cancel)) {
        notices_.push_back({.message = problem.text()});
      }
    }
    ranks_due_ = after(ranks_timeout);
  }

  /// The wrapper that is kept waiting the longest: the last to end, or the leader.
  const measure::SamplerConnection& last_to_leave() const {
    return std::ranges::max_element(wrappers_, {}, &Wrapper::held_until)->connection;
  }

  recording::NodeStaging staging(int cancel) {
    if (!wrappers_.empty()) return stage_after(plugins_, apid_of(plan_.run), host_, cancel);
    Spool(plugins_, apid_of(plan_.run)).clear();
    return {.host = host_,
            .problems = problem_for_each(plugins_, host_,
                                         "the job was killed, so staging with --post is left out")};
  }

  void finish() {
    // A wrapper that stops waiting closes its end.
    const int cancel = wrappers_.empty() ? -1 : last_to_leave().fd();
    if (wrappers_.empty()) plugins_.cap_timeouts(timeout_after_kill);
    std::optional<recording::NodeStaging> staged;
    if (plan_.node.measured) {
      staged = staging(cancel);
      staged->ranks = ranks_;
      try {
        save_staging(folder_, *staged);
      } catch (const Error& error) {
        notify(error.what());
      }
    }
    const bool is_rank = membership_.execution.rank && !membership_.outer;
    const PostProcessor node{
        .host = host_,
        .staging = std::move(staged),
        .leads = leads_ || (wrappers_.empty() && membership_.leads),
        .stands_in = stands_in_,
        .has_peers = is_rank || (!membership_.needs_agents && !plan_.settings.run_id.empty()),
        .must_end_soon = failed_ || wrappers_.empty(),
        .cancel = cancel};
    if (const auto conclusion = conclude_run(plugins_, folder_, plan_.run, node))
      notify(*conclusion);
  }

  /// Tells the user what the run's summary will not show.
  void notify(const Conclusion& conclusion) {
    const bool is_missing_from_summary =
        folder_ != plan_.folder || !conclusion.unsaved_because.empty();
    if (!conclusion.unsaved_because.empty()) {
      notify("the plugins' results are not saved: " + conclusion.unsaved_because);
    }
    analysis::RunSummary run;
    add_plugin_results(conclusion.results, run);
    for (const recording::PluginResult& result : run.plugins) {
      if (is_missing_from_summary && result.output)
        notify(fmt::format("plugin {}: {}", result.name, result.output->substr(0, 4096)));
    }
    for (const analysis::Warning& warning : run.warnings) {
      const bool was_said =
          std::ranges::count(notices_, warning.message, &recording::Notice::message) > 0;
      if ((is_missing_from_summary || plan_.settings.quiet) && !was_said) notify(warning.message);
    }
  }

  void notify(const std::string& text) {
    if (!wrappers_.empty()) last_to_leave().send(recording::Notice{.message = text});
  }

  const RunMembership& membership_;
  const measure::SamplerPlan& plan_;
  PluginSet plugins_;
  std::string host_;
  fs::path folder_;
  Descriptor listener_;
  std::optional<PrivateFolder> spool_;
  std::list<Wrapper> wrappers_;
  std::vector<recording::Notice> notices_;  ///< Of the first phase.
  Deadline ranks_due_{};
  int ranks_ = 0;
  bool has_begun_ = false;
  bool leads_ = false;
  bool stands_in_ = false;
  bool failed_ = false;
};

}  // namespace

PluginLink::PluginLink(const RunMembership& membership) : membership_(membership) {
  if (membership.plugins.data.empty()) return;
  measure::SocketName::Election election = plugin_runner_socket_name(membership.plan).elect();
  connection_ = std::move(election.winner);
  if (connection_.is_open()) return;
  try {
    auto ends = measure::SamplerConnection::pair();
    const auto body = [&] {
      PluginRunner(membership, std::move(election.listener)).serve(std::move(ends.second));
    };
    if (!spawn_detached("plugins", {election.listener.get(), ends.second.fd()}, body)) {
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
  const Nanos gathering = finite_timeout(plugins.gather_timeout);
  // A node that arrives meanwhile has the last phases repeated.
  const Nanos concluding =
      2 * (gathering + longest_timeout(plugins.data, &DataPlugin::post_timeout)) +
      longest_timeout(plugins.outputs, &OutputPlugin::timeout);
  await_answer(first_phase_deadline() + concluding, grace_after_signal, true);
  connection_ = {};
}

void PluginLink::await_answer(Deadline deadline, Nanos grace, bool prints_notices) {
  bool was_signalled = false;
  while (connection_.is_open() && !passed(deadline)) {
    const auto message = connection_.receive(std::min(deadline, after(100ms)));
    const auto* notice = message ? std::get_if<recording::Notice>(&*message) : nullptr;
    if (message && !notice) return;
    if (notice && prints_notices) print_message(printable(notice->message));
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
