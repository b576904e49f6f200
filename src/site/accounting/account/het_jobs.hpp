#pragma once

#include <map>
#include <string>
#include <vector>

#include "site/accounting/account/usage_report.hpp"

namespace jobwatt::site {

/// Joins the components of Slurm's heterogeneous jobs for a statement. The account holds them one
/// by one, since each has its own id, records and partition.
class HetJobs {
 public:
  explicit HetJobs(const Query& query);

  /// `job` is what the components of one have in common.
  void add(const std::string& job, UsageRow component);
  /// Returns whether some job has a part in several of the groups.
  bool add_to(std::map<std::vector<std::string>, Totals>& groups);

 private:
  std::vector<KeyColumn> keys_;
  std::vector<bool> is_joined_;  ///< For each key, whether the values of one job share a row.
  std::map<std::string, std::vector<UsageRow>> rows_;
};

}  // namespace jobwatt::site
