#include "measure/sampler/writer.hpp"

#include <algorithm>
#include <map>

#include "analysis/node_analysis.hpp"
#include "analysis/summary_cache.hpp"
#include "recording/json_payloads.hpp"

namespace jobwatt::measure {
namespace {

// A little under the second that a killed run may lack, to leave time for the write itself.
constexpr Nanos flush_period = 900ms;
constexpr Nanos heartbeat_period = 1500ms;
constexpr Nanos anchor_period = 5min;
constexpr std::size_t events_per_frame = 1000;
// Analysing in bulk, with warm caches, costs a fraction of doing it frame by frame.
constexpr std::size_t analyse_from_bytes = std::size_t{32} << 10;

/// Turns batches into frames, and periodically repeats what is needed to read a damaged file.
class FrameEncoder {
 public:
  explicit FrameEncoder(const recording::Header& header) { known_.header = header; }

  void add_anchor(const recording::Anchor& anchor) {
    if (!first_anchor_) first_anchor_ = anchor;
    events_.emplace_back(anchor);
  }

  void frame(Recorder::Batch& batch, std::string& out) {
    recording::Description& added = batch.description;
    known_.devices.insert(known_.devices.end(), added.devices.begin(), added.devices.end());
    known_.series.insert(added.series.begin(), added.series.end());
    for (recording::Event& event : batch.events) remember(events_.emplace_back(std::move(event)));

    if (batch.last || passed(next_repeat_)) {
      repeat(out);
    } else if (!added.devices.empty() || !added.series.empty()) {
      append_frame(out, recording::FrameKind::description, encode_description(added));
    }
    for (const recording::Marks& marks : batch.marks)
      append_frame(out, recording::FrameKind::marks, encode_marks(marks));
    for (const std::string& payload : batch.profiles)
      append_frame(out, recording::FrameKind::profile, payload);
    // The end is announced only after the last readings, so that a cut file does not pass for
    // whole.
    if (batch.last) frame_readings(batch.blocks, out);
    for (std::span<const recording::Event> rest = events_; !rest.empty();) {
      const auto some = rest.first(std::min(rest.size(), events_per_frame));
      append_frame(out, recording::FrameKind::events, encode_events(some));
      rest = rest.subspan(some.size());
    }
    events_.clear();
    if (!batch.last) frame_readings(batch.blocks, out);
  }

 private:
  static void frame_readings(const std::vector<recording::Block>& blocks, std::string& out) {
    if (std::ranges::all_of(blocks,
                            [](const recording::Block& block) { return block.times.empty(); }))
      return;
    append_frame(out, recording::FrameKind::readings, encode_readings(blocks));
  }

  void remember(const recording::Event& event) {
    if (const auto* execution = std::get_if<recording::Execution>(&event)) {
      if (execution->end) {
        open_executions_.erase(execution->key);
      } else {
        open_executions_.emplace(execution->key, *execution);
      }
    } else if (const auto* use = std::get_if<recording::GpuUse>(&event)) {
      gpus_.devices.insert(use->devices.begin(), use->devices.end());
    }
  }

  void repeat(std::string& out) {
    append_frame(out, recording::FrameKind::description, encode_description(known_));
    const bool first = next_repeat_ == Deadline();
    next_repeat_ = after(first ? 10s : anchor_period);
    if (first) return;
    for (const auto& [key, execution] : open_executions_) events_.emplace_back(execution);
    if (!gpus_.devices.empty()) events_.emplace_back(gpus_);
    events_.insert(events_.begin(), {*first_anchor_, recording::Anchor::now()});
  }

  recording::Description known_;
  std::vector<recording::Event> events_;
  std::optional<recording::Anchor> first_anchor_;
  std::map<std::string, recording::Execution> open_executions_;
  recording::GpuUse gpus_;
  Deadline next_repeat_{};
};

}  // namespace

std::string write_recording(Recorder& recorder, const recording::Header& header,
                            const fs::path& path, Nanos sync_period,
                            const Storage::Listener& listener) {
  const recording::Anchor before = recording::Anchor::now();
  Storage storage(path, listener);
  recording::Anchor anchor = recording::Anchor::now();
  // A slow file system would pass for a wrong clock.
  if (storage.created() && anchor.time - before.time < 1s) {
    anchor.ahead_of_storage = anchor.wall - *storage.created();
  }
  FrameEncoder encoder(header);
  encoder.add_anchor(anchor);

  analysis::NodeAnalysis analysis;
  recording::RecordingReader reader(analysis);
  Recorder::Batch batch;
  std::string frames;
  std::string unanalysed;
  Deadline next_flush = after(flush_period);
  Deadline next_sync = after(sync_period);
  Deadline next_heartbeat = after(heartbeat_period);
  while (!batch.last) {
    recorder.take(next_flush, batch);
    next_flush = after(flush_period);
    frames.clear();
    encoder.frame(batch, frames);
    // Other nodes can tell only from its growth that this recording is alive.
    if (frames.empty() && passed(next_heartbeat))
      append_frame(frames, recording::FrameKind::heartbeat, {});
    if (frames.empty()) continue;
    next_heartbeat = after(heartbeat_period);
    storage.append(frames);
    if (passed(next_sync) && !batch.last) {
      storage.sync();
      next_sync = after(sync_period);
    }
    unanalysed += frames;
    if (unanalysed.size() < analyse_from_bytes && !batch.last) continue;
    reader.feed(unanalysed);
    unanalysed.clear();
  }

  const bool in_place = storage.close();
  const analysis::NodeSummary summary = std::move(analysis).finish();
  if (!in_place) return pack_summary(summary);
  cache_summary(storage.path(), storage.length(), summary);
  return {};
}

}  // namespace jobwatt::measure
