#pragma once

#include <sys/types.h>

#include <memory>
#include <optional>
#include <span>

#include "settings/settings.hpp"
#include "site/accounting/account/database.hpp"
#include "site/accounting/account/store.hpp"

namespace jobwatt::site {

/// Where the account is, by the settings: the site's if there is one, or else the user's own.
struct AccountPlace {
  std::string database;
  /// Empty if the settings name a database and no spool that belongs to it.
  fs::path spool;
  bool is_personal = false;

  /// Throws UsageError.
  static AccountPlace of(const Settings& settings);
};

struct AccountReader {
  std::unique_ptr<Database> database;
  bool own_jobs_only = false;
};

/// Opens the part that this user may see, which the kernel or the server decides. Throws Error.
AccountReader read_account(const AccountPlace& place);

/// Makes the account if there is none. Everything throws Error.
class AccountWriter {
 public:
  explicit AccountWriter(const AccountPlace& place);

  StoreResult store(std::span<const JobRecord> records);
  /// Lets users see what was stored.
  void publish();
  std::string label() const { return database_->label(); }

 private:
  fs::path file_;  ///< Empty for a server.
  std::unique_ptr<Database> database_;
};

}  // namespace jobwatt::site
