#pragma once

#include "site/accounting/account/usage_report.hpp"
#include "views/report/report.hpp"

namespace jobwatt::site {

/// With `all`, the list of implausible jobs is not cut short.
void write_usage_text(const UsageReport& report, bool all, const views::Output& out);
void write_usage_csv(const UsageReport& report, const views::Output& out);
void write_usage_json(const UsageReport& report, const views::Output& out);

}  // namespace jobwatt::site
