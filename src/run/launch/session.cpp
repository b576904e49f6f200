#include "run/launch/session.hpp"

#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/process.hpp"
#include "measure/sampler/socket_name.hpp"
#include "measure/sources/markers/marker_source.hpp"
#include "run/launch/closing_summary.hpp"
#include "run/launch/measurement.hpp"

namespace jobwatt::run {
namespace {

/// It skips the subshells of "$(...)" and "(...)", which are forks with the same command line.
pid_t calling_shell() {
  const std::vector<pid_t> ancestors = ancestors_of(getpid());
  const auto differs = [](pid_t child, pid_t parent) {
    return command_line_of(child) != command_line_of(parent);
  };
  const auto shell = std::ranges::adjacent_find(ancestors, differs);
  return shell == ancestors.end() ? getppid() : *shell;
}

/// The process whose end is the job's: the batch script or, outside one, the calling shell.
recording::ProcessIdentity session_owner(const SchedulerJob& job) {
  // A runtime may call us from a short-lived shell of its own, so the script is looked for upwards.
  const std::vector<pid_t> ancestors = ancestors_of(getpid());
  const auto script = std::ranges::adjacent_find(ancestors, [](pid_t /*child*/, pid_t parent) {
    const std::string name = read_trimmed(proc_folder(parent) / "comm").value_or("");
    return name == "slurmstepd" || name == "salloc" || name == "pbs_mom" || name == "res";
  });
  return recording::ProcessIdentity::of(
      job.exists() && script != ancestors.end() ? *script : calling_shell());
}

measure::SocketName session_socket_name(const Settings& settings, const SchedulerJob& job,
                                        pid_t shell = calling_shell()) {
  std::string key = settings.run_id.empty() ? job.key() : settings.run_id;
  if (key.empty()) key = std::to_string(shell);
  return {"session " + key, settings.socket_dir};
}

measure::SamplerConnection connect_to_session(const Settings& settings, const SchedulerJob& job) {
  measure::SamplerConnection session = session_socket_name(settings, job).connect();
  if (session.is_open()) return session;
  // A shell replaces itself with the last command of "sh -c", so this may be that shell.
  return session_socket_name(settings, job, getpid()).connect();
}

void run_session(const RunMembership& membership, const Environment& environment,
                 const recording::ProcessIdentity& owner, const Descriptor& listener,
                 const measure::SamplerConnection& starter) {
  Measurement measurement(membership, environment);
  measurement.prepare(0);
  measurement.begin();
  // A caller that captures our messages waits for the last holder of the pipe.
  dup2(STDIN_FILENO, STDERR_FILENO);
  starter.send(measure::message::Ready{});

  measure::SamplerConnection stopper;
  while (!stopper.is_open() && owner.alive() != false) {
    if (measurement.wait_for(listener.get(), after(200ms))) stopper = measure::accept_own(listener);
    // A peer that sends nothing is a second `start`, which only looked whether we are here.
    const std::optional<measure::SamplerMessage> request = stopper.receive(after(1s));
    const bool only_asks =
        request && std::holds_alternative<measure::message::FindRecording>(*request);
    if (only_asks)
      stopper.send(measure::message::Ready{.recording = measurement.link().recording()});
    if (!request || only_asks) stopper = {};
  }
  if (!membership.plugins.data.empty()) stopper.send(measure::message::StageAfter{});
  measurement.end({.time = BootClock::now()}, true);
  session_socket_name(membership.plan.settings, membership.job).clear();
  const measure::SamplerLink& link = measurement.link();
  const fs::path& recording = link.rescued_to().empty() ? link.recording() : link.rescued_to();
  stopper.send(measure::message::Ready{.recording = recording});
}

}  // namespace

void start_session(const Settings& settings) {
  const Environment environment = Environment::current();
  RunMembership membership = place_wrapper(settings, {}, environment);
  if (membership.outer) {
    print_message(
        fmt::format("this job is being measured already, as run {}", membership.plan.run.id));
    return;
  }
  const measure::SocketName socket_name = session_socket_name(settings, membership.job);
  if (socket_name.connect().is_open())
    throw Error(R"(a run is started already; end it with "jobwatt stop")");
  socket_name.clear();
  Descriptor listener = socket_name.listen();
  if (!listener) throw Error(cannot("make", R"(the socket for "jobwatt stop")"));

  const recording::ProcessIdentity owner = session_owner(membership.job);
  membership.plan.session_address = measure::session_marker_address(environment, owner.pid);
  auto ends = measure::SamplerConnection::pair();
  const auto body = [&] { run_session(membership, environment, owner, listener, ends.second); };
  if (!spawn_detached("session", {listener.get(), ends.second.fd(), STDERR_FILENO}, body)) {
    throw Error(cannot("start", "the measurement"));
  }
  ends.second = {};
  // Plugins have timeouts of their own.
  const Deadline deadline = membership.plugins.data.empty() ? after(20s) : Deadline::max();
  if (!ends.first.receive(deadline)) throw Error("the measurement did not start");
  if (!settings.quiet)
    print_message(
        fmt::format(R"(measuring into {} until "jobwatt stop")", membership.plan.folder.native()));
}

std::optional<fs::path> current_run_folder(const Settings& settings) {
  const Environment environment = Environment::current();
  const SchedulerJob job = SchedulerJob::of(environment);
  if (const auto token = RunToken::find(environment, job)) return token->folder;
  measure::SamplerConnection session = connect_to_session(settings, job);
  if (!session.peer_is_same_user()) return std::nullopt;
  session.send(measure::message::FindRecording{});
  const auto reply = session.receive(after(5s));
  const auto* found = reply ? std::get_if<measure::message::Ready>(&*reply) : nullptr;
  if (!found || found->recording.empty()) return std::nullopt;
  return fs::path(found->recording).parent_path();
}

void stop_session(const Settings& settings) {
  const Environment environment = Environment::current();
  const SchedulerJob job = SchedulerJob::of(environment);
  measure::SamplerConnection session = connect_to_session(settings, job);
  if (!session.peer_is_same_user()) {
    if (RunToken::find(environment, job)) return;  // `start` left it to the run around us
    throw Error(
        R"(nothing was started here; "jobwatt start" must come first, in the same job or shell, or with the same --run-id)");
  }
  session.send(measure::message::End{});
  auto reply = session.receive(after(5s));
  if (reply && std::holds_alternative<measure::message::StageAfter>(*reply))
    reply = session.receive(Deadline::max());
  const auto* stopped = reply ? std::get_if<measure::message::Ready>(&*reply) : nullptr;
  if (!stopped || stopped->recording.empty())
    throw Error(R"(the measurement did not end in good order; see "jobwatt list")");
  session.receive(after(1s));  // until it has exited, so that another `start` finds the name free
  if (settings.quiet) return;
  print_closing_summary(fs::path(stopped->recording).parent_path(), {}, settings,
                        [] { return true; });
}

}  // namespace jobwatt::run
