#include "run/launch/wrapper.hpp"

#include <unistd.h>

#include <fmt/format.h>

#include "base/error.hpp"
#include "run/launch/closing_summary.hpp"
#include "run/launch/hydra.hpp"
#include "run/launch/measurement.hpp"
#include "run/launch/round_progress.hpp"
#include "run/launch/supervisor.hpp"
#include "run/launch/workers.hpp"

namespace jobwatt::run {
namespace {

recording::ExecutionEnd await_job(Supervisor& supervisor, Measurement& measurement,
                                  const std::vector<std::string>& command) {
  std::optional<Workers> workers;
  if (Workers::are_started_by(command))
    workers.emplace(measurement.link(), measurement.execution());
  for (;;) {
    if (const auto ending = supervisor.handle_events()) {
      if (workers) workers->finish(*ending);
      return *ending;
    }
    if (workers) workers->update(supervisor.job());
    measurement.wait_for(supervisor.fd(), workers ? after(250ms) : Deadline::max());
  }
}

void release(const ForkedJob& job, const Environment& variables) {
  for (const auto& [name, value] : variables.variables) {
    write_all(job.gate, fmt::format("{}={}\n", name, value));
  }
}

void summarise(const Measurement& measurement, const recording::ExecutionEnd& ending,
               Supervisor& supervisor) {
  const RunMembership& membership = measurement.membership();
  const measure::SamplerLink& link = measurement.link();
  const bool failed = ending.exit_code != 0;
  // A later attempt will print the one summary.
  if (failed && membership.launch && membership.launch->will_restart) return;
  // Wrappers that only --run-id ties together have no rank 0, so the node's last one prints it.
  const bool is_unranked_peer = !membership.execution.rank &&
                                !membership.plan.settings.run_id.empty() &&
                                !membership.needs_agents;
  if (is_unranked_peer && link.left_others()) return;
  if (!membership.leads || membership.plan.settings.quiet || link.recording().empty()) return;
  if (link.folder() != membership.plan.folder)
    print_message("the run was moved to " + link.folder().native());
  print_closing_summary(link.folder(), link.load_options(), membership.plan.settings, [&] {
    return !failed && link.has_answered() && !supervisor.termination();
  });
}

recording::ExecutionEnd run_rounds(Measurement& measurement,
                                   const std::vector<std::string>& command,
                                   InheritedProcessState& inherited_state,
                                   std::optional<ForkedJob> forked, const WrapperHooks& hooks) {
  const Settings& settings = measurement.membership().plan.settings;
  int round = -settings.warmup_rounds;
  measurement.prepare(round);
  if (hooks.before_job) hooks.before_job(measurement);
  // Until here a signal ends the wrapper, as it would end a job that is still starting.
  Supervisor supervisor(inherited_state);
  RoundProgress progress(settings.warmup_rounds + settings.rounds,
                         measurement.membership().leads && !settings.quiet);
  recording::ExecutionEnd ending;
  for (;;) {
    const Environment variables = measurement.job_variables();
    measurement.begin();
    if (forked) {
      supervisor.adopt(forked->pid);
      release(*forked, variables);
    } else {
      supervisor.start(command, variables);
    }
    const bool is_last = ++round == settings.rounds;
    if (is_last) inherited_state.let_go();

    ending = await_job(supervisor, measurement, command);
    if (is_last || ending.exit_code != 0 || supervisor.termination()) break;
    measurement.end(ending, false);
    progress.finish_round();
    measurement.prepare(round);
    // With no job there to take it, the signal has its default effect.
    if (const auto signal = supervisor.termination()) {
      ending = {.time = BootClock::now(), .signal = signal};
      break;
    }
  }
  if (round < settings.rounds) {
    measurement.link().warn(
        {"rounds-stopped"_warning,
         fmt::format("stopped after {} of {} rounds, because the job {}", std::max(round, 0),
                     settings.rounds, supervisor.termination() ? "was told to end" : "failed")});
  }
  measurement.end(ending, true);
  summarise(measurement, ending, supervisor);
  return ending;
}

}  // namespace

void run_wrapped(const Settings& settings, const std::vector<std::string>& command,
                 std::optional<ForkedJob> forked, const WrapperHooks& hooks) {
  InheritedProcessState inherited_state;
  const Environment environment = Environment::current();
  Measurement measurement(place_wrapper(settings, command, environment), environment);
  const recording::ExecutionEnd ending =
      run_rounds(measurement, command, inherited_state, forked, hooks);
  if (hooks.after_run) hooks.after_run(measurement, ending);
  finalize_hydra();
  exit_like(ending);
}

}  // namespace jobwatt::run
