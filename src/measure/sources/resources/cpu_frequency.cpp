#include <cmath>

#include "measure/sources/common/file_source.hpp"
#include "measure/sources/source.hpp"

namespace jobwatt::measure {
namespace {

/// Asking a CPU can interrupt it. On a large node, each reading is the mean of an evenly spread
/// group of CPUs, and the groups take turns.
class CpuFrequencySource final : public Source {
 public:
  static constexpr std::size_t group_size = 32;

  explicit CpuFrequencySource(std::vector<SensorFile> cpus)
      : cpus_(std::move(cpus)), groups_((cpus_.size() + group_size - 1) / group_size) {
    add_device({.name = std::string(device_name::host)});
    add_series(gauge_series(device_name::host, quantity::frequency, "Hz", {1e6, 10ms}));
  }

  void read(Sample& sample) override {
    double kilohertz = 0;
    int count = 0;
    Sample offline;  // One CPU that is taken offline is no failure of the mean.
    for (std::size_t cpu = turn_++ % groups_; cpu < cpus_.size(); cpu += groups_) {
      if (const auto value = cpus_[cpu].number(offline)) {
        kilohertz += static_cast<double>(*value);
        ++count;
      }
    }
    if (count > 0) {
      sample.set(0, std::llround(kilohertz / count / 1000));
    } else {
      sample.fail(offline.failure());
    }
  }

 private:
  std::vector<SensorFile> cpus_;
  std::size_t groups_;
  std::size_t turn_ = 0;
};

Discovery discover_cpu_frequency(const SourceContext& context) {
  const fs::path root = context.sysfs / "devices/system/cpu";
  Discovery absent{.problem = "no CPU in " + root.native() + " has cpufreq/scaling_cur_freq"};
  std::vector<SensorFile> cpus;
  for (const std::string& name : list_folder(root)) {
    if (!number_between(name, "cpu")) continue;
    SensorFile file(root / name / "cpufreq/scaling_cur_freq");
    if (!file && errno != ENOENT) absent = failed_discovery("read", file.path());
    if (!file) continue;
    // Hundreds of descriptors would be a large part of the usual limit.
    if (cpus.size() >= CpuFrequencySource::group_size) file.release();
    cpus.push_back(std::move(file));
  }
  if (cpus.empty()) return absent;
  return {.source = std::make_unique<CpuFrequencySource>(std::move(cpus))};
}

}  // namespace

extern const SourceType cpu_frequency_source{
    .name = "cpu-frequency",
    .description = "Mean CPU frequency",
    .discover = discover_cpu_frequency,
    .pace = Pace::resource,
};

}  // namespace jobwatt::measure
