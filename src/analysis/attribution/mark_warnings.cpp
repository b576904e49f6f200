#include "analysis/attribution/mark_warnings.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "base/counter_selection.hpp"
#include "base/text.hpp"
#include "settings/settings.hpp"

namespace jobwatt::analysis {
namespace {

std::string_view explain(NoFit obstacle) {
  switch (obstacle) {
    case NoFit::estimate:
      return "an estimate cannot tell one kind of work from another";
    case NoFit::slow_sensor:
      return "the sensor gives a fresh reading less often than --period; a longer one may help";
    case NoFit::lagging_sensor:
      return "the readings fit a sensor that lags, or averages over more than one interval; a "
             "longer --period may help";
    case NoFit::few_readings:
      return "too few intervals were shared to fit their powers; a longer run, or a shorter "
             "--period, gives more";
    case NoFit::steady_mix:
      return "the mix of regions never varied enough, apart from the number of busy threads, to "
             "tell their powers from each other and from idle power";
    case NoFit::noise:
      return "the fitted powers are too uncertain; a longer run narrows them";
    case NoFit::crowded:
      break;
  }
  return "only the 64 regions with the most energy on a node have their powers fitted";
}

std::string quote_a_few(const std::vector<std::string>& names) {
  constexpr std::size_t few = 4;
  std::vector<std::string> quoted;
  for (const std::string& name : names) {
    if (quoted.size() < few) quoted.push_back('"' + printable(name) + '"');
  }
  const std::string list = join(quoted, ", ");
  return names.size() > few ? fmt::format("{} and {} more", list, names.size() - few) : list;
}

void warn_of_time_shares(RunSummary& run) {
  // Below this part of the energy the method makes no difference that anyone would see.
  const double negligible = run.share.joules / 200;
  std::map<NoFit, std::vector<std::string>> names;
  std::map<NoFit, double> joules;
  for (const auto& [name, region] : run.marks.regions) {
    if (const std::optional<NoFit> obstacle = region.obstacle()) {
      names[*obstacle].push_back(name);
      joules[*obstacle] += region.own.share.joules;
    }
  }
  for (const auto& [obstacle, affected] : names) {
    if (joules[obstacle] <= negligible) continue;
    run.warnings.push_back({"regions-shared-by-time"_warning, "",
                            fmt::format("the energy of {} is divided by time alone, because {}",
                                        quote_a_few(affected), explain(obstacle))});
  }
}

void warn_of_counters(RunSummary& run) {
  const MarkSummary& marks = run.marks;
  std::vector<std::string> known(marks.unselected_counters.begin(),
                                 marks.unselected_counters.end());
  std::vector<std::string> misnamed;
  std::vector<std::string> mixed;
  for (const auto& [name, counter] : marks.counters) {
    known.push_back(name);
    if (!is_counter_name(name)) misnamed.push_back(name);
    if (counter.sets > 0 && counter.total()) mixed.push_back(name);
  }
  if (!misnamed.empty()) {
    run.warnings.push_back({"counter-name"_warning, "",
                            "--counters cannot select what is not named "
                            "namespace:function:property: " +
                                quote_a_few(misnamed)});
  }
  if (!mixed.empty()) {
    run.warnings.push_back(
        {"counter-added-and-set"_warning, "",
         "both added to and set, so the total leaves out what was set: " + quote_a_few(mixed)});
  }
  const std::string selectors = restore_settings(run.header.settings, {}).counters;
  for (const std::string& selector : parse_counter_selectors(selectors)) {
    const auto selected = [&](const std::string& name) { return selects_counter(selector, name); };
    if (std::ranges::any_of(known, selected)) continue;
    run.warnings.push_back(
        {"counter-selector-unmatched"_warning, "",
         fmt::format(R"(the selector "{}" matches no counter; the job {})", printable(selector),
                     known.empty() ? "used none" : "has " + quote_a_few(known))});
  }
}

}  // namespace

void add_mark_warnings(RunSummary& run) {
  for (const auto& [code, problem] : run.marks.problems) {
    const std::string times = problem.count > 0 ? " (" + count_of(problem.count, "time") + ")" : "";
    run.warnings.push_back({printable(code), "", printable(problem.message) + times});
  }
  warn_of_time_shares(run);
  warn_of_counters(run);
}

}  // namespace jobwatt::analysis
