#include "site/hooks/job_finalize.hpp"

#include <unistd.h>

#include "analysis/load_runs.hpp"
#include "base/error.hpp"
#include "run/plugins/post_processing.hpp"
#include "site/accounting/spool/spool.hpp"
#include "site/hooks/account_entry.hpp"
#include "site/hooks/log.hpp"
#include "site/hooks/user_access.hpp"

namespace jobwatt::site {
namespace {

// A job's nodes may end long before its `finish` is due, but hardly this long.
constexpr Nanos finish_overdue = 1h;

/// The job as `finish` saved it, or else as one of its nodes did.
SiteJob gathered_job(const GatheredJob& gathered) {
  if (auto job = SiteJob::load(gathered.job_file())) return *job;
  for (const std::string& node : gathered.arrived_nodes()) {
    if (auto job = SiteJob::load(gathered.arrivals() / node)) return *job;
  }
  throw Error(gathered.folder.native() + " does not say whose job it is");
}

void account_for(const Site& site, const SiteJob& job, const analysis::RunSummary& run) {
  const JobRecord record = record_of_site_job(job, run, site.settings);
  save_in_spool(site_spool(site.settings), {&record, 1});
}

void conclude_run(const Site& site, const GatheredJob& gathered, const run::JobIdentity& identity,
                  const analysis::RunSummary& run, bool with_outputs) {
  const fs::path& folder = run.folders.front();
  run::PluginSet plugins = site.plugins;
  // The output "user" writes with the privileges of the job's user, which only root can take. So a
  // `finish` that is not root leaves it to the job's first node.
  const bool defers = geteuid() != 0 && std::erase_if(plugins.outputs, is_user_output) > 0;
  recording::PluginResults results{
      post_process(plugins, identity, run, recording::read_stagings(folder))};
  results.of_outputs = with_outputs ? write_outputs(plugins, identity, run, results.data)
                                    : recording::read_plugin_results(folder).of_outputs;
  save_plugin_results(folder, results);
  if (!with_outputs) return;
  if (defers) {
    make_folder(gathered.for_user());
    replace_file(gathered.for_user() / folder.filename(),
                 KeyValues{{{"apid", identity.apid}, {"cmdname", identity.cmdname}}}.format());
  }
  for (const recording::PluginResult& result : results.data) {
    for (const std::string& problem : result.problems) log_for_job(run.id(), problem);
  }
  for (const auto& problem : results.of_outputs) log_for_job(run.id(), problem.text());
}

/// The steps in their order, and then the job.
void conclude_runs(const Site& site, const GatheredJob& gathered, const SiteJob& job,
                   const analysis::RunSummary& whole, bool with_outputs) {
  if (site.plugins.empty()) return;
  const auto identity = [&](const recording::RunInfo& run, const std::string& cmdname) {
    return run::JobIdentity{job.uid(), run.apid, job.text("job-id"), cmdname};
  };
  for (const std::string& name : list_folder(gathered.runs())) {
    if (name == job.key()) continue;
    attempt("job " + name, [&] {
      const analysis::RunSummary step = analysis::load_runs({gathered.runs() / name});
      const recording::RunInfo& info = step.header.run;
      if (info.command.empty()) throw Error("the step has left no recording");
      conclude_run(site, gathered, identity(info, info.command.front()), step, with_outputs);
    });
  }
  attempt("job " + job.key(), [&] {
    conclude_run(site, gathered, identity(whole.header.run, job.cmdname()), whole, with_outputs);
  });
}

void trim_gather_dir(const Site& site, Nanos period) {
  const fs::path stamp = site.gather_dir / "trimmed";
  if (age_of(stamp).value_or(period) < period) return;
  replace_file(stamp, "");
  const auto drop = [&](const fs::path& folder, bool is_old) {
    const GatheredJob job(site, folder.filename());
    const auto known = SiteJob::load(job.job_file());
    const bool is_running =
        !known && list_folder(job.runs()).empty() && job.arrived_nodes().empty();
    if (is_running || path_exists(job.pending)) return false;
    // Room is made only from jobs that nobody waits for.
    const bool is_whole = known && path_exists(job.concluded()) &&
                          job.missing_nodes(*known).empty() && list_folder(job.for_user()).empty();
    if (!is_old && !is_whole) return false;
    if (known) remove_link_to(site, job, *known);
    std::error_code problem;
    return fs::remove_all(folder, problem) > 0 && !problem;
  };
  enforce_limits(site.gather_dir / "jobs",
                 {site.settings.gather_max_mib, site.settings.spool_max_days}, drop);
}

}  // namespace

void finalize_job(const Site& site, const GatheredJob& gathered, Outputs outputs) {
  const Descriptor lock = take_lock(gathered.folder / "lock", Lock::exclusive, after(10min));
  if (!lock) throw Error(cannot("lock", gathered.folder));
  const SiteJob job = gathered_job(gathered);
  // A node saves its job file after its other files, so one that comes meanwhile is seen here or
  // later.
  for (bool is_current = false; !is_current;) {
    const std::vector<std::string> arrived = gathered.arrived_nodes();
    make_folder(gathered.run_of(job));
    const analysis::RunSummary run = load_job_run(gathered, job);
    const bool is_accounted = attempt("job " + job.key(), [&] { account_for(site, job, run); });
    // Whoever reads a log would count a job twice, so its records come at most once.
    const bool with_outputs = outputs == Outputs::written_once && !path_exists(gathered.finished());
    if (with_outputs) make_empty_file(gathered.finished());
    conclude_runs(site, gathered, job, run, with_outputs);
    if (path_exists(gathered.job_file())) {
      attempt("job " + job.key() + " stays closed to its user",
              [&] { open_to_its_user(site, gathered, job); });
    }
    if (path_exists(gathered.finished())) make_empty_file(gathered.concluded());
    if (!is_accounted)
      throw Error("it is not in the account yet, and waits in " + gathered.folder.native());
    ::unlink(gathered.pending.c_str());
    is_current = gathered.arrived_nodes() == arrived;
    if (!is_current) make_empty_file(gathered.pending);
  }
}

bool flush_account(const Site& site) {
  const auto problem = flush_spool_within(30s, site.settings);
  if (problem) log_line(*problem);
  return !problem;
}

bool sweep_gather_dir(const Site& site, Nanos trim_period) {
  const Descriptor sweeping = take_lock(site.gather_dir / "sweep.lock", Lock::exclusive, after(5s));
  if (!sweeping) return true;
  bool is_done = true;
  bool has_finalized = false;
  for (const std::string& key : list_folder(site.gather_dir / "pending")) {
    const GatheredJob gathered(site, key);
    const bool is_overdue = age_of(gathered.pending) > finish_overdue;
    if (!path_exists(gathered.folder)) ::unlink(gathered.pending.c_str());
    if (!path_exists(gathered.pending) || (!is_overdue && !path_exists(gathered.concluded())))
      continue;
    // Without a `finish` the job may be running still, and is not to have its records yet.
    const Outputs outputs =
        path_exists(gathered.job_file()) ? Outputs::written_once : Outputs::skipped;
    is_done &= attempt("job " + key, [&] { finalize_job(site, gathered, outputs); });
    has_finalized = true;
  }
  if (has_finalized) is_done &= flush_account(site);
  trim_gather_dir(site, trim_period);
  return is_done;
}

}  // namespace jobwatt::site
