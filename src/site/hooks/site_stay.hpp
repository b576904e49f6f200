#pragma once

#include <string>

#include "measure/sampler/sampler_link.hpp"
#include "site/hooks/job.hpp"
#include "site/hooks/site.hpp"

namespace jobwatt {

/// One stay in one of site mode's runs. Where a wrapper would be, there is a process of root's.
class SiteStay {
 public:
  /// `gpus` lists the numbers of those that it may use; with nothing, the job's.
  SiteStay(const Site& site, const SiteJob& job, const RunInfo& run, Stay stay,
           const std::optional<std::string>& gpus = {});

  void prepare(Deadline deadline) { link_.prepare_by(stay_, deadline); }
  void begin();
  void end(const StayEnd& ending);
  /// After the end: a slow disk can keep the sampler for longer than a wrapper waits.
  void await_recording() const;

  SamplerLink& link() { return link_; }

 private:
  Stay stay_;
  SamplerLink link_;
};

fs::path run_folder_of(const Site& site, const SiteJob& job, const RunInfo& run);

// A run's plugins on this node. Their problems are logged.
void stage_run_before(const Site& site, const RunInfo& run);
void stage_run_after(const Site& site, const SiteJob& job, const RunInfo& run);

}  // namespace jobwatt
