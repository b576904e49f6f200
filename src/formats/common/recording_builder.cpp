#include "formats/common/recording_builder.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "base/text.hpp"
#include "recording/frame.hpp"
#include "recording/json_payloads.hpp"
#include "recording/readings.hpp"

namespace jobwatt::formats {
namespace {

constexpr std::size_t readings_per_frame = 4096;
constexpr std::size_t events_per_frame = 1024;
/// Data without a clock is laid out near the epoch, and its run has no date.
constexpr Nanos earliest_date = std::chrono::years(5);

std::int64_t raw_reading(std::optional<double> value, double scale) {
  return value && std::abs(*value / scale) < 0x1p62 ? std::llround(*value / scale)
                                                    : recording::no_reading;
}

}  // namespace

RecordingBuilder::RecordingBuilder(recording::Header header) {
  header.version = version();
  header.settings.try_emplace("estimate", "false");
  description_.header = std::move(header);
}

void RecordingBuilder::add_series(const recording::Device& device, recording::Series series,
                                  const std::vector<Reading>& readings) {
  if (std::ranges::count(description_.devices, device) == 0) description_.devices.push_back(device);
  const auto id = static_cast<recording::SeriesId>(description_.series.size());
  Nanos longest{};
  for (std::size_t i = 0; i < readings.size(); ++i) {
    if (i > 0) longest = std::max(longest, readings[i].time - readings[i - 1].time);
    readings_.push_back({readings[i].time, id, raw_reading(readings[i].value, series.scale)});
  }
  series.source = device.source;
  series.device = device.name;
  if (series.period == 0s) series.period = longest;
  description_.series.emplace(id, std::move(series));
}

void RecordingBuilder::add_marks(const recording::Marks& marks) {
  append_frame(mark_frames_, recording::FrameKind::marks, encode_marks(marks));
}

std::string RecordingBuilder::bytes() const {
  // Analysis is a stream, so it needs all series side by side.
  std::vector<RawReading> readings = readings_;
  std::ranges::stable_sort(readings, {}, &RawReading::time);
  std::vector<Instant> times;
  if (!readings.empty()) times = {readings.front().time, readings.back().time};
  for (const recording::Event& event : events_) {
    if (const auto* execution = std::get_if<recording::Execution>(&event)) {
      times.insert(times.end(),
                   {execution->begin, execution->end ? execution->end->time : execution->begin});
    }
  }
  const auto [first, last] = std::ranges::minmax(times.empty() ? std::vector<Instant>(1) : times);
  if (!recording::is_possible_time(first.time_since_epoch()) ||
      !recording::is_possible_time(last.time_since_epoch())) {
    throw Error(fmt::format("the times of {} reach outside the years 1969 to 2099",
                            printable(description_.header->node.host)));
  }

  std::string bytes;
  append_frame(bytes, recording::FrameKind::description, encode_description(description_));
  std::vector<recording::Event> events;
  if (first.time_since_epoch() >= earliest_date) {
    events.emplace_back(
        recording::Anchor{.time = first, .wall = WallTime(first.time_since_epoch())});
  }
  events.insert(events.end(), events_.begin(), events_.end());
  for (std::size_t begin = 0; begin < events.size(); begin += events_per_frame) {
    const std::size_t count = std::min(events_per_frame, events.size() - begin);
    append_frame(bytes, recording::FrameKind::events,
                 encode_events(std::span(events).subspan(begin, count)));
  }
  if (readings.empty()) bytes += mark_frames_;
  for (std::size_t begin = 0; begin < readings.size(); begin += readings_per_frame) {
    std::map<recording::SeriesId, recording::Block> by_series;
    for (std::size_t i = begin; i < std::min(readings.size(), begin + readings_per_frame); ++i) {
      recording::Block& block = by_series[readings[i].series];
      block.series = {readings[i].series};
      block.times.push_back(readings[i].time);
      block.values.push_back(readings[i].raw);
    }
    std::vector<recording::Block> blocks;
    blocks.reserve(by_series.size());
    for (auto& [id, block] : by_series) blocks.push_back(std::move(block));
    append_frame(bytes, recording::FrameKind::readings, encode_readings(blocks));
    // Marks that come before any reading are taken for those of a node without sensors.
    if (begin == 0) bytes += mark_frames_;
  }
  append_frame(bytes, recording::FrameKind::events,
               encode_events(std::vector<recording::Event>{recording::Closed{last}}));
  return bytes;
}

}  // namespace jobwatt::formats
