#pragma once

#include "site/accounting/account/database.hpp"

namespace jobwatt::site {

/// Whether the database holds an account. Throws Error if it holds one that this release cannot
/// read, or something else.
bool has_schema(Database& database);

/// "jobs" or "job_nodes" for a FROM clause, with the columns of this release. A reader may have no
/// right to bring an older account up to date.
std::string in_current_form(Database& database, std::string_view table);

/// Makes the tables, or brings them up to date, in one transaction. Throws Error.
void prepare_schema(Database& database);

}  // namespace jobwatt::site
