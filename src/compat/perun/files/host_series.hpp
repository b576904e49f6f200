#pragma once

#include <map>
#include <string>
#include <vector>

#include "compat/perun/files/tree.hpp"
#include "formats/common/recording_builder.hpp"

namespace jobwatt::compat::perun {

/// Turns the sensors of one host into series, round after round.
class HostSeries {
 public:
  /// `cores` is the least number of CPUs that the host has, or 0 if the round does not say.
  void add_round(const Node& host, Instant begin, int cores);

  /// The CPUs, and the model if an estimate of jobwatt's has to be made anew.
  void describe(recording::Header& header) const;
  std::map<std::string, int> gpus() const;
  /// With notices of what is wrong with the energy.
  void write(formats::RecordingBuilder& recording) const;

 private:
  struct Entry {
    recording::Device device;
    recording::Series series;
    std::vector<formats::Reading> readings;
  };

  std::vector<formats::Reading>& readings_of(const recording::Device& device,
                                             recording::Series series);
  void add_levels(const recording::Device& device, const recording::Series& series,
                  const RawData& raw);
  void add_rates(const recording::Device& device, recording::Series series, const RawData& raw);
  void add_meter(const Sensor& sensor, const std::vector<Sensor>& all);
  void add_resource(const Sensor& sensor);
  bool add_cpu_mean(const std::vector<Sensor>& all, std::string_view prefix, int cores);
  Instant time_of(const RawData& raw, std::size_t index) const;

  std::map<std::string, Entry> entries_;
  Instant begin_;
  int cpus_ = 0;
  std::int64_t memory_bytes_ = 0;
  Metadata estimate_;
  /// Of the sensors that have a counter: perun's figure, and the counters' own.
  double integrated_joules_ = 0;
  double counted_joules_ = 0;
};

}  // namespace jobwatt::compat::perun
