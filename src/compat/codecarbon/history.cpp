#include "compat/codecarbon/history.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

// CodeCarbon starts its clock anew with each task, and from release 3.3 with each start(), while
// its energies keep adding up. So a row's duration may be that of the run's last part alone.

namespace jobwatt::compat::codecarbon {
namespace {

constexpr double shortest_step_s = 1e-6;
constexpr std::array usage_members{&Usage::seconds, &Usage::kg,      &Usage::kwh,
                                   &Usage::cpu_kwh, &Usage::gpu_kwh, &Usage::ram_kwh};

void add_point(History& history, Usage total, std::string task = {}) {
  const Usage& before = history.total();
  for (const auto member : usage_members) total.*member = std::max(total.*member, before.*member);
  total.seconds = std::max(total.seconds, before.seconds + shortest_step_s);
  history.points.push_back({total, std::move(task)});
}

/// CodeCarbon adds "_" and a UUID to a name that it has seen before.
std::string task_name(std::string_view name) {
  const std::size_t mark = name.rfind('_');
  const bool is_repeat =
      mark != std::string_view::npos && mark > 0 && is_uuid(name.substr(mark + 1));
  return std::string(is_repeat ? name.substr(0, mark) : name);
}

void add_task(History& history, const Row& task) {
  Usage total = history.total();
  for (const auto member : usage_members) total.*member += task.usage.*member;
  add_point(history, total, task_name(task.task));
}

/// What the run used outside its tasks comes after them, since the files do not say when it was.
void add_rest(History& history, const Row& last) {
  const Usage tasks = history.total();
  if (last.usage.kwh <= tasks.kwh * (1 + 1e-9)) return;
  const double last_task_s = tasks.seconds - history.points.rbegin()[1].total.seconds;
  Usage total = last.usage;
  total.seconds = last.memory_s.value_or(tasks.seconds + last.usage.seconds - last_task_s);
  add_point(history, total);
}

void add_totals(History& history, const std::vector<const Row*>& rows) {
  const Row* before = nullptr;
  double restarted_s = 0;
  for (const Row* row : rows) {
    if (before && row->usage.seconds == before->usage.seconds &&
        row->usage.kwh == before->usage.kwh)
      continue;
    if (before && row->usage.seconds < before->usage.seconds) restarted_s = history.total().seconds;
    Usage total = row->usage;
    total.seconds += restarted_s;
    // The margin is for a spreadsheet's rounding.
    if (row->memory_s > 1.1 * total.seconds + 0.5) total.seconds = *row->memory_s;
    history.lacks_time |= total.seconds != row->usage.seconds;
    add_point(history, total);
    before = row;
  }
}

}  // namespace

History history_of(const std::vector<Row>& rows) {
  History history;
  std::vector<const Row*> totals;
  std::set<std::string_view> tasks;
  for (const Row& row : rows) {
    if (row.task.empty()) {
      totals.push_back(&row);
    } else if (tasks.insert(row.task).second) {
      add_task(history, row);
    }
  }
  std::ranges::sort(totals, {},
                    [](const Row* row) { return std::tie(row->usage.kwh, row->usage.seconds); });
  if (tasks.empty()) {
    add_totals(history, totals);
  } else if (!totals.empty()) {
    add_rest(history, *totals.back());
  }
  return history;
}

}  // namespace jobwatt::compat::codecarbon
