#include <algorithm>

#include "measure/sources/common/file_source.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {
namespace {

class CraySource final : public FileSource {
 public:
  explicit CraySource(const fs::path& folder) : folder_(folder), freshness_(folder / "freshness") {
    const std::int64_t hertz = read_integer(folder / "raw_scan_hz").value_or(0);
    if (hertz > 0) update_period_ = Nanos(1s) / hertz;

    const Device node{.name = "node", .kind = DeviceKind::node, .preference = 40};
    add_meter(node, "");
    if (has_device(node.name) && is_present(folder / "startup")) {
      add_file(node, gauge_series(node.name, quantity::epoch, "", {1, update_period_}),
               folder / "startup");
    }
    add_component("cpu", DeviceKind::cpu, "node");
    add_component("memory", DeviceKind::dram, "node");
    // Other files end in _energy too (capped, overshoot) and are no components.
    for (const std::string& file : list_folder(folder)) {
      const std::string name = file.substr(0, file.find('_'));
      if (number_between(file, "cpu", "_energy")) add_component(name, DeviceKind::part, "cpu");
      if (number_between(file, "accel", "_energy")) {
        add_component(name, DeviceKind::gpu_slot, "node");
      }
    }
    // Older blades have this file whether or not they have an accelerator.
    if (!has_device("accel0") && read_integer(folder / "accel_energy") > 0) {
      add_component("accel", DeviceKind::gpu_slot, "node");
    }
  }

  void read(Sample& sample) override {
    if (!freshness_) {
      FileSource::read(sample);
      return;
    }
    // An update between two files would make the parts disagree with the whole. After the last
    // attempt each value is still true by itself.
    auto before = freshness_.number(sample);
    for (int attempt = 0; attempt < 3; ++attempt) {
      FileSource::read(sample);
      if (const auto now = freshness_.number(sample); std::exchange(before, now) == now) break;
    }
    if (before) withhold_stale_power(sample, *before);
  }

 private:
  void add_meter(const Device& device, const std::string& prefix) {
    const Signal signal{1, update_period_, most_watts::node};
    const fs::path energy = folder_ / (prefix + "energy");
    const fs::path power = folder_ / (prefix + "power");
    if (is_present(energy)) add_file(device, energy_series(device.name, signal), energy);
    if (is_present(power)) add_file(device, power_series(device.name, signal), power);
  }

  void add_component(const std::string& name, DeviceKind kind, const std::string& within) {
    add_meter(
        {.name = name, .kind = kind, .within = has_device(within) ? within : "", .preference = 20},
        name + '_');
  }

  /// Analysis detects a frozen counter, but frozen power looks like a steady load.
  void withhold_stale_power(Sample& sample, std::int64_t freshness) {
    if (std::exchange(last_freshness_, freshness) != freshness) {
      fresh_until_ = after(std::max<Nanos>(10 * update_period_, 1s));
    }
    if (!passed(fresh_until_)) return;
    for (SeriesIndex series = 0; series < catalog().series.size(); ++series) {
      if (catalog().series[series].quantity == quantity::power)
        sample.set(series, recording::no_reading);
    }
    sample.fail(freshness_.path().native() + " has stopped, so the readings are stale");
  }

  fs::path folder_;
  SensorFile freshness_;
  Nanos update_period_ = 100ms;
  std::int64_t last_freshness_ = recording::no_reading;
  Deadline fresh_until_;
};

Discovery discover_cray(const SourceContext& context) {
  const fs::path folder = context.sysfs / "cray/pm_counters";
  std::string absence = "no energy counter in " + folder.native();
  if (!is_present(folder)) return {.problem = absence};
  return FileSource::conclude(std::make_unique<CraySource>(folder), std::move(absence),
                              "chmod a+r " + folder.native() + "/*  # at every boot");
}

}  // namespace

extern const SourceType cray_source{
    .name = "cray",
    .description = "HPE Cray node energy (pm_counters)",
    .discover = discover_cray,
    .can_block = false,
};

}  // namespace jobwatt::measure
