#include "views/live/follow/followed_recording.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "analysis/completeness.hpp"
#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "views/live/follow/mark_tracer.hpp"
#include "views/live/follow/sensor_tracer.hpp"

namespace jobwatt::views::live {
namespace {

constexpr std::uint64_t bytes_per_turn = 256U << 10;
constexpr std::uint64_t largest_frame_bytes = recording::max_payload_bytes + 64;
// A living sampler writes at least every 1.8 s.
constexpr Nanos usual_quiet = 2s;
constexpr Nanos silent_after = 5s;
// Summaries may take a fifth of a core.
constexpr int summary_pause_factor = 5;

Nanos thread_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return to_wall_time(time).time_since_epoch();
}

/// Leaves out what no view needs, and thousands of nodes would each repeat.
void drop_unused_fields(analysis::NodeSummary& summary) {
  recording::Header& header = summary.header;
  std::erase_if(header.settings, [&](const auto& setting) {
    return std::ranges::count(header.chosen_settings, setting.first) == 0;
  });
  std::erase_if(summary.series, [](const analysis::SeriesSummary& series) {
    const bool is_for_advice = series.name == "cpu/host/cpu-time" ||
                               series.name.ends_with(recording::quantity::utilisation);
    return !contains(series.name, "/job/") && !is_for_advice;
  });
  summary.series.shrink_to_fit();
}

}  // namespace

class FollowedRecording::Sink : public recording::RecordSink {
 public:
  Sink(Keys& keys, Lines& lines) : marks(keys, lines), lines_(lines), sensors_(keys, lines) {
    analysis.settle_at_every_frame();
  }

  void describe(const recording::Description& description) override {
    analysis.describe(description);
    if (description.header) {
      header_ = *description.header;
      header_.settings.clear();  // thousands of nodes would each repeat them
      lines_.share_memory_among(std::max(description.header->run.nodes.value_or(1), 1));
    }
    sensors_.configure(header_, analysis.tracks());
  }

  void note(const recording::Event& event) override {
    analysis.note(event);
    if (const auto* execution = std::get_if<recording::Execution>(&event)) marks.note(*execution);
    if (const auto* control_event = std::get_if<recording::ControlEvent>(&event);
        control_event && control_event->request.empty()) {
      ++worker_changes;
    }
    closed |= std::holds_alternative<recording::Closed>(event);
    const auto* anchor = std::get_if<recording::Anchor>(&event);
    if (!anchor || lines_.to_wall) return;
    // Where a node's clock is wrong, the file system's is what it has in common with the others.
    const Nanos ahead = anchor->ahead_of_storage.value_or(0s);
    lines_.to_wall = anchor->wall.time_since_epoch() - anchor->time.time_since_epoch() -
                     (std::chrono::abs(ahead) >= 2s ? ahead : 0s);
  }

  void take(std::span<const recording::Block> blocks) override {
    analysis.take(blocks);
    update_lines();
  }

  void take_marks(const recording::Marks& taken) override {
    analysis.take_marks(taken);
    marks.take(taken);
  }

  void update_lines() {
    if (!lines_.to_wall) return;
    sensors_.catch_up(analysis, closed);
    marks.catch_up(closed);
  }

  analysis::NodeAnalysis analysis;
  MarkTracer marks;
  bool closed = false;
  std::uint64_t worker_changes = 0;

 private:
  Lines& lines_;
  recording::Header header_;
  SensorTracer sensors_;
};

FollowedRecording::FollowedRecording(fs::path path, Keys& keys)
    : keys_(keys),
      sink_(std::make_unique<Sink>(keys, lines_)),
      loaded_{.file = {.path = std::move(path)}} {}

FollowedRecording::~FollowedRecording() = default;

void FollowedRecording::read_on() {
  analysis::RecordingFile& known = loaded_.file;
  // NFS shows what another node has appended only to those who open the file anew.
  const Descriptor file = Descriptor::open(known.path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW);
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) throw Error(cannot("read", known.path));
  const auto length = static_cast<std::uint64_t>(status.st_size);
  const bool is_first_look = known.changed == WallTime();
  if (!is_first_look && length > known.length + unread_) grew_at_ = after(0s);
  known.changed = to_wall_time(status.st_mtim);
  is_replaced_ |= length < known.length;
  if (length <= known.length) return;
  if (auto cached = is_first_look
                        ? analysis::read_cached_summary({known.path, length, known.changed})
                        : std::nullopt;
      cached && cached->closed) {
    set_summary(std::move(*cached));
    has_final_summary_ = true;
  }

  // A frame that was cut short is read again, which spares each node a reader and its buffers.
  std::string bytes(std::min(length, known.length + bytes_per_turn) - intact_bytes_, '\0');
  const ssize_t count =
      ::pread(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(intact_bytes_));
  if (count < 0) throw Error(cannot("read", known.path));
  bytes.resize(count);
  recording::RecordingReader reader(*sink_);
  try {
    reader.feed(bytes);
    const recording::Damage damage = reader.finish();
    is_damaged_ |= damage.lost_bytes > 0 || damage.trailing_bytes > largest_frame_bytes;
    known.length = intact_bytes_ + bytes.size();
    intact_bytes_ = known.length - std::min(damage.trailing_bytes, largest_frame_bytes);
  } catch (const std::exception& error) {
    sink_.reset();
    throw Error(known.path.native() + ": " + error.what());
  }
  unread_ = length - known.length;
  sink_->update_lines();
  worker_changes_ = sink_->worker_changes;
  has_changed_ = true;
}

void FollowedRecording::set_summary(analysis::NodeSummary summary) {
  drop_unused_fields(summary);
  loaded_.summary = std::move(summary);
  meters_.clear();
  for (const analysis::DeviceSummary& meter : loaded_.summary.devices) {
    const recording::Series series{
        .source = meter.device.source,
        .device = meter.device.name,
        .quantity = std::string(meter.integrated ? recording::quantity::power
                                                 : recording::quantity::energy),
        .unit = meter.integrated ? "W" : "J",
        .is_counter = !meter.integrated};
    const Line& line = lines_.make(keys_.of_series(series, false), {}, true);
    meters_.push_back({&keys_.of_meter(meter.device), &line, meter.counted,
                       &lines_.make(keys_.weighted_by_cpu(series), {}, false), meter.share_whole,
                       meter.share_by_cpu});
  }
}

/// Time for which a meter has yet to report is not missing, so the totals wait for it.
Instant FollowedRecording::heard_from_all_meters() {
  Instant until = Instant::max();
  for (const MeterLine& meter : meters_) {
    if (meter.counted && lines_.keeps_up(*meter.line)) {
      until = std::min(until, lines_.instant(meter.line->history.end()));
    }
  }
  if (until == Instant::max()) return until;
  return summarised_until_ = std::max(summarised_until_, until);
}

void FollowedRecording::summarise(std::size_t peers) {
  const Nanos before = thread_time();
  has_changed_ = false;
  // Only a second pass gets everything out of a damaged one, and has the meters that were added.
  const bool again = activity_ != Activity::running && unread_ == 0 &&
                     (is_damaged_ || analysis::added_meters_stamp(loaded_.file.path, true) != 0);
  const Instant until = activity_ == Activity::running ? heard_from_all_meters() : Instant::max();
  analysis::NodeSummary summary =
      again ? analysis::analyse_recording(loaded_.file.path, loaded_.file.length)
            : analysis::NodeAnalysis(sink_->analysis).finish(until);
  if (sink_->marks.is_full()) {
    summary.warnings.push_back(
        {"lines-left-out"_warning, "rates and plots have only the first " +
                                       count_of(MarkTracer::most_lines, "line") +
                                       " of this node's counters and regions; totals have all"});
  }
  set_summary(std::move(summary));
  next_summary_ = after((thread_time() - before) * static_cast<int>(peers) * summary_pause_factor);
}

Nanos FollowedRecording::quiet_for() const {
  // The file's time is by another machine's clock, so what was seen from here comes first.
  if (grew_at_) return after(0s) - *grew_at_;
  return std::max<Nanos>(0s, std::chrono::system_clock::now() - loaded_.file.changed);
}

Activity FollowedRecording::find_activity() const {
  const analysis::NodeSummary& summary = loaded_.summary;
  if (summary.closed) {
    return state_of(loaded_) == analysis::State::finished ? Activity::finished
                                                          : Activity::interrupted;
  }
  if (!sink_) return Activity::interrupted;
  const Nanos quiet = quiet_for();
  if (quiet < usual_quiet) return Activity::running;
  if (unread_ == 0 && summary.header.sampler.alive() == false) return Activity::interrupted;
  if (quiet < silent_after) return Activity::running;
  // This knows which file systems keep writes to themselves for longer.
  const analysis::LoadedRecording as_a_file{
      {.path = loaded_.file.path, .changed = std::chrono::system_clock::now() - quiet},
      {.header = {.version = summary.header.version, .settings = summary.header.settings}}};
  return state_of(as_a_file) == analysis::State::running ? Activity::running : Activity::silent;
}

bool FollowedRecording::advance(std::size_t peers) {
  if (!sink_) return false;
  const auto before = std::tuple(activity_, problem_, next_summary_, has_final_summary_);
  try {
    lines_.share_memory_among(peers);
    read_on();
    problem_.clear();
    activity_ = sink_->closed && !has_final_summary_ ? Activity::finished : find_activity();
    const bool has_stopped = activity_ != Activity::running && unread_ == 0;
    has_changed_ |= activity_ != std::get<Activity>(before);
    if (has_changed_ && !has_final_summary_ && (has_stopped || passed(next_summary_))) {
      summarise(peers);
    }
    if (unread_ == 0 && (sink_->closed || has_final_summary_)) sink_.reset();
  } catch (const std::exception& error) {  // one recording must not end a server
    problem_ = error.what();
    unread_ = 0;
  }
  activity_ = find_activity();
  return before != std::tuple(activity_, problem_, next_summary_, has_final_summary_);
}

}  // namespace jobwatt::views::live
