#include <map>

#include <fmt/format.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "run/prune/prune.hpp"
#include "views/report/table.hpp"

namespace jobwatt::run::prune {
namespace {

std::string removal_table(const std::vector<Candidate>& candidates) {
  views::Table table{.headings = {"run", "name", "started", ">size"}};
  for (const Candidate& each : candidates) {
    table.rows.push_back({printable(each.folder.native()), printable(each.name),
                          format_local(each.started, "%Y-%m-%d %H:%M"),
                          format_bytes(static_cast<double>(each.files.bytes))});
  }
  return table.text("");
}

/// After an import, thousands of runs may stay for the same reason.
std::string reasons_to_stay(const std::vector<Candidate>& kept) {
  constexpr std::size_t most_named = 10;
  std::map<std::string_view, std::size_t> counts;
  std::string text;
  for (const Candidate& each : kept) {
    if (++counts[each.kept_because] > most_named) continue;
    text += printable(fmt::format("{} stays: {}", each.folder.native(), each.kept_because)) + '\n';
  }
  for (const auto& [reason, count] : counts) {
    if (count <= most_named) continue;
    text += fmt::format("The same holds for {}: {}\n", count_of(count - most_named, "more run"),
                        printable(reason));
  }
  return text;
}

std::string conclusion(const Plan& plan, bool is_carried_out) {
  const std::string recent = plan.recent == 0
                                 ? ""
                                 : fmt::format(" {} {}.", count_of(plan.recent, "newer run"),
                                               plan.recent == 1 ? "stays" : "stay");
  if (plan.to_remove.empty())
    return (is_carried_out ? "Nothing was removed." : "There is nothing to remove.") + recent;
  double bytes = 0;
  for (const Candidate& each : plan.to_remove) bytes += static_cast<double>(each.files.bytes);
  const std::string runs = count_of(plan.to_remove.size(), "run");
  if (is_carried_out)
    return fmt::format("Removed {} and freed {}.{}", runs, format_bytes(bytes), recent);
  return fmt::format(
      "Would remove {} and free {}.{}\nNothing has been removed; add --yes for that.", runs,
      format_bytes(bytes), recent);
}

}  // namespace

std::string plan_text(const Plan& plan, bool is_carried_out) {
  std::string text = plan.to_remove.empty() ? "" : removal_table(plan.to_remove) + '\n';
  text += reasons_to_stay(plan.kept);
  return text + (plan.kept.empty() ? "" : "\n") + conclusion(plan, is_carried_out) + '\n';
}

}  // namespace jobwatt::run::prune
