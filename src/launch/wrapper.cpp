#include "launch/wrapper.hpp"

#include <unistd.h>

#include <fmt/core.h>

#include "base/error.hpp"
#include "launch/closing_summary.hpp"
#include "launch/measurement.hpp"
#include "launch/supervisor.hpp"
#include "launch/workers.hpp"

namespace jobwatt {
namespace {

StayEnd await_job(Supervisor& supervisor, Measurement& measurement,
                  const std::vector<std::string>& command) {
  std::optional<Workers> workers;
  if (Workers::are_started_by(command)) workers.emplace(measurement.link(), measurement.stay());
  for (;;) {
    if (const auto ending = supervisor.attend()) {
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

void summarise(const Measurement& measurement, const StayEnd& ending, Supervisor& supervisor) {
  const Placement& placement = measurement.placement();
  const SamplerLink& link = measurement.link();
  const bool failed = ending.exit_code != 0;
  // A later attempt will print the one summary.
  if (failed && placement.launch && placement.launch->will_restart) return;
  if (!placement.leads || placement.plan.settings.quiet || link.recording().empty()) return;
  print_closing_summary(placement.plan.folder, link.load_options(), placement.plan.settings, [&] {
    return !failed && link.has_answered() && !supervisor.termination();
  });
}

StayEnd run_rounds(Measurement& measurement, const std::vector<std::string>& command,
                   Inheritance& inheritance, std::optional<ForkedJob> forked) {
  const Settings& settings = measurement.placement().plan.settings;
  int round = -settings.warmup_rounds;
  measurement.prepare(round);
  // Until here a signal ends the wrapper, as it would end a job that is still starting.
  Supervisor supervisor(inheritance);
  for (;; measurement.prepare(++round)) {
    const Environment variables = measurement.job_variables();
    measurement.begin();
    if (forked) {
      supervisor.adopt(forked->pid);
      release(*forked, variables);
    } else {
      supervisor.start(command, variables);
    }
    if (round + 1 == settings.rounds) inheritance.let_go();

    StayEnd ending = await_job(supervisor, measurement, command);
    const bool cut_short =
        round + 1 < settings.rounds && (ending.exit_code != 0 || supervisor.termination());
    if (cut_short) {
      measurement.link().warn(
          {"rounds-stopped",
           fmt::format("stopped after {} of {} rounds, because the job {}", std::max(round + 1, 0),
                       settings.rounds, ending.exit_code == 0 ? "was told to end" : "failed")});
    }
    const bool last = cut_short || round + 1 == settings.rounds;
    measurement.end(ending, last);
    if (!last) continue;
    summarise(measurement, ending, supervisor);
    return ending;
  }
}

}  // namespace

void run_wrapped(const Settings& settings, const std::vector<std::string>& command,
                 std::optional<ForkedJob> forked) {
  Inheritance inheritance;
  const Environment environment = Environment::current();
  Measurement measurement(place_wrapper(settings, command, environment), environment);
  exit_like(run_rounds(measurement, command, inheritance, forked));
}

}  // namespace jobwatt
