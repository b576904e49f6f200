#pragma once

#include "acct/account/database.hpp"

namespace jobwatt {

/// Whether the database holds an account. Throws Error if it holds one that this release cannot
/// read, or something else.
bool has_schema(Database& database);

/// Makes the tables, or brings them up to date, in one transaction. Throws Error.
void prepare_schema(Database& database);

}  // namespace jobwatt
