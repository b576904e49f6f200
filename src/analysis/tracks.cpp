#include "analysis/tracks.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace jobwatt::analysis {
namespace {

constexpr TrackIndex no_track = ~TrackIndex{0};
constexpr std::size_t max_series = std::size_t{1} << 20;

/// A gauge whose source knows no limit gets that of a node, unless it may measure anything.
recording::Series with_limit(recording::Series series,
                             const std::vector<recording::Device>& devices) {
  if (series.quantity != recording::quantity::power || series.limit > 0) return series;
  const bool is_in_node = std::ranges::any_of(devices, [&](const recording::Device& device) {
    return device.name == series.device && device.source == series.source &&
           device.kind != recording::DeviceKind::part;
  });
  if (is_in_node) series.limit = recording::most_node_watts;
  return series;
}

}  // namespace

void Tracks::add_device(const recording::Device& device) {
  const auto same = [&](const recording::Device& known) { return is_same_device(known, device); };
  if (std::ranges::none_of(devices_, same)) devices_.push_back(device);
}

/// Series of one name are one piece of hardware, however many processes read it.
TrackIndex Tracks::track_of(const recording::Series& series) {
  const auto [entry, is_new] = by_name_.emplace(series.name(), tracks_.size());
  if (is_new) tracks_.emplace_back(with_limit(series, devices_));
  return entry->second;
}

TrackIndex Tracks::add_track(const recording::Device& device, const recording::Series& series) {
  add_device(device);
  return track_of(series);
}

void Tracks::describe(const recording::Description& description) {
  for (const recording::Device& device : description.devices) add_device(device);
  tracks_.reserve(description.series.size());  // a server holds those of thousands of nodes
  for (const auto& [id, series] : description.series) {
    const auto slot = static_cast<std::size_t>(id);
    if (slot >= max_series) continue;
    if (slot >= by_id_.size()) by_id_.resize(slot + 1, no_track);
    if (by_id_[slot] != no_track) continue;
    by_id_[slot] = track_of(series);
    delay_ = std::max(delay_, tracks_[by_id_[slot]].delay());
    if (series.quantity == recording::quantity::epoch) epochs_.push_back({id});
  }
}

void Tracks::find_restarts(const recording::Block& block) {
  restarts_.clear();
  for (Epoch& epoch : epochs_) {
    const std::size_t column = std::ranges::find(block.series, epoch.series) - block.series.begin();
    for (std::size_t tick = 0; column < block.series.size() && tick < block.times.size(); ++tick) {
      const std::int64_t value = block.at(tick, column);
      if (value == recording::no_reading) continue;
      if (epoch.value != recording::no_reading && value != epoch.value) restarts_.push_back(tick);
      epoch.value = value;
    }
  }
}

void Tracks::add(const recording::Block& block) {
  find_restarts(block);
  for (std::size_t column = 0; column < block.series.size(); ++column) {
    const auto slot = static_cast<std::size_t>(block.series[column]);
    if (slot < by_id_.size() && by_id_[slot] != no_track) {
      tracks_[by_id_[slot]].add(block, column, restarts_);
    }
  }
}

void Tracks::forget_before(Instant time, Instant settled) {
  for (Track& track : tracks_) track.forget_before(time, settled);
}

Instant Tracks::doubtful_from() const {
  Instant earliest = Instant::max();
  for (const Track& track : tracks_) earliest = std::min(earliest, track.doubtful_from());
  return earliest;
}

void Tracks::close() {
  for (Track& track : tracks_) track.close();
}

std::optional<TrackIndex> Tracks::find(std::string_view source, std::string_view device,
                                       std::string_view quantity) const {
  const auto entry = by_name_.find(fmt::format("{}/{}/{}", source, device, quantity));
  if (entry == by_name_.end()) return std::nullopt;
  return entry->second;
}

}  // namespace jobwatt::analysis
