#pragma once

#include <map>
#include <string>
#include <vector>

#include "site/accounting/account/database.hpp"
#include "site/accounting/account/reconcile.hpp"

namespace jobwatt::site {

/// The joules that each claim of a job id gives up, by its number among that id's claims.
using Excess = std::map<std::int64_t, double>;

/// The table "node_claims", by which a job that is added finds those that shared its nodes. It is
/// for one write transaction. Everything throws Error.
class ClaimTable {
 public:
  explicit ClaimTable(Database& database) : database_(database) {}

  /// Takes `excess` from the shares of the jobs of one id, and notes their claims for `replace`.
  void enter(const std::string& id, std::vector<AccountedJob>& jobs, const Excess& excess);
  /// Replaces all the claims of these ids with those that `enter` has noted.
  void replace(std::span<const SqlValue> ids);
  /// Looks again at the nodes and times whose claims were replaced. Returns the ids there whose
  /// excess is not what was taken from them.
  std::map<std::string, Excess> find_changed_excess();

 private:
  void touch(const std::string& node, const WallSpan& time);

  Database& database_;
  SqlRow rows_;
  std::map<std::string, WallSpan> touched_;
};

}  // namespace jobwatt::site
