#pragma once

#include <vector>

#include "site/accounting/account/reconcile.hpp"

namespace jobwatt::site {

/// Figures from the route that saw the most of one job, and its names from any that has them.
/// `records` has the most trusted first.
AccountedJob sum_job(const std::vector<const JobRecord*>& records);

}  // namespace jobwatt::site
