#include "measure/sampler/recorder.hpp"

#include <algorithm>
#include <utility>

#include "recording/frame.hpp"

namespace jobwatt::measure {
namespace {

constexpr std::size_t usual_frame_bytes = std::size_t{1} << 20;
constexpr std::size_t max_waiting_bytes = 2 * recording::max_payload_bytes;

}  // namespace

void MarkQueue::add(recording::Marks marks) {
  std::size_t bytes = encode_marks(marks).size();
  if (bytes > recording::max_payload_bytes || bytes_ + bytes > max_waiting_bytes) {
    marks = {.source = marks.source,
             .problems = {{"marks-dropped"_warning,
                           "regions and counters came faster than they could be stored, so their "
                           "figures are too low",
                           1}}};
    bytes = 0;
  }
  if (frames_.empty() || frames_.back().source != marks.source ||
      (bytes > 0 && last_frame_bytes_ + bytes > usual_frame_bytes)) {
    frames_.emplace_back();
    last_frame_bytes_ = 0;
  }
  frames_.back().append(std::move(marks));
  last_frame_bytes_ += bytes;
  bytes_ += bytes;
}

std::vector<recording::Marks> MarkQueue::take() {
  bytes_ = 0;
  return std::exchange(frames_, {});
}

Recorder::Group Recorder::new_group() {
  const std::lock_guard lock(mutex_);
  pending_.blocks.emplace_back();
  return static_cast<Group>(pending_.blocks.size() - 1);
}

void Recorder::describe(Group group, std::span<const recording::Device> devices,
                        std::span<const recording::Series> series) {
  const std::lock_guard lock(mutex_);
  recording::Description& description = pending_.description;
  description.devices.insert(description.devices.end(), devices.begin(), devices.end());
  recording::Block& block = pending_.blocks[static_cast<std::size_t>(group)];
  if (!block.times.empty() && !series.empty()) {
    older_blocks_.push_back(std::exchange(block, {.series = block.series}));
  }
  for (const recording::Series& added : series) {
    block.series.push_back(static_cast<recording::SeriesId>(next_series_++));
    description.series.emplace(block.series.back(), added);
  }
}

void Recorder::note_overflow() {
  if (std::exchange(overflowed_, true)) return;
  pending_.events.emplace_back(recording::Notice{
      "readings-dropped"_warning, "storage was too slow, so some readings were dropped"});
}

void Recorder::add(Group group, Instant time, std::span<const std::int64_t> row) {
  const std::lock_guard lock(mutex_);
  if (cells_ + row.size() + 1 > recording::max_readings_per_frame) return note_overflow();
  cells_ += row.size() + 1;
  recording::Block& block = pending_.blocks[static_cast<std::size_t>(group)];
  block.times.push_back(time);
  block.values.insert(block.values.end(), row.begin(), row.end());
}

void Recorder::add(recording::Marks marks) {
  const std::lock_guard lock(mutex_);
  marks_.add(std::move(marks));
}

void Recorder::add_profile(std::string payload) {
  const std::lock_guard lock(mutex_);
  if (profile_bytes_ + payload.size() > max_waiting_bytes) return note_overflow();
  profile_bytes_ += payload.size();
  pending_.profiles.push_back(std::move(payload));
}

void Recorder::note(recording::Event event) {
  const std::lock_guard lock(mutex_);
  pending_.events.push_back(std::move(event));
}

void Recorder::flush_now() { urgent_.notify(); }

void Recorder::close(const recording::Closed& closed) {
  const std::lock_guard lock(mutex_);
  pending_.events.emplace_back(closed);
  pending_.last = true;
  urgent_.notify();
}

void Recorder::take(Deadline due, Batch& batch) {
  urgent_.wait_until(due);
  const std::lock_guard lock(mutex_);
  cells_ = 0;
  batch.last = pending_.last;
  batch.marks = marks_.take();
  profile_bytes_ = 0;
  batch.profiles = std::exchange(pending_.profiles, {});
  batch.description = std::exchange(pending_.description, {});
  batch.events = std::exchange(pending_.events, {});

  // The blocks from before a group gained series come first, to keep readings in time order.
  const std::size_t older = older_blocks_.size();
  batch.blocks.resize(older + pending_.blocks.size());
  std::ranges::move(older_blocks_, batch.blocks.begin());
  older_blocks_.clear();
  for (std::size_t i = 0; i < pending_.blocks.size(); ++i) {
    recording::Block& from = pending_.blocks[i];
    recording::Block& to = batch.blocks[older + i];
    to.series = from.series;
    to.times.clear();
    to.values.clear();
    to.times.swap(from.times);
    to.values.swap(from.values);
  }
}

}  // namespace jobwatt::measure
