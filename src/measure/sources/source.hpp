#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/environment.hpp"
#include "base/files.hpp"
#include "measure/sources/common/describe.hpp"
#include "measure/sources/gpu_selection.hpp"
#include "measure/sources/markers/kept_segments.hpp"
#include "recording/events.hpp"
#include "recording/marks.hpp"
#include "recording/series.hpp"

namespace jobwatt::measure {

/// Which of the scheduler's control groups holds exactly the work that is being measured.
enum class CgroupScope { none, step, job };

using FindRank = std::optional<int> (*)(const Environment&);

/// All that a source may know of the world. Tests lay out real files under the roots.
struct SourceContext {
  fs::path sysfs = "/sys";
  fs::path procfs = "/proc";
  fs::path devfs = "/dev";
  std::string meter_command;
  CgroupScope cgroup_scope = CgroupScope::none;
  fs::path cgroup;    ///< The job's, where a scheduler's hook names it.
  fs::path site_dir;  ///< Where the site's sampler listens.

  // Only in a run.
  std::string counters;  ///< The value of --counters.
  int nodes = 1;
  std::string marker_address;
  FindRank find_rank = nullptr;
  SegmentSink keep_segment;
  bool profile = false;
  std::string program;  ///< The first word of the job's command.
  bool may_follow_tasks =
      false;        ///< Perf events may be put on the job's tasks to see its programs.
  Deadline origin;  ///< Energy is read at this time, and at each `energy_period` after.
  Nanos energy_period{};
};

/// What a source offers. It only ever grows, and the sampler fills in each entry's `source`.
struct SourceCatalog {
  std::vector<Device> devices;
  std::vector<Series> series;
  std::vector<Gpu> gpus;
};

/// A series' place in its source's catalog.
using SeriesIndex = std::size_t;

/// The readings of one source at one instant. A series that is not set is missing, never zero.
class Sample {
 public:
  void set(SeriesIndex series, std::int64_t raw) {
    if (series >= values_.size()) values_.resize(series + 1, recording::no_reading);
    values_[series] = raw;
  }
  /// False if the user excluded it, so that a costly read can be skipped.
  bool wants(SeriesIndex series) const { return series >= excluded_.size() || !excluded_[series]; }
  /// The job has just ended, so a source whose readings come late should wait for a new one.
  bool is_last() const { return is_last_; }
  /// A read failed and may work next time. The user sees the first few distinct messages.
  void fail(std::string message) { failure_ = std::move(message); }
  /// The readings are not the whole truth. The user sees the first warning of each code.
  void warn(recording::Notice warning) { warnings_.push_back(std::move(warning)); }

  /// For readings that another process took earlier.
  void set_time(Instant time) { time_ = time; }

  /// For a source of regions or of the job's own counters, which are no series.
  void set_marks(recording::Marks marks) { marks_ = std::move(marks); }

  /// For a source of CPU time by program or by stack: the payload of a profile frame.
  void add_profile(std::string payload) { profiles_.push_back(std::move(payload)); }

  // The sampler's side.
  std::vector<std::string> take_profiles() { return std::exchange(profiles_, {}); }
  std::optional<recording::Marks> take_marks() { return std::exchange(marks_, {}); }
  std::int64_t value(SeriesIndex series) const {
    return series < values_.size() ? values_[series] : recording::no_reading;
  }
  std::optional<Instant> time() const { return time_; }
  const std::string& failure() const { return failure_; }
  const std::vector<recording::Notice>& warnings() const { return warnings_; }
  void exclude(SeriesIndex series);
  void clear(bool is_last = false);

 private:
  std::vector<std::int64_t> values_;
  std::vector<bool> excluded_;
  std::string failure_;
  std::vector<recording::Notice> warnings_;
  std::optional<recording::Marks> marks_;
  std::vector<std::string> profiles_;
  std::optional<Instant> time_;
  bool is_last_ = false;
};

/// A jobwatt wrapper whose descendants are the job. It is the reaper of their orphans, and is
/// followed before it forks the job.
struct FollowedProcess {
  pid_t pid = 0;
  std::string device;        ///< The name for its own series; empty if it needs none.
  bool enclosed = false;     ///< It descends from another followed process, which counts it too.
  bool is_wrapper = true;    ///< If not, it is a worker inside one, and its own usage counts.
  bool is_attached = false;  ///< It was started without jobwatt, and may end without notice.
};

/// A wrapper's execution, as a source of the job's own figures needs to know it.
struct ExecutionInfo {
  std::string key;
  std::optional<FollowedProcess> process;  ///< Nothing if the sampler can see none.
  bool is_whole_node = false;  ///< It stands for all of the job's processes on the node.
  bool is_discovered = false;  ///< A rank that was recognised inside another execution.
  /// The GPUs of a process with these variables; nothing if they are the execution's own.
  std::function<std::optional<std::vector<std::string>>(const Environment&)> gpus_for;
  std::optional<int> rank;
  bool has_begun = false;  ///< Before this sampler, which has replaced one that died.
  std::string counter_segment;
  std::string region;     ///< All of it is a region of this name.
  std::string enclosing;  ///< The key of the execution that started its wrapper.
};

/// A sensor that was found. One thread makes every call, and destroys it.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  /// The hot path. Throws Error only if the source is lost for good.
  virtual void read(Sample& sample) = 0;

  /// Whether it has nothing to read until it is asked to, or calls the function that it was given.
  /// It is then read only once a second, with the resources.
  virtual bool is_idle() const { return false; }
  /// Any thread may call `wake`.
  virtual void set_wake_callback(const std::function<void()>& /*wake*/) {}
  /// Asked after each read, for a source that sometimes needs the next before its period is over.
  virtual Nanos next_reading_within() const { return Nanos::max(); }

  const SourceCatalog& catalog() const { return catalog_; }

 protected:
  void add_device(Device device) { catalog_.devices.push_back(std::move(device)); }
  void add_gpu(Gpu gpu) { catalog_.gpus.push_back(std::move(gpu)); }
  SeriesIndex add_series(Series series) {
    catalog_.series.push_back(std::move(series));
    return catalog_.series.size() - 1;
  }

 private:
  SourceCatalog catalog_;
};

/// A source that measures the job and not the node. It is read after each of these calls, and the
/// reading after `ended` is the execution's last.
class JobSource : public Source {
 public:
  virtual void started(const ExecutionInfo& execution) = 0;
  virtual void ended(const std::string& key) = 0;
};

/// The outcome of looking for a sensor. A source can come with a problem: part of it is unusable.
struct Discovery {
  std::unique_ptr<Source> source;
  std::string problem;  ///< What was looked for, where, and why it cannot be used.
  std::string remedy;   ///< The exact one-time step for an administrator, if one would help.
  bool denied = false;  ///< The hardware is there and this user may not read it.
  std::string advice;   ///< What this user can do alone to have it measure.
};

/// Decides a source's default period.
enum class Pace { energy, resource };

/// Each source's file defines one of these, and source_types.cpp has a line for it.
struct SourceType {
  std::string_view name;
  std::string_view description;
  Discovery (*discover)(const SourceContext&);
  Pace pace = Pace::energy;
  /// False only if a read never waits for a driver, firmware, a socket or a program.
  bool can_block = true;      ///< It gets a thread of its own, for discovery too.
  bool reads_gpus = false;    ///< A device cgroup can hide what it finds from the sampler.
  bool measures_job = false;  ///< It is read whenever an execution starts or ends.
  bool is_published = false;  ///< A site's sampler may pass its readings on to users.
  bool runs_as_root = true;   ///< Site mode uses it.
  bool is_sensor = true;      ///< If not, no filter turns it off and "jobwatt sensors" omits it.
  /// For a source that most runs do without, so that they start no thread for it.
  bool (*is_wanted)(const SourceContext&) = nullptr;
};

/// Every source that jobwatt has.
std::span<const SourceType> source_types();
/// Those of them that are sensors.
std::span<const SourceType> sensor_types();

}  // namespace jobwatt::measure
