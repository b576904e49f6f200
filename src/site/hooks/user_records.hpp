#pragma once

#include "run/plugins/records.hpp"
#include "site/hooks/gather_dir.hpp"

// The output "user" writes with the privileges of the job's user, which only root can take. So a
// `finish` that is not root leaves it to the job's first node.

namespace jobwatt::site {

/// For `finish`. Throws Error.
void leave_user_records(const GatheredJob& gathered, const std::string& run,
                        const run::JobIdentity& identity);

/// For the node. False if `finish` is yet to make them. Throws Error.
bool write_user_records(const Site& site, const run::UserIds& gather_user, const SiteJob& job);

}  // namespace jobwatt::site
