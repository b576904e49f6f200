#include <fmt/format.h>

#include "base/host_list.hpp"
#include "base/units.hpp"
#include "site/hooks/hooks.hpp"
#include "site/hooks/job_finalize.hpp"
#include "site/hooks/log.hpp"

namespace jobwatt::site {
namespace {

// After this, a late node is left to the next job's `finish`, or to a sweep.
constexpr Nanos amending_time = 10min;

/// The prolog of a later attempt makes its folder. Where it could not, the attempt before is known
/// by having had its `finish`.
SiteJob attempt_that_ended(const Site& site, const SiteJob& told) {
  const auto before = told.attempt_before();
  const GatheredJob own(site, told.key());
  if (!before || (is_there(own.folder) && !is_there(own.finished()))) return told;
  return is_there(GatheredJob(site, before->key()).note()) ? told : *before;
}

}  // namespace

void site_finish(const Site& site, SiteJob job, const Release& release) {
  enter_gather_dir(site);
  if (!site.plugin_problem.empty()) log_line(site.plugin_problem + "; no plugin runs");
  job = attempt_that_ended(site, job);
  const GatheredJob gathered(site, job.key());
  gathered.make();
  job.stamp("ended");
  if (!is_there(gathered.finished())) job.save(gathered.note());
  leave_note(gathered.pending);

  std::vector<std::string> missing;
  const auto have_all_come = [&] { return (missing = gathered.missing_nodes(job)).empty(); };
  if (!poll_until(after(site.plugins.gather_timeout), 250ms, have_all_come)) {
    log_line(
        fmt::format("job {}: nothing has come from {} within {}; the records are partial, and "
                    "the account is amended when it comes",
                    job.key(), name_a_few(missing), format_duration(site.plugins.gather_timeout)));
  }
  attempt("job " + job.key(), [&] { settle(site, gathered, Outputs::written_once); });
  flush_account(site);
  release();

  sweep_gather_dir(site, 1h);
  const auto is_settled = [&] {
    const std::size_t before = missing.size();
    const bool is_whole = have_all_come();
    if (!is_there(gathered.folder)) return true;
    if (missing.size() == before) return is_whole;
    settle(site, gathered, Outputs::skipped);
    flush_account(site);
    return is_whole;
  };
  poll_until(after(amending_time), 2s, is_settled);
}

}  // namespace jobwatt::site
