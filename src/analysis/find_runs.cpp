#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "analysis/load_runs.hpp"
#include "base/error.hpp"
#include "base/host_list.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "recording/run_folder.hpp"

// Finds runs by their folders and headers, without analysing them.

namespace jobwatt::analysis {

std::vector<fs::path> runs_at(const fs::path& folder) {
  if (::access((folder / ".").c_str(), R_OK) != 0) throw Error(cannot("read", folder));
  return recording::recordings_in(folder).empty() ? recording::runs_in(folder)
                                                  : std::vector{folder};
}

std::vector<fs::path> runs_of_job(const fs::path& folder, std::string_view job) {
  std::vector<fs::path> runs;
  for (const recording::RunLabel& label : recording::label_runs(folder)) {
    const std::string_view task = label.run.array_task;
    // Slurm shows the components of a heterogeneous job as "4711+0" and "4711+1".
    const bool is_component =
        !label.run.het_job.empty() && (label.run.het_job == job.substr(0, job.find('+')) ||
                                       std::ranges::count(label.run.het_components, job) > 0);
    if (label.run.job_id == job || task == job || task.substr(0, task.find('_')) == job ||
        is_component) {
      runs.push_back(label.folder);
    }
  }
  if (runs.empty()) {
    throw Error(fmt::format(R"({} holds no run of job {}; "jobwatt list" shows those it has)",
                            folder.native(), job));
  }
  return runs;
}

void find_other_attempts(RunSummary& run) {
  const recording::RunInfo& own = run.header.run;
  if (run.folders.size() != 1 || own.job_id.empty()) return;
  const fs::path parent = run.folders.front() / "..";
  for (const std::string& name : list_folder(parent)) {
    // Ids that we make hold the job's, which spares opening every run of a large folder.
    if (!contains(name, to_identifier(own.job_id))) continue;
    const recording::RunInfo other = recording::label_run(parent / name).run;
    if (other.job_id == own.job_id && other.cluster == own.cluster &&
        other.restart != own.restart) {
      run.other_attempts.push_back(other.id);
    }
  }
  if (run.other_attempts.empty()) return;
  run.warnings.push_back(
      {"other-attempts"_warning, "",
       fmt::format(
           R"(job {0} was requeued and also ran as {1}; "jobwatt report --job {0}" adds them up)",
           own.job_id, name_a_few(run.other_attempts))});
}

}  // namespace jobwatt::analysis
