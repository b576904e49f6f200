#include "site/hooks/site_execution.hpp"

#include <unistd.h>

#include <fmt/format.h>

#include "recording/run_folder.hpp"
#include "run/plugins/staging.hpp"
#include "site/hooks/log.hpp"
#include "site/hooks/node_spool.hpp"

namespace jobwatt::site {
namespace {

fs::path run_folder_of(const Site& site, const SiteJob& job, const recording::RunInfo& run) {
  return SpooledJob(site, job.key()).runs() / run.id;
}

measure::SamplerPlan site_plan(const Site& site, const SiteJob& job,
                               const recording::RunInfo& run) {
  measure::SamplerPlan plan{.settings = site.settings,
                            .folder = run_folder_of(site, job, run),
                            .run = run,
                            .node = {.allocated_cpus = job.number("cpus")},
                            .cgroup = job.text("cgroup")};
  Settings& settings = plan.settings;
  settings.node_name = site.node;
  settings.socket_dir = site.private_sockets();
  settings.live.clear();  // whoever can watch the server would see every user's jobs
  // A long period keeps the recordings of a whole cluster small, and counters lose nothing by it.
  if (!settings.period) settings.period = 1s;
  return plan;
}

/// Root sees every GPU of the node, so the scheduler's numbers are ours.
Environment gpu_choice(const SiteJob& job, const std::optional<std::string>& gpus) {
  std::string list = gpus.value_or(job.text("gpus"));
  if (list.empty()) {
    // A job that has the node to itself keeps others from its GPUs too.
    const auto cpus = job.number("cpus");
    if (!cpus || cpus >= sysconf(_SC_NPROCESSORS_ONLN)) return {};
  }
  if (list.empty() || list == "none") list = "-1";
  return {{{"CUDA_VISIBLE_DEVICES", list},
           {"CUDA_DEVICE_ORDER", "PCI_BUS_ID"},
           {"ROCR_VISIBLE_DEVICES", list},
           {"ZE_AFFINITY_MASK", list},
           {"ZE_FLAT_DEVICE_HIERARCHY", "COMPOSITE"}}};
}

}  // namespace

SiteExecution::SiteExecution(const Site& site, const SiteJob& job, const recording::RunInfo& run,
                             recording::Execution execution, const std::optional<std::string>& gpus)
    : link_(site_plan(site, job, run), gpu_choice(job, gpus)),
      round_(link_, std::move(execution), {.target = measure::Target::pid}) {}

void SiteExecution::end(const recording::ExecutionEnd& ending) {
  round_.end(ending, true);
  if (!link_.rescued_to().empty()) {
    log_line(fmt::format("the spool could not hold {}; it is in {}, and not in the account",
                         link_.recording().native(), link_.rescued_to().native()));
  }
}

void SiteExecution::await_recording() const {
  if (link_.has_answered()) return;
  poll_until(after(10s), 100ms,
             [&] { return path_exists(recording::summary_path(link_.recording())); });
}

void stage_run_before(const Site& site, const recording::RunInfo& run) {
  // Its problems come again with those of the second phase, and are logged then.
  stage_before(site.plugins, run.apid, site.node);
}

void stage_run_after(const Site& site, const SiteJob& job, const recording::RunInfo& run) {
  if (!site.plugins.stages()) return;
  const recording::NodeStaging staging = stage_after(site.plugins, run.apid, site.node);
  for (const auto& problem : staging.problems) log_for_job(run.id, problem.text());
  attempt("job " + run.id, [&] {
    fs::create_directories(run_folder_of(site, job, run));
    save_staging(run_folder_of(site, job, run), staging);
  });
}

}  // namespace jobwatt::site
