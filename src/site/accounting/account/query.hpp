#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "settings/settings.hpp"
#include "site/accounting/account/database.hpp"
#include "site/accounting/spool/figures.hpp"

namespace jobwatt::site {

/// A column that tells the rows of a statement apart.
struct KeyColumn {
  std::string name;  ///< "tag:size" stands for one line of the column of tags.
  const char* sql;
  /// For a time, in strftime's notation.
  const char* layout = nullptr;
  std::int64_t unit_s = 1;
  /// So that the columns that were there before it keep their places.
  bool is_last_in_csv = false;

  std::string format(const SqlValue& value) const;
};

/// What is asked of the account.
struct Query {
  std::vector<KeyColumn> keys;
  /// For each column, the values of which a job must have one.
  std::map<std::string, std::vector<std::string>> filters;
  /// A job must have one of these as its own id, or as that of its task, its array or its
  /// heterogeneous job.
  std::vector<std::string> job_ids;
  // A job belongs to the period in which it ended, so a closed period never changes.
  std::optional<std::int64_t> since;
  std::optional<std::int64_t> before;
  std::optional<std::size_t> top;
  /// The rows with the most of it come first. If it is null, they are in the order of their keys.
  Figures::Quantity Figures::* order = nullptr;
  bool include_implausible = false;
  /// Their carbon factor takes the place of the one with which each job was stored.
  std::optional<Settings> carbon_factors;

  /// From the flags of `jobwatt acct`, by name. Throws UsageError.
  static Query of(const std::map<std::string, std::string>& options);

  bool has_key(std::string_view name) const;
};

/// What --by takes.
std::vector<std::string> grouping_names();
std::vector<KeyColumn> keys_by(std::string_view names);

}  // namespace jobwatt::site
