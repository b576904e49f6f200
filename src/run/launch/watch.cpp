#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "measure/sampler/sampler_link.hpp"
#include "measure/sources/markers/marker_source.hpp"
#include "run/launch/counter_export.hpp"
#include "run/launch/node_agents.hpp"
#include "run/launch/plugin_link.hpp"

namespace jobwatt::run {
namespace {

// SIGTERM may be the job's end or only a warning from "sbatch --signal". An agent that stayed
// after the end would hold the nodes until Slurm kills it, so it stays only while it is asked to.
// A job that is still there long after the signal has survived it, and gets a longer timeout.
Nanos timeout_after_signal(Nanos since, int nodes) {
  const Nanos round_trip = 400ms + nodes * 500us;
  return std::clamp<Nanos>(since, round_trip, round_trip + 5s);
}

void say(std::string_view line) { write_all(STDOUT_FILENO, std::string(line) + '\n'); }

class NodeAgent {
 public:
  NodeAgent(RunMembership& membership, const Environment& environment)
      : membership_(membership), environment_(environment) {}

  /// False once the run is over.
  bool handle_command(std::string_view line) {
    const std::string_view command = take_word(line);
    if (command == watch_line::secrets) {
      apply_sensor_secrets(membership_.plan.settings, take_word(line));
      say(watch_line::ok);
    } else if (command == watch_line::stage) {
      plugins_.emplace(membership_).stage_before();
      say(watch_line::ok);
    } else if (command == watch_line::prepare) {
      if (!link_) link_.emplace(membership_.plan, environment_);
      recording::Execution next = membership_.execution;
      next.round = parse_integer<int>(take_word(line)).value_or(0);
      next.warmup = !take_word(line).empty();
      export_counters(membership_, round_.emplace(*link_, next));
      round_->prepare();
      say(watch_line::ok);
    } else if (command == watch_line::begin && round_) {
      round_->begin();
    } else if (command == watch_line::end || command == watch_line::finish) {
      const recording::ExecutionEnd ending{.time = BootClock::now()};
      if (round_) round_->end(ending, command == watch_line::finish);
      say(watch_line::ok);
      if (command == watch_line::finish && plugins_ && link_) plugins_->stage_after(ending, *link_);
    } else if (command == watch_line::leave) {
      say(watch_line::ok);
    }
    return command != watch_line::leave;
  }

  int fd() const { return link_ ? link_->fd() : -1; }
  void handle_events() {
    if (link_) link_->handle_events();
  }

 private:
  RunMembership& membership_;
  const Environment& environment_;
  std::optional<measure::SamplerLink> link_;
  std::optional<PluginLink> plugins_;
  std::optional<measure::ExecutionHandle> round_;
};

}  // namespace

int watch_node(const Environment& environment) {
  // It is a task of the job, and the name keeps it out of the job's figures.
  prctl(PR_SET_NAME, (std::string(helper_prefix) + "watch").c_str());
  block_all_signals();
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  Descriptor termination(signalfd(-1, &signals, SFD_CLOEXEC));

  Settings own;
  own.node_name = environment.text("JOBWATT_NODE_NAME");
  RunMembership membership = place_wrapper(own, {}, environment);
  if (!membership.outer)
    throw UsageError(R"("jobwatt watch" is started by "jobwatt run", not by hand)");
  membership.execution = {.role = recording::Role::node_only};
  if (membership.outer->is_session)
    membership.plan.session_address = measure::session_marker_address(environment, 0);
  NodeAgent agent(membership, environment);
  if (environment.integer("SLURM_PROCID") == 0)
    say(std::string(watch_line::step) + ' ' + environment.text("SLURM_STEP_ID"));
  say(watch_line::ok);

  LineReader commands(STDIN_FILENO);
  std::optional<Instant> signalled;
  Deadline deadline = Deadline::max();
  const auto extend_deadline = [&] {
    deadline = after(
        timeout_after_signal(BootClock::now() - *signalled, membership.job.nodes.value_or(1)));
  };
  while (!commands.has_ended() && !passed(deadline)) {
    // After the signal, a sampler that dies went with its job, and is not replaced.
    std::array<pollfd, 3> watched{{{termination.get(), POLLIN},
                                   {commands.fd(), POLLIN},
                                   {signalled ? -1 : agent.fd(), POLLIN}}};
    poll(watched.data(), watched.size(), milliseconds_until(deadline));
    if (watched[0].revents != 0) {
      termination.close();
      signalled = BootClock::now();
      say(watch_line::signalled);
      extend_deadline();
    }
    while (const auto line = commands.next(after(0s))) {
      if (!agent.handle_command(*line)) return 0;
      if (signalled) extend_deadline();
    }
    if (!signalled) agent.handle_events();
  }
  // No end is sent: the sampler sees the connection close, and marks the node as interrupted.
  return 0;  // a failed step would become the job's derived exit code
}

}  // namespace jobwatt::run
