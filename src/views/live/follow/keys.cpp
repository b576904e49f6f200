#include "views/live/follow/keys.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "analysis/estimate.hpp"
#include "base/files.hpp"

namespace jobwatt::views::live {

std::string meter_key(const recording::Device& device) {
  return fmt::format("{}/{}/{}", power_key, device.source, device.name);
}

std::string counter_key(std::string_view name) { return fmt::format("counter/{}", name); }
std::string region_key(std::string_view name) { return fmt::format("region/{}", name); }

std::string series_key(std::string_view source, std::string_view device,
                       std::string_view quantity) {
  return fmt::format("series/{}/{}/{}", source, device, quantity);
}

Key KeyInfo::described() const {
  constexpr std::array groups{"power", "counter", "region", "series", "hidden"};
  Key described{key, name, groups.at(static_cast<std::size_t>(group)), unit, {Measure::value}};
  if (counts_up) described.views.push_back(Measure::rate);
  if (counts_up && group == KeyGroup::counter) described.views.push_back(Measure::per_joule);
  for (const Level level : {Level::job, Level::node, Level::rank, Level::thread}) {
    if (level <= finest) described.levels.push_back(level);
  }
  return described;
}

Keys::Keys() {
  add({std::string(power_key), "power", KeyGroup::power, "W"});
  add({std::string(share_key), "job's share", KeyGroup::power, "W"});
}

const KeyInfo& Keys::add(const KeyInfo& info) {
  return keys_.try_emplace(info.key, info).first->second;
}

const KeyInfo& Keys::of_meter(const recording::Device& device) {
  return add({meter_key(device), device.source + '/' + device.name, KeyGroup::power, "W"});
}

const KeyInfo& Keys::of_counter(const std::string& name, bool is_set) {
  return add({counter_key(name), name, KeyGroup::counter, "", !is_set, Level::thread});
}

const KeyInfo& Keys::of_region(const std::string& name) {
  return add({region_key(name), name, KeyGroup::region, "s", true, Level::rank});
}

const KeyInfo& Keys::of_series(const recording::Series& series, bool of_a_rank) {
  const std::string key =
      series_key(series.source, of_a_rank ? rank_device : series.device, series.quantity);
  // An estimate is traced on every node, and shown as a meter only where it is counted.
  const bool hidden =
      series.source == analysis::estimate_source || series.quantity == recording::quantity::epoch;
  return add({key, key.substr(key.find('/') + 1), hidden ? KeyGroup::hidden : KeyGroup::series,
              series.unit, series.is_counter, of_a_rank ? Level::rank : Level::node});
}

const KeyInfo& Keys::weighted_by_cpu(const recording::Series& series) {
  return add({"weighted/" + series.name(), "", KeyGroup::hidden});
}

const KeyInfo* Keys::find(std::string_view key) const {
  const auto entry = keys_.find(key);
  return entry == keys_.end() || entry->second.group == KeyGroup::hidden ? nullptr : &entry->second;
}

std::vector<Key> Keys::described() const {
  std::vector<const KeyInfo*> shown;
  for (const auto& [key, info] : keys_) {
    if (info.group != KeyGroup::hidden) shown.push_back(&info);
  }
  std::ranges::sort(shown, [](const KeyInfo* left, const KeyInfo* right) {
    return left->group != right->group ? left->group < right->group
                                       : naturally_before(left->key, right->key);
  });
  std::vector<Key> described(shown.size());
  std::ranges::transform(shown, described.begin(), &KeyInfo::described);
  return described;
}

}  // namespace jobwatt::views::live
