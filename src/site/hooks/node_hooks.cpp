#include <unistd.h>

#include <fmt/format.h>

#include "site/hooks/hooks.hpp"
#include "site/hooks/job_monitor.hpp"
#include "site/hooks/log.hpp"
#include "site/hooks/node_spool.hpp"
#include "site/hooks/site_execution.hpp"
#include "site/hooks/spool_upload.hpp"

namespace jobwatt::site {

void site_prolog(const Site& site, SiteJob job, const Release& release) {
  // Going on after the scheduler has, it could start a job monitor that no epilog would end.
  ::alarm(static_cast<unsigned>(site.hook_limit / 1s) + 1);
  site.prepare_node();
  log_in(site.spool());
  if (!site.plugin_problem.empty()) log_line(site.plugin_problem + "; no plugin runs");
  const SpooledJob spooled(site, job.key());
  if (is_there(spooled.note()) && !spooled.claim(after(0s))) {
    log_line(fmt::format("job {}: it has had its prolog already", job.key()));
    return;
  }
  end_job_monitor(site, job);  // of an earlier attempt, whose epilog never came

  Descriptor lock = spooled.join();
  ::unlink(spooled.delivered().c_str());
  job.stamp("began");
  job.save(spooled.note());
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

  // Without a prolog there is nothing to deliver but that, so that `finish` need not wait.
  const auto begun = SiteJob::load(spooled.note());
  if (begun) job = *begun;
  if (job.time("began") && !job.time("ended")) stage_run_after(site, job, job.run());
  job.stamp("ended");
  job.save(spooled.note());
  lock.close();
  release();
  spooled.claim(after(site.hook_limit));  // until its steps' keepers are done
  keep_sweeping_node(site);
}

}  // namespace jobwatt::site
