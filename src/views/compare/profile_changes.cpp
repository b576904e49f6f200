#include "views/compare/profile_changes.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/profile/profile_rows.hpp"

namespace jobwatt::views::compare {
namespace {

constexpr std::size_t most_changes = 5;

std::vector<ProfileChange> changes_in(
    const analysis::RunSummary& a, const analysis::RunSummary& b,
    std::vector<analysis::ProfileRow> (*rows_of)(const analysis::RunSummary&)) {
  const std::vector<analysis::ProfileRow> before = rows_of(a);
  const std::vector<analysis::ProfileRow> after = rows_of(b);
  if (before.empty() || after.empty() || !a.share.available() || !b.share.available()) return {};
  // A program is often built under a new name, and its functions are still the same.
  std::map<std::string, ProfileChange> by_name;
  const auto enter = [&](const std::vector<analysis::ProfileRow>& rows,
                         const analysis::RunSummary& run, analysis::Energy ProfileChange::* side) {
    for (const analysis::ProfileRow& row : rows) {
      ProfileChange& change =
          by_name
              .try_emplace(row.name, ProfileChange{row.name, row.library, a.share.scaled(0),
                                                   b.share.scaled(0)})
              .first->second;
      (change.*side)
          .add_hardware(row.own.share.scaled(
              1.0 / static_cast<double>(std::max<std::size_t>(run.rounds.size(), 1))));
    }
  };
  enter(before, a, &ProfileChange::a);
  enter(after, b, &ProfileChange::b);
  std::vector<ProfileChange> changes;
  for (auto& [name, change] : by_name) {
    if (change.joules() != 0) changes.push_back(std::move(change));
  }
  std::ranges::stable_sort(changes, std::greater(),
                           [](const ProfileChange& each) { return std::abs(each.joules()); });
  changes.resize(std::min(changes.size(), most_changes));
  return changes;
}

}  // namespace

std::vector<ProfileChange> changed_programs(const analysis::RunSummary& a,
                                            const analysis::RunSummary& b) {
  return changes_in(a, b, analysis::program_rows);
}

std::vector<ProfileChange> changed_functions(const analysis::RunSummary& a,
                                             const analysis::RunSummary& b) {
  return changes_in(a, b, analysis::function_rows);
}

}  // namespace jobwatt::views::compare
