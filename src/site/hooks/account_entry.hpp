#pragma once

#include <optional>
#include <vector>

#include "analysis/run_summary.hpp"
#include "site/accounting/spool/job_record.hpp"
#include "site/hooks/gather_dir.hpp"

// A job in gather-dir as a record for the account. `finish` makes it, and `acct add` makes it
// again.

namespace jobwatt::site {

/// The job's own run, with the nodes that have arrived. Throws Error.
analysis::RunSummary load_job_run(const GatheredJob& gathered, const SiteJob& job);

/// `run` may lack nodes, or have none. To amend the job, store a record of all that is known later.
JobRecord record_of_site_job(const SiteJob& job, const analysis::RunSummary& run,
                             const Settings& settings);

/// The same from a job's folder. Throws Error.
JobRecord record_of_gathered_job(const fs::path& folder, const Settings& settings);

/// The folder of the ended job whose run, or whose step's run, this is.
std::optional<fs::path> gathered_job_of(const fs::path& run);

/// The runs of the ended jobs at a path, if that is gather-dir, its folder of jobs or one of those.
std::vector<fs::path> gathered_runs_at(const fs::path& path);

}  // namespace jobwatt::site
