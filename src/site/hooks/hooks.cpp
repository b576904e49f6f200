#include "site/hooks/hooks.hpp"

#include <unistd.h>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/host_list.hpp"
#include "base/units.hpp"
#include "site/hooks/job_finalize.hpp"
#include "site/hooks/job_monitor.hpp"
#include "site/hooks/log.hpp"
#include "site/hooks/node_spool.hpp"
#include "site/hooks/site_execution.hpp"
#include "site/hooks/spool_upload.hpp"

namespace jobwatt::site {
namespace {

// After this, a late node is left to the next job's `finish`, or to a sweep.
constexpr Nanos amending_time = 10min;

/// Slurm may tell `finish` the restart count of the next attempt. That attempt has begun if its
/// prolog has made its folder or, where it could not, if the attempt before has had its `finish`.
SiteJob attempt_that_ended(const Site& site, const SiteJob& told) {
  const auto before = told.attempt_before();
  const GatheredJob own(site, told.key());
  if (!before || (path_exists(own.folder) && !path_exists(own.finished()))) return told;
  return path_exists(GatheredJob(site, before->key()).job_file()) ? told : *before;
}

}  // namespace

void site_prolog(const Site& site, SiteJob job, const Release& release) {
  // A prolog that went on after the scheduler stopped waiting could start a job monitor that no
  // epilog would end.
  ::alarm(static_cast<unsigned>(site.hook_limit / 1s) + 1);
  site.prepare_node();
  log_in(site.spool());
  if (!site.plugin_problem.empty()) log_line(site.plugin_problem + "; no plugin runs");
  const SpooledJob spooled(site, job.key());
  if (path_exists(spooled.job_file()) && !spooled.claim(after(0s))) {
    log_for_job(job.key(), "it has had its prolog already");
    return;
  }
  end_job_monitor(site, job);  // of an earlier attempt, whose epilog never came

  Descriptor lock = spooled.join();
  ::unlink(spooled.delivered().c_str());
  job.stamp("began");
  job.save(spooled.job_file());
  stage_run_before(site, job.run());
  start_job_monitor(site, job, lock);
  lock.close();
  release();
  announce_attempt(site, job);
}

void site_epilog(const Site& site, SiteJob job, const Release& release) {
  site.prepare_node();
  log_in(site.spool());
  std::optional<EndedJobMonitor> monitor = end_job_monitor(site, job);
  const auto before = job.attempt_before();
  if (!monitor && before && !has_begun(site, job)) job = *before;
  const SpooledJob spooled(site, monitor ? monitor->key : job.key());
  Descriptor lock = spooled.join();
  monitor.reset();

  // A job that had no prolog here is delivered too, so that `finish` need not wait for this node.
  const auto begun = SiteJob::load(spooled.job_file());
  if (begun) job = *begun;
  if (job.time("began") && !job.time("ended")) stage_run_after(site, job, job.run());
  job.stamp("ended");
  job.save(spooled.job_file());
  lock.close();
  release();
  spooled.claim(after(site.hook_limit));  // until its step monitors are done
  keep_sweeping_node(site);
}

void site_finish(const Site& site, SiteJob job, const Release& release) {
  enter_gather_dir(site);
  if (!site.plugin_problem.empty()) log_line(site.plugin_problem + "; no plugin runs");
  job = attempt_that_ended(site, job);
  const GatheredJob gathered(site, job.key());
  gathered.make();
  job.stamp("ended");
  if (!path_exists(gathered.finished())) job.save(gathered.job_file());
  make_empty_file(gathered.pending);

  std::vector<std::string> missing;
  const auto have_all_come = [&] { return (missing = gathered.missing_nodes(job)).empty(); };
  if (!poll_until(after(site.plugins.gather_timeout), 250ms, have_all_come)) {
    log_line(
        fmt::format("job {}: nothing has come from {} within {}; the records are partial, and "
                    "the account is amended when it comes",
                    job.key(), name_a_few(missing), format_duration(site.plugins.gather_timeout)));
  }
  attempt("job " + job.key(), [&] { finalize_job(site, gathered, Outputs::written_once); });
  flush_account(site);
  release();

  sweep_gather_dir(site, 1h);
  const auto is_finalized = [&] {
    const std::size_t before = missing.size();
    const bool is_whole = have_all_come();
    if (!path_exists(gathered.folder)) return true;
    if (missing.size() == before) return is_whole;
    finalize_job(site, gathered, Outputs::skipped);
    flush_account(site);
    return is_whole;
  };
  poll_until(after(amending_time), 2s, is_finalized);
}

void sweep_site(const SettingInputs& inputs) {
  const Site site(inputs);
  reset_process_state();
  listen_to_log(print_message);
  bool is_done = true;
  if (geteuid() == 0 && path_exists(site.spool())) {
    log_in(site.spool());
    is_done = sweep_node(site);
  }
  if (site.is_controller()) {
    enter_gather_dir(site);
    is_done &= sweep_gather_dir(site, 0s) && flush_account(site);
  }
  if (!is_done) throw Error(R"(some jobs are still waiting; see "jobwatt site check")");
}

}  // namespace jobwatt::site
