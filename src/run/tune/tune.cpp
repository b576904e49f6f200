#include "run/tune/tune.hpp"

#include <algorithm>
#include <random>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "run/launch/launcher.hpp"
#include "run/tune/meter_limits.hpp"
#include "run/tune/trial_process.hpp"
#include "run/tune/trial_runs.hpp"
#include "views/report/phrases.hpp"
#include "views/report/warning_help.hpp"

namespace jobwatt::run::tune {
namespace {

constexpr std::size_t most_incomplete_trials = 3;

/// The last thing that a command printed, which mostly says why it failed.
std::string last_line_of(const fs::path& log) {
  const std::string text = read_file(log).value_or("");
  const std::string_view lines = trim(text);
  return printable(lines.substr(lines.rfind('\n') + 1).substr(0, 200));
}

std::string outcome_phrase(const Trial& trial) {
  const std::string time = format_seconds(trial.seconds);
  if (trial.outcome == Outcome::failed)
    return fmt::format("failed ({}) after {}", trial.problem, time);
  if (trial.outcome == Outcome::stopped) return "stopped after " + time;
  if (trial.outcome == Outcome::interrupted) return "lacks readings, so it does not count";
  return trial.energy.available()
             ? fmt::format("{} in {}", views::joules_phrase(trial.energy), time)
             : time;
}

/// Runs trials, shows each, and ends a search that cannot have an answer.
class Tuner {
 public:
  Tuner(Problem problem, const Settings& settings, const std::vector<std::string>& command,
        bool restarts)
      : settings_(settings),
        command_(command),
        runs_(problem, settings, command, restarts),
        tuning_{runs_.id(), std::move(problem)} {
    std::seed_seq seeds(tuning_.id.begin(), tuning_.id.end());
    tuning_.problem.seed = std::mt19937_64(seeds)();
  }

  Tuning run() && {
    Problem& problem = tuning_.problem;
    std::vector<Trial> trials = runs_.earlier(problem.grid);
    number_ = trials.size();
    say(fmt::format(
        "{} {}: {}", trials.empty() ? "beginning search" : "going on with search", tuning_.id,
        trials.empty() ? count_of(problem.grid.size(), "setting")
                       : count_of(trials.size(), "run") + " so far; --restart begins anew"));
    const std::optional<double> left_s = seconds_left(problem, trials);
    if (left_s.value_or(1) <= 0)
      throw Error("the runs so far have used up the time; give a larger --budget to go on");
    if (const std::size_t least = fewest_runs(trials);
        !trials.empty() && problem.budget.runs.value_or(least) < least)
      throw Error(fmt::format("going on needs a larger --budget, of {} runs or more", least));

    // A search that is taken up warms up again, since its caches are cold again.
    const TrialRuns::Measured warmup = measure(baseline, Phase::warmup, left_s);
    if (warmup.trial.outcome != Outcome::stopped) {
      if (problem.goal != Goal::time) check_meter(warmup.run);
      trials = runs_.earlier(problem.grid);
      std::erase_if(trials, [&](const Trial& trial) { return trial.run == warmup.trial.run; });
      trials.push_back(warmup.trial);
      tuning_.result = search(problem, std::move(trials),
                              [this](Setting setting, Phase phase, std::optional<double> limit_s) {
                                return measure(setting, phase, limit_s).trial;
                              });
    } else {
      trials.push_back(warmup.trial);
      tuning_.result = {.trials = std::move(trials), .is_finished = false};
    }
    conclude();
    return std::move(tuning_);
  }

 private:
  void say(const std::string& message) const {
    if (!settings_.quiet) print_message(message);
  }

  TrialRuns::Measured measure(Setting setting, Phase phase, std::optional<double> limit_s) {
    const Problem& problem = tuning_.problem;
    TrialRuns::Measured measured = runs_.measure(problem.grid, setting, phase, limit_s);
    const Trial& trial = measured.trial;
    const fs::path& folder = measured.run.folders.front();
    ++number_;
    say(fmt::format("run {} of at most {}, {}: {}: {}", number_,
                    std::max(number_, most_runs(problem)), name_in(phase_names, phase),
                    problem.grid.describe(setting), outcome_phrase(trial)));
    if (setting == baseline && trial.outcome == Outcome::failed && measured.run.succeeded()) {
      throw Error(fmt::format(
          R"(there is no energy figure for the baseline's {}; try a longer input, see "jobwatt sensors", or use --goal time)",
          format_seconds(trial.seconds)));
    }
    if (setting == baseline && trial.outcome == Outcome::failed) {
      throw Error(fmt::format(
          R"(the baseline, {}, failed ({}), so there is nothing to compare with; {} ends with "{}")",
          problem.grid.describe(baseline), trial.problem, (folder / trial_log).native(),
          last_line_of(folder / trial_log)));
    }
    if (trial.outcome == Outcome::interrupted && ++incomplete_ == most_incomplete_trials) {
      throw Error(fmt::format(
          R"({} runs lack over 5% of their readings, which would pass for a saving; see "jobwatt report {}")",
          incomplete_, folder.native()));
    }
    if (trial.outcome == Outcome::done && views::is_shared(measured.run) &&
        measured.run.share.joules < 0.9 * measured.run.energy.joules)
      saw_other_work_ = true;
    return measured;
  }

  void check_meter(const analysis::RunSummary& run) {
    Problem& problem = tuning_.problem;
    std::vector<Knob> knobs = problem.grid.knobs();
    tuning_.warnings = hold_unseen_knobs(knobs, command_, run);
    for (const analysis::Warning& warning : tuning_.warnings)
      say(views::explain_warning(warning.code, warning.message));
    problem.grid = Grid(std::move(knobs));
    std::ranges::move(meter_warnings(run, settings_), std::back_inserter(tuning_.warnings));
  }

  void conclude() {
    const SearchResult& result = tuning_.result;
    std::vector<analysis::Warning>& warnings = tuning_.warnings;
    const analysis::Energy& usual = result.trials.front().energy;
    const bool has_energy_goal = tuning_.problem.goal != Goal::time;
    if (has_energy_goal && std::ranges::any_of(result.trials, [&](const Trial& trial) {
          return trial.outcome == Outcome::done &&
                 (trial.energy.covers != usual.covers || trial.energy.basis() != usual.basis());
        })) {
      warnings.push_back({"coverage-differs"_warning, "",
                          R"(the runs differ in their meters; "jobwatt list" shows how)"});
    }
    if (has_energy_goal && saw_other_work_) {
      warnings.push_back({"shared-hardware"_warning, "",
                          "other work ran on the same hardware, and the job's share depends on how "
                          "busy that work is"});
    }
    if (result.is_finished && result.was_hurried) {
      warnings.push_back(
          {"budget-spent"_warning, "",
           "the budget cut the search short, so a larger one may find a better setting"});
    }
    if (result.is_finished) return runs_.finish(verdict_of(result));
    warnings.push_back({"budget-spent"_warning, "",
                        "the budget ended the search early; the same command with a larger "
                        "--budget goes on with it"});
  }

  const Settings& settings_;
  const std::vector<std::string>& command_;
  TrialRuns runs_;
  Tuning tuning_;
  std::size_t number_ = 0;
  std::size_t incomplete_ = 0;
  bool saw_other_work_ = false;
};

}  // namespace

Tuning find_best_setting(Problem problem, const Settings& settings,
                         const std::vector<std::string>& command, bool restarts) {
  const Environment environment = Environment::current();
  if (const auto launch = detect_launch(environment, SchedulerJob::of(environment));
      launch && launch->is_parallel())
    throw UsageError(
        "one rank of several cannot tune; put jobwatt outside the launcher: jobwatt tune ... -- "
        "srun PROGRAM");
  if (problem.grid.size() < 2)
    throw UsageError("give two values or more to compare: --vary OMP_NUM_THREADS=1,2,4");
  return Tuner(std::move(problem), settings, command, restarts).run();
}

}  // namespace jobwatt::run::tune
