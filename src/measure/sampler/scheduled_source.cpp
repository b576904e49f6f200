#include "measure/sampler/scheduled_source.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "measure/sampler/plan.hpp"

namespace jobwatt::measure {

ScheduledSource::ScheduledSource(const SourceType& type, std::unique_ptr<Source> source,
                                 const Settings& settings, Recorder& recorder,
                                 MarkingSignal& marking)
    : type_(&type),
      source_(std::move(source)),
      settings_(&settings),
      recorder_(&recorder),
      marking_(&marking),
      group_(recorder.new_group()) {
  describe_additions();
}

void ScheduledSource::describe_additions() {
  const SourceCatalog& catalog = source_->catalog();
  period_ = reading_period(*settings_, type_->pace, catalog.series);
  std::vector<recording::Device> devices;
  for (; devices_seen_ < catalog.devices.size(); ++devices_seen_) {
    recording::Device& device = devices.emplace_back(catalog.devices[devices_seen_]);
    device.source = type_->name;
  }
  std::vector<recording::Series> wanted;
  for (; series_seen_ < catalog.series.size(); ++series_seen_) {
    recording::Series series = catalog.series[series_seen_];
    series.source = type_->name;
    series.period = period_;
    if (series_is_wanted(*settings_, series)) {
      has_job_cpu_time_ |= series.device == recording::device_name::job &&
                           series.quantity == recording::quantity::cpu_time;
      recorded_.push_back(series_seen_);
      wanted.push_back(std::move(series));
    } else {
      sample_.exclude(series_seen_);
    }
  }
  row_.resize(recorded_.size());
  recorder_->describe(group_, devices, wanted);
}

void ScheduledSource::read(bool is_last) {
  if (lost_) return;
  sample_.clear(is_last);
  const Instant before = BootClock::now();
  try {
    source_->read(sample_);
  } catch (const std::exception& error) {
    report("source-lost"_warning, fmt::format("{}; {} is not read again", error.what(), name()));
    lost_ = true;
    due_ = asked_for_ = Deadline::max();
    return;
  }
  const Instant taken = sample_.time().value_or(before + (BootClock::now() - before) / 2);
  if (std::optional<recording::Marks> marks = sample_.take_marks()) {
    makes_marks_ = true;
    marks->source = name();
    recorder_->add(std::move(*marks));
  }
  for (std::string& payload : sample_.take_profiles()) recorder_->add_profile(std::move(payload));
  if (!sample_.failure().empty()) report("read-failed"_warning, sample_.failure());
  for (const recording::Notice& warning : sample_.warnings()) {
    if (reported_.insert(warning.code).second) recorder_->note(warning);
  }
  const Nanos wait = source_->next_reading_within();
  asked_for_ = wait < period_ ? after(wait) : Deadline::max();
  const SourceCatalog& catalog = source_->catalog();
  if (series_seen_ < catalog.series.size() || devices_seen_ < catalog.devices.size())
    describe_additions();
  if (row_.empty()) return;
  for (std::size_t i = 0; i < row_.size(); ++i) row_[i] = sample_.value(recorded_[i]);
  // No read is timed to better than a microsecond, and the digits below would only fill the file.
  recorder_->add(group_, std::chrono::floor<std::chrono::microseconds>(taken), row_);
}

void ScheduledSource::read_if_due(Deadline now, Deadline origin) {
  const bool has_woken = idle_ && !source_->is_idle();
  // A region's share depends on the job's CPU time in it, for which one reading a second is too
  // few.
  const bool follows_marks = has_job_cpu_time_ && marking_->is_on(now);
  const bool is_due = now >= due() || (follows_marks && !follows_marks_);
  if (!is_due && !has_woken) return;
  follows_marks_ = follows_marks;
  // Nothing is read on the first call, since a wrapper asks for the first reading. A source that
  // has just stopped being idle waits for its next time on the grid.
  if (due_ != Deadline() && is_due) {
    const Nanos cpu_before = follows_marks ? thread_cpu_time() : 0s;
    read();
    if (follows_marks) marking_budget_.spend(last_cost_ = thread_cpu_time() - cpu_before);
  }
  if (lost_) return;
  idle_ = source_->is_idle();
  Nanos period = idle_ ? std::max<Nanos>(period_, 1s) : period_;
  if (follows_marks) period = period_while_marking();
  if (!idle_ && (makes_marks_ || has_woken)) marking_->renew(now, now + period + 1s);
  due_ = now + period - (now - origin) % period;
}

/// A multiple of the energy sources' period, so that it wakes with them.
Nanos ScheduledSource::period_while_marking() const {
  const Nanos affordable = marking_budget_.has_credit()
                               ? 0s
                               : from_seconds(to_seconds(last_cost_) / marking_cpu_fraction);
  const Nanos shortest = settings_->period.value_or(energy_period);
  return std::min(period_, shortest * (affordable / shortest + 1));
}

void ScheduledSource::report(const char* code, const std::string& message) {
  constexpr std::size_t max_reports = 3;
  const bool may_report =
      reported_.size() < max_reports || code != std::string_view("read-failed"_warning);
  if (may_report && reported_.insert(message).second)
    recorder_->note(recording::Notice{code, message});
}

}  // namespace jobwatt::measure
