#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "sampler/recorder.hpp"
#include "settings/settings.hpp"
#include "sources/source.hpp"

namespace jobwatt {

/// A source as the sampler runs it: filtered, timed and recorded.
class Probe {
 public:
  Probe(const SourceType& type, std::unique_ptr<Source> source, const Settings& settings,
        Recorder& recorder);

  /// Takes one reading. A source that is lost is reported, and not read again.
  void read();
  /// Reads if its time has come. Its times lie on a grid from `origin`, so that sources wake
  /// together.
  void read_if_due(Deadline now, Deadline origin);

  Deadline due() const { return due_; }
  bool measures_job() const { return measures_job_; }
  std::string_view name() const { return type_->name; }
  Source& source() const { return *source_; }

 private:
  void describe_news();
  void report(const char* code, const std::string& message);

  const SourceType* type_;
  std::unique_ptr<Source> source_;
  const Settings* settings_;
  Recorder* recorder_;
  Recorder::Group group_;
  Sample sample_;
  std::vector<SeriesIndex> recorded_;
  std::vector<std::int64_t> row_;
  std::size_t devices_seen_ = 0;
  std::size_t series_seen_ = 0;
  std::set<std::string> reported_;
  Nanos period_{};
  Deadline due_{};
  bool measures_job_ = false;
  bool dormant_ = false;
  bool lost_ = false;
};

}  // namespace jobwatt
