#include "analysis/node_analysis.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "analysis/node_totals.hpp"
#include "analysis/summary_cache.hpp"
#include "base/descriptor.hpp"
#include "base/units.hpp"

namespace jobwatt::analysis {
namespace {

// The wait is counted in frames, not seconds: after a suspension, sources resume one by one.
constexpr std::size_t frames_to_wait = 8;
// Settling in bulk is cheaper, so it waits for this much time or this many readings.
constexpr Nanos settling_period = 60s;
constexpr std::size_t settling_readings = 16384;
constexpr std::size_t max_notices = 200;
constexpr std::size_t max_commands = 1000;

/// Passes on everything but readings.
class WithoutReadings : public recording::RecordSink {
 public:
  explicit WithoutReadings(recording::RecordSink& sink) : sink_(sink) {}
  void describe(const recording::Description& description) override { sink_.describe(description); }
  void note(const recording::Event& event) override { sink_.note(event); }
  void take(std::span<const recording::Block> /*blocks*/) override {}

 private:
  recording::RecordSink& sink_;
};

/// Whether a frame is lost before the last valid one. It decodes nothing.
bool has_damage(const fs::path& path, std::uint64_t length) {
  const Descriptor file = Descriptor::open(path, O_RDONLY | O_NONBLOCK);
  recording::FrameScanner scanner;
  const recording::FrameScanner::Handler ignore = [](recording::FrameKind, std::string_view) {};
  std::array<char, 1U << 16> chunk;
  for (ssize_t count = 0; (count = ::read(file.get(), chunk.data(),
                                          std::min<std::uint64_t>(chunk.size(), length))) > 0;
       length -= count) {
    scanner.feed({chunk.data(), static_cast<std::size_t>(count)}, ignore);
  }
  scanner.finish(ignore);
  return scanner.damaged_bytes() > 0;
}

std::optional<LaunchInfo> launch_of(const ActiveExecutions& active) {
  const recording::Execution* first = nullptr;
  for (const auto& [key, execution] : active.executions()) {
    const bool is_outermost =
        execution.role == recording::Role::command || execution.role == recording::Role::node_only;
    if (is_outermost && (!first || execution.begin < first->begin)) first = &execution;
  }
  return first ? std::optional(LaunchInfo{first->launch, first->round}) : std::nullopt;
}

NodeSummary analyse_file(const fs::path& path, std::uint64_t length,
                         std::span<const AddedMeter> added, const OtherRecordings& elsewhere,
                         AnalysisObserver* observer) {
  NodeAnalysis analysis(elsewhere, observer, added);
  // An observer is to see everything once, so damage has to be found before it looks.
  const bool is_known_damaged = observer != nullptr && has_damage(path, length);
  recording::Damage damage =
      is_known_damaged ? recording::Damage() : read_recording(path, analysis, length);
  if (is_known_damaged || (!observer && damage.lost_bytes > 0)) {
    // What was lost may be repeated further on, and the readings before that need it.
    analysis = NodeAnalysis(elsewhere, observer, added);
    WithoutReadings first_pass(analysis);
    read_recording(path, first_pass, length);
    damage = read_recording(path, analysis, length);
  }
  NodeSummary summary = std::move(analysis).finish();
  const std::string name = path.filename();
  if (damage.lost_bytes > 0) {
    summary.warnings.push_back(
        {"recording-damaged"_warning,
         fmt::format("{} bytes of {} are damaged; every intact frame was used", damage.lost_bytes,
                     name)});
  }
  if (damage.trailing_bytes > 0) {
    summary.warnings.push_back(
        {"recording-truncated"_warning,
         fmt::format("{} is cut short or damaged in its last {} bytes; every intact frame was used",
                     name, damage.trailing_bytes)});
  }
  return summary;
}

}  // namespace

NodeAnalysis::NodeAnalysis(OtherRecordings elsewhere, AnalysisObserver* observer,
                           std::span<const AddedMeter> added)
    : accumulator_(std::move(elsewhere), observer), observer_(observer) {
  for (const AddedMeter& meter : added) {
    added_.push_back({&meter, tracks_.add_track(meter.device, meter.series)});
    if (meter.device.kind == recording::DeviceKind::gpu)
      active_.add(recording::GpuUse{added_gpus_key, {{meter.device.name, 1}}});
  }
}

/// They are taken in step with the recording, since tracks are quick only while they are short.
void NodeAnalysis::take_added_readings(Instant until) {
  if (!summary_.anchor) return;
  const Nanos shift = summary_.anchor->time - Instant(summary_.anchor->wall.time_since_epoch());
  for (auto& [meter, track, taken] : added_) {
    const recording::Block& all = meter->readings;
    recording::Block next{.series = all.series};
    // What comes later can revise a counter's steps.
    const Nanos lookahead = tracks_[track].delay();
    for (; taken < all.times.size() &&
           (taken == 0 || all.times[taken - 1] + shift - lookahead < until);
         ++taken) {
      next.times.push_back(all.times[taken] + shift);
      next.values.push_back(all.values[taken]);
    }
    if (!next.times.empty()) tracks_.add(track, next);
  }
}

void NodeAnalysis::describe(const recording::Description& description) {
  if (description.header) summary_.header = *description.header;
  tracks_.describe(description);
  accumulator_.configure(summary_.header, tracks_);
}

void NodeAnalysis::note(const recording::Event& event) {
  std::visit([this](const auto& held) { add(held); }, event);
}

void NodeAnalysis::add(const recording::Anchor& anchor) {
  if (!summary_.anchor) summary_.anchor = anchor;
  if (last_anchor_ && anchor.time <= last_anchor_->time) return;
  if (last_anchor_) {
    const double step =
        to_seconds(anchor.wall - last_anchor_->wall) - to_seconds(anchor.time - last_anchor_->time);
    if (std::abs(step) >= 1) {
      add(recording::Notice{
          "clock-step"_warning,
          fmt::format("the wall clock stepped {} by {}; no duration or total depends on it",
                      step > 0 ? "forward" : "back", format_seconds(std::abs(step)))});
    }
  }
  last_anchor_ = anchor;
}

void NodeAnalysis::add(const recording::Execution& execution) {
  active_.add(execution);
  latest_ = std::max(latest_, execution.end ? execution.end->time : execution.begin);
}

void NodeAnalysis::add(const recording::Notice& notice) {
  std::vector<recording::Notice>& known = summary_.warnings;
  if (known.size() < max_notices && std::ranges::count(known, notice) == 0) known.push_back(notice);
}

void NodeAnalysis::add(const recording::Closed& closed) {
  summary_.closed = true;
  summary_.abandoned = closed.abandoned;
  summary_.memory = closed.memory;
}

void NodeAnalysis::add(const recording::ControlEvent& control_event) {
  std::vector<RecordedCommand>& known = summary_.commands;
  if (control_event.command.empty() || control_event.workers.empty() ||
      known.size() >= max_commands ||
      std::ranges::count(known, control_event.request, &RecordedCommand::request) > 0) {
    return;
  }
  known.push_back({control_event.time, control_event.request, control_event.command});
}

void NodeAnalysis::take(std::span<const recording::Block> blocks) {
  Instant frame_end{};
  for (const recording::Block& block : blocks) {
    tracks_.add(block);
    unsettled_readings_ += block.values.size();
    frame_end = std::max(frame_end, block.times.back());
  }
  latest_ = std::max(latest_, frame_end);
  frame_ends_.push_back(frame_end);
  if (frame_ends_.size() <= frames_to_wait) return;
  const Instant certain = frame_ends_.front() - tracks_.delay();
  frame_ends_.pop_front();
  if (settles_in_bulk_ && certain < next_settling_ && unsettled_readings_ < settling_readings)
    return;
  unsettled_readings_ = 0;
  next_settling_ = certain + settling_period;
  take_added_readings(frame_end);
  settle(std::min(certain, tracks_.doubtful_from()), false);
  // A tick of marks needs all of the interval in which it begins.
  Instant needed = settled_;
  for (const auto& [dimension, marks] : dimensions_)
    needed = std::min(needed, marks.waiting_from());
  for (const auto& [kind, profile] : profiles_) needed = std::min(needed, profile.waiting_from());
  needed -= EnergyAccumulator::interval;
  tracks_.forget_before(needed, settled_);
  accumulator_.forget_before(needed);
}

void NodeAnalysis::take_marks(Dimension dimension, const recording::Marks& marks) {
  // An observer has the figures of the regions already, and they are most of the work.
  if (observer_) return observer_->marked(marks, active_);
  dimensions_[dimension].take(marks);
  // With no sensor at all, no readings come to move the settling on.
  if (!frame_ends_.empty() || marks.ticks.empty()) return;
  take_added_readings(marks.ticks.back().end);
  dimensions_[dimension].settle(marks.ticks.back().end - settling_period, latest_,
                                active_.windows(), tracks_, active_, accumulator_);
}

void NodeAnalysis::take_profile(const recording::Profile& profile) {
  if (!observer_ || (observer_->wants_stacks() && profile.kind == recording::ProfileKind::stacks))
    profiles_[profile.kind].take(profile);
}

void NodeAnalysis::settle_profiles(Instant until) {
  if (profiles_.empty()) return;
  const ShareOverTime share(tracks_, active_, accumulator_);
  ProfileAccumulator::Listener listener;
  if (observer_) listener = std::bind_front(&AnalysisObserver::sampled, observer_);
  for (auto& [kind, profile] : profiles_) profile.settle(until, share, listener);
}

void NodeAnalysis::summarise_profiles() {
  const double gpu_joules = summary_.profile.gpu_share.joules;
  for (auto& [kind, profile] : profiles_) {
    profile.finish(std::max(summary_.share.joules - gpu_joules, 0.0));
    if (observer_) {
      observer_->take_stacks(profile.call_trees(gpu_joules));
    } else if (kind == recording::ProfileKind::programs) {
      profile.add_programs(summary_.profile);
    } else {
      profile.add_functions(summary_.profile);
    }
  }
}

void NodeAnalysis::settle(Instant until, bool at_end) {
  const std::vector<Window>& windows = active_.windows();
  auto window = std::ranges::upper_bound(windows, settled_, {},
                                         [](const Window& each) { return each.span.end; });
  for (; window != windows.end() && window->span.begin < until; ++window) {
    const Instant begin = std::max(window->span.begin, settled_);
    // Stopping on a whole interval keeps the figures independent of when settling happens.
    if (window->span.end > until && !at_end) until -= (until - begin) % EnergyAccumulator::interval;
    const Instant end = std::min(window->span.end, until);
    if (end > begin) accumulator_.enter({{begin, end}, window->round}, tracks_, active_);
  }
  settled_ = std::max(settled_, until);
  settle_profiles(at_end ? Instant::max() : settled_);
  for (auto& [dimension, marks] : dimensions_) {
    marks.settle(at_end ? Instant::max() : settled_, latest_, windows, tracks_, active_,
                 accumulator_);
  }
}

NodeSummary NodeAnalysis::finish(Instant until) && {
  latest_ = std::min(latest_, std::max(until, settled_));
  take_added_readings(Instant::max());
  tracks_.close();
  settle(latest_, true);
  summary_.measured = accumulator_.measured();
  summary_.duration_s = total_seconds(summary_.measured);
  summary_.idle = accumulator_.idle();

  const std::vector<Meter> meters = accumulator_.meters(tracks_, active_);
  const MeterSelection selection = choose_meters(meters, accumulator_.duration_s());
  const ShareFormula share =
      share_formula(selection, accumulator_, tracks_, summary_.header.node.gpus_installed);
  const NodeTotals totals{tracks_, active_, accumulator_, meters, selection, share};
  summary_.launch = launch_of(active_);
  summarise_energy(totals, summary_);
  summarise_resources(totals, latest_, summary_);
  for (auto& [dimension, marks] : dimensions_) {
    (dimension == Dimension::region ? summary_.marks : summary_.other_dimensions[dimension]) =
        std::move(marks).summarise(totals, summary_);
  }
  summarise_profiles();
  add_sensor_warnings(totals, summary_);
  if (observer_) observer_->end_recording(totals);
  return std::move(summary_);
}

AddedMeters added_meters_for(const fs::path& path, std::uint64_t length) {
  AddedMeters added = imported_meters(path);
  const std::uint64_t stamp_with_slurm = added_meters_stamp(path, true);
  if (stamp_with_slurm == added.stamp) return added;
  // Only an analysis without Slurm's meter shows whether the node needs it.
  std::optional<NodeSummary> own = read_cached_summary(RecordingFile::at(path));
  if (!own) own = analyse_file(path, length, added.meters, {}, nullptr);
  if (!lacks_own_meter(*own)) return added;
  added.stamp = stamp_with_slurm;
  const std::vector<recording::SlurmEnergy> all = slurm_energies(path.parent_path());
  if (const auto* energy = slurm_energy_of(*own, all)) added.meters.push_back(slurm_meter(*energy));
  return added;
}

NodeSummary analyse_recording(const fs::path& path, std::uint64_t length,
                              const OtherRecordings& elsewhere, AnalysisObserver* observer) {
  const AddedMeters added = added_meters_for(path, length);
  NodeSummary summary = analyse_file(path, length, added.meters, elsewhere, observer);
  summary.added_meters_stamp = added.stamp;
  std::ranges::copy(added.warnings, std::back_inserter(summary.warnings));
  return summary;
}

}  // namespace jobwatt::analysis
