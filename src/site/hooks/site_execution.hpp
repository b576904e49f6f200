#pragma once

#include <string>

#include "measure/sampler/sampler_link.hpp"
#include "site/hooks/job.hpp"
#include "site/hooks/site.hpp"

namespace jobwatt {

/// One execution in one of site mode's runs. Where a wrapper would be, there is a process of
/// root's.
class SiteExecution {
 public:
  /// `gpus` lists the numbers of those that it may use; with nothing, the job's.
  SiteExecution(const Site& site, const SiteJob& job, const RunInfo& run, Execution execution,
                const std::optional<std::string>& gpus = {});

  void prepare(Deadline deadline) { link_.prepare_by(execution_, deadline); }
  void begin();
  void end(const ExecutionEnd& ending);
  /// After the end: a slow disk can keep the sampler for longer than a wrapper waits.
  void await_recording() const;

  SamplerLink& link() { return link_; }

 private:
  Execution execution_;
  SamplerLink link_;
};

fs::path run_folder_of(const Site& site, const SiteJob& job, const RunInfo& run);

// A run's plugins on this node. Their problems are logged.
void stage_run_before(const Site& site, const RunInfo& run);
void stage_run_after(const Site& site, const SiteJob& job, const RunInfo& run);

}  // namespace jobwatt
