#include "compat/perun/command/live_feed.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/descriptor.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "compat/perun/files/sensor_names.hpp"
#include "recording/reader.hpp"

namespace jobwatt::compat::perun {
namespace {

/// The other sources of a sample are read within about this time of the first.
constexpr Nanos sample_spread = 20ms;

class SampleFeed : public recording::RecordSink {
 public:
  SampleFeed(Instant since, const views::Output& out) : since_(since), out_(out) {}

  void describe(const recording::Description& description) override {
    if (description.header) node_ = description.header->node;
    for (const recording::Device& device : description.devices)
      devices_[{device.source, device.name}] = device;
    for (const auto& [id, series] : description.series) {
      if (auto sensor = sensor_of(series)) sensors_.try_emplace(id, std::move(*sensor));
    }
  }

  void note(const recording::Event& event) override {
    const auto* execution = std::get_if<recording::Execution>(&event);
    if (execution && !execution->warmup)
      measured_from_ = std::min(measured_from_, execution->begin);
  }

  void take(std::span<const recording::Block> blocks) override {
    if (sensors_.empty()) return;
    // The sensor that is read most often decides when a sample is printed.
    const recording::SeriesId lead = std::ranges::min_element(sensors_, {}, [](const auto& entry) {
                                       return entry.second.series.period;
                                     })->first;
    std::multimap<Instant, std::tuple<recording::SeriesId, Instant, std::int64_t>> readings;
    for (const recording::Block& block : blocks) {
      for (std::size_t i = 0; i < block.values.size(); ++i) {
        const recording::SeriesId id = block.series[i % block.series.size()];
        const Instant time = block.times[i / block.series.size()];
        if (!sensors_.contains(id)) continue;
        readings.emplace(time + (id == lead ? sample_spread : 0s),
                         std::tuple(id, time, block.values[i]));
      }
    }
    for (const auto& [order, reading] : readings) {
      const auto& [id, time, raw] = reading;
      sensors_.at(id).read(time, raw);
      if (id == lead && time >= std::max(since_, measured_from_)) print_sample();
    }
  }

 private:
  struct LiveSensor {
    std::string name;
    recording::Series series;
    double factor = 1;  ///< From the series' unit to perun's.
    bool is_rate = false;
    std::optional<double> value;
    std::int64_t last_raw = recording::no_reading;
    Instant last_time;

    void read(Instant time, std::int64_t raw) {
      const std::int64_t before = std::exchange(last_raw, raw);
      const double seconds = to_seconds(time - std::exchange(last_time, time));
      if (raw == recording::no_reading) {
        value.reset();
      } else if (!is_rate) {
        value = static_cast<double>(raw) * series.scale * factor;
      } else if (before != recording::no_reading && raw >= before && seconds > 0) {
        value = static_cast<double>(raw - before) * series.scale * factor / seconds;
      }
    }
  };

  /// As perun reads them: RAPL in microjoules, GPUs in milliwatts and clocks in megahertz.
  std::optional<LiveSensor> sensor_of(const recording::Series& series) const {
    if (const Resource* resource = resource_of(series)) {
      const bool is_usage = series.quantity == recording::quantity::cpu_time;
      const double factor =
          is_usage ? 100.0 / std::max(node_.cpus, 1) : 1 / resource->format().magnitude;
      return LiveSensor{resource->name(series).id, series, factor, is_usage};
    }
    const auto device = devices_.find({series.source, series.device});
    const bool is_energy = series.quantity == recording::quantity::energy;
    if (device == devices_.end() || device->second.kind == recording::DeviceKind::part ||
        (!is_energy && series.quantity != recording::quantity::power)) {
      return std::nullopt;
    }
    const SensorName name = meter_name(device->second);
    if (name.group == "gpu") return LiveSensor{name.id, series, 1e3, is_energy};
    return LiveSensor{name.id, series, 1e6};
  }

  void print_sample() const {
    Json sample = Json::object();
    // Where several series have one name, the first that has a value gives it.
    for (const auto& [id, sensor] : sensors_) {
      if (sensor.value) sample.emplace(node_.host + '_' + sensor.name, *sensor.value);
    }
    out_(json_text(sample, {.is_ascii = true}) + '\n');
  }

  Instant since_;
  const views::Output& out_;
  Instant measured_from_ = Instant::max();
  recording::NodeInfo node_;
  std::map<std::pair<std::string, std::string>, recording::Device> devices_;
  std::map<recording::SeriesId, LiveSensor> sensors_;
};

}  // namespace

void feed_samples(const fs::path& recording, Instant since, const views::Output& out) {
  drop_descriptors_except({STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO});
  const pid_t parent = ::getppid();
  become_helper("feed");
  SampleFeed feed(since, out);
  recording::RecordingTail tail(recording, feed);
  for (bool has_ended = false; !has_ended;) {
    has_ended = await_readable(STDIN_FILENO, after(100ms)) || ::getppid() != parent;
    tail.advance();
  }
}

}  // namespace jobwatt::compat::perun
