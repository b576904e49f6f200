#pragma once

#include <sys/types.h>

#include "site/accounting/account/database.hpp"

// An SQLite file is read whole or not at all. So only its owner can read the account, and every
// user has a copy of their own jobs beside it, in a folder that an ACL opens to them alone.

namespace jobwatt::site {

fs::path copies_folder(const fs::path& account);
fs::path copy_for(const fs::path& account, uid_t user);

/// Brings the copies up to date, if other users can enter the account's folder. One that cannot be
/// written stays due; after the others are done, that is thrown as an Error.
void update_user_copies(Database& database, const fs::path& account);

}  // namespace jobwatt::site
