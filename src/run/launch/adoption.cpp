#include "run/launch/adoption.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <fmt/format.h>

#include "base/error.hpp"
#include "run/launch/run_token.hpp"
#include "run/launch/supervisor.hpp"
#include "run/plugins/plugin_set.hpp"
#include "settings/option_text.hpp"

namespace jobwatt::run {
namespace {

void check_for_task(const Settings& settings) {
  measure::check_source_filters(settings);
  load_plugins(settings, PluginOwner::user);
  if (settings.rounds > 1 || settings.warmup_rounds > 0) {
    throw UsageError(
        R"(Slurm starts a task only once, so rounds need "jobwatt run" in the job's script)");
  }
}

Settings task_settings(std::string_view options, const Environment& environment) {
  auto [settings, problems] = load_settings_leniently(options, environment, check_for_task);
  const SchedulerJob job = SchedulerJob::of(environment);
  // Every task of every step has the same options.
  if (RunToken::find(environment, job)) return {.node_name = settings.node_name};
  if (environment.integer("SLURM_PROCID") == 0) {
    for (const std::string& problem : problems) print_message(problem);
  }
  // A batch script is always called slurm_script.
  if (!job.step && settings.name.empty()) settings.name = environment.text("SLURM_JOB_NAME");
  return settings;
}

}  // namespace

void adopt_task(const ForkedJob& task, std::string_view options,
                const std::vector<std::string>& command) try {
  run_wrapped(task_settings(options, Environment::current()), command, task);
} catch (const std::exception& error) {
  print_message(fmt::format("{}; the job runs unmeasured", error.what()));
  ::close(task.gate);
  int status = 0;
  waitpid(task.pid, &status, 0);
  exit_like(ending_of(status));
}

}  // namespace jobwatt::run
