#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "run/tune/selection.hpp"
#include "run/tune/tune.hpp"
#include "views/report/json_parts.hpp"
#include "views/report/phrases.hpp"
#include "views/report/table.hpp"
#include "views/report/warning_help.hpp"
#include "views/report/wrapping.hpp"

namespace jobwatt::run::tune {
namespace {

struct TrialSum {
  std::size_t runs = 0;
  double runs_with_energy = 0;
  double seconds = 0;
  analysis::Energy energy;

  void add(const Trial& trial) {
    ++runs;
    runs_with_energy += trial.energy.available() ? 1 : 0;
    seconds += trial.seconds;
    energy.add_elsewhere(trial.energy);
  }
  double mean_seconds() const { return seconds / static_cast<double>(runs); }
  analysis::Energy mean_energy() const {
    return energy.scaled(1 / std::max(runs_with_energy, 1.0));
  }
};

TrialSum sum_of(std::span<const Trial> trials, std::optional<Setting> only = std::nullopt) {
  TrialSum sum;
  for (const Trial& trial : trials) {
    if (only.value_or(trial.setting) == trial.setting) sum.add(trial);
  }
  return sum;
}

/// What the search saw of one setting.
struct Tried {
  TrialSum done;
  const Trial* ruling_out = nullptr;
};

std::map<Setting, Tried> settings_tried(const Tuning& tuning) {
  std::map<Setting, Tried> tried;
  for (const Trial& trial : tuning.result.trials) {
    if (rules_out(tuning.problem, trial, tuning.result.trials))
      tried[trial.setting].ruling_out = &trial;
    if (trial.phase == Phase::search && trial.outcome == Outcome::done)
      tried[trial.setting].done.add(trial);
  }
  return tried;
}

/// In energy, or in time if that is the goal. Nothing if the best setting saves none of that.
std::optional<double> runs_to_repay(const Tuning& tuning) {
  const SearchResult& result = tuning.result;
  if (!result.saves()) return std::nullopt;
  const std::vector<Trial>& turns = result.confirmation->turns;
  const bool by_time = tuning.problem.goal == Goal::time;
  const TrialSum cost = sum_of(result.trials);
  const TrialSum before = sum_of(turns, baseline);
  const double saved = -confirmed_change(turns, by_time ? Goal::time : Goal::energy).value *
                       (by_time ? before.mean_seconds() : before.mean_energy().joules);
  return saved > 0 ? std::optional(std::ceil((by_time ? cost.seconds : cost.energy.joules) / saved))
                   : std::nullopt;
}

std::string goal_phrase(Goal goal) {
  return goal == Goal::edp ? "energy × delay" : name_in(goal_names, goal);
}

std::string figures_phrase(const analysis::Energy& energy, double seconds) {
  return (energy.available() ? views::joules_phrase(energy) + " in " : "") +
         format_seconds(seconds);
}

std::string answer_of(const Tuning& tuning) {
  const SearchResult& result = tuning.result;
  const Grid& grid = tuning.problem.grid;
  const std::string goal = goal_phrase(tuning.problem.goal);
  if (!result.confirmation) {
    if (!result.is_finished)
      return "No difference shown: the budget ended before a setting could be confirmed.";
    const auto has_failed = [](const auto& entry) {
      return entry.first == baseline ||
             (entry.second.ruling_out && entry.second.ruling_out->outcome == Outcome::failed);
    };
    if (const auto tried = settings_tried(tuning);
        tried.size() > 1 && std::ranges::all_of(tried, has_failed))
      return "No difference shown: every setting but the baseline failed.";
    if (grid.size() == 1) return "No difference shown: no knob is left that a meter can see.";
    return fmt::format(
        "No difference shown: no setting beat the baseline in {}, within a slowdown of {:g}%.",
        goal, 100 * tuning.problem.max_slowdown);
  }
  const auto& [candidate, turns, cost, time] = *result.confirmation;
  if (result.saves()) {
    return fmt::format("{} saves {:.1f}% of the {} (95% interval {:.1f}% to {:.1f}%).",
                       grid.describe(candidate), -100 * cost.value, goal, -100 * cost.high,
                       -100 * cost.low);
  }
  if (time.value > tuning.problem.max_slowdown) {
    return fmt::format(
        "No difference shown: in fresh runs {} was {:.1f}% slower, and --max-slowdown allows "
        "{:g}%.",
        grid.describe(candidate), 100 * time.value, 100 * tuning.problem.max_slowdown);
  }
  return fmt::format(
      "No difference shown: in fresh runs {} changed the {} by {} to {} (95% interval).",
      grid.describe(candidate), goal, views::signed_percent_phrase(cost.low),
      views::signed_percent_phrase(cost.high));
}

views::Table facts_table(const Tuning& tuning) {
  const SearchResult& result = tuning.result;
  const Grid& grid = tuning.problem.grid;
  views::Table table{.headings = {"", ""}, .rows = {{"baseline", grid.describe(baseline)}}};
  if (const auto& confirmation = result.confirmation) {
    const auto figures = [&](Setting setting) {
      const TrialSum sum = sum_of(confirmation->turns, setting);
      return fmt::format("{}: {}", grid.describe(setting),
                         figures_phrase(sum.mean_energy(), sum.mean_seconds()));
    };
    table.rows = {
        {"baseline", figures(baseline)},
        {result.best == baseline ? "candidate" : "best", figures(confirmation->candidate)},
        {"time", fmt::format("{} (95% interval {} to {})",
                             views::signed_percent_phrase(confirmation->time.value),
                             views::signed_percent_phrase(confirmation->time.low),
                             views::signed_percent_phrase(confirmation->time.high))},
        {"evidence",
         fmt::format("{} fresh runs in which the two took turns; {}", confirmation->turns.size(),
                     views::power_basis(sum_of(confirmation->turns).energy))}};
  }
  const TrialSum cost = sum_of(result.trials);
  const std::optional<double> repay = runs_to_repay(tuning);
  table.rows.push_back(
      {"search", fmt::format("{} for {}{}", figures_phrase(cost.energy, cost.seconds),
                             count_of(cost.runs, "run"),
                             repay ? fmt::format("; the saving repays that after {}",
                                                 count_of(static_cast<std::size_t>(*repay), "run"))
                                   : "")});
  for (const analysis::Warning& warning : tuning.warnings)
    table.rows.push_back({"warning", views::explain_warning(warning.code, warning.message)});
  table.rows.push_back({"runs", "jobwatt list --where tune=" + tuning.id});
  return table;
}

views::Table tried_table(const Tuning& tuning) {
  const std::map<Setting, Tried> tried = settings_tried(tuning);
  views::Table table{
      fmt::format("The search tried {} of {} settings:", tried.size(), tuning.problem.grid.size()),
      {"setting", ">runs", ">energy", ">time", ""}};
  for (const auto& [setting, each] : tried) {
    std::string remark;
    if (tried.contains(baseline) && each.done.runs > 0 && setting != tuning.result.best &&
        each.done.mean_seconds() >
            tried.at(baseline).done.mean_seconds() * (1 + tuning.problem.max_slowdown))
      remark = "slower than --max-slowdown allows";
    if (const Trial* trial = each.ruling_out) {
      remark = trial->outcome == Outcome::failed
                   ? fmt::format("failed ({}) in run {}", trial->problem, trial->run)
                   : "too slow: stopped after " + format_seconds(trial->seconds);
    }
    table.rows.push_back(
        {tuning.problem.grid.describe(setting), std::to_string(each.done.runs),
         views::joules_phrase(each.done.mean_energy()),
         each.done.runs > 0 ? format_seconds(each.done.mean_seconds()) : views::no_figure, remark});
  }
  return table;
}

Json setting_json(const Grid& grid, Setting setting) {
  Json values = Json::object();
  for (std::size_t knob = 0; knob < grid.knobs().size(); ++knob)
    values[grid.knobs()[knob].name] = grid.value(setting, knob);
  return values;
}

Object&& add_saving(Object&& object, const Change& cost) {
  return std::move(object)
      .add("saving", 0 - cost.value)
      .add("saving_low", 0 - cost.high)
      .add("saving_high", 0 - cost.low);
}

Json confirmation_json(const Tuning& tuning) {
  if (!tuning.result.confirmation) return {};
  const auto& [candidate, turns, cost, time] = *tuning.result.confirmation;
  return add_saving(Object().add("candidate", setting_json(tuning.problem.grid, candidate)), cost)
      .add("slowdown", time.value)
      .add("slowdown_low", time.low)
      .add("slowdown_high", time.high)
      .add("runs", array_of(turns, [](const Trial& trial) { return trial.run; }))
      .done();
}

}  // namespace

std::string tuning_text(const Tuning& tuning) {
  const views::Table tried = tried_table(tuning);
  return fmt::format("{}\n{}{}", views::wrap("", answer_of(tuning)),
                     views::labelled_lines(facts_table(tuning).rows),
                     tried.rows.empty() ? "" : '\n' + tried.text("  "));
}

std::string tuning_json(const Tuning& tuning) {
  const SearchResult& result = tuning.result;
  const Grid& grid = tuning.problem.grid;
  const auto trial_json = [&](const Trial& trial) {
    return Object()
        .add("id", trial.run)
        .add("setting", setting_json(grid, trial.setting))
        .add("phase", name_in(phase_names, trial.phase))
        .add("outcome", name_in(outcome_names, trial.outcome))
        .add("duration_s", trial.seconds)
        .add("energy", views::energy_json(trial.energy))
        .done();
  };
  Json failed = Json::array();
  for (const auto& [setting, each] : settings_tried(tuning)) {
    if (each.ruling_out && each.ruling_out->outcome == Outcome::failed)
      failed.push_back(setting_json(grid, setting));
  }
  const TrialSum cost = sum_of(result.trials);
  const std::optional<double> repay = runs_to_repay(tuning);
  // The baseline saves exactly nothing against itself.
  const Change change = result.best == baseline ? Change() : result.confirmation->cost;
  const Json json = add_saving(Object()
                                   .add("schema", 1)
                                   .add("id", tuning.id)
                                   .add("goal", name_in(goal_names, tuning.problem.goal))
                                   .add("max_slowdown", tuning.problem.max_slowdown)
                                   .add("baseline", setting_json(grid, baseline))
                                   .add("best", setting_json(grid, result.best))
                                   .add("verdict", verdict_of(result)),
                               change)
                        .add("finished", result.is_finished)
                        .add("confirmation", confirmation_json(tuning))
                        .add("search", Object()
                                           .add("run_count", cost.runs)
                                           .add("duration_s", cost.seconds)
                                           .add("energy", views::energy_json(cost.energy))
                                           .done())
                        .add("runs_to_repay", when(repay.has_value(),
                                                   std::llround(std::min(repay.value_or(0), 1e15))))
                        .add("failed", failed)
                        .add("trials", array_of(result.trials, trial_json))
                        .add("warnings", array_of(tuning.warnings, views::warning_json))
                        .done();
  return json_text(json, {.indent = 2}) + '\n';
}

}  // namespace jobwatt::run::tune
