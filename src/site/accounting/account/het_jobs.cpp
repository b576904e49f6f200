#include "site/accounting/account/het_jobs.hpp"

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace jobwatt::site {
namespace {

std::string joined_key(std::string_view name, const std::string& one, const std::string& other) {
  if (one == other) return one;
  if (one.empty() || other.empty()) return one + other;
  if (name == "started_at") return std::min(one, other);
  if (name == "ended_at") return std::max(one, other);
  std::set<std::string> values{other};
  for (const std::string_view value : split(one, '+')) values.emplace(value);
  return join(std::vector(values.begin(), values.end()), "+");
}

}  // namespace

HetJobs::HetJobs(const Query& query) : keys_(query.keys) {
  const Query by_job{keys_by("job")};
  for (const KeyColumn& key : keys_) {
    is_joined_.push_back(query.has_key("job_id") && by_job.has_key(key.name));
  }
}

void HetJobs::add(const std::string& job, UsageRow component) {
  const auto is_their_row = [&](const UsageRow& row) {
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      if (!is_joined_[i] && row.keys[i] != component.keys[i]) return false;
    }
    return true;
  };
  std::vector<UsageRow>& rows = rows_[job];
  const auto row = std::ranges::find_if(rows, is_their_row);
  if (row == rows.end()) return rows.push_back(std::move(component));
  // They run side by side.
  const auto longest =
      std::max(row->totals.figures.duration_s, component.totals.figures.duration_s);
  row->totals.add(component.totals);
  row->totals.figures.duration_s = longest;
  for (std::size_t i = 0; i < keys_.size(); ++i) {
    row->keys[i] = joined_key(keys_[i].name, row->keys[i], component.keys[i]);
  }
}

bool HetJobs::add_to(std::map<std::vector<std::string>, Totals>& groups) {
  bool is_split = false;
  for (auto& [job, rows] : rows_) {
    is_split |= rows.size() > 1;
    for (UsageRow& row : rows) {
      row.totals.count_as_one_job();
      groups[row.keys].add(row.totals);
    }
  }
  return is_split;
}

}  // namespace jobwatt::site
