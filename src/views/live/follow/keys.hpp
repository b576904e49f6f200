#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "recording/series.hpp"
#include "views/live/views.hpp"

namespace jobwatt::views::live {

enum class KeyGroup { power, counter, region, series, hidden };

/// The placeholder in a key for the name of a rank's device.
inline constexpr std::string_view rank_device = "rank";

struct KeyInfo {
  std::string key;
  std::string name;
  KeyGroup group = KeyGroup::series;
  std::string unit;
  bool counts_up = false;
  Level finest = Level::node;

  /// Whether a sum would mean nothing.
  bool is_averaged() const { return unit == "%" || unit == "Hz" || unit == "degC"; }
  bool is_set_counter() const { return group == KeyGroup::counter && !counts_up; }
  Key described() const;
};

std::string meter_key(const recording::Device& device);
std::string counter_key(std::string_view name);
std::string region_key(std::string_view name);
std::string series_key(std::string_view source, std::string_view device, std::string_view quantity);

/// The keys of one run. Its lines point to them, so a name is held once however many nodes have it.
class Keys {
 public:
  Keys();

  // The first description of a key is the one that holds.
  const KeyInfo& of_meter(const recording::Device& device);
  const KeyInfo& of_counter(const std::string& name, bool is_set);
  const KeyInfo& of_region(const std::string& name);
  const KeyInfo& of_series(const recording::Series& series, bool of_a_rank);
  /// Hidden: a meter's series, times the job's part of the CPU time.
  const KeyInfo& weighted_by_cpu(const recording::Series& series);

  const KeyInfo* find(std::string_view key) const;
  /// Power first.
  std::vector<Key> described() const;

 private:
  const KeyInfo& add(const KeyInfo& info);

  std::map<std::string, KeyInfo, std::less<>> keys_;
};

}  // namespace jobwatt::views::live
