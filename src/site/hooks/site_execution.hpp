#pragma once

#include <string>

#include "measure/sampler/sampler_link.hpp"
#include "site/hooks/job.hpp"
#include "site/hooks/site.hpp"

namespace jobwatt::site {

/// One execution in one of site mode's runs. Where a wrapper would be, there is a process of
/// root's.
class SiteExecution {
 public:
  /// `gpus` lists the numbers of those that it may use; with nothing, the job's.
  SiteExecution(const Site& site, const SiteJob& job, const recording::RunInfo& run,
                recording::Execution execution, const std::optional<std::string>& gpus = {});

  void prepare(Deadline deadline) { round_.prepare_by(deadline); }
  void begin() { round_.begin(); }
  void end(const recording::ExecutionEnd& ending);
  /// After the end: a slow disk can keep the sampler for longer than a wrapper waits.
  void await_recording() const;

  measure::SamplerLink& link() { return link_; }

 private:
  measure::SamplerLink link_;
  measure::ExecutionHandle round_;
};

// A run's plugins on this node. Their problems are logged.
void stage_run_before(const Site& site, const recording::RunInfo& run);
void stage_run_after(const Site& site, const SiteJob& job, const recording::RunInfo& run);

}  // namespace jobwatt::site
