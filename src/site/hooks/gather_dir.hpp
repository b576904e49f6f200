#pragma once

#include <string>
#include <vector>

#include "run/plugins/privileges.hpp"
#include "site/hooks/folders.hpp"
#include "site/hooks/job.hpp"
#include "site/hooks/site.hpp"

// What site mode keeps in gather-dir, which all machines share. Only the gather user ever writes
// there.

namespace jobwatt::site {

/// Makes the folders, as the gather user. Throws Error if they are anyone else's, or open to
/// others.
void prepare_gather_dir(const Site& site);

/// For root, before it acts as that user: makes gather-dir itself, if there is none and root may.
void make_gather_dir_for(const Site& site, const run::UserIds& owner);

/// Permanently gives up root for the gather user, prepares the folders and logs there. Throws
/// Error.
void enter_gather_dir(const Site& site);

struct GatheredJob {
  explicit GatheredJob(const fs::path& at)
      : folder(at), pending(at.parent_path().parent_path() / "pending" / at.filename()) {}
  GatheredJob(const Site& site, const std::string& key)
      : GatheredJob(site.gather_dir / "jobs" / key) {}

  fs::path folder;
  /// It is there while the account lacks something that has arrived.
  fs::path pending;

  /// The scheduler's facts of the job, which the hook `finish` writes.
  fs::path job_file() const { return folder / "job"; }
  /// Each node writes its own facts of the job into this folder, once all its files are here.
  fs::path arrivals() const { return folder / "nodes"; }
  fs::path runs() const { return folder / "runs"; }
  /// The run of the whole job, beside which lie those of its steps.
  fs::path run_of(const SiteJob& job) const { return runs() / job.key(); }
  /// It exists once the outputs have been run, which happens only once.
  fs::path finished() const { return folder / "finished"; }
  /// The apid and cmdname of each run whose records a node has yet to write for the user.
  fs::path for_user() const { return folder / "for-user"; }
  /// It exists once nothing more will be put in `for_user()`.
  fs::path concluded() const { return folder / "concluded"; }

  /// Throws Error.
  void make() const;
  std::vector<std::string> arrived_nodes() const;
  std::vector<std::string> missing_nodes(const SiteJob& job) const;
};

}  // namespace jobwatt::site
