#include "site/accounting/account/usage_report.hpp"

#include <algorithm>
#include <array>
#include <set>

#include <fmt/format.h>

#include "analysis/carbon.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "settings/currencies.hpp"
#include "site/accounting/account/schema.hpp"
#include "site/accounting/spool/run_record.hpp"
#include "site/accounting/spool/spool.hpp"
#include "views/report/assumptions.hpp"

namespace jobwatt::site {
namespace {

/// Jobs that differ in these are summed apart, so that the difference can be told.
constexpr std::string_view kinds_of_job =
    "basis, covers, currency, CAST(implausible <> '' AS INTEGER)";

/// What the components of a heterogeneous job have in common, and what tells them apart. Both are
/// NULL for any other job.
constexpr std::string_view het_job_key = "het_job || ' ' || cluster || ' ' || restart";
constexpr std::string_view component_key = "het_job || ' ' || job_key";

constexpr std::array job_counts{&Totals::jobs,
                                &Totals::jobs_without_energy,
                                &Totals::incomplete_jobs,
                                &Totals::implausible_jobs,
                                &Totals::reduced_jobs,
                                &Totals::jobs_with_assumed_factors};

struct Selection {
  std::string sql;
  SqlRow parameters;
};

Selection select_jobs(Database& database, const Query& query, std::string_view condition) {
  const bool by_node = query.has_key("node") || query.filters.contains("node");
  Selection selection{fmt::format(
      "FROM {} WHERE {}", in_current_form(database, by_node ? "job_nodes" : "jobs"), condition)};
  for (const auto& [column, values] : query.filters) {
    selection.sql += fmt::format(" AND {} IN ({})", column, placeholders(values.size()));
    selection.parameters.insert(selection.parameters.end(), values.begin(), values.end());
  }
  if (!query.job_ids.empty()) {
    std::vector<std::string> matches;
    for (const char* column : {"job_key", "array_job", "array_task", "het_job"}) {
      matches.push_back(fmt::format("{} IN ({})", column, placeholders(query.job_ids.size())));
      std::ranges::copy(query.job_ids, std::back_inserter(selection.parameters));
    }
    selection.sql += fmt::format(" AND ({})", join(matches, " OR "));
  }
  if (query.since) selection.sql += fmt::format(" AND end_s >= {}", *query.since);
  if (query.before) selection.sql += fmt::format(" AND end_s < {}", *query.before);
  return selection;
}

Totals totals_in(std::span<const SqlValue> values, bool include_implausible) {
  auto next = values.begin();
  Totals totals;
  Figures& figures = totals.figures;
  set_basis(figures, text_in(*next++));
  const std::string covers = text_in(*next++);
  const std::string currency = currency_code(text_in(*next++));
  const bool implausible = integer_in(*next++) != 0;
  totals.jobs = integer_in(*next++);
  totals.incomplete_jobs = integer_in(*next++);
  totals.reduced_jobs = integer_in(*next++);
  totals.jobs_with_assumed_factors = integer_in(*next++);
  for (const FigureColumn& column : figure_columns) figures.*column.member = number_in(*next++);
  figures.covers = parse_coverage(covers);

  if (!figures.joules) totals.jobs_without_energy = totals.jobs;
  if (implausible) totals.implausible_jobs = totals.jobs;
  if (implausible && !include_implausible) {
    figures.take_energy_of({});
    totals.incomplete_jobs = totals.reduced_jobs = totals.jobs_with_assumed_factors = 0;
  }
  if (figures.joules) totals.coverages[covers] = {totals.jobs, *figures.joules};
  // A job whose own runs differ in currency has no cost, and then neither has a sum with it.
  if (figures.joules) totals.costs[currency] = figures.cost.value_or(0);
  return totals;
}

/// `times` are the start and the end of these jobs, between which their power is taken to be even.
void restate_co2e(Figures& figures, Settings factors, std::span<const SqlValue> times) {
  if (!figures.facility_joules) return;
  const analysis::CarbonSource carbon = analysis::choose_carbon_intensity(factors, [&] {
    const std::optional<double> end = number_in(times[1]);
    return drawn_evenly(end ? std::optional(WallSpan{number_in(times[0]).value_or(*end), *end})
                            : std::nullopt);
  });
  if (!carbon.problem.empty()) throw Error(carbon.problem);
  figures.co2e_g = *figures.facility_joules / joules_per_kwh * factors.carbon_intensity;
}

std::string restatement_note(Settings factors) {
  if (!factors.carbon_file.empty()) {
    return fmt::format("CO2e is restated by the factors of {} during each job",
                       factors.carbon_file);
  }
  const std::string source = views::carbon_phrase(analysis::choose_carbon_intensity(factors, {}));
  return fmt::format("CO2e is restated at {} g/kWh{}", factors.carbon_intensity,
                     source.empty() ? "" : ", " + source);
}

std::string joined_key(std::string_view name, const std::string& one, const std::string& other) {
  if (one == other) return one;
  if (one.empty() || other.empty()) return one + other;
  if (name == "started_at") return std::min(one, other);
  if (name == "ended_at") return std::max(one, other);
  std::set<std::string> values{other};
  for (const std::string_view value : split(one, '+')) values.emplace(value);
  return join(std::vector(values.begin(), values.end()), "+");
}

/// Joins the components of Slurm's heterogeneous jobs for a statement. The account holds them one
/// by one, since each has its own id, records and partition.
class HetJobs {
 public:
  explicit HetJobs(const Query& query) : keys_(query.keys) {
    const Query by_job{keys_by("job")};
    for (const KeyColumn& key : keys_) {
      is_joined_.push_back(query.has_key("job_id") && by_job.has_key(key.name));
    }
  }

  /// `job` is the key that the components of one job have in common.
  void add(const std::string& job, UsageRow component) {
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

  /// Returns whether some job has a part in several of the groups.
  bool add_to(std::map<std::vector<std::string>, Totals>& groups) {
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

 private:
  std::vector<KeyColumn> keys_;
  std::vector<bool> is_joined_;  ///< For each key, whether the values of one job share a row.
  std::map<std::string, std::vector<UsageRow>> rows_;
};

bool keys_before(const UsageRow& left, const UsageRow& right) {
  const auto [one, other] = std::ranges::mismatch(left.keys, right.keys);
  return one != left.keys.end() && naturally_before(*one, *other);
}

UsageTable sum_jobs(Database& database, const Query& query, std::string_view condition = "1 = 1") {
  std::string keys;
  for (const KeyColumn& key : query.keys) keys += fmt::format("{}, ", key.sql);
  std::string sums = "count(*), sum(incomplete), sum(reduced), sum(assumed_factors)";
  for (const FigureColumn& column : figure_columns) {
    sums += fmt::format(", {}({})", column.kind == FigureColumn::peak ? "max" : "sum", column.name);
  }
  const Selection selection = select_jobs(database, query, condition);
  const bool needs_times = query.carbon_factors && !query.carbon_factors->carbon_file.empty();

  std::map<std::vector<std::string>, Totals> groups;
  HetJobs het_jobs(query);
  const auto add_row = [&](const SqlRow& row) {
    const std::size_t width = query.keys.size();
    UsageRow sum{.totals = totals_in(std::span(row).subspan(width + 1), query.include_implausible)};
    if (query.carbon_factors)
      restate_co2e(sum.totals.figures, *query.carbon_factors, std::span(row).last(2));
    sum.keys.reserve(width);
    for (std::size_t i = 0; i < width; ++i) sum.keys.push_back(query.keys[i].format(row[i]));
    if (const std::string job = text_in(row[width]); !job.empty()) {
      het_jobs.add(job, std::move(sum));
    } else {
      groups[std::move(sum.keys)].add(sum.totals);
    }
  };
  database.query(fmt::format("SELECT {0}{1}, {2}, {3}{6} {4} GROUP BY {0}{1}, {2}, {5}{6}", keys,
                             het_job_key, kinds_of_job, sums, selection.sql, component_key,
                             needs_times ? ", start_s, end_s" : ""),
                 selection.parameters, add_row);
  const bool splits_jobs = het_jobs.add_to(groups);
  UsageTable table{.keys = query.keys, .repeats_jobs = splits_jobs || query.has_key("node")};
  table.rows.reserve(groups.size());
  while (!groups.empty()) {
    auto group = groups.extract(groups.begin());
    table.rows.push_back({std::move(group.key()), std::move(group.mapped())});
  }
  std::ranges::sort(table.rows, keys_before);
  return table;
}

Totals total_of(const UsageTable& table) {
  Totals total;
  for (const UsageRow& row : table.rows) total.add(row.totals);
  return total;
}

}  // namespace

void Totals::add(const Totals& more) {
  for (const auto count : job_counts) this->*count += more.*count;
  figures.add(more.figures);
  for (const auto& [covers, part] : more.coverages) {
    coverages[covers].jobs += part.jobs;
    coverages[covers].joules += part.joules;
  }
  for (const auto& [currency, cost] : more.costs) costs[currency] += cost;
}

void Totals::count_as_one_job() {
  if (figures.joules) incomplete_jobs += std::exchange(jobs_without_energy, 0);
  for (const auto count : job_counts) this->*count = std::min<std::int64_t>(this->*count, 1);
  for (auto& [covers, part] : coverages) part.jobs = 1;
}

std::string UsageTable::key_of(const UsageRow& row, std::string_view name) const {
  const auto key =
      std::ranges::find_if(keys, [&](const KeyColumn& each) { return each.name == name; });
  return key == keys.end() ? "" : row.keys[key - keys.begin()];
}

UsageReport make_usage_report(const AccountPlace& place, const Query& query) {
  const AccountReader reader = read_account(place);
  Database& database = *reader.database;
  UsageReport report{.query = query,
                     .own_jobs_only = reader.own_jobs_only,
                     .table = sum_jobs(database, query),
                     .waiting_in_spool = waiting_in(place.spool).size()};
  if (query.carbon_factors) report.carbon_note = restatement_note(*query.carbon_factors);
  Query ungrouped = query;
  ungrouped.keys.clear();
  report.total = total_of(report.table.repeats_jobs ? sum_jobs(database, ungrouped) : report.table);

  if (report.total.implausible_jobs > 0) {
    Query suspects = query;
    suspects.keys = keys_by("job");
    suspects.include_implausible = true;
    report.implausible = sum_jobs(database, suspects, "implausible <> ''");
  }
  if (query.since || query.before) {
    ungrouped.since = ungrouped.before = std::nullopt;
    report.undated_jobs = total_of(sum_jobs(database, ungrouped, "end_s IS NULL")).jobs;
  }
  std::vector<UsageRow>& rows = report.table.rows;
  if (query.order) {
    std::ranges::stable_sort(rows, std::greater(),
                             [&](const UsageRow& row) { return row.totals.figures.*query.order; });
  }
  if (query.top) rows.resize(std::min(rows.size(), *query.top));
  return report;
}

}  // namespace jobwatt::site
