#include <thread>

#include <fmt/format.h>

#include "base/text.hpp"
#include "views/report/phrases.hpp"
#include "views/report/table.hpp"
#include "views/top/screen.hpp"
#include "views/top/top.hpp"

namespace jobwatt::views::top {
namespace {

/// The end of a run is noticed this soon, however seldom lines are wanted.
constexpr Nanos longest_pause = 1s;
/// A server may be restarted.
constexpr Nanos longest_outage = 60s;

live::RunView whole_run(live::RunSource& source) {
  for (;; std::this_thread::sleep_for(20ms)) {
    source.refresh();
    if (live::RunView run = source.run(); run.loaded >= 1) return run;
  }
}

std::string line_of(const live::RunView& run) {
  const auto figure = [](std::optional<double> value) {
    return value ? fmt::format("{:.3f}", *value) : no_figure;
  };
  const auto number = [](std::optional<int> value) {
    return value ? std::to_string(*value) : no_figure;
  };
  const analysis::Energy& energy = run.energy;
  const auto& [share, share_watts] = run.job_share;
  return fmt::format(
      "time={} state={} duration_s={:.3f} watts={} joules={} estimated_joules={} basis={} "
      "covers={} missing_s={:.3f} nodes={} silent_nodes={} missing_nodes={} "
      "job_share_watts={} job_share_joules={} exit_code={} signal={}\n",
      format_utc(std::chrono::system_clock::now()), to_string(run.state), run.duration_s,
      figure(run.watts), figure(energy.known_joules()),
      energy.available() ? figure(energy.estimated_joules) : no_figure, energy.basis(),
      energy.covers == 0 ? no_figure : join(analysis::coverage_names(energy.covers), "+"),
      energy.missing_s, run.node_count, run.silent_nodes, run.missing_nodes, figure(share_watts),
      figure(share.known_joules()), number(run.exit_code), number(run.signal));
}

}  // namespace

void print_lines(live::RunSource& source, Nanos period, const Output& out) {
  Deadline give_up = after(0s);
  for (Deadline due = after(0s);;
       std::this_thread::sleep_until(std::min(due, after(longest_pause)))) {
    const bool is_due = passed(due);
    if (is_due) due = std::max(due + period, after(0s));
    live::RunView run;
    try {
      run = whole_run(source);
      give_up = Deadline::max();
    } catch (const Error& error) {
      if (passed(give_up)) throw;
      if (give_up == Deadline::max())
        print_message(fmt::format("{}; trying again for {} s", error.what(), longest_outage / 1s));
      give_up = std::min(give_up, after(longest_outage));
      continue;
    }
    if (is_due || is_over(run.state)) out(line_of(run));
    if (is_over(run.state)) return;
  }
}

void print_tables(live::RunSource& source, const Output& out) {
  const live::RunView run = whole_run(source);
  const auto& [own, watts] = run.job_share;
  out(fmt::format("{}\n{}\nPower   {}{} mean\n", printable(run_phrase(run)),
                  join(energy_lines(run), "\n"), watts ? power_phrase(watts, own) + " now, " : "",
                  mean_power_phrase(own, run.duration_s)));
  for (const Tab tab : Place().tabs()) {
    const Sheet sheet = sheet_at({.tab = tab}, run, source);
    if (sheet.rows.empty()) continue;
    Table table{.headings = sheet.headings};
    if (tab == Tab::ranks && !run.counters.empty())
      table.title = "Ranks, with " + printable(sheet.trend_heading);
    for (const SheetRow& row : sheet.rows) {
      std::vector<std::string>& cells = table.rows.emplace_back();
      for (const Cell& cell : row.cells) cells.push_back(cell.text);
    }
    out('\n' + table.text(""));
  }
}

}  // namespace jobwatt::views::top
