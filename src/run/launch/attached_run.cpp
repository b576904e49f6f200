#include "run/launch/attached_run.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "recording/slurm_energy.hpp"
#include "run/launch/closing_summary.hpp"
#include "run/launch/measurement.hpp"
#include "run/launch/running_process.hpp"
#include "run/launch/supervisor.hpp"

namespace jobwatt::run {
namespace {

/// A flag is refused. A value from a variable or a file was meant for other runs, and is dropped.
void drop_settings_for_launching(Settings& settings) {
  const Settings standard;
  for (const char* name : {"rounds", "warmup-rounds", "counters", "parsec", "allow-control"}) {
    const SettingSpec& spec = *find_setting(name);
    if (spec.format(settings) == spec.format(standard)) continue;
    if (settings.origin(name).precedence == Precedence::flag) {
      throw UsageError(
          fmt::format("--{0} does not go with --pid, because jobwatt must start the job for that: "
                      "jobwatt run --{0} ... -- COMMAND",
                      name));
    }
    spec.assign(settings, spec.format(standard));
    settings.origins.erase(name);
  }
}

RunMembership place_process(Settings settings, const RunningProcess& process) {
  // Its events follow only the threads that start after them, so it would count too few cycles.
  settings.exclude_sources.emplace_back("perf-cpu");
  // Slurm's figure for the step would hold the other nodes too.
  if (SchedulerJob::of(process.environment).nodes > 1)
    settings.exclude_sources.emplace_back(recording::slurm_source);
  PluginSet plugins = load_plugins(settings, PluginOwner::user);
  RunMembership membership = place_alone(settings, process.command, process.environment);
  membership.plugins = std::move(plugins);
  membership.leads = true;
  membership.execution.pid = process.pid;
  membership.options.target = measure::Target::attached;
  membership.plan.run.uid = process.uid;
  membership.plan.working_folder = process.working_folder;
  if (settings.name.empty()) membership.plan.run.name = process.name;
  return membership;
}

/// From now on these signals end the measurement, and not this process.
Descriptor catch_termination() {
  const sigset_t signals = termination_signals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  Descriptor caught(signalfd(-1, &signals, SFD_CLOEXEC));
  if (!caught) throw Error(cannot("watch", "signals"));
  return caught;
}

/// False if a signal came first. It looks in /proc, since RHEL 8's kernel has no pidfd to wait on,
/// and often enough to see the end within 10 ms or a thousandth of the run.
bool await_end(const RunningProcess& process, Measurement& measurement, const Descriptor& signals) {
  while (!process.has_ended()) {
    const Nanos elapsed = BootClock::now() - measurement.execution().begin;
    const Nanos pause = std::clamp<Nanos>(elapsed / 1000, 10ms, 250ms);
    if (!measurement.wait_for(signals.get(), after(pause))) continue;
    // While it is pending, plugins are cut short.
    signalfd_siginfo signal{};
    if (::read(signals.get(), &signal, sizeof signal) == sizeof signal) return process.has_ended();
  }
  return true;
}

}  // namespace

void measure_process(Settings settings, pid_t pid) {
  InheritedProcessState inherited_state;
  // The process may be waiting for the end of a pipe that we have inherited too.
  inherited_state.let_go();
  drop_settings_for_launching(settings);
  const RunningProcess process = RunningProcess::find(pid);
  Measurement measurement(place_process(settings, process), process.environment);
  measure::SamplerLink& link = measurement.link();
  measurement.prepare(0);
  if (link.fd() < 0) throw Error(fmt::format("the measurement of process {} did not start", pid));

  const Descriptor signals = catch_termination();
  measurement.begin();
  link.note({"part-of-job"_warning,
             fmt::format("the figures lack the first {} of process {}, before jobwatt attached",
                         format_seconds(to_seconds(process.age())), pid)});
  if (!settings.quiet) {
    print_message(fmt::format("measuring {} (process {}) until it ends or you press Ctrl-C",
                              printable(process.name), pid));
  }
  if (!await_end(process, measurement, signals)) {
    link.note({"part-of-job"_warning,
               fmt::format("process {} was still running when the measurement ended", pid)});
  }
  // Only its parent learns its exit status.
  measurement.end({.time = BootClock::now()}, true);
  if (settings.quiet || link.recording().empty()) return;
  print_closing_summary(link.folder(), link.load_options(), settings,
                        [&] { return link.has_answered() && !pending_termination(); });
}

}  // namespace jobwatt::run
