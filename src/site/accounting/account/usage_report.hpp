#pragma once

#include <map>
#include <string>
#include <vector>

#include "site/accounting/account/account.hpp"
#include "site/accounting/account/query.hpp"
#include "site/accounting/spool/figures.hpp"
#include "views/report/report.hpp"

namespace jobwatt::site {

/// The sum of some jobs.
struct Totals {
  struct OfCoverage {
    std::int64_t jobs = 0;
    double joules = 0;
  };

  std::int64_t jobs = 0;
  std::int64_t jobs_without_energy = 0;
  std::int64_t incomplete_jobs = 0;
  std::int64_t implausible_jobs = 0;
  std::int64_t reduced_jobs = 0;
  std::int64_t jobs_with_assumed_factors = 0;
  Figures figures;
  std::map<std::string, OfCoverage> coverages;
  std::map<std::string, double> costs;  ///< By currency.

  void add(const Totals& more);
  /// For the sum of a heterogeneous job's components.
  void count_as_one_job();
  bool mixes_coverages() const { return coverages.size() > 1; }
  /// Empty unless all is in one currency.
  std::optional<double> cost() const { return costs.size() == 1 ? figures.cost : std::nullopt; }
  std::string currency() const { return costs.size() == 1 ? costs.begin()->first : ""; }
};

struct UsageRow {
  std::vector<std::string> keys;  ///< Empty where it is unknown.
  Totals totals;
};

struct UsageTable {
  std::vector<KeyColumn> keys;
  std::vector<UsageRow> rows;
  bool repeats_jobs = false;  ///< Some job has a part in several rows, and is still one job.

  /// Empty if there is no such key.
  std::string key_of(const UsageRow& row, std::string_view name) const;
};

/// The account's answer to a question.
struct UsageReport {
  Query query;
  bool own_jobs_only = false;
  UsageTable table;
  Totals total;                      ///< Also of the rows that `top` leaves out.
  UsageTable implausible;            ///< By job, with the energy that each claims.
  std::int64_t undated_jobs = 0;     ///< They would match, but lie in no period.
  std::size_t waiting_in_spool = 0;  ///< Files, as far as this user can see.
  std::string carbon_note;           ///< Empty unless the query restates CO2e.
};

/// Throws Error.
UsageReport make_usage_report(const AccountPlace& place, const Query& query);

/// With `all`, the list of implausible jobs is not cut short.
void write_usage_text(const UsageReport& report, bool all, const views::Output& out);
void write_usage_csv(const UsageReport& report, const views::Output& out);
void write_usage_json(const UsageReport& report, const views::Output& out);

}  // namespace jobwatt::site
