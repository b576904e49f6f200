#pragma once

#include "site/accounting/account/statement.hpp"
#include "views/report/report.hpp"

namespace jobwatt {

/// With `all`, the list of implausible jobs is not cut short.
void write_statement_text(const Statement& statement, bool all, const Output& out);
void write_statement_csv(const Statement& statement, const Output& out);
void write_statement_json(const Statement& statement, const Output& out);

}  // namespace jobwatt
