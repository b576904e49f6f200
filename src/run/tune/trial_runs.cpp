#include "run/tune/trial_runs.hpp"

#include <sys/file.h>

#include <algorithm>
#include <thread>

#include <fmt/format.h>

#include "analysis/facility.hpp"
#include "analysis/load_runs.hpp"
#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "measure/sampler/plan.hpp"
#include "recording/added_tags.hpp"
#include "recording/run_folder.hpp"
#include "run/launch/scheduler.hpp"
#include "run/tune/trial_process.hpp"
#include "views/report/phrases.hpp"

namespace jobwatt::run::tune {
namespace {

constexpr const char* search_tag = "tune";
/// It numbers the knobs' values, since a job may write the knobs' own tags anew in its own
/// spelling.
constexpr const char* setting_tag = "tune_setting";
constexpr const char* phase_tag = "tune_phase";
constexpr const char* outcome_tag = "tune_outcome";
constexpr const char* verdict_tag = "tune_verdict";

/// All that decides which setting wins. The budget does not, so a search can be given more.
std::string question_of(const Problem& problem, const Settings& settings,
                        const std::vector<std::string>& command) {
  std::vector<std::string> words = tag_assignments(settings.tags);
  std::error_code unknown;
  words.insert(
      words.end(),
      {settings.name, fs::current_path(unknown).native(), name_in(goal_names, problem.goal),
       fmt::format("{} {}", problem.max_slowdown, settings.overhead_watts), shell_words(command)});
  const recording::NodeInfo node = measure::describe_node(settings);
  const SchedulerJob job = SchedulerJob::of(Environment::current());
  words.push_back(fmt::format("{} {} {} {}", node.cpu_model, node.cpus, job.nodes.value_or(1),
                              job.cpus_here.value_or(0)));
  for (const Knob& knob : problem.grid.knobs())
    words.push_back(knob.name + '=' + shell_words(knob.values));
  return shell_words(words);
}

std::string tag_of(const Tags& tags, const std::string& name) {
  return tags.contains(name) ? tags.at(name) : "";
}

template <class Enum, std::size_t count>
std::optional<Enum> tagged_as(const Tags& tags, const char* tag,
                              const std::array<std::string_view, count>& names) {
  const auto found = std::ranges::find(names, tag_of(tags, tag));
  return found == names.end() ? std::nullopt
                              : std::optional(static_cast<Enum>(found - names.begin()));
}

std::optional<Setting> tagged_setting(const Tags& tags, const Grid& grid) {
  const std::string text = tag_of(tags, setting_tag);
  const std::vector<std::string_view> numbers = split(text, ':');
  if (numbers.size() != grid.knobs().size()) return std::nullopt;
  std::vector<std::size_t> indices;
  for (const Knob& knob : grid.knobs()) {
    indices.push_back(parse_integer<std::size_t>(numbers[indices.size()]).value_or(SIZE_MAX));
    if (indices.back() >= knob.values.size()) return std::nullopt;
  }
  return grid.setting_of(indices);
}

/// The other nodes may need a moment to finish their recordings.
analysis::RunSummary load_ended_run(const fs::path& folder) {
  for (const Deadline deadline = after(5s);; std::this_thread::sleep_for(100ms)) {
    analysis::RunSummary run = analysis::load_runs({folder});
    if ((run.state != analysis::State::running && run.missing_nodes == 0) || passed(deadline))
      return run;
  }
}

}  // namespace

TrialRuns::TrialRuns(const Problem& problem, Settings settings, std::vector<std::string> command,
                     bool restarts)
    : settings_(std::move(settings)),
      command_(std::move(command)),
      needs_energy_(problem.goal != Goal::time) {
  for (const Knob& knob : problem.grid.knobs()) {
    if (knob.name == search_tag || knob.name.starts_with("tune_"))
      throw UsageError(
          fmt::format("--vary cannot name {}, which is a tag of every trial", knob.name));
  }
  const std::string question = question_of(problem, settings_, command_);
  for (int attempt = 0;; ++attempt) {
    if (!take_up("tune-" + digest_hex(fmt::format("{} {}", attempt, question), 6))) continue;
    if (!restarts || folders_.empty()) break;
    finish("given-up");
  }
}

/// False if that search has finished, or another process is at it.
bool TrialRuns::take_up(const std::string& id) {
  id_ = id;
  folders_.clear();
  for (const std::string& name : list_folder(settings_.out)) {
    if (name.starts_with(id + '-')) folders_.push_back(fs::path(settings_.out) / name);
  }
  std::vector<std::string> unreadable;
  if (!folders_.empty() && recording::added_tags(folders_.back(), unreadable).contains(verdict_tag))
    return false;
  const fs::path first = fs::path(settings_.out) / (id + "-001");
  if (!recording::make_run_folder(first))
    throw Error(cannot("record in", first) + "; choose another folder with --out");
  lock_ = Descriptor::open(first, O_RDONLY | O_DIRECTORY);
  // A file system that has no locks is no reason to refuse.
  return ::flock(lock_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

Trial TrialRuns::trial_of(const analysis::RunSummary& run, Setting setting, Phase phase,
                          Outcome outcome) const {
  Trial trial{setting, phase, outcome, run.duration_s, run.share};
  if (settings_.overhead_watts > 0) {
    const analysis::Facility facility = facility_of(run, settings_);
    trial.energy = facility.energy.scaled(1 / facility.factors.pue);
  }
  trial.run = run.id();
  if (outcome == Outcome::failed)
    trial.problem = run.succeeded() ? "too short to measure" : views::state_phrase(run);
  return trial;
}

std::vector<Trial> TrialRuns::earlier(const Grid& grid) const {
  std::vector<Trial> trials;
  for (const fs::path& folder : folders_) {
    const analysis::RunSummary run = analysis::load_runs({folder});
    const std::optional<Setting> setting = tagged_setting(run.tags, grid);
    const auto phase = tagged_as<Phase>(run.tags, phase_tag, phase_names);
    const auto outcome = tagged_as<Outcome>(run.tags, outcome_tag, outcome_names);
    if (setting && phase)
      trials.push_back(trial_of(run, *setting, *phase, outcome.value_or(Outcome::interrupted)));
  }
  return trials;
}

TrialRuns::Measured TrialRuns::measure(const Grid& grid, Setting setting, Phase phase,
                                       std::optional<double> limit_s) {
  const Instant began = BootClock::now();
  const std::string last = folders_.empty() ? id_ + "-0" : folders_.back().filename().native();
  Settings settings = settings_;
  settings.run_id = fmt::format(
      "{}-{:03}", id_,
      parse_integer<std::uint16_t>(last.substr(id_.size() + 1)).value_or(folders_.size()) + 1);
  settings.tags[search_tag] = id_;
  settings.tags[phase_tag] = name_in(phase_names, phase);
  Tags variables;
  std::vector<std::string> indices;
  for (std::size_t knob = 0; knob < grid.knobs().size(); ++knob) {
    const std::string& name = grid.knobs()[knob].name;
    settings.tags[name] = variables[name] = grid.value(setting, knob);
    indices.push_back(std::to_string(grid.index(setting, knob)));
  }
  settings.tags[setting_tag] = join(indices, ":");

  const fs::path& folder = folders_.emplace_back(fs::path(settings.out) / settings.run_id);
  const bool was_stopped =
      run_trial_process(settings, grid.command_for(setting, command_), variables, limit_s);
  analysis::RunSummary run = load_ended_run(folder);
  if (run.nodes.empty())
    throw Error(
        fmt::format("{} was not measured; see {}", run.id(), (folder / trial_log).native()));
  Outcome outcome = run.succeeded() ? Outcome::done : Outcome::failed;
  if (needs_energy_ && !run.share.available()) outcome = Outcome::failed;
  if (was_stopped) outcome = Outcome::stopped;
  // It would pass for a saving.
  if (outcome == Outcome::done && run.share.available() &&
      run.share.missing_s > 0.05 * run.duration_s * static_cast<double>(run.nodes.size()))
    outcome = Outcome::interrupted;
  recording::add_tags(folder, {{outcome_tag, name_in(outcome_names, outcome)}});
  Trial trial = trial_of(run, setting, phase, outcome);
  trial.overhead_s = std::max(to_seconds(BootClock::now() - began) - trial.seconds, 0.0);
  return {std::move(trial), std::move(run)};
}

void TrialRuns::finish(std::string_view verdict) const {
  recording::add_tags(folders_.back(), {{verdict_tag, std::string(verdict)}});
}

}  // namespace jobwatt::run::tune
