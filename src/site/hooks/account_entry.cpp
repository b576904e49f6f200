#include "site/hooks/account_entry.hpp"

#include <algorithm>

#include "analysis/load_runs.hpp"
#include "base/error.hpp"
#include "recording/run_folder.hpp"
#include "site/accounting/spool/run_record.hpp"

namespace jobwatt::site {

analysis::RunSummary load_job_run(const GatheredJob& gathered, const SiteJob& job) {
  const fs::path folder = gathered.run_of(job);
  const recording::RunInfo info = job.run();
  analysis::RunSummary run{
      .folders = {folder}, .ids = {info.id}, .missing_nodes = info.nodes.value_or(1)};
  if (!recording::recordings_in(folder).empty()) run = analysis::load_runs({folder});
  run.header.run = info;  // only `finish` is told the job's name
  return run;
}

JobRecord record_of_site_job(const SiteJob& job, const analysis::RunSummary& run,
                             const Settings& settings) {
  const WallTime end = job.time("ended").value_or(std::chrono::system_clock::now());
  // The account knows an amendment by the overlap of their times, even if no node had come at
  // first.
  const WallTime start =
      std::min(job.time("start-time").value_or(run.started.value_or(end)), end - 1ms);
  JobRecord record = record_of_run(run, settings);
  record.route = Route::site;
  record.set_job(job.text("cluster"), job.text("job-id"), job.text("apid"));
  record.array_task = job.text("array-task");
  record.het_job = job.text("het-job");
  record.restart = job.number("restart").value_or(0);
  record.time = {to_seconds(start.time_since_epoch()), to_seconds(end.time_since_epoch())};
  record.set_user(job.uid(), job.text("user"));
  record.account = job.text("account");
  record.partition = job.text("partition");
  record.name = job.text("job-name").empty() ? job.text("command") : job.text("job-name");
  return record;
}

JobRecord record_of_gathered_job(const fs::path& folder, const Settings& settings) {
  const GatheredJob gathered(folder);
  const auto job = SiteJob::load(gathered.job_file());
  if (!job) throw Error(folder.native() + " does not say whose job it is");
  return record_of_site_job(*job, load_job_run(gathered, *job), settings);
}

std::optional<fs::path> gathered_job_of(const fs::path& run) {
  std::error_code absent;
  const fs::path runs = fs::canonical(run, absent).parent_path();
  const GatheredJob gathered(runs.parent_path());
  if (runs != gathered.runs() || !SiteJob::load(gathered.job_file())) return std::nullopt;
  return gathered.folder;
}

std::vector<fs::path> gathered_runs_at(const fs::path& path) {
  std::vector<fs::path> runs;
  const auto add = [&](const fs::path& folder) {
    const GatheredJob gathered(folder);
    if (!path_exists(gathered.runs())) return;
    if (const auto job = SiteJob::load(gathered.job_file())) runs.push_back(gathered.run_of(*job));
  };
  add(path);
  const fs::path jobs = path_exists(path / "pending") ? path / "jobs" : path;
  if (path_exists(jobs / "../pending")) {
    for (const std::string& name : list_folder(jobs)) add(jobs / name);
  }
  return runs;
}

}  // namespace jobwatt::site
