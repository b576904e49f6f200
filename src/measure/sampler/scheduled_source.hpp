#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "measure/sampler/recorder.hpp"
#include "measure/sampler/wake_signal.hpp"
#include "measure/sources/job/cpu_budget.hpp"
#include "measure/sources/source.hpp"
#include "settings/settings.hpp"

namespace jobwatt::measure {

/// A source as the sampler runs it: filtered, timed and recorded.
class ScheduledSource {
 public:
  ScheduledSource(const SourceType& type, std::unique_ptr<Source> source, const Settings& settings,
                  Recorder& recorder, MarkingSignal& marking);

  /// Takes one reading. A source that is lost is reported, and not read again.
  void read(bool is_last = false);
  /// Reads if its time has come. Its times lie on a grid from `origin`, so that sources wake
  /// together.
  void read_if_due(Deadline now, Deadline origin);

  Deadline due() const { return std::min(due_, asked_for_); }
  bool measures_job() const { return type_->measures_job; }
  bool has_job_cpu_time() const { return has_job_cpu_time_; }
  std::string_view name() const { return type_->name; }
  Source& source() const { return *source_; }

 private:
  /// The fraction of a CPU that reading the job's CPU time for its regions may take.
  static constexpr double marking_cpu_fraction = 0.003;

  void describe_additions();
  Nanos period_while_marking() const;
  void report(const char* code, const std::string& message);

  const SourceType* type_;
  std::unique_ptr<Source> source_;
  const Settings* settings_;
  Recorder* recorder_;
  MarkingSignal* marking_;
  Recorder::Group group_;
  Sample sample_;
  std::vector<SeriesIndex> recorded_;
  std::vector<std::int64_t> row_;
  std::size_t devices_seen_ = 0;
  std::size_t series_seen_ = 0;
  std::set<std::string> reported_;
  Nanos period_{};
  Deadline due_{};
  Deadline asked_for_ = Deadline::max();  ///< An earlier reading that the source wants.
  CpuBudget marking_budget_{200ms, marking_cpu_fraction};
  Nanos last_cost_{};
  bool has_job_cpu_time_ = false;
  bool makes_marks_ = false;
  bool follows_marks_ = false;
  bool idle_ = false;
  bool lost_ = false;
};

}  // namespace jobwatt::measure
